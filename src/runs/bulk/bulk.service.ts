import { Injectable } from '@nestjs/common';
import { type Actor, requireRole } from '../../auth/actor.js';
import { requireScope } from '../../auth/scopes.js';
import { Refusal } from '../../common/refusal.js';
import { Database } from '../../infra/database/database.js';
import { requireReadableProject } from '../../projects/project-access.js';
import {
  alreadyReplayed,
  type BeginReplay,
  type DescribedReplay,
  type ReplayRequest,
  ReplayService,
  type Resolved,
} from '../history/replay.service.js';
import { SharedReads } from '../history/shared-reads.js';
import { RunsService } from '../runs.service.js';
import { scopeToReplay } from '../start/run-authority.js';
import { versionNotDeployed } from '../start/start-target.js';
import { sumPlans } from './bulk-plan.js';
import { type BulkCancelled, type BulkPlan, type BulkReplayed, Refusals, type RunAddresses } from './bulk.js';

const PLANNED_AT_ONCE = 8;

/** Replays or cancels many runs. Each commits by itself, so a request that is cut off can be repeated. */
@Injectable()
export class BulkService {
  constructor(
    private readonly db: Database,
    private readonly replays: ReplayService,
    private readonly runs: RunsService,
  ) {}

  async replay(
    actor: Actor,
    addresses: RunAddresses,
    request: ReplayRequest,
  ): Promise<BulkReplayed | { plan: BulkPlan }> {
    const runIds = await this.admit(actor, addresses);
    if (!request.dryRun) requireScope(actor, scopeToReplay(request.mode ?? 'live'));
    const refusals = new Refusals();
    const named = new Set(runIds);
    const each = async <Result>(ids: string[], work: (resolved: Resolved) => Promise<Result>): Promise<Result[]> => {
      const shared = new SharedReads();
      const attempts = ids.map((runId) =>
        refusals.attempt(runId, async () => {
          const resolved = await this.replays.resolve(
            actor,
            { runId, projectId: addresses.projectId },
            request,
            shared,
          );
          if (resolved.source.ancestors?.some(({ id }) => named.has(id))) throw replayedWithParent();
          return work(resolved);
        }),
      );
      return (await Promise.all(attempts)).filter((result) => result !== undefined);
    };
    const plans: Parameters<typeof sumPlans>[0] = [];
    const replays: BulkReplayed['replays'] = [];
    while (runIds.length > 0) {
      const some = runIds.splice(0, PLANNED_AT_ONCE);
      if (request.dryRun) plans.push(...(await each(some, (resolved) => this.describe(actor, resolved, request))));
      else {
        const prepared = await each(some, (resolved) => this.prepare(actor, resolved, request));
        for (const { replayOf, begin } of prepared) {
          const started = await refusals.attempt(replayOf, () => begin(true));
          if (started) replays.push({ runId: started.runId, replayOf, duplicate: started.duplicate });
        }
      }
    }
    return request.dryRun
      ? { plan: { ...sumPlans(plans), refused: refusals.list } }
      : { replays, refused: refusals.list };
  }

  async cancel(actor: Actor, addresses: RunAddresses): Promise<BulkCancelled> {
    const refusals = new Refusals();
    const [cancelled, ended]: [string[], string[]] = [[], []];
    for (const runId of await this.inOrderToCancel(await this.admit(actor, addresses))) {
      const result = await refusals.attempt(runId, () =>
        this.runs.cancel(actor, { runId, projectId: addresses.projectId }),
      );
      if (result) (result.cancelled ? cancelled : ended).push(runId);
    }
    return { cancelled: cancelled.sort(), ended: ended.sort(), refused: refusals.list };
  }

  /** Newest first, or each would hand its place to the next in line. Parents first, or they would go on without a child. */
  private async inOrderToCancel(runIds: string[]): Promise<string[]> {
    const ordered = await this.db.rows<{ id: string }>(
      `SELECT named.id FROM unnest($1::text[]) named (id)
       ORDER BY (SELECT json_array_length(ancestors) FROM runs WHERE id = named.id) NULLS FIRST, named.id COLLATE "C" DESC`,
      [runIds],
    );
    return ordered.map(({ id }) => id);
  }

  /** Gives each id once, oldest first. */
  private async admit(actor: Actor, { runIds, projectId }: RunAddresses): Promise<string[]> {
    requireRole(actor, 'developer');
    if (projectId) await requireReadableProject(this.db, actor, projectId);
    return [...new Set(runIds)].sort();
  }

  private async prepare(
    actor: Actor,
    resolved: Resolved,
    request: ReplayRequest,
  ): Promise<{ replayOf: string; begin: BeginReplay }> {
    const replayOf = resolved.source.id;
    const idempotencyKey = request.idempotencyKey && `${request.idempotencyKey}\n${replayOf}`;
    return { replayOf, begin: await this.replays.prepare(actor, resolved, { ...request, idempotencyKey }) };
  }

  /** Refuses as the start would, where a single run's plan only says so. */
  private async describe(
    actor: Actor,
    resolved: Resolved,
    request: ReplayRequest,
  ): Promise<DescribedReplay & { name: string }> {
    const { automation, target } = resolved;
    const plan = await this.replays.describe(actor, resolved, request);
    const { refusal, mode, deployed, replayedBy } = plan;
    if (refusal) throw new Refusal('conflict', refusal.code, refusal.message, { hint: refusal.hint });
    if (mode === 'live' && !deployed) throw versionNotDeployed(automation, target.version);
    if (mode === 'live' && replayedBy) throw alreadyReplayed();
    return { ...plan, name: target.name };
  }
}

function replayedWithParent(): Refusal {
  return new Refusal(
    'conflict',
    'REPLAY_PARENT_NAMED',
    'The run is a child of another that is named, whose replay covers it.',
  );
}
