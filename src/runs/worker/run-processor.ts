import { Injectable } from '@nestjs/common';
import { Database } from '../../infra/database/database.js';
import { Lifecycle } from '../../infra/lifecycle.js';
import { Upkeep } from '../../infra/queue/upkeep.js';
import { log } from '../../infra/telemetry/log.js';
import { RunQueue } from '../run-queue.js';
import { type Claim, claim, claimOldest } from './lease-statements.js';
import { RunWorker } from './run-worker.js';

/** Runs at once in one process, shared evenly between the organizations that have some. */
const RUNS_AT_ONCE = 128;
const LEAST_SHARE = 4;
/** A job ends with its claim; from then on the lease looks after the run. */
const JOBS_AT_ONCE = 4;
const OVERDUE_CHECK_MS = 1000;

interface Share {
  organizationId: string;
  inUse: number;
  /** The organization may have queued runs that no job stands for. */
  hasBacklog: boolean;
  isTakingBacklog: boolean;
}

/**
 * Takes the queue's jobs. An organization that has used up its share leaves its backlog in the database, from where it
 * is taken oldest first, so another organization's job never waits behind it.
 */
@Injectable()
export class RunProcessor {
  private readonly shares = new Map<string, Share>();

  constructor(
    private readonly db: Database,
    private readonly worker: RunWorker,
    private readonly lifecycle: Lifecycle,
    queue: RunQueue,
    upkeep: Upkeep,
  ) {
    queue.consume(JOBS_AT_ONCE, (organizationId, runIds) => this.handle(this.shareOf(organizationId), runIds));
    upkeep.every(OVERDUE_CHECK_MS, 'take overdue runs', () => this.takeOverdue());
  }

  private async handle(share: Share, runIds: string[]): Promise<void> {
    share.hasBacklog ||= runIds.length > this.roomIn(share);
    if (!share.hasBacklog) await this.take(share, runIds.length, () => claim(this.db, runIds));
    await this.takeBacklog(share);
  }

  /** Runs whose job was lost, or went to a worker that had no room. */
  private async takeOverdue(): Promise<void> {
    const overdue = await this.db.rows<{ id: string }>(
      `SELECT id FROM organizations o WHERE now() - interval '1 second' > (
         SELECT due_at FROM runs WHERE organization_id = o.id AND status = 'queued' ORDER BY id LIMIT 1)`,
    );
    for (const { id } of overdue) await this.takeBacklog(Object.assign(this.shareOf(id), { hasBacklog: true }));
  }

  private async takeBacklog(share: Share): Promise<void> {
    if (share.isTakingBacklog) return;
    share.isTakingBacklog = true;
    while (share.hasBacklog && this.roomIn(share) > 0) {
      const room = this.roomIn(share);
      share.hasBacklog = false;
      const taken = await this.take(share, room, () => claimOldest(this.db, share.organizationId, room));
      share.hasBacklog ||= taken === room;
    }
    share.isTakingBacklog = false;
    if (share.inUse === 0 && this.shares.get(share.organizationId) === share) this.shares.delete(share.organizationId);
  }

  /** Sets room aside, claims runs into it and starts them. Answers how many. */
  private take(share: Share, room: number, claimRuns: () => Promise<Claim[]>): Promise<number> {
    share.inUse += room;
    const taking = claimRuns()
      .catch((err: unknown) => {
        log.warn({ err }, 'Runs could not be claimed; they stay queued');
        return [];
      })
      .then((runs) => {
        share.inUse -= room - runs.length;
        for (const run of runs) this.lifecycle.awaitBeforeStop(this.work(share, run));
        return runs.length;
      });
    this.lifecycle.awaitBeforeStop(taking);
    return taking;
  }

  private async work(share: Share, run: Claim): Promise<void> {
    await this.worker.work(run);
    share.inUse--;
    await this.takeBacklog(share);
  }

  private roomIn({ inUse }: Share): number {
    if (this.lifecycle.stopping.aborted) return 0;
    return Math.max(LEAST_SHARE, Math.floor(RUNS_AT_ONCE / Math.max(1, this.shares.size))) - inUse;
  }

  private shareOf(organizationId: string): Share {
    const share = this.shares.get(organizationId) ?? {
      organizationId,
      inUse: 0,
      hasBacklog: false,
      isTakingBacklog: false,
    };
    this.shares.set(organizationId, share);
    return share;
  }
}
