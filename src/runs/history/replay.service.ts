import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { AuditService } from '../../audit/audit.service.js';
import { type Actor, hasRole } from '../../auth/actor.js';
import { type AutomationRow, requireAutomation, selectVersion } from '../../automations/automation-lookup.js';
import { DocumentsService } from '../../automations/documents.service.js';
import { versionOr } from '../../automations/fields.js';
import { readRunInput, requireFittingInput } from '../../automations/run-input.js';
import type { Json } from '../../common/json.js';
import { LIMITS } from '../../common/limits.js';
import { Refusal } from '../../common/refusal.js';
import { mayWrite, type ReplayPlan } from '../../engine/record/replay-plan.js';
import { anyJson } from '../../engine/values/any-json.js';
import { Database } from '../../infra/database/database.js';
import { text } from '../../infra/fields.js';
import { isFinished, RUN_MODES, type RunMode, withAncestors } from '../run.js';
import type { StartedView } from '../schemas.js';
import { byPerson, RunStarter } from '../start/run-starter.js';
import { callerKey } from '../start/start-keys.js';
import { loadTarget, requireRunnable, type TargetQuery } from '../start/start-target.js';
import { lockReplaysOf, MAX_LISTED_REPLAYS, otherReplays, type Replay } from './replay-family.js';
import { ReplayPlanner, wouldRepeat } from './replay-planner.js';
import { type RunAddress, RunReader } from './run-reader.js';
import { toStartedView } from './run-row.js';
import type { FoundRun } from './run-store.js';
import { holdSource, seedReplay } from './seed-replay.js';
import { SharedReads } from './shared-reads.js';

export const replayRequestSchema = z
  .strictObject({
    kind: z
      .enum(['again', 'edited', 'from', 'failed'])
      .describe(
        'failed: keep the finished steps and items, and go on. again: the same input. edited: another `input`. from: keep what ran before the node `from`.',
      ),
    from: text(200).optional().describe('The id of the first node to run again.'),
    input: anyJson.optional(),
    version: versionOr('same', 'deployed', 'latest').default('same').describe('A live replay needs the deployed one.'),
    mode: z.enum(RUN_MODES).optional().describe('Default: that of the run.'),
    confirm: z.boolean().optional().describe('Needed if the plan says needsConfirm: a write could take effect twice.'),
    dryRun: z.boolean().optional().describe('Start nothing, and say what would be reused and written again.'),
  })
  .refine(({ kind, from }) => (kind === 'from') === (from !== undefined), {
    path: ['from'],
    error: 'Goes with kind "from", and only with it',
  })
  .refine(({ kind, input }) => (kind === 'edited') === (input !== undefined), {
    path: ['input'],
    error: 'Goes with kind "edited", and only with it',
  });

export type ReplayRequest = z.infer<typeof replayRequestSchema> & { idempotencyKey?: string };

export type Replayed = (StartedView & { run: StartedView; note: string }) | { plan: DescribedReplay };

export interface DescribedReplay extends ReplayPlan {
  sourceRunId: string;
  version: { source: number; target: ReplayRequest['version']; resolved: number };
  mode: RunMode;
  deployed: boolean;
  replayedBy?: Replay[];
  needsConfirm: boolean;
  refusal?: { code: string; message: string; hint?: string };
}

/** A run to replay, and what its replay would run. */
export interface Resolved {
  source: FoundRun;
  automation: AutomationRow;
  target: Required<TargetQuery>;
  shared: SharedReads;
}

/** Starts a replay that has been planned. With `isOnce`, not even `confirm` replays a run that has a live replay. */
export type BeginReplay = (isOnce?: boolean) => Promise<StartedView>;

const NO_PLAN: ReplayPlan = { reuse: [], rerun: [], writesAgain: 0, spendAgain: { llm: 0, agent: 0 } };
const TOLD_IN_PLAN = /^REPLAY_|^AUTOMATION_INPUT_INVALID$/;

@Injectable()
export class ReplayService {
  constructor(
    private readonly db: Database,
    private readonly reader: RunReader,
    private readonly starter: RunStarter,
    private readonly planner: ReplayPlanner,
    private readonly documents: DocumentsService,
    private readonly audit: AuditService,
  ) {}

  async replay(actor: Actor, address: RunAddress, request: ReplayRequest): Promise<Replayed> {
    const resolved = await this.resolve(actor, address, request);
    if (request.dryRun) return { plan: await this.describe(actor, resolved, request) };
    const begin = await this.prepare(actor, resolved, request);
    const started = await begin();
    return { ...started, run: started, note: 'Follow it with get_run {runId, waitMs}, then compare_runs.' };
  }

  async resolve(
    actor: Actor,
    address: RunAddress,
    request: ReplayRequest,
    shared = new SharedReads(),
  ): Promise<Resolved> {
    const source = await this.reader.find(actor, address);
    if (source.kind === 'agent') {
      throw new Refusal(
        'absent',
        'AUTOMATION_NOT_FOUND',
        "This is an agent's run, and only an automation's can be replayed.",
        {
          hint: 'Start the agent on its task again, or write to it again.',
        },
      );
    }
    const automation = await shared.once(`automation ${source.name}`, () =>
      requireAutomation(this.db, actor, source.name),
    );
    if (request.version === 'same' && automation.id !== source.automationId) {
      throw new Refusal(
        'absent',
        'AUTOMATION_VERSION_UNKNOWN',
        `The run's version was deleted with an earlier ${source.name}.`,
        {
          hint: 'Give version "deployed" or "latest" to run the automation that has this name now.',
        },
      );
    }
    const version = request.version === 'same' ? source.version : selectVersion(automation, request.version);
    return { source, automation, target: { name: source.name, mode: request.mode ?? source.mode, version }, shared };
  }

  async prepare(
    actor: Actor,
    { source, automation, target, shared }: Resolved,
    request: ReplayRequest,
  ): Promise<BeginReplay> {
    const { idempotencyKey, dryRun: _dryRun, confirm, ...asked } = request;
    const documentId = await this.documentToRun(source, target, request, shared);
    const isLive = target.mode === 'live';
    const planned = keepsSteps(request)
      ? await this.planner.plan(source, documentId, { ...request, isLive, shared })
      : undefined;
    const { takeover } = planned ?? {};
    const input = await this.inputOf(actor, source, documentId, request);
    return (isOnce) =>
      this.db.transaction(async (tx) => {
        // Of two replays that race, the later sees the earlier.
        await lockReplaysOf(tx, withAncestors(source));
        await holdSource(tx, source.id);
        const others = isLive && (isOnce || !confirm) ? await otherReplays(tx, source) : [];
        const begun = await this.starter.startInTransaction(tx, byPerson(actor), {
          ...target,
          automationId: automation.id,
          input,
          projectId: source.projectId,
          replayOf: source.id,
          callbacksOf: isLive && takeover?.sharesCallbacks ? (source.callbacksOf ?? source.id) : undefined,
          privateTo: source.privateTo,
          key: callerKey(idempotencyKey, { ...asked, runId: source.id }),
        });
        if (begun.duplicate) return toStartedView(begun);
        if (others.length > 0) throw isOnce ? alreadyReplayed() : replayedBefore(others);
        if (isLive && !confirm && planned?.plan.repeats?.length) throw wouldRepeat(planned.plan.repeats);
        if (takeover) await seedReplay(tx, begun.run.id, source.id, takeover);
        const facts = {
          name: source.name,
          kind: request.kind,
          version: target.version,
          replayRunId: begun.run.id,
          confirm,
        };
        if (isLive) await this.audit.record(tx, actor, 'run.replayed', source.id, facts);
        return toStartedView(begun);
      });
  }

  private async inputOf(
    actor: Actor,
    source: FoundRun,
    documentId: string,
    { input: edited }: ReplayRequest,
  ): Promise<Json> {
    if (edited === undefined) return JSON.parse(await this.reader.inputJsonOf(source)) as Json;
    const given = actor.door === 'mcp' ? readRunInput(await this.documents.get(documentId), edited) : edited;
    return this.reader.view(actor.organizationId, 'unmasked', source, given);
  }

  private async documentToRun(
    source: FoundRun,
    target: TargetQuery,
    request: ReplayRequest,
    shared: SharedReads,
  ): Promise<string> {
    requireReplayable(source, target.mode, request);
    // Whether the version may run live is the start's to say.
    const anyVersion: TargetQuery = { ...target, mode: 'mock' };
    const found = await shared.once(`target ${target.name} ${target.version}`, () =>
      loadTarget(this.db, source.organizationId, anyVersion),
    );
    return requireRunnable(found, anyVersion, false).documentId;
  }

  async describe(
    actor: Actor,
    { source, automation, target, shared }: Resolved,
    request: ReplayRequest,
  ): Promise<DescribedReplay> {
    const deployed = target.version === automation.deployedVersion;
    const others = await otherReplays(this.db, source);
    const isLive = target.mode === 'live';
    const head = {
      kind: request.kind,
      sourceRunId: source.id,
      version: { source: source.version, target: request.version, resolved: target.version },
      mode: target.mode,
      deployed,
      liveAllowed: deployed && hasRole(actor, 'developer'),
      replayedBy: others.length > 0 ? others.slice(0, MAX_LISTED_REPLAYS) : undefined,
      needsConfirm: isLive && others.length > 0,
    };
    let plan = NO_PLAN;
    let refusal: DescribedReplay['refusal'];
    try {
      const documentId = await this.documentToRun(source, target, request, shared);
      ({ plan } = await this.planner.plan(source, documentId, { ...request, isLive, withRelatives: true, shared }));
      // What a deleted replay wrote is not known, nor which child of a caller's replay stands for this one.
      const isUncounted = others.some(({ deleted }) => deleted) || (others.length > 0 && source.ancestors !== null);
      if (isLive && isUncounted && mayWrite(plan)) plan.writesAgain ||= 1;
      if (isLive) {
        const input = await this.inputOf(actor, source, documentId, request);
        requireFittingInput(await this.documents.get(documentId), input, LIMITS.inputBytes);
      }
    } catch (error) {
      if (!(error instanceof Refusal) || !TOLD_IN_PLAN.test(error.code)) throw error;
      refusal = { code: error.code, message: error.message, hint: error.details.hint, ...error.details.data };
    }
    return { ...head, ...plan, needsConfirm: head.needsConfirm || Boolean(plan.repeats?.length), refusal };
  }
}

function keepsSteps({ kind }: ReplayRequest): boolean {
  return kind === 'from' || kind === 'failed';
}

function replayedBefore(others: Replay[]): Refusal {
  return new Refusal(
    'conflict',
    'REPLAY_CONFIRM_REQUIRED',
    'This run, or one that called it, has been replayed live before.',
    {
      hint: 'Another replay may send the same writes again. dryRun counts them; to go ahead, give confirm: true.',
      data: { replayedBy: others.slice(0, MAX_LISTED_REPLAYS) },
    },
  );
}

export function alreadyReplayed(): Refusal {
  return new Refusal(
    'conflict',
    'REPLAY_ALREADY_REPLAYED',
    'The run, or one that called it, has been replayed live before.',
    {
      hint: 'Go on from its newest replay, or replay it by itself and confirm that.',
    },
  );
}

function requireReplayable(source: FoundRun, mode: RunMode, request: ReplayRequest): void {
  if (!isFinished(source.status)) {
    throw new Refusal('conflict', 'REPLAY_RUN_NOT_FINISHED', 'The run has not ended.', {
      hint: 'Wait for it, or cancel it.',
    });
  }
  if (keepsSteps(request) && source.mode === 'mock' && mode === 'live') {
    throw new Refusal('conflict', 'REPLAY_MODE_MISMATCH', 'A live run cannot build on mocked answers.', {
      hint: 'Use kind "again".',
    });
  }
}
