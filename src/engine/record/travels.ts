import { pathOfRead } from '../execution/program.js';
import type { Execution } from '../execution/run-state.js';
import { readPath } from '../execution/selection.js';
import type { Step } from '../execution/step.js';
import { isControlField, type Site } from '../plan/plan.js';
import type { Range } from '../syntax/parser.js';
import type { RecordReader } from './record-reader.js';
import { summarize, type Summary } from './value-views.js';

/** One value on its way from the run input or a node to a field that names it. */
export interface Travel {
  from: { kind: 'input' } | { kind: 'node'; nodeId: string };
  to: { path: string; field: string; pointer: string; range: Range };
  refPath: string[];
  at: number;
  item?: number;
  pass?: number;
  value?: Summary;
  edge: { source: string; target: string; kind: 'data' | 'order' | 'entry' };
}

export const START = '__start';
export const END = '__end';
export const MAX_TRAVELS = 1000;

/** The travels into a step. They are the same for each item, so those of a loop are listed once. */
export function travelsInto(reader: RecordReader, step: Step, execution?: Execution): Travel[] {
  const { state } = reader;
  const opening = state.openingOf(step);
  const executions = reader.executionsOf(step);
  const at = execution?.sent?.at ?? opening?.at ?? executions[0]?.sent?.at;
  const skip = state.entryOf(step)?.skip;
  if (at === undefined || !reader.isReached(step) || (skip && skip.reason !== 'when')) return [];
  const last = execution ?? executions.at(-1);
  const wasEvaluated = ({ field }: Site): boolean => {
    if (field === 'when') return true;
    if (field === 'forEach') return !skip && (!step.when || opening?.when !== undefined);
    if (field === 'output') return last?.outcome?.status === 'ok';
    return field === 'repeatUntil' ? executions.some(({ until }) => until !== undefined) : executions.length > 0;
  };
  const sites = reader.sitesOf(step).filter(wasEvaluated);
  // A block's `output` reads the nodes inside it.
  const inner = last && sites.some(({ field }) => field === 'output') ? state.inside(step, last) : state;
  const travels = travelsOf({ state: inner, mask: reader.mask }, sites, step.id, at);
  return execution ? travels.map((travel) => ({ ...travel, item: execution.item, pass: execution.pass })) : travels;
}

export function travelsIntoOutput(reader: RecordReader): Travel[] {
  const { run } = reader;
  if (run.status !== 'success' && !run.error?.failure?.at?.pointer.startsWith('/output')) return [];
  return travelsOf(reader, run.program.plan.output.sites, END, run.finishedAt ?? run.startedAt);
}

function travelsOf(
  { state, mask }: Pick<RecordReader, 'state' | 'mask'>,
  sites: Site[],
  target: string,
  at: number,
): Travel[] {
  return sites.flatMap(({ field, pointer, script }) =>
    script.reads.flatMap((read): Travel[] => {
      const { root, nodeId, range } = read;
      // In code, `input` is the node's own mapping.
      if (nodeId === target || (nodeId === undefined && (root !== 'input' || field === 'code'))) return [];
      const path = pathOfRead(read);
      const known = readPath(state.scope, path);
      const kind = nodeId === undefined ? 'entry' : isControlField(field) ? 'order' : 'data';
      return [
        {
          from: nodeId === undefined ? { kind: 'input' } : { kind: 'node', nodeId },
          to: { path: target, field, pointer, range },
          refPath: nodeId === undefined ? read.path : read.path.slice(1),
          at,
          value: known && summarize(mask, known.value, path.at(-1)),
          edge: { source: nodeId ?? START, target, kind },
        },
      ];
    }),
  );
}
