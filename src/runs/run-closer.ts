import { Injectable } from '@nestjs/common';
import { Prepared } from '../infra/database/prepared.js';
import { Signals } from '../infra/database/signals.js';
import type { Transaction } from '../infra/database/sql.js';
import { announceRequests, IS_STILL_PENDING } from './requests/request.js';
import { RunHooks } from './run-hooks.js';
import { RunQueue } from './run-queue.js';
import { RunSlots } from './run-slots.js';
import { RunTrace } from './run-trace.js';
import { RunWatch } from './run-watch.js';
import { IS_UNFINISHED, type Run, type RunEnding } from './run.js';
import { cancel } from './transitions.js';

/** Its payload is the id of a run that was cancelled while a worker held it. */
export const CANCEL_SIGNAL = 'cancel';

const LOCK = new Prepared('SELECT FROM runs WHERE id = ANY($1::text[]) ORDER BY id FOR NO KEY UPDATE');

const LOOSE_ENDS = new Prepared(`
  WITH withdrawn AS (
    UPDATE run_requests SET status = 'withdrawn', closed_at = now() WHERE run_id = ANY($1::text[]) AND ${IS_STILL_PENDING}
    RETURNING organization_id
  ), spent AS (DELETE FROM run_summaries WHERE run_id = ANY($1::text[]))
  SELECT ARRAY(SELECT DISTINCT organization_id::text FROM withdrawn) AS "askedIn",
         ARRAY(SELECT id::text FROM runs WHERE parent_id = ANY($1::text[]) AND ${IS_UNFINISHED} ORDER BY id) AS children`);

const parentsOf = (runs: Run[]): string[] => [...new Set(runs.flatMap(({ ancestors }) => ancestors?.at(-1)?.id ?? []))];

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

  /** Before runs that may end are changed, so that their parents' rows are taken in order with theirs. */
  async lockWithParents(tx: Transaction, runs: Run[]): Promise<void> {
    await tx.rows(LOCK, [[...runs.map(({ id }) => id), ...parentsOf(runs)]]);
  }

  /** For runs whose rows have just been given their final status. */
  async close(tx: Transaction, ended: { run: Run; ending: RunEnding }[]): Promise<void> {
    if (ended.length === 0) return;
    const runs = ended.map(({ run }) => run);
    const [loose] = await tx.rows<{ askedIn: string[]; children: string[] }>(LOOSE_ENDS, [runs.map(({ id }) => id)]);
    for (const organizationId of loose?.askedIn ?? []) await announceRequests(this.signals, tx, organizationId);
    for (const childId of loose?.children ?? []) await this.cancel(tx, childId);
    await this.queue.wake(tx, ...parentsOf(runs));
    for (const { run, ending } of ended)
      for (const hook of this.hooks.onEnd) if (hook.isFor(run, ending)) await hook.ended(tx, run, ending);
  }

  /** Whether the run was still going. One that a worker holds keeps its slot until that lets go. */
  async cancel(tx: Transaction, runId: string): Promise<boolean> {
    const run = await cancel(tx, runId);
    if (!run) return false;
    await this.close(tx, [{ run, ending: { status: 'cancelled' } }]);
    tx.afterCommit(() => RunTrace.of(run)?.end({ status: 'cancelled' }));
    if (run.isHeld) await this.signals.send(tx, CANCEL_SIGNAL, runId);
    else if (run.slot) await this.slots.leave(tx, runId, run.slot);
    await this.watch.announce(tx, [runId]);
    return true;
  }
}
