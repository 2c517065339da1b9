import { Injectable } from '@nestjs/common';
import { Batcher } from '../../infra/batcher.js';
import { Database } from '../../infra/database/database.js';
import { Lifecycle } from '../../infra/lifecycle.js';
import { RunQueue } from '../run-queue.js';
import { type Claim, claim, claimOldest } from './lease-statements.js';
import { RunWorker } from './run-worker.js';

/** Runs at once in one process, shared evenly between the organizations that have some. */
const RUNS_AT_ONCE = 128;
const LEAST_SHARE = 4;
/** More than runs at once, so that jobs are still taken, and other organizations seen, when those are all in use. */
const JOBS_AT_ONCE = 512;

interface Share {
  inUse: number;
  /** Jobs dropped for want of room since the backlog was last seen empty. Their runs are still queued. */
  passedOver: number;
  oldest: Batcher<void, Claim | undefined>;
}

/**
 * Takes the queue's jobs. An organization that has used up its share leaves its backlog in the database, from where it
 * is taken oldest first, so another organization's job never waits behind it.
 */
@Injectable()
export class RunProcessor {
  private readonly shares = new Map<string, Share>();
  private readonly claims: Batcher<string, Claim | undefined>;

  constructor(
    private readonly db: Database,
    private readonly worker: RunWorker,
    private readonly lifecycle: Lifecycle,
    queue: RunQueue,
  ) {
    this.claims = new Batcher((runIds) => claim(db, runIds));
    queue.consume(JOBS_AT_ONCE, (organizationId, runId) => this.handle(organizationId, runId));
  }

  private async handle(organizationId: string, runId: string): Promise<void> {
    if (this.lifecycle.stopping.aborted) return;
    const share = this.shareOf(organizationId);
    if (share.inUse >= this.shareSize()) {
      share.passedOver++;
      return;
    }
    share.inUse++;
    try {
      const run = await this.claims.add(runId);
      if (run) await this.worker.work(run);
      while (share.passedOver > 0 && share.inUse <= this.shareSize() && !this.lifecycle.stopping.aborted) {
        const next = await share.oldest.add();
        if (next) await this.worker.work(next);
      }
    } finally {
      if (--share.inUse === 0) this.shares.delete(organizationId);
    }
  }

  private shareSize(): number {
    return Math.max(LEAST_SHARE, Math.floor(RUNS_AT_ONCE / this.shares.size));
  }

  private shareOf(organizationId: string): Share {
    const share: Share = this.shares.get(organizationId) ?? {
      inUse: 0,
      passedOver: 0,
      oldest: new Batcher(async (askers) => {
        const passedOver = share.passedOver;
        const runs = await claimOldest(this.db, organizationId, askers.length);
        if (runs.length < askers.length && passedOver === share.passedOver) share.passedOver = 0;
        return runs;
      }),
    };
    this.shares.set(organizationId, share);
    return share;
  }
}
