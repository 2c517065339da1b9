import { isRefusalStatus, TOOK_EFFECT } from '../engine/execution/effects.js';
import type { OutboundError } from '../infra/outbound/outbound-error.js';
import { retryAfterMs } from '../infra/outbound/retry-after.js';
import { ActionError, type ActionErrorDetails, connectorFailed, inputRefused, OUTAGE } from './action-error.js';

export { TOOK_EFFECT };

const NOT_TAKEN = new Set(['CONNECTOR_UNREACHABLE', 'CONNECTOR_INPUT_REFUSED', 'CONNECTOR_AUTH']);
/** JSON-RPC's codes for a request that was not understood. */
const NOT_UNDERSTOOD = new Set<unknown>([-32700, -32600, -32601, -32602]);

/** Whether a write that was handed over, and then failed like this, may have taken effect. Only a refusal rules that out. */
export function mayHaveActed({ reason, details }: ActionError): boolean {
  const { hint, outcomeUnknown, hadNoEffect, params = {} } = details;
  if (hadNoEffect) return false;
  if (outcomeUnknown || params.mayHaveArrived || hint?.includes(TOOK_EFFECT)) return true;
  if (typeof params.status === 'number') return !isRefusalStatus(params.status);
  return !NOT_TAKEN.has(reason) && !NOT_UNDERSTOOD.has(params.rpcCode);
}

/** Whether a write that failed like this would be tried again if it were a read. */
export function wouldRetryAsRead({ reason, details: { outcomeUnknown, params = {} } }: ActionError): boolean {
  const { status } = params;
  return (
    outcomeUnknown === true ||
    reason === 'CONNECTOR_UNREACHABLE' ||
    (typeof status === 'number' && isTransientStatus(status))
  );
}

/** The step failure for a request that got no whole answer. */
export function requestFailure({ failure, progress, message }: OutboundError, isWrite: boolean): ActionError {
  const outcomeUnknown = progress === 'sent';
  const tookEffect = isWrite && progress === 'answered';
  const hint = tookEffect ? TOOK_EFFECT : undefined;
  if (failure === 'refused') return inputRefused(message, hint);
  if (failure === 'too-large' || failure === 'redirect') return connectorFailed(message, hint);
  return new ActionError('CONNECTOR_UNREACHABLE', message, {
    code: 'connector_unavailable',
    params: { cause: failure },
    transient: !tookEffect,
    outcomeUnknown,
    hint,
  });
}

/** The step failure for an HTTP status. */
export function statusFailure(
  status: number,
  message: string,
  retryAfter: string | null | undefined,
  isWrite: boolean,
): ActionError {
  const fail = (reason: string, details?: ActionErrorDetails): ActionError =>
    new ActionError(reason, message, { params: { status }, ...details });
  const later = { ...OUTAGE, retryAfterMs: retryAfterMs(retryAfter) };
  if (status === 401 || status === 403) return fail('CONNECTOR_AUTH', { hint: 'Check the credential and its rights.' });
  if (status === 404 || status === 410) return fail('CONNECTOR_NOT_FOUND');
  if (status === 429) return fail('CONNECTOR_RATE_LIMITED', later);
  if (status === 503) return fail('CONNECTOR_UNREACHABLE', later);
  // The server behind the gateway may have acted.
  if (isWrite && isGatewayStatus(status)) return fail('CONNECTOR_FAILED', { outcomeUnknown: true });
  return fail('CONNECTOR_FAILED', { transient: isTransientStatus(status) });
}

function isTransientStatus(status: number): boolean {
  return status === 408 || status === 425 || (status >= 500 && status !== 501);
}

// Those from 520 are a CDN's forms of 502 and 504.
function isGatewayStatus(status: number): boolean {
  return status === 502 || status === 504 || status >= 520;
}
