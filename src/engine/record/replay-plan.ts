import type { Json } from '../../common/json.js';
import { Refusal } from '../../common/refusal.js';
import type { Catalog } from '../catalog/action.js';
import { sameValue } from '../diff/value-diff.js';
import { effectOf, type StepEffect } from '../execution/call-checks.js';
import { haltsRun } from '../execution/control.js';
import { effectsOf } from '../execution/effects.js';
import type { Effect } from '../execution/host.js';
import { allSteps, stepsFrom } from '../execution/inner-steps.js';
import { KEYS, type StepEntry } from '../execution/journal-entries.js';
import type { Program } from '../execution/program.js';
import { RunState, type StoredRun } from '../execution/run-state.js';
import type { Step } from '../execution/step.js';
import { nothingTaken, type Takeover, takeStep } from './replay/takeover.js';

export interface ReplayOptions {
  source: StoredRun;
  /** The version that will run. */
  target: Program;
  /** What each of its node types does. */
  types: Record<string, { effect: StepEffect; connector?: string }>;
  /** Without it nothing is reused. With it, the new run must have the source's input. */
  from?: string;
  /** The effects of each run whose writes could be repeated. Default: those of the source. */
  earlier?: Effect[][];
}

export interface ReplayPlan {
  reuse: { nodeId: string; status: 'succeeded' | 'skipped' | 'failed'; reason?: string }[];
  rerun: {
    nodeId: string;
    type: string;
    effect: 'write' | 'read' | 'llm' | 'agent' | 'none';
    connector?: string;
    items?: number;
    /** Its finished items or passes that stay as they are. */
    kept?: number;
  }[];
  /** Writes that arrived, or may have, and that the replay could send again. */
  writesAgain: number;
  /** For the kind `failed`: those of them that could take effect twice, and so need `confirm`. */
  repeats?: { nodeId: string; writes: number }[];
  spendAgain: { llm: number; agent: number };
}

export function typesOf(programs: Program[], catalog: Catalog): ReplayOptions['types'] {
  return Object.fromEntries(
    programs
      .flatMap(({ steps }) => allSteps(steps))
      .map(({ type }) => [type, { effect: effectOf({ type }, catalog), connector: catalog.action(type)?.connector }]),
  );
}

const GRAVEST_FIRST = ['write', 'agent', 'llm', 'read'] as const;
const STATUSES = { ok: 'succeeded', skipped: 'skipped', error: 'failed', running: 'failed' } as const;

/**
 * What a replay reuses and what it runs again.
 * Throws the `Refusal`s REPLAY_NODE_UNKNOWN, REPLAY_NODE_IN_BLOCK and REPLAY_GRAPH_CHANGED.
 */
export function planReplay({ source, target, types, from, earlier }: ReplayOptions): {
  plan: ReplayPlan;
  takeover: Takeover;
} {
  const state = RunState.of({ ...source, open: undefined });
  const sourceSteps = new Map(source.program.steps.map((step) => [step.id, step]));
  const reused = from === undefined ? [] : reusableSteps(state, sourceSteps, target, from);
  const reusedIds = new Set(reused.map(({ id }) => id));
  const notReused = source.program.steps.filter(({ id }) => !reusedIds.has(id));
  const plan = {
    ...listSteps(state, target, types, reusedIds),
    writesAgain: 0,
    spendAgain: countSpend(state, notReused),
  };
  const takeover = nothingTaken();
  for (const step of target.steps.filter(({ id }) => reusedIds.has(id))) {
    takeStep(takeover, step.id, step, state.entryOf(step) as StepEntry);
    takeover.sharesCallbacks ||= step.paths.some(([root]) => root === 'callbacks');
  }
  takeover.entries.push([KEYS.reused, JSON.stringify([...reusedIds])]);
  if (mayWrite(plan)) {
    const kept = new Set(allSteps(reused).map(({ id }) => id));
    plan.writesAgain = countWrites(earlier ?? [effectsBehind(source)], kept);
  }
  return { plan, takeover };
}

export function mayWrite({ rerun }: Pick<ReplayPlan, 'rerun'>): boolean {
  return rerun.some(({ effect }) => effect === 'write' || effect === 'agent');
}

/** Sorts the nodes of the version that will run. */
export function listSteps(
  state: RunState,
  target: Program,
  types: ReplayOptions['types'],
  reusedIds: ReadonlySet<string>,
): Pick<ReplayPlan, 'reuse' | 'rerun'> {
  const sourceSteps = new Map(state.steps.map((step) => [step.id, step]));
  const plan: Pick<ReplayPlan, 'reuse' | 'rerun'> = { reuse: [], rerun: [] };
  for (const step of target.steps) {
    const { id: nodeId, type } = step;
    const before = sourceSteps.get(nodeId);
    if (reusedIds.has(nodeId)) {
      const { status = 'ok', skip } = state.entryOf(step) ?? {};
      plan.reuse.push({ nodeId, status: STATUSES[status], reason: skip?.reason });
      continue;
    }
    const effects = allSteps([step]).map((own) => types[own.type]?.effect ?? 'write');
    // A child may write, whether or not it did before.
    const effect = effects.includes('child') ? 'write' : (GRAVEST_FIRST.find((one) => effects.includes(one)) ?? 'none');
    const items = before && state.openingOf(before)?.count;
    plan.rerun.push({ nodeId, type, effect, connector: types[type]?.connector, items });
  }
  return plan;
}

/** The source's steps that ended, and that depend on nothing that runs again. */
function reusableSteps(state: RunState, sourceSteps: Map<string, Step>, target: Program, from: string): Step[] {
  if (!target.plan.byId.has(from)) {
    throw new Refusal('invalid', 'REPLAY_NODE_UNKNOWN', '`from` names no node of the version that would run.', {
      hint: `Its nodes are ${target.steps
        .slice(0, 50)
        .map(({ id }) => id)
        .join(', ')}.`,
    });
  }
  const block = target.steps.find((step) => allSteps(step.block?.steps ?? []).some(({ id }) => id === from));
  if (block) {
    throw new Refusal(
      'invalid',
      'REPLAY_NODE_IN_BLOCK',
      `\`from\` names ${from}, which is inside the block ${block.id}.`,
      {
        hint: `Replay from ${block.id}, or use kind "failed" to go on inside it.`,
        data: { block: block.id },
      },
    );
  }
  const again = new Set<string>();
  const reused: Step[] = [];
  for (const { id, dependencies, readsAllNodes } of target.steps) {
    const before = sourceSteps.get(id);
    const entry = before && state.entryOf(before);
    const isDownstream =
      id === from || dependencies.some((other) => again.has(other)) || (readsAllNodes && again.size > 0);
    if (isDownstream || !entry || haltsRun(before, entry)) again.add(id);
    else reused.push(before);
  }
  const definition = ({ plan }: Program, id: string): Json => plan.byId.get(id)?.node as Json;
  const nodes = reused
    .map(({ id }) => id)
    .filter((id) => !sameValue(definition(state.program, id), definition(target, id)));
  if (nodes.length === 0) return reused;
  throw new Refusal(
    'conflict',
    'REPLAY_GRAPH_CHANGED',
    `Nodes that would be reused have changed: ${nodes.join(', ')}.`,
    {
      hint: `Replay from ${nodes[0]}, or replay the whole run with kind "again".`,
      data: { nodes },
    },
  );
}

/** What a run did, with stand-ins for large values. What it took over from another counts too, since that one may be gone. */
export function effectsBehind(run: StoredRun): Effect[] {
  const state = RunState.of({ ...run, open: undefined });
  return run.program.steps.flatMap((step) =>
    step.code ? [] : effectsOf(state, step, state.executionsOf(step), undefined, { withKept: true }),
  );
}

/**
 * A write counts unless its node is reused, whatever that is called now: nothing tells a renamed node from a new one. One
 * that several runs made counts once.
 */
export function countWrites(runs: Effect[][], reusedIds: Set<string>): number {
  const most = new Map<string, number>();
  for (const effects of runs) {
    const counts = new Map<string, number>();
    for (const { node, connector, item, pass, in: block } of effects) {
      if (connector === 'llm' || connector === 'agent' || reusedIds.has(node.split('/')[0] as string)) continue;
      const place = [block, node, item, pass].join();
      const count = (counts.get(place) ?? 0) + 1;
      counts.set(place, count);
      most.set(place, Math.max(count, most.get(place) ?? 0));
    }
  }
  return [...most.values()].reduce((sum, count) => sum + count, 0);
}

/** A model call with no known outcome may have been paid for, so it counts. */
function countSpend(root: RunState, steps: Step[]): ReplayPlan['spendAgain'] {
  const connectors: string[] = [];
  for (const { state, step } of steps.flatMap((outer) => [...stepsFrom(root, outer)])) {
    for (const { sent, outcome } of step.code || step.block ? [] : state.executionsOf(step)) {
      if (!sent?.failure && outcome?.status !== 'failed') connectors.push(step.type);
      for (const { connector } of outcome?.effects ?? []) connectors.push(connector);
    }
  }
  const count = (type: string): number => connectors.filter((connector) => connector === type).length;
  return { llm: count('llm'), agent: count('agent') };
}
