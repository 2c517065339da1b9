import type { Json, JsonObject } from '../../common/json.js';
import type { Totals } from '../execution/block-survey.js';
import { KEYS, type Skip, type StepEntry } from '../execution/journal-entries.js';
import type { Execution, RunState } from '../execution/run-state.js';
import type { Step } from '../execution/step.js';
import { shownInput } from '../execution/trace.js';
import { type Decision, endOf, passDecisions, stepDecisions } from './decisions.js';
import { type FailedItem, failedItemsOf } from './failed-items.js';
import { logOf } from './logs.js';
import { type ModelUsage, sumUsage } from './model-usage.js';
import type { Mask } from './mask.js';
import type { ExplainedFailure, RecordReader } from './record-reader.js';
import { END, START } from './travels.js';

export type StepStatus =
  'pending' | 'running' | 'waiting' | 'succeeded' | 'failed' | 'skipped' | 'stopped' | 'not_run' | 'reused';

export interface SkipView {
  reason: Skip['reason'] | 'error';
  via?: string[];
  at?: number;
  /** From this node back to the one where the skipping began. */
  chain: { nodeId: string; reason: SkipView['reason'] }[];
}

/** A step of the record. Its values are raw here; each view shows them in its own way. */
export interface StepView<Value = Json> {
  path: string;
  nodeId: string;
  type: string;
  /** The block that it stands in. */
  parent?: string;
  /** The items and passes of the blocks around it that this tells of. */
  in?: string;
  /** Over all of those, like its `failedItems`, `log` and `meta.usage`. */
  totals?: Totals;
  status: StepStatus;
  startedAt?: number;
  endedAt?: number;
  activeMs: number;
  waitedMs: number;
  attempt: number;
  attempts: Json[];
  decisions: Decision[];
  waits: Json[];
  meta: JsonObject;
  skip?: SkipView;
  notRun?: { reason: 'run_failed' | 'run_stopped' | 'block_ended'; stoppedAt?: string };
  failure?: ExplainedFailure;
  counts?: { items: number; ok: number; failed: number; skipped: number; passes?: number; kept: number };
  failedItems?: FailedItem[];
  input?: Value;
  output?: Value;
  /** What a transform wrote with `console`. */
  log?: string[];
  reused?: true;
}

const MAX_LISTED = 50;
const MAX_CHAIN = 20;

export function showValues<Value>(view: StepView, show: (value: Json) => Value): StepView<Value> {
  const [input, output] = [view.input, view.output].map((value) => (value === undefined ? undefined : show(value)));
  return { ...view, input, output };
}

export function startView(reader: RecordReader): StepView {
  const { startedAt, input, error } = reader.run;
  const view: StepView = { ...blank(START, 'start', 'succeeded'), startedAt, endedAt: startedAt, output: input };
  const failure = error?.failure?.reason === 'INPUT_REFUSED' ? error.failure : undefined;
  return failure ? { ...view, status: 'failed', failure: reader.explainFailure(failure) } : view;
}

export function endView(reader: RecordReader): StepView {
  const { status, finishedAt, output = null, error } = reader.run;
  const times = { startedAt: finishedAt, endedAt: finishedAt };
  if (status === 'success') return { ...blank(END, 'end', 'succeeded'), ...times, output };
  if (!error?.failure?.at?.pointer.startsWith('/output')) return unbegun(reader, END, 'end');
  return { ...blank(END, 'end', 'failed'), ...times, failure: reader.explainFailure(error.failure) };
}

export function stepView(reader: RecordReader, step: Step): StepView {
  const { state } = reader;
  const entry = state.entryOf(step);
  const executions = reader.executionsOf(step);
  const opening = state.openingOf(step);
  const startedAt = opening?.at ?? executions[0]?.sent?.at;
  if (!reader.isReached(step) || startedAt === undefined) return unbegun(reader, step.id, step.type);
  const count = opening?.count;
  const view: StepView = {
    ...blank(step.id, step.type, unfinishedStatus(reader)),
    startedAt,
    ...callFacts(reader.mask, executions, entry?.ms),
    decisions: stepDecisions(reader, step),
    counts: countsOf(step, count, executions),
    log: logOf(reader, step, executions),
    input: count === undefined ? shownInput(state, step, executions.at(-1)) : { forEach: `${count} item(s)` },
  };
  const failedItems = failedItemsOf(reader.mask, executions, state.place);
  if (failedItems.length > 0) view.failedItems = failedItems;
  if (!entry) return view;
  view.endedAt = endOf(entry);
  if (entry.status === 'ok') {
    view.status = 'succeeded';
    view.output = (state.scope.nodes[step.id] as { output: Json }).output;
  } else if (entry.failure) {
    const { item } = entry.failure.params;
    const cause = executions.findLast((execution) => execution.failure && (!step.forEach || execution.item === item));
    view.status = 'failed';
    view.failure = reader.explainFailure(entry.failure, step, cause);
  } else {
    view.status = 'skipped';
  }
  if (entry.skip || (entry.failure && step.toleratesFailure)) {
    view.skip = { reason: 'error', ...entry.skip, at: entry.at, chain: skipChain(reader, step.id) };
  }
  return state.isReused(step) ? { ...view, status: 'reused', reused: true } : view;
}

/** One item or one pass. `executions` are its passes, or it alone. */
export function executionView(reader: RecordReader, step: Step, executions: Execution[]): StepView {
  const last = executions.at(-1) as Execution;
  const startedAt = executions[0]?.sent?.at;
  const endedAt = last.outcome?.at;
  const hasEnded = !last.sent || last.outcome;
  return {
    ...blank(step.id, step.type, last.failure ? 'failed' : hasEnded ? 'succeeded' : unfinishedStatus(reader)),
    startedAt,
    endedAt,
    ...callFacts(reader.mask, executions, startedAt && endedAt && endedAt - startedAt),
    decisions: passDecisions(reader, step, executions),
    failure: last.failure && reader.explainFailure(last.failure, step, last),
    input: shownInput(reader.state, step, last, reader.state.itemsOf(step)),
    output: last.output,
    log: logOf(reader, step, executions, last.item),
  };
}

export function blank(nodeId: string, type: string, status: StepStatus): StepView {
  return {
    path: nodeId,
    nodeId,
    type,
    status,
    activeMs: 0,
    waitedMs: 0,
    attempt: 0,
    attempts: [],
    decisions: [],
    waits: [],
    meta: {},
  };
}

export function unbegun({ isFinished, run }: RecordReader, nodeId: string, type: string): StepView {
  if (!isFinished) return blank(nodeId, type, 'pending');
  const reason = run.status === 'failed' ? 'run_failed' : 'run_stopped';
  return { ...blank(nodeId, type, 'not_run'), notRun: { reason, stoppedAt: run.error?.nodeId } };
}

function unfinishedStatus({ isFinished, run }: RecordReader): StepStatus {
  if (isFinished) return 'stopped';
  return run.status === 'waiting' ? 'waiting' : 'running';
}

/** A host may give `attempts` and `waits` (lists), `waitedMs` and `usage` in a call's `meta`. The rest is shown as it is. */
function callFacts(mask: Mask, executions: Execution[], totalMs = 0): Partial<StepView> {
  const metas = executions.flatMap(({ outcome }) => (outcome?.meta ? [outcome.meta] : []));
  const listed = (key: string): Json[] =>
    mask.value(metas.flatMap((meta) => (Array.isArray(meta[key]) ? meta[key] : [])).slice(-MAX_LISTED)) as Json[];
  const waitedMs = metas.reduce((sum, meta) => sum + (typeof meta.waitedMs === 'number' ? meta.waitedMs : 0), 0);
  const { attempts: tries, waits: _waits, waitedMs: _waitedMs, ...meta } = metas.at(-1) ?? {};
  const usage = sumUsage(metas.map((each) => each.usage as ModelUsage | undefined));
  const attempt = Array.isArray(tries)
    ? tries.length
    : typeof tries === 'number'
      ? tries
      : Math.min(1, executions.length);
  return {
    activeMs: Math.max(0, totalMs - waitedMs),
    waitedMs,
    attempt,
    attempts: listed('attempts'),
    waits: listed('waits'),
    meta: mask.value(usage ? { ...meta, usage } : meta) as JsonObject,
  };
}

function countsOf(step: Step, count: number | undefined, executions: Execution[]): StepView['counts'] {
  if (count === undefined && (!step.repeat || executions.length === 0)) return undefined;
  const lastOfItem = [...new Map(executions.map((execution) => [execution.item, execution])).values()];
  const failed = lastOfItem.filter(({ failure }) => failure).length;
  const ok = lastOfItem.filter(({ failure, output }) => !failure && output !== undefined).length;
  const items = count ?? 1;
  const passes = step.repeat && executions.length;
  return { items, ok, failed, skipped: items - lastOfItem.length, passes, kept: lastOfItem.length };
}

function skipChain({ state }: RecordReader, first: string): SkipView['chain'] {
  const chain: SkipView['chain'] = [];
  for (let nodeId: string | undefined = first; nodeId !== undefined;) {
    const entry = entrySeenFrom(state, nodeId);
    if (!entry?.skip && !entry?.failure) break;
    // A long chain keeps its start and its root cause.
    chain[Math.min(chain.length, MAX_CHAIN - 1)] = { nodeId, reason: entry.skip?.reason ?? 'error' };
    nodeId = entry.skip?.via?.[0];
  }
  return chain;
}

/** The node may stand beside the reader, or beside any block around it. */
function entrySeenFrom(state: RunState, nodeId: string): StepEntry | undefined {
  const blocks = state.place?.split('.') ?? [];
  for (let depth = blocks.length; depth >= 0; depth--) {
    const entry = state.read(KEYS.step([...blocks.slice(0, depth), nodeId].join('.')));
    if (entry) return entry;
  }
  return undefined;
}
