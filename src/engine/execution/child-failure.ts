import type { RunError } from './execute.js';
import type { Failure } from './failure.js';
import { isFatal, nodeFailure } from './step-failures.js';

/** The failure of a `subautomation` node whose child ended with `error`. */
export function childFailure(reference: string, { nodeId, message, hint, failure }: RunError): Failure {
  const params = { automation: reference, ...(nodeId && { node: nodeId }), ...(failure && { cause: failure.reason }) };
  if (failure?.reason === 'INPUT_REFUSED') {
    return nodeFailure('SUBAUTOMATION_INPUT_REFUSED', `The child ${reference} refused its input. ${message}`, {
      params,
      hint,
    });
  }
  const text = `The child ${reference} failed${nodeId ? ` at ${nodeId}` : ''}: ${message}`;
  const keepsReason = failure && (isFatal(failure) || failure.reason === 'SUBAUTOMATION_TOO_DEEP');
  return nodeFailure(keepsReason ? failure.reason : 'SUBAUTOMATION_FAILED', text, {
    params,
    hint,
    ...(keepsReason && { code: failure.code }),
  });
}
