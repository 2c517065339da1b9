import { pathId } from '../analysis/paths.js';
import type { RunState } from '../execution/run-state.js';
import { jsonBytes } from '../values/fit.js';
import { type LargeValueLimit, type RecordedRun, RecordReader, type RunStatus } from './record-reader.js';
import { shownSteps } from './step-places.js';
import { endView, showValues, startView, type StepView } from './steps.js';
import { MAX_TRAVELS, type Travel, travelsInto, travelsIntoOutput } from './travels.js';
import { type BriefValue, briefValue } from './value-views.js';

export type { RecordedRun } from './record-reader.js';

export interface RunEvent {
  at: number;
  path: string;
  /** `started`, or the status with which the step ended. */
  kind: string;
}

export interface RunRecord {
  format: 1;
  runId: string;
  status: RunStatus;
  version: number;
  mode: RecordedRun['mode'];
  startedAt: number;
  finishedAt?: number;
  source: 'record' | 'transient';
  nodes: StepView<BriefValue>[];
  events: RunEvent[];
  eventsTotal: number;
  /** Grows as the run goes on. */
  cursor: number;
  path: { id: string; assignment: Record<string, boolean>; stoppedAt?: string };
  travels?: Travel[];
  travelsTotal?: number;
  truncated?: true;
}

export interface RecordOptions {
  travels?: boolean;
  /** `transient` for a run that is not stored. */
  source?: RunRecord['source'];
  maxBytes?: number;
}

const RECORD_BYTES = 512 * 1024;
const MAX_EVENTS = 200;
/** Of each loop. The step itself lists more. */
const FAILED_ITEMS = 10;
/** A run that is not stored is viewed on the thread that answers requests. */
export const LARGE_VALUE_LIMITS: Record<RunRecord['source'], LargeValueLimit> = {
  record: { maxBytes: 32 << 20, explains: true },
  transient: { maxBytes: 1 << 20, explains: false },
};

/** The record of a run: its steps, why each ran or not, and summaries of their values. */
export function readRecord(run: RecordedRun, options: RecordOptions = {}): RunRecord {
  const { source = 'record' } = options;
  const reader = new RecordReader(run, LARGE_VALUE_LIMITS[source]);
  const { runId, status, version, mode, startedAt, finishedAt } = run;
  const brief = (view: StepView): StepView<BriefValue> => showValues(view, (value) => briefValue(reader.mask, value));
  const steps: StepView<BriefValue>[] = [];
  const travels: Travel[] = [];
  for (const { step, view, reader: at } of shownSteps(reader)) {
    const shown = brief(view());
    if (shown.output && !shown.totals) shown.output.bytes += run.abridged?.bytesLeftOut.get(step.id) ?? 0;
    shown.failedItems?.splice(FAILED_ITEMS);
    steps.push(shown);
    if (options.travels && at) for (const travel of travelsInto(at, step)) travels.push(travel);
  }
  const nodes = [brief(startView(reader)), ...steps, brief(endView(reader))];
  const events = nodes.flatMap(eventsOf).sort((a, b) => a.at - b.at);
  const record: RunRecord = {
    format: 1,
    runId,
    status,
    version,
    mode,
    startedAt,
    finishedAt,
    source,
    nodes,
    events: events.slice(-MAX_EVENTS),
    eventsTotal: events.length,
    cursor: events.length,
    path: pathOf(reader.state, run.error),
  };
  if (reader.showsPreviews || steps.some(({ nodeId }) => run.abridged?.bytesLeftOut.get(nodeId)))
    record.truncated = true;
  if (options.travels) {
    for (const travel of travelsIntoOutput(reader)) travels.push(travel);
    record.travels = travels.slice(0, MAX_TRAVELS);
    record.travelsTotal = travels.length;
  }
  shrink(record, options.maxBytes ?? RECORD_BYTES);
  return record;
}

function eventsOf({ path, status, startedAt, endedAt, attempt }: StepView<BriefValue>): RunEvent[] {
  const started = startedAt !== undefined && attempt > 0 ? [{ at: startedAt, path, kind: 'started' }] : [];
  return endedAt === undefined ? started : [...started, { at: endedAt, path, kind: status }];
}

/** The path in the terms of the analysis: each condition and each tolerated failure that was consulted. */
export function pathOf(state: RunState, error: RecordedRun['error']): RunRecord['path'] {
  const assignment: Record<string, boolean> = {};
  for (const step of state.reachedSteps()) {
    const when = state.openingOf(step)?.when;
    const entry = state.entryOf(step);
    if (when !== undefined) assignment[`when:${step.id}`] = when;
    if (step.toleratesFailure && entry && !entry.skip) assignment[`fail:${step.id}`] = entry.status === 'error';
  }
  return { id: pathId(assignment), assignment, stoppedAt: error?.nodeId };
}

/** Drops the least useful parts first. A failed step is the last to lose anything. */
function shrink(record: RunRecord, maxBytes: number): void {
  const sound = record.nodes.filter((node) => !node.failure);
  const strip = (nodes: RunRecord['nodes']): void => {
    for (const node of nodes) {
      Object.assign(node, { input: undefined, output: undefined, decisions: [], attempts: [], waits: [], meta: {} });
      node.log = node.failedItems = undefined;
      if (node.skip) node.skip.chain = node.skip.chain.slice(-1);
    }
  };
  const cuts = [
    () => sound.flatMap(({ input, output }) => [input, output]).forEach((value) => value && (value.shape = {})),
    () => record.travels?.splice(100),
    () => record.events.splice(0),
    () => strip(sound),
    () => record.travels?.splice(0),
    () => strip(record.nodes),
    () =>
      record.nodes.forEach(({ failure }) => failure && Object.assign(failure, { explanation: undefined, params: {} })),
    () => record.nodes.forEach(({ failure }) => failure && (failure.message = failure.message.slice(0, 200))),
  ];
  for (const cut of cuts) {
    if (jsonBytes(record) <= maxBytes) return;
    cut();
    record.truncated = true;
  }
}
