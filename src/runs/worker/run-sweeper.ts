import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import { Database } from '../../infra/database/database.js';
import { asEpochMs } from '../../infra/database/sql.js';
import { Upkeep } from '../../infra/queue/upkeep.js';
import { QUEUED_RUN_COLUMNS, type QueuedRun, RunQueue } from '../run-queue.js';
import { RunSlots } from '../run-slots.js';

const SWEEP_MS = 1000;
const DUE_AT_ONCE = 1000;

/** Finds in the database what must be queued again: runs whose wait has ended or whose lease has lapsed. */
@Injectable()
export class RunSweeper implements OnModuleDestroy {
  private alarm?: { at: number; timer: NodeJS.Timeout };

  constructor(
    private readonly db: Database,
    private readonly queue: RunQueue,
    private readonly slots: RunSlots,
    upkeep: Upkeep,
  ) {
    upkeep.every(SWEEP_MS, 'sweep runs', async () => {
      await this.queueDue();
      await this.freeAbandonedSlots();
    });
  }

  /** A wait that ends before the next sweep is still ended on time. */
  expect(at: number): void {
    if (at > Date.now() + 2 * SWEEP_MS || (this.alarm && this.alarm.at <= at)) return;
    clearTimeout(this.alarm?.timer);
    const ring = (): void => {
      this.alarm = undefined;
      // The next sweep reports a failure, and makes up for it.
      this.queueDue().catch(() => undefined);
    };
    this.alarm = { at, timer: setTimeout(ring, Math.max(at - Date.now(), 0) + 5) };
  }

  onModuleDestroy(): void {
    clearTimeout(this.alarm?.timer);
  }

  private async queueDue(): Promise<void> {
    const due = await this.db.rows<QueuedRun>(
      `UPDATE runs r SET status = 'queued', due_at = now(), waiting_for = NULL,
         recoveries = recoveries + (status = 'running')::int
       WHERE id = ANY (ARRAY(
         SELECT id FROM runs WHERE due_at <= now() AND status IN ('running', 'waiting')
         ORDER BY due_at LIMIT $1 FOR UPDATE SKIP LOCKED))
       RETURNING ${QUEUED_RUN_COLUMNS}`,
      [DUE_AT_ONCE],
    );
    for (const run of due) this.queue.add(run);
    const next = await this.db.row<{ at: number }>(
      `SELECT ${asEpochMs('due_at')} AS at FROM runs WHERE due_at IS NOT NULL AND status = 'waiting' ORDER BY due_at LIMIT 1`,
    );
    if (next) this.expect(next.at);
  }

  /** Of runs that were cancelled under a worker that then died. */
  private async freeAbandonedSlots(): Promise<void> {
    const abandoned = `due_at <= now() AND status = 'cancelled'`;
    for (const { id } of await this.db.rows<{ id: string }>(`SELECT id FROM runs WHERE ${abandoned}`)) {
      await this.db.transaction(async (tx) => {
        const run = await tx.row<{ slot: string | null }>(
          `UPDATE runs SET due_at = NULL WHERE id = $1 AND ${abandoned} RETURNING slot`,
          [id],
        );
        if (run?.slot) await this.slots.leave(tx, id, run.slot);
      });
    }
  }
}
