import type { Json } from '../../common/json.js';
import { surveyOf, type Totals } from './block-survey.js';
import { effectsOf } from './effects.js';
import type { Effect } from './host.js';
import { allSteps, stepsFrom } from './inner-steps.js';
import { AGENT_PARTS, callKey, KEYS, type Skip } from './journal-entries.js';
import type { Program } from './program.js';
import { type Execution, RunState, type StoredRun } from './run-state.js';
import { withPreviews } from './set-apart.js';
import type { Step } from './step.js';

export interface TraceRow {
  node: string;
  type: string;
  status: 'ok' | 'skipped' | 'error' | 'not_run';
  input?: Json;
  output?: Json;
  note?: string;
  error?: string;
  ms?: number;
  bench?: 'mocked' | 'pinned' | 'failed' | 'left-out';
  whenWouldSkip?: boolean;
  /** The block that it stands in. */
  parent?: string;
  /** The items and passes of the blocks around it that the row tells of. */
  in?: string;
  totals?: Totals;
}

export interface TraceAndEffects {
  trace: TraceRow[];
  effects: Effect[];
  /** The nodes whose values are shown only as previews. */
  cutNodes?: string[];
}

/** The trace and the effects of a stored run, whether it has ended or not. */
export function readTrace(run: StoredRun): TraceAndEffects {
  return traceOf(RunState.of(run));
}

/** One call's at a time, so that the caller decides how many large inputs are open. */
export function* readEffects(run: StoredRun): Generator<Effect> {
  const root = RunState.of(run);
  for (const outer of root.reachedSteps().filter((step) => !root.isReused(step))) {
    for (const { state, step } of stepsFrom(root, outer)) {
      if (step.code || step.block) continue;
      const items = state.itemsOf(step);
      for (const execution of state.executionsOf(step)) yield* effectsOf(state, step, [execution], items);
    }
  }
}

/** What a trace does not show: the steps in blocks, the items and passes of a call, an agent's tools, a refusal's body. */
export function* innerValues(root: RunState): Generator<Json | undefined> {
  for (const outer of root.reachedSteps()) {
    for (const { state, step } of stepsFrom(root, outer)) {
      if (state !== root) {
        const { input, output } = rowOf(state, step);
        yield withPreviews(input);
        yield withPreviews(output);
      }
      yield state.entryOf(step)?.failure?.params.body;
      if (step.type === 'agent') yield* toolValues(state, step);
      if (step.code || step.block || !(step.forEach || step.repeat)) continue;
      const items = state.itemsOf(step);
      for (const execution of state.executionsOf(step)) {
        const { outcome } = execution;
        yield withPreviews(state.inputOf(step, execution, items));
        yield outcome?.status === 'ok' ? withPreviews(outcome.output) : outcome?.failure.params.body;
      }
    }
  }
}

function* toolValues(state: RunState, step: Step): Generator<Json | undefined> {
  for (const execution of state.executionsOf(step)) {
    const key = callKey(state.pathOf(step), execution);
    for (let number = 1, turn; (turn = state.read(KEYS.result(AGENT_PARTS.turn(key, number)))); number++) {
      for (const [index, { input }] of turn.message.toolCalls.entries()) {
        yield input;
        yield state.read(KEYS.result(AGENT_PARTS.toolCall(key, number, index)))?.text;
      }
    }
  }
}

function listedExecutions(state: RunState, step: Step): Execution[] {
  return step.code && step.forEach && !step.repeat ? [] : state.executionsOf(step);
}

export function traceOf(state: RunState): TraceAndEffects {
  const reached = state.reachedSteps();
  const trace: TraceRow[] = [];
  const effects: Effect[][] = [];
  for (const step of reached) {
    const executions = listedExecutions(state, step);
    trace.push(rowOf(state, step, executions), ...innerRows(state, step));
    if (!step.code && !state.isReused(step)) effects.push(effectsOf(state, step, executions));
  }
  for (const step of allSteps(state.steps.slice(reached.length))) trace.push(notRunRow(state.program, step));
  const steps = { trace, effects: effects.flat() };
  return state.hasStandIns || state.cutNodes.size > 0 ? previewed(steps, new Set(state.cutNodes)) : steps;
}

export function notRunRow({ plan }: Program, { id, type }: Step): TraceRow {
  const parent = plan.byId.get(id)?.parent?.id;
  return { node: id, type, status: 'not_run', ...(parent && { parent }) };
}

function innerRows(state: RunState, outer: Step): TraceRow[] {
  if (!outer.block) return [];
  const survey = surveyOf(state, outer);
  return allSteps(outer.block.steps).map((step) => {
    const { shown, totals } = survey.get(step.id) ?? {};
    const row = notRunRow(state.program, step);
    return shown ? { ...row, ...rowOf(shown, step), in: shown.place, ...(totals && { totals }) } : row;
  });
}

function previewed({ trace, effects }: TraceAndEffects, cutNodes: Set<string>): TraceAndEffects {
  const shown = <Value extends Json | undefined>(node: string, value: Value): Value => {
    const preview = withPreviews(value);
    if (preview !== value) cutNodes.add(node);
    return preview;
  };
  return {
    trace: trace.map((row) => ({ ...row, input: shown(row.node, row.input), output: shown(row.node, row.output) })),
    effects: effects.map((effect) => ({ ...effect, input: shown(effect.node, effect.input) })),
    cutNodes: [...cutNodes],
  };
}

/** A step's input as the trace and the record show it. */
export function shownInput(
  state: RunState,
  step: Step,
  execution: Execution | undefined,
  items?: Json[],
): Json | undefined {
  const input = execution && state.inputOf(step, execution, items);
  if (input === undefined || step.type !== 'subautomation') return input;
  return { automation: state.program.plan.byId.get(step.id)?.node.automation ?? null, input };
}

export function rowOf(state: RunState, step: Step, executions: Execution[] = listedExecutions(state, step)): TraceRow {
  const entry = state.entryOf(step);
  const opening = state.openingOf(step);
  const row: TraceRow = { node: step.id, type: step.type, status: 'not_run' };
  const last = executions.at(-1);
  const input = opening?.count === undefined ? shownInput(state, step, last) : { forEach: `${opening.count} item(s)` };
  if (input !== undefined) row.input = input;
  if (step.focus && opening?.when === false) row.whenWouldSkip = true;
  if (!entry || entry.status === 'running') return last ? { ...row, note: 'Begun, and not finished.' } : row;
  row.status = entry.status;
  if (entry.skip) return { ...row, note: describeSkip(entry.skip) };
  if (entry.failure) row.error = entry.failure.message;
  else row.output = (state.scope.nodes[step.id] as { output: Json }).output;
  const note = state.isReused(step)
    ? 'Taken over from the replayed run.'
    : noteOf(step, step.code ? entry.turns : executions, entry.earlierTurns?.failed);
  if (note && !entry.failure) row.note = note;
  row.ms = entry.ms;
  return row;
}

function noteOf(step: Step, executions: Execution[] = [], failedEarlier = 0): string | undefined {
  const failed = failedEarlier + executions.filter(({ failure }) => failure).length;
  if (failed > 0) return `${failed} item(s) failed and left null.`;
  if (!step.repeat || step.forEach || executions.length === 0) return undefined;
  const ending = executions.at(-1)?.until ? 'repeatUntil was met' : 'maxRepeats was reached';
  return `${ending} after ${(executions.at(-1)?.pass ?? 0) + 1} pass(es).`;
}

function describeSkip({ reason, via = [] }: Skip): string {
  if (reason === 'when') return 'Its `when` was false.';
  if (reason === 'else') return `It is the elseOf ${via.join()}, which was not skipped by its own \`when\`.`;
  return `It reads ${via.join(', ')}, which gave no output.`;
}
