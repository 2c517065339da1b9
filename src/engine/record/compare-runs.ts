import type { Json } from '../../common/json.js';
import { diffValues, sameValue, type ValueChange, type ValueDiff } from '../diff/value-diff.js';
import { ownFields } from '../diff/renames.js';
import type { AutomationNode } from '../document/automation.js';
import type { Effect } from '../execution/host.js';
import { readEffects } from '../execution/trace.js';
import { type Plan, withInner } from '../plan/plan.js';
import { jsonBytes } from '../values/fit.js';
import { comparable } from './comparable.js';
import { cutValue } from './cut-value.js';
import type { Decision } from './decisions.js';
import type { Mask } from './mask.js';
import { partingPlaces } from './parting-places.js';
import { type RecordedRun, RecordReader } from './record-reader.js';
import { shownSteps } from './step-places.js';
import { stepView, type StepView } from './steps.js';

export interface ValueComparison extends ValueDiff {
  /** Null if a side has no value. */
  equal: boolean | null;
  truncated: boolean;
  basis: 'value' | 'none';
}

export interface NodeComparison {
  path: string;
  nodeId: string;
  /** For a step in a block: the items and passes in which it first differs. */
  in?: string;
  a?: Side;
  b?: Side;
  differs?: 'missing' | 'status' | 'decision' | 'input' | 'output';
  decisions: { equal: boolean; a: Json[]; b: Json[] };
  input: ValueComparison;
  output: ValueComparison;
  items?: { a: number; b: number };
}

export interface RunsDiff {
  a: RunHead;
  b: RunHead;
  version: { same: boolean; changed: string[]; added: string[]; removed: string[] };
  input: ValueComparison;
  output: ValueComparison;
  nodes: NodeComparison[];
  firstDivergence?: { path: string; in?: string; why: NonNullable<NodeComparison['differs']> };
  effects: {
    count: { a: number; b: number };
    onlyA: Effect[];
    onlyB: Effect[];
    changed: (Omit<Effect, 'input'> & { input: ValueComparison })[];
  };
  truncated?: true;
}

type RunHead = Pick<RecordedRun, 'runId' | 'version' | 'mode' | 'status' | 'startedAt' | 'finishedAt'> & {
  name: string;
};
type Side = Pick<StepView, 'status' | 'activeMs'> & { failure?: { reason: string; message: string } };

const MAX_CHANGES = 10;
const MAX_EFFECTS = 50;
const VALUE_BYTES = 200;
const NODE_CHANGES_BYTES = 128 * 1024;

/** Where two runs differ, node by node in the run order of `b`. A caller that can read children gives the whole effects. */
export function compareRuns(a: RecordedRun, b: RecordedRun, whole: Effect[][] = []): RunsDiff {
  const readers = [new RecordReader(a), new RecordReader(b)] as const;
  const mask = readers[0].mask.with(readers[1].mask);
  const [effectsA = [...readEffects(a)], effectsB = [...readEffects(b)]] = whole;
  const [inA, inB] = [a.program.plan.byId, b.program.plan.byId];
  const ids = [...new Set([...b.program.plan.all, ...a.program.plan.all].map(({ id }) => id))];
  const partings = partingPlaces(a, b);
  const [viewA, viewB] = [viewsOf(readers[0]), viewsOf(readers[1])];
  const nodes = ids.map((id): NodeComparison => {
    const { place, isInA = true, isInB = true } = partings.get(id) ?? {};
    return {
      ...compareNode(mask, id, isInA ? viewA(id, place) : undefined, isInB ? viewB(id, place) : undefined),
      in: place,
    };
  });
  const { isCut, ...effects } = compareEffects(mask, effectsA, effectsB);
  let bytes = 0;
  for (const value of nodes.flatMap(({ input, output }) => [input, output])) {
    bytes += jsonBytes(value.changes);
    if (bytes > NODE_CHANGES_BYTES) Object.assign(value, { changes: [], truncated: value.total > 0 });
  }
  const first = firstDivergence(nodes, [...partings.keys()], b.program.plan);
  const definition = ({ program }: RecordedRun, id: string): Json | undefined =>
    ownFields(program.plan.byId.get(id)?.node as AutomationNode) as Json;
  return {
    a: headOf(a),
    b: headOf(b),
    version: {
      same: a.version === b.version && a.program.automation.name === b.program.automation.name,
      changed: ids.filter((id) => inA.has(id) && inB.has(id) && !sameValue(definition(a, id), definition(b, id))),
      added: ids.filter((id) => !inA.has(id)),
      removed: ids.filter((id) => !inB.has(id)),
    },
    input: compareValues(mask, a.input, b.input),
    output: compareValues(mask, a.output, b.output),
    nodes,
    firstDivergence: first?.differs && { path: first.path, in: first.in, why: first.differs },
    effects,
    truncated:
      isCut || readers.some(({ run }) => run.abridged?.bytesLeftOut.size) || bytes > NODE_CHANGES_BYTES || undefined,
  };
}

function headOf({ runId, program, version, mode, status, startedAt, finishedAt }: RecordedRun): RunHead {
  return { runId, name: program.automation.name, version, mode, status, startedAt, finishedAt };
}

/** Gives a step at one place within its blocks, or else as the record shows it. */
function viewsOf(reader: RecordReader): (id: string, place?: string) => StepView | undefined {
  const steps = new Map(Array.from(shownSteps(reader), (shown) => [shown.step.id, shown]));
  return (id, place) => {
    const shown = steps.get(id);
    return shown && (place === undefined ? shown.view() : stepView(reader.at(place), shown.step));
  };
}

/** A block that began alike in both runs differs because of a step inside it, if one of those differs. */
function firstDivergence(nodes: NodeComparison[], parted: string[], { byId }: Plan): NodeComparison | undefined {
  const first = nodes.find(({ differs }) => differs);
  const planned = first && byId.get(first.nodeId);
  const beganAlike = ({ a, b, items }: NodeComparison): boolean =>
    a !== undefined && b !== undefined && a.status !== 'skipped' && b.status !== 'skipped' && items?.a === items?.b;
  if (!planned?.block || !beganAlike(first as NodeComparison)) return first;
  const inside = new Set(withInner(planned).map(({ id }) => id));
  const causes = parted.flatMap(
    (id) => nodes.find(({ nodeId, differs }) => nodeId === id && differs && inside.has(id)) ?? [],
  );
  return causes.find((cause) => !byId.get(cause.nodeId)?.block || !beganAlike(cause)) ?? causes[0] ?? first;
}

function compareNode(mask: Mask, id: string, a?: StepView, b?: StepView): NodeComparison {
  const [decisionsA = [], decisionsB = []] = [a, b].map((view) => view?.decisions.map(outcomeOf));
  const decisions = { equal: sameValue(decisionsA, decisionsB), a: decisionsA, b: decisionsB };
  const input = compareValues(mask, a?.input, b?.input);
  const output = compareValues(mask, a?.output, b?.output);
  const reasons = [
    ['missing', !a || !b],
    ['status', a && b && endingOf(a) !== endingOf(b)],
    ['decision', !decisions.equal],
    ['input', input.equal === false],
    ['output', output.equal === false],
  ] as const;
  const items = (a?.counts ?? b?.counts) && { a: a?.counts?.items ?? 0, b: b?.counts?.items ?? 0 };
  const differs = reasons.find(([, applies]) => applies)?.[0];
  return { path: id, nodeId: id, a: a && sideOf(a), b: b && sideOf(b), differs, decisions, input, output, items };
}

/** A reused step counts as it ended in the run that it came from. */
function endingOf({ status, failure, skip }: StepView): StepView['status'] {
  if (status !== 'reused') return status;
  return failure ? 'failed' : skip ? 'skipped' : 'succeeded';
}

function sideOf({ status, activeMs, failure }: StepView): Side {
  return { status, activeMs, failure: failure && { reason: failure.reason, message: failure.message.slice(0, 300) } };
}

function outcomeOf(decision: Decision): Json {
  const context = new Set(['at', 'value', 'source', 'explanation']);
  return Object.fromEntries(Object.entries(decision).filter(([key]) => !context.has(key))) as Json;
}

function compareValues(mask: Mask, a: Json | undefined, b: Json | undefined): ValueComparison {
  if (a === undefined || b === undefined)
    return { equal: null, ...diffValues(null, null), truncated: false, basis: 'none' };
  const { changes, counts, total } = diffValues(comparable(a), comparable(b), { limit: MAX_CHANGES });
  const show = ({ path, ...change }: ValueChange): ValueChange => {
    const side = (part: Json | undefined): Json | undefined => {
      if (part === undefined) return part;
      const key = typeof part === 'object' ? undefined : path.at(-1);
      return cutValue(mask.apply(part, key?.toString()).value, VALUE_BYTES);
    };
    return { ...change, path, before: side(change.before), after: side(change.after) };
  };
  return {
    equal: total === 0,
    changes: changes.map(show),
    counts,
    total,
    truncated: total > MAX_CHANGES,
    basis: 'value',
  };
}

function compareEffects(mask: Mask, a: Effect[], b: Effect[]): RunsDiff['effects'] & { isCut: boolean } {
  const [byPlaceA, byPlaceB] = [byPlace(a), byPlace(b)];
  const only = (own: Map<string, Effect>, other: Map<string, Effect>): Effect[] =>
    [...own].filter(([place]) => !other.has(place)).map(([, effect]) => effect);
  const [onlyA, onlyB] = [only(byPlaceA, byPlaceB), only(byPlaceB, byPlaceA)];
  const changed = [...byPlaceB].filter(
    ([place, { input }]) => byPlaceA.has(place) && !sameValue(byPlaceA.get(place)?.input, input),
  );
  const show = (effects: Effect[]): Effect[] =>
    effects
      .slice(0, MAX_EFFECTS)
      .map((effect) => ({ ...effect, input: cutValue(mask.value(effect.input), VALUE_BYTES) }));
  return {
    count: { a: a.length, b: b.length },
    onlyA: show(onlyA),
    onlyB: show(onlyB),
    changed: changed
      .slice(0, MAX_EFFECTS)
      .map(([place, effect]) => ({ ...effect, input: compareValues(mask, byPlaceA.get(place)?.input, effect.input) })),
    isCut: Math.max(onlyA.length, onlyB.length, changed.length) > MAX_EFFECTS,
  };
}

/** Effects of a looping child can share a node, an item and a pass; their order tells them apart. */
function byPlace(effects: Effect[]): Map<string, Effect> {
  const seen = new Map<string, number>();
  return new Map(
    effects.map((effect) => {
      const place = [effect.node, effect.connector, effect.in, effect.item, effect.pass, effect.outcome].join();
      seen.set(place, (seen.get(place) ?? 0) + 1);
      return [`${place},${seen.get(place)}`, effect];
    }),
  );
}
