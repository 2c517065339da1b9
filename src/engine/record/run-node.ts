import type { Json } from '../../common/json.js';
import { Refusal } from '../../common/refusal.js';
import { diffValues, type ValueDiff } from '../diff/value-diff.js';
import type { Position } from '../execution/journal-entries.js';
import type { Execution } from '../execution/run-state.js';
import { parsePath, type PathPart } from '../execution/step-path.js';
import type { Step } from '../execution/step.js';
import { blocksAround } from '../plan/nesting.js';
import { jsonBytes } from '../values/fit.js';
import { Glance } from './glance.js';
import type { Mask } from './mask.js';
import { LARGE_VALUE_LIMITS } from './record.js';
import { type RecordedRun, RecordReader } from './record-reader.js';
import { shownFrom, shownSteps, type ShownStep } from './step-places.js';
import { endView, executionView, showValues, startView, type StepView } from './steps.js';
import { END, START, type Travel, travelsInto, travelsIntoOutput } from './travels.js';
import { type WholeValue, wholeValue } from './value-views.js';

/** -1, like leaving it out, means the step itself. */
export interface NodeAddress {
  /** An id, or a path such as `pages[:2].put[7]`. */
  node: string;
  item?: number;
  pass?: number;
}

export interface RunNode extends StepView<WholeValue> {
  item: number;
  pass: number;
  reads: Travel[];
  readsTotal: number;
  /** How a transform's output differs from its input. */
  change?: Omit<ValueDiff, 'changes'> & { changes: { pointer: string; kind: string }[] };
  call?: { type: string; effect: boolean; answered: boolean };
  /** Says what is missing from a loop's output. */
  note?: string;
}

const MAX_READS = 200;
const MAX_CHANGES = 20;
const ANSWERS_CUT =
  'Its answers are too long to show together; "[cut: …]" marks what is missing. Ask for an item to read that whole.';

/** One step, item or pass with its whole values. Throws the `Refusal` NODE_RUN_NOT_FOUND. */
export function readRunNode(run: RecordedRun, address: NodeAddress): RunNode {
  return nodeOf(new RecordReader(run), address);
}

/** Every node of an unstored run that began, whole, as far as `maxBytes` reaches. */
export function readRunNodes(run: RecordedRun, maxBytes: number): { details: RunNode[]; detailsTruncated?: true } {
  const reader = new RecordReader(run, LARGE_VALUE_LIMITS.transient);
  const details: RunNode[] = [];
  let bytes = 0;
  for (const shown of shownSteps(reader)) {
    if (!shown.reader?.isReached(shown.step)) continue;
    if (reader.showsPreviews && Glance.of(run).steps.cutNodes?.includes(shown.step.id))
      return { details, detailsTruncated: true };
    const detail = stepNode(reader, shown, {});
    bytes += jsonBytes(detail);
    if (bytes > maxBytes) return { details, detailsTruncated: true };
    if (detail.startedAt !== undefined) details.push(detail);
  }
  return { details };
}

/** The blocks that an address names, and then the step. Nothing if it is no path. */
export function partsOf({ node, item = -1, pass = -1 }: NodeAddress): PathPart[] {
  const parts = parsePath(node) ?? [];
  const own = parts.at(-1);
  if (own && item >= 0) own.item = item;
  if (own && pass >= 0) own.pass = pass;
  return parts;
}

function nodeOf(reader: RecordReader, address: NodeAddress): RunNode {
  const parts = partsOf(address);
  const { node = '', ...position } = parts.at(-1) ?? {};
  const isItself = parts.length === 1 && Object.values(position).every((index) => index === undefined);
  if (node === START && isItself) return wholeNode(reader, startView(reader), [], {});
  if (node === END && isItself) return wholeNode(reader, endView(reader), travelsIntoOutput(reader), {});
  const { steps, plan } = reader.run.program;
  const planned = plan.byId.get(node);
  const ids = planned ? [planned, ...blocksAround(planned)].map(({ id }) => id) : [];
  const outer = steps.find(({ id }) => ids.includes(id));
  const isOnPath = parts.every((part) => ids.includes(part.node));
  for (const shown of outer && isOnPath ? shownFrom(reader, outer, parts) : []) {
    if (shown.step.id !== node) continue;
    if (shown.reader || parts.every(({ item, pass }) => item === undefined && pass === undefined))
      return stepNode(reader, shown, position);
    throw notFound(
      `"${node}" did not run there.`,
      'Items and passes count from 0. Give its id alone to see where it ran.',
    );
  }
  const paths = [START, ...plan.all.slice(0, 50).map(({ id }) => id), END].join(', ');
  throw notFound(
    'The run has no such step.',
    `Its steps are ${paths}. One in a block that loops is <block>[<item>:<pass>].<id>. A child's step is <caller>/<id>, or <caller>[<item>]/<id> in a loop.`,
  );
}

function stepNode(root: RecordReader, { step, reader, view: wholeStep }: ShownStep, position: Position): RunNode {
  if (!reader) return wholeNode(root, wholeStep(), [], position);
  const { item = -1, pass = -1 } = position;
  const isItself = item < 0 && pass < 0;
  const executions = isItself ? reader.executionsOf(step) : executionsAt(reader, step, item, pass);
  const place = { parent: root.run.program.plan.byId.get(step.id)?.parent?.id, in: reader.state.place };
  const view = isItself ? wholeStep() : { ...executionView(reader, step, executions), ...place };
  const last = isItself && step.forEach ? undefined : executions.at(-1);
  return {
    ...wholeNode(reader, view, travelsInto(reader, step, isItself ? undefined : last), position),
    note: isItself && step.forEach && reader.run.abridged?.bytesLeftOut.get(step.id) ? ANSWERS_CUT : undefined,
    change: last && (step.code ?? step.calledCode) && changeOf(reader.mask, view.input, view.output),
    call:
      last?.sent && !last.sent.failure && !step.block && !step.calledCode
        ? { type: step.type, effect: !!last.sent.effect, answered: !!last.outcome }
        : undefined,
  };
}

function wholeNode(
  { mask }: RecordReader,
  view: StepView,
  reads: Travel[],
  { item = -1, pass = -1 }: Position,
): RunNode {
  const shown = showValues(view, (value) => wholeValue(mask, value));
  return { ...shown, item, pass, reads: reads.slice(0, MAX_READS), readsTotal: reads.length };
}

function executionsAt(reader: RecordReader, step: Step, item: number, pass: number): Execution[] {
  const all = reader.executionsOf(step);
  const found = all.filter((execution) => (execution.item ?? -1) === item && (pass < 0 || execution.pass === pass));
  if (found.length > 0) return found;
  const items = new Set(all.flatMap((execution) => execution.item ?? [])).size;
  const passes = step.repeat ? 'Passes count from 0.' : 'It has no passes.';
  throw notFound(`"${step.id}" ran no such item or pass.`, `It ran ${items} item(s), counted from 0. ${passes}`);
}

function changeOf(mask: Mask, input: Json | undefined, output: Json | undefined): RunNode['change'] {
  if (input === undefined || output === undefined) return undefined;
  const diff = diffValues(mask.value(input), mask.value(output), { limit: MAX_CHANGES });
  return { ...diff, changes: diff.changes.map(({ pointer, kind }) => ({ pointer, kind })) };
}

function notFound(message: string, hint: string): Refusal {
  return new Refusal('absent', 'NODE_RUN_NOT_FOUND', message, { hint });
}
