import { Injectable } from '@nestjs/common';
import { Signals } from '../infra/database/signals.js';
import type { Transaction } from '../infra/database/sql.js';
import { announceRequests } from './requests/request.js';
import { RunHooks } from './run-hooks.js';
import { RunQueue } from './run-queue.js';
import { RunSlots } from './run-slots.js';
import { RunWatch } from './run-watch.js';
import { IS_UNFINISHED, type Run, RUN_COLUMNS, type RunEnding } from './run.js';

/** Its payload is the id of a run that was cancelled while a worker held it. */
export const CANCEL_SIGNAL = 'cancel';

/** All that must commit with a run's end. */
@Injectable()
export class RunCloser {
  constructor(
    private readonly queue: RunQueue,
    private readonly slots: RunSlots,
    private readonly hooks: RunHooks,
    private readonly watch: RunWatch,
    private readonly signals: Signals,
  ) {}

  isHooked(run: Run, ending: RunEnding): boolean {
    return this.hooks.onEnd.some((hook) => hook.isFor(run, ending));
  }

  /** For a run whose row has just been given its final status. */
  async close(tx: Transaction, run: Run, ending: RunEnding): Promise<void> {
    const withdrawn = await tx.rows(
      `UPDATE run_requests SET status = 'withdrawn', closed_at = now() WHERE run_id = $1 AND status = 'pending' RETURNING 1`,
      [run.id],
    );
    if (withdrawn.length > 0) await announceRequests(this.signals, tx, run.organizationId);
    const children = await tx.rows<{ id: string }>(`SELECT id FROM runs WHERE parent_id = $1 AND ${IS_UNFINISHED}`, [
      run.id,
    ]);
    for (const child of children) await this.cancel(tx, child.id);
    const parent = run.ancestors?.at(-1);
    if (parent) await this.queue.wake(tx, parent.id);
    for (const hook of this.hooks.onEnd) if (hook.isFor(run, ending)) await hook.ended(tx, run, ending);
  }

  /**
   * Whether the run was still going. A worker that holds it keeps its epoch, so that it can record the call under way,
   * and keeps its slot until it lets go.
   */
  async cancel(tx: Transaction, runId: string): Promise<boolean> {
    const run = await tx.row<Run & { isHeld: boolean; slot: string | null }>(
      `UPDATE runs r SET status = 'cancelled', finished_at = now(), waiting_for = NULL,
         due_at = CASE status WHEN 'running' THEN due_at END
       WHERE id = $1 AND ${IS_UNFINISHED} RETURNING ${RUN_COLUMNS}, due_at IS NOT NULL AS "isHeld", slot`,
      [runId],
    );
    if (!run) return false;
    await this.close(tx, run, { status: 'cancelled' });
    if (run.isHeld) await this.signals.send(tx, CANCEL_SIGNAL, runId);
    else if (run.slot) await this.slots.leave(tx, runId, run.slot);
    await this.watch.announce(tx, [runId]);
    return true;
  }
}
