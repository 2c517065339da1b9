import { DAY_MS } from '../../common/time.js';
import { ActionError, NoRoom } from '../../connectors/action-error.js';
import type { RetryPolicy } from '../../engine/document/automation.js';
import type { LiveCall } from './live-call.js';

const DEFAULT_DELAY_MS = 1000;
const DEFAULT_FACTOR = 2;
const MAX_DELAY_MS = DAY_MS;

/** Tries again after a transient failure, as the policy says. The back-off is durable, and waiting for room is no try. */
export async function withRetries<Result>(
  call: LiveCall,
  attempt: () => Promise<Result>,
  policy: RetryPolicy | undefined = call.node.retry,
): Promise<Result> {
  for (;;) {
    const { retryAt, errors = [] } = call.state;
    const attempts = errors.length + 1;
    if (retryAt) {
      await call.waitUntil('retry', retryAt);
      call.save({ retryAt: undefined });
    }
    try {
      return await attempt();
    } catch (error) {
      if (error instanceof NoRoom) {
        await call.waitUntil('room', Date.now() + error.retryAfterMs);
        continue;
      }
      if (!(error instanceof ActionError) || !error.details.transient || !policy || attempts >= policy.attempts)
        throw error;
      const backOffMs = (policy.delayMs ?? DEFAULT_DELAY_MS) * (policy.factor ?? DEFAULT_FACTOR) ** (attempts - 1);
      const delayMs = Math.min(Math.max(backOffMs, error.details.retryAfterMs ?? 0), MAX_DELAY_MS);
      call.save({ errors: [...errors, error.message], retryAt: Math.ceil(Date.now() + delayMs) });
    }
  }
}
