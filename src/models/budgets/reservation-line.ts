import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { ModelError } from '../model-error.js';
import { describeLimit, type Limit } from './budget-policy.js';

const BUSY_PAUSES_MS = [10, 30, 100, 200, 400, 800];
const BUSY_RETRY_MS = 1000;
/** Between the returns of two calls that were turned away, so that thousands of them do not keep asking. */
const RETURN_GAP_MS = 50;

/** Gives the reserved length of the answer, or the limit whose rest is held by calls under way. */
type Reserve = () => Promise<number | Limit>;

/**
 * The calls of one caller in this process. They reserve one at a time, since they would only wait for the same lock
 * with a database connection each, and a "busy" answers all that were waiting.
 */
export class ReservationLine {
  private readonly oneAtATime = pLimit(1);
  private busy?: { limit: Limit };
  private lastReturnAt = 0;

  /** Most calls use far less than they reserve, so room is likely to come soon. */
  async whenRoom(signal: AbortSignal | undefined, reserve: Reserve): Promise<number> {
    for (let tries = 0; ; tries++) {
      const outcome = await this.inTurn(reserve);
      if (typeof outcome === 'number') return outcome;
      const pauseMs = BUSY_PAUSES_MS[tries];
      if (!pauseMs || signal?.aborted) throw this.turnAway(outcome);
      await sleep(pauseMs * (0.5 + Math.random()));
    }
  }

  private inTurn(reserve: Reserve): Promise<number | Limit> {
    const known = this.busy;
    return this.oneAtATime(async () => {
      if (this.busy && this.busy !== known) return this.busy.limit;
      const outcome = await reserve();
      this.busy = typeof outcome === 'number' ? undefined : { limit: outcome };
      return outcome;
    });
  }

  private turnAway(limit: Limit): ModelError {
    const now = Date.now();
    this.lastReturnAt = Math.max(now + BUSY_RETRY_MS, this.lastReturnAt + RETURN_GAP_MS);
    const message = `Calls under way have reserved the rest of the ${describeLimit(limit)}.`;
    return new ModelError('LLM_BUDGET_BUSY', message, { transient: true, retryAfterMs: this.lastReturnAt - now });
  }
}
