import type { Json, JsonObject } from '../common/json.js';
import { Refusal } from '../common/refusal.js';

export interface ActionErrorDetails {
  /** The failure's broad class. Default `connector_error`. */
  code?: string;
  hint?: string;
  params?: JsonObject;
  /** Another try may succeed, so the node's `retry` applies. */
  transient?: boolean;
  retryAfterMs?: number;
  /** The request may have taken effect although no answer came. A write then waits for a person. */
  outcomeUnknown?: boolean;
  /** The server refused the write or undid it, whatever the reason and the status would suggest. */
  hadNoEffect?: boolean;
}

/** Fails a step. `reason` names the cause, as CONNECTOR_UNREACHABLE does. Its text is stored, so it holds no secret. */
export class ActionError extends Error {
  constructor(
    readonly reason: string,
    message: string,
    readonly details: ActionErrorDetails = {},
  ) {
    super(message);
  }
}

/** The details of an outage, which another try may outlast. */
export const OUTAGE = { code: 'connector_unavailable', transient: true } as const;

export function unreachable(message: string, outcomeUnknown = false): ActionError {
  return new ActionError('CONNECTOR_UNREACHABLE', message, { ...OUTAGE, outcomeUnknown });
}

export function connectorFailed(message: string, hint?: string): ActionError {
  return new ActionError('CONNECTOR_FAILED', message, { hint });
}

export function inputRefused(message: string, hint?: string): ActionError {
  return new ActionError('CONNECTOR_INPUT_REFUSED', message, { hint });
}

/** Thrown by `prepare` when a budget is spent for now. The run waits for room, and no try is counted. */
export class NoRoom extends Error {
  constructor(readonly retryAfterMs: number) {
    super('No room for the call yet');
  }
}

/** Applies a rule that an action shares with its mock, and that throws a plain Error for input that breaks it. */
export function refusingInput<Result>(apply: () => Result): Result {
  try {
    return apply();
  } catch (error) {
    throw inputRefused((error as Error).message);
  }
}

/** Makes a Refusal the step's failure, with its code as the reason. Any other error stays as it is. */
export function asStepFailure(error: unknown): unknown {
  if (!(error instanceof Refusal)) return error;
  return new ActionError(error.code, error.message, {
    hint: error.details.hint,
    transient: error.kind === 'unavailable',
  });
}

export async function asStep(work: Promise<object>): Promise<Json> {
  try {
    return (await work) as Json;
  } catch (error) {
    throw asStepFailure(error);
  }
}
