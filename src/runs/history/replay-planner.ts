import { Injectable } from '@nestjs/common';
import { DocumentsService } from '../../automations/documents.service.js';
import { EnvironmentsService } from '../../automations/environments.service.js';
import { Refusal } from '../../common/refusal.js';
import type { AutomationNode } from '../../engine/document/automation.js';
import { parseChildReference } from '../../engine/document/node-types.js';
import { allSteps } from '../../engine/execution/inner-steps.js';
import { type ReplayPlan, typesOf } from '../../engine/record/replay-plan.js';
import type { EarlierChild } from '../../engine/record/replay/call-ledger.js';
import type { GoOnOptions } from '../../engine/record/replay/go-on.js';
import type { Takeover } from '../../engine/record/replay/takeover.js';
import { Database } from '../../infra/database/database.js';
import { isFinished, type Run } from '../run.js';
import { loadTarget } from '../start/start-target.js';
import { liveRelativesOf } from './replay-family.js';
import type { GoneOn, Planned } from './replay-views.js';
import { RunReader } from './run-reader.js';
import type { FoundRun } from './run-store.js';
import { SharedReads } from './shared-reads.js';

interface Asked {
  kind: string;
  from?: string;
  confirm?: boolean;
  isLive: boolean;
  /** Whether the writes of the source's other replays count too. */
  withRelatives?: boolean;
  shared: SharedReads;
}

/** What makes the start of a child a replay. */
export interface ChildReplay {
  start: { replayOf: string; callbacksOf: string };
  documentId: string;
  takeover: Takeover;
}

type Child = Omit<EarlierChild, 'nodeId'>;
type Repeats = NonNullable<ReplayPlan['repeats']>;

const MAX_NAMED = 10;

/** Works out what a replay keeps and what it sends again, in its children too. */
@Injectable()
export class ReplayPlanner {
  constructor(
    private readonly db: Database,
    private readonly reader: RunReader,
    private readonly documents: DocumentsService,
    private readonly environments: EnvironmentsService,
  ) {}

  async plan(source: FoundRun, documentId: string, asked: Asked): Promise<Planned> {
    const { kind, from, confirm, isLive, withRelatives = false, shared } = asked;
    const { organizationId } = source;
    if (kind !== 'failed') {
      const { types } = await this.surroundings(source, documentId, shared);
      const options = { documentId, types, from, withRelatives: isLive && withRelatives };
      return this.reader.view(organizationId, 'replay', source, options);
    }
    const { plan, takeover, firstRunId } = await this.goOn(source, documentId, true, confirm === true, shared);
    if (source.status === 'success' && plan.rerun.length === 0) {
      throw new Refusal('conflict', 'REPLAY_NOTHING_FAILED', 'No step or item of this run failed.', {
        hint: 'To run it anew, use kind "again" or "from".',
      });
    }
    if (!isLive) return { plan: { ...plan, repeats: [] }, takeover };
    if (withRelatives) plan.writesAgain = await this.writesWithRelatives(source, { plan, takeover, firstRunId });
    return { plan, takeover };
  }

  /** Gives nothing if the child starts afresh. Refuses if that could repeat writes which nobody has confirmed. */
  async planChild(parent: Run, node: AutomationNode, child: Child, confirm: boolean): Promise<ChildReplay | undefined> {
    const { plan, replay } = await this.inside(parent, node, child, confirm);
    if (plan.repeats?.length && !confirm) throw wouldRepeat(plan.repeats);
    return replay;
  }

  /** Other replays may have sent what is left to do, and so may the run that this work was begun anew from. */
  private async writesWithRelatives(source: FoundRun, { plan, takeover, firstRunId }: GoneOn): Promise<number> {
    const relatives = await liveRelativesOf(this.db, [source.id]);
    const ids = relatives.map(({ runId }) => runId);
    const goneOnFrom = relatives.flatMap(({ runId, isInLine }) => (isInLine && runId >= firstRunId ? [runId] : []));
    if (goneOnFrom.length === ids.length) return plan.writesAgain;
    const kept = new Set(takeover.steps);
    const { steps } = await this.documents.program(source.documentId);
    const keptIds = allSteps(steps.filter(({ id }) => kept.has(id))).map(({ id }) => id);
    const count = (runIds: string[]): Promise<number> =>
      this.reader.view(source.organizationId, 'writesOf', runIds, keptIds);
    const byOthersAlone = (await count(ids)) - (await count(goneOnFrom));
    const others = relatives.flatMap(({ runId, isInLine }) => (isInLine ? [] : [runId]));
    return Math.max(plan.writesAgain + byOthersAlone, await count(others));
  }

  private async goOn(
    source: FoundRun,
    documentId: string,
    isSame: boolean,
    isConfirmed: boolean,
    shared = new SharedReads(),
  ): Promise<GoneOn> {
    const options = { ...(await this.surroundings(source, documentId, shared)), isInputStale: !isSame, isConfirmed };
    const { children, ...planned } = await this.reader.view(source.organizationId, 'goOn', source, documentId, options);
    const { plan } = planned;
    const { byId } = (await this.documents.program(documentId)).plan;
    const repeats = new Map(plan.repeats?.map(({ nodeId, writes }) => [nodeId, writes]));
    for (const child of children) {
      const inner = (await this.inside(source, byId.get(child.nodeId)?.node, child, isConfirmed)).plan;
      plan.writesAgain += inner.writesAgain;
      plan.spendAgain.llm += inner.spendAgain?.llm ?? 0;
      plan.spendAgain.agent += inner.spendAgain?.agent ?? 0;
      for (const { nodeId, writes } of inner.repeats ?? []) {
        const path = nodeId ? `${child.nodeId}/${nodeId}` : child.nodeId;
        repeats.set(path, (repeats.get(path) ?? 0) + writes);
      }
    }
    plan.repeats = Array.from(repeats, ([nodeId, writes]) => ({ nodeId, writes }));
    return planned;
  }

  /** `node` is the caller in the version that will run, if that still has it. */
  private async inside(
    parent: Run,
    node: AutomationNode | undefined,
    { runId, isSame }: Child,
    isConfirmed: boolean,
  ): Promise<{ plan: Partial<ReplayPlan> & Pick<ReplayPlan, 'writesAgain'>; replay?: ChildReplay }> {
    const asWhole = (writes: number): Repeats => [{ nodeId: '', writes }];
    const child = await this.reader.findChild(runId);
    // What a deleted child did is not known.
    if (!child) return { plan: { writesAgain: 1, repeats: asWhole(1) } };
    const others = (await liveRelativesOf(this.db, [runId])).filter(({ isInLine }) => !isInLine);
    const replays = others.map((replay) => replay.runId);
    const documentId = isFinished(child.status) ? await this.documentOf(parent, node, child) : undefined;
    const unkept = documentId ? replays : [runId, ...replays];
    const known = unkept.length > 0 ? await this.reader.view(child.organizationId, 'writesOf', unkept) : 0;
    const writes = others.some(({ deleted }) => deleted) ? Math.max(known, 1) : known;
    // One that is still going may write yet.
    const repeats = writes > 0 || replays.length > 0 || !isFinished(child.status) ? asWhole(writes) : [];
    if (!documentId) return { plan: { writesAgain: writes, repeats } };
    const { plan, takeover } = await this.goOn(child, documentId, isSame, isConfirmed);
    return {
      plan: {
        ...plan,
        writesAgain: Math.max(plan.writesAgain, writes),
        repeats: [...repeats, ...(plan.repeats ?? [])],
      },
      replay: { start: { replayOf: runId, callbacksOf: child.callbacksOf ?? runId }, documentId, takeover },
    };
  }

  /** What the node would start now, if that is a version of the child's automation. */
  private async documentOf(parent: Run, node: AutomationNode | undefined, child: Run): Promise<string | undefined> {
    const reference = parseChildReference(node?.automation ?? '');
    if (reference?.name !== child.name) return undefined;
    try {
      const target = await loadTarget(this.db, parent.organizationId, { ...reference, mode: 'live' });
      return (target.id === child.automationId && target.documentId) || undefined;
    } catch (error) {
      if (error instanceof Refusal) return undefined;
      throw error;
    }
  }

  private async surroundings(
    source: FoundRun,
    documentId: string,
    shared: SharedReads,
  ): Promise<Pick<GoOnOptions, 'types' | 'vars'>> {
    const environment = await this.environments.ofRun(source);
    const programs = [await this.documents.program(source.documentId), await this.documents.program(documentId)];
    return {
      types: typesOf(programs, environment.catalog),
      vars: await shared.once('vars', async () => (await environment.vars?.()) ?? {}),
    };
  }
}

export function wouldRepeat(repeats: Repeats): Refusal {
  const nodes = repeats.slice(0, MAX_NAMED).flatMap(({ nodeId }) => nodeId || []);
  const where = nodes.length > 0 ? `, in ${nodes.join(', ')}` : '';
  const message = `Writes that arrived before, or may have, could take effect a second time${where}.`;
  return new Refusal('conflict', 'REPLAY_CONFIRM_REQUIRED', message, {
    hint: 'dryRun counts them under `repeats`. To go ahead, give confirm: true.',
    data: { repeats },
  });
}
