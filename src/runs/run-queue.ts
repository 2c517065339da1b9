import { Injectable } from '@nestjs/common';
import type { Transaction } from '../infra/database/sql.js';
import { Queues } from '../infra/queue/queues.js';
import { IS_UNFINISHED } from './run.js';

const QUEUE = 'runs';

export interface QueuedRun {
  id: string;
  organizationId: string;
  epoch: number;
}

export const QUEUED_RUN_COLUMNS = 'r.id, r.organization_id AS "organizationId", r.epoch';

/** Tells workers that a run is queued. The row says so already; the sweep repeats what is lost here. */
@Injectable()
export class RunQueue {
  constructor(private readonly queues: Queues) {}

  add({ id, organizationId, epoch }: QueuedRun): void {
    this.queues.wake(QUEUE, { id: `${organizationId}/${id}`, turn: epoch });
  }

  consume(concurrency: number, handle: (organizationId: string, runId: string) => Promise<void>): void {
    this.queues.consume(QUEUE, concurrency, (id) => handle(...(id.split('/') as [string, string])));
  }

  /** Something that the run may wait for has happened. A run that is still on its way to waiting will look again. */
  async wake(tx: Transaction, runId: string): Promise<void> {
    const run = await tx.row<QueuedRun & { status: string }>(
      `UPDATE runs r SET woken = true, waiting_for = NULL,
         status = CASE status WHEN 'waiting' THEN 'queued' ELSE status END,
         due_at = CASE status WHEN 'waiting' THEN now() ELSE due_at END
       WHERE id = $1 AND ${IS_UNFINISHED} RETURNING ${QUEUED_RUN_COLUMNS}, status`,
      [runId],
    );
    if (run?.status === 'queued') tx.afterCommit(() => this.add(run));
  }
}
