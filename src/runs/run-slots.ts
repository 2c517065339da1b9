import { Injectable } from '@nestjs/common';
import type { Transaction } from '../infra/database/sql.js';
import { RunQueue } from './run-queue.js';
import type { Run } from './run.js';

/** A document's `concurrency`: runs with the same slot take turns, oldest first, and keep theirs until they end. */
@Injectable()
export class RunSlots {
  constructor(private readonly queue: RunQueue) {}

  /**
   * Whether the run may go on. If not, it is in line and will be woken. The caller holds the lock named `slot`, taken
   * before the run's row: a run that leaves takes them in that order.
   */
  async take(
    tx: Transaction,
    { id: runId, ancestors }: Pick<Run, 'id' | 'ancestors'>,
    slot: string,
    limit: number,
  ): Promise<boolean> {
    // An automation that calls itself would wait for ever for the slot of a run that waits for it.
    const above = ancestors?.map(({ id }) => id);
    if (above && (await tx.row('SELECT FROM runs WHERE id = ANY($1) AND slot = $2 AND holds_slot', [above, slot])))
      return true;
    const ahead = await tx.rows(
      `(SELECT FROM runs WHERE slot = $1 AND holds_slot)
       UNION ALL (SELECT FROM runs WHERE slot = $1 AND NOT holds_slot AND id < $2) LIMIT $3`,
      [slot, runId, limit],
    );
    const isFree = ahead.length < limit;
    await tx.rows('UPDATE runs SET slot = $2, holds_slot = $3 WHERE id = $1', [runId, slot, isFree]);
    if (ahead.length + 1 < limit) await this.wakeNext(tx, slot);
    return isFree;
  }

  /** Gives up the run's slot, or its place in line. */
  async leave(tx: Transaction, runId: string, slot: string): Promise<void> {
    await tx.lock(slot);
    await tx.rows('UPDATE runs SET slot = NULL, holds_slot = false WHERE id = $1', [runId]);
    await this.wakeNext(tx, slot);
  }

  private async wakeNext(tx: Transaction, slot: string): Promise<void> {
    const next = await tx.row<{ id: string }>(
      'SELECT id FROM runs WHERE slot = $1 AND NOT holds_slot ORDER BY id LIMIT 1',
      [slot],
    );
    if (next) await this.queue.wake(tx, next.id);
  }
}
