import type { Json, JsonObject } from '../../common/json.js';
import { asLarge } from '../../common/large.js';
import { LIMITS } from '../../common/limits.js';
import { merged } from '../../common/merged.js';
import type { CallResult, CodeRunner, Rows, Scope } from '../sandbox/code-runner.js';
import { findUnfit, leastBytes, TOO_LARGE } from '../values/fit.js';
import { itemIndexes, itemScope, itemsIn, openStep, passScope, type Progress } from './control.js';
import type { Failure } from './failure.js';
import { type Computed, type StepEntry, type Turn, unlessEmpty } from './journal-entries.js';
import { errorOf } from './node-errors.js';
import { computeRows, type Context, resolve, runOnce, selectRows, sharedReads } from './resolve.js';
import { select } from './selection.js';
import { largeOf, setApart, setApartWhole, toStore } from './set-apart.js';
import {
  endsLoop,
  failureIn,
  faultFailure,
  limitFailure,
  loopFailure,
  noResultFailure,
  StepFailure,
  unfitFailure,
} from './step-failures.js';
import type { Mapping, Step, Unit } from './step.js';

/** What a loop may keep of its items' resolved inputs and earlier passes. */
const TURNS_BYTES = 4 * LIMITS.valueBytes;
/** The levels that turns put around a value, which are not its own nesting. */
const TURN_LEVELS = 4;

/** One transform, run in a sandbox thread. A long one gives way, and goes on from its `running` entry later. */
export class TransformStep {
  private readonly code: Unit;
  private readonly entry: StepEntry;
  private readonly context: Context;
  private readonly turns: Turn[];
  private executions: number;

  constructor(
    private readonly step: Step,
    private readonly progress: Progress,
    private readonly runner: CodeRunner,
    private readonly executionsLeft: number,
    begun?: StepEntry,
  ) {
    this.code = step.code as Unit;
    this.entry = begun ?? { status: 'running', at: Date.now(), ms: 0 };
    this.context = { scope: progress.scope, computed: this.entry.computed ?? {}, runner };
    this.turns = this.entry.turns ?? [];
    this.executions = begun ? (begun.executions ?? 1) : 0;
  }

  run(): StepEntry {
    const { entry, step } = this;
    const startedAt = performance.now();
    const log = entry.log ?? { lines: [] };
    this.runner.keepLog(this.code, log);
    try {
      const { skip, list } = openStep(step, this.progress.endings, this.context, entry);
      if (skip) Object.assign(entry, { status: 'skipped', skip });
      else if (step.forEach) this.runLoop(itemsIn(step.forEach, asLarge(list)?.open() ?? list, entry));
      else this.runSingle();
    } catch (error) {
      entry.failure = failureIn(error);
      entry.status = 'error';
    }
    entry.ms = Math.round((entry.ms + performance.now() - startedAt) * 100) / 100;
    if (log.lines.length > 0) entry.log = log;
    entry.computed = unlessEmpty(this.context.computed);
    entry.turns = this.turns.length > 0 ? this.turns : undefined;
    entry.executions = this.executions === 1 ? undefined : this.executions;
    if (entry.status !== 'running') this.setLargePartsApart();
    return entry;
  }

  private setLargePartsApart(): void {
    const { entry, turns } = this;
    const { output } = entry;
    const text = output && this.runner.textOf(output);
    if (output) entry.output = text ? largeOf(output, text).standIn : setApart(output);
    entry.computed &&= toStore(entry.computed);
    const last = turns.at(-1);
    if (!last) return;
    last.computed &&= toStore(last.computed);
    last.output &&= setApart(last.output);
    const earlier = turns.slice(0, -1);
    const kept = setApartWhole(earlier as Json);
    if (!asLarge(kept)) return;
    entry.earlierTurns = { turns: kept as Turn[], failed: earlier.filter((turn) => turn.failure).length };
    entry.turns = [last];
  }

  private runSingle(): void {
    const output = this.step.repeat ? this.runPasses(this.progress.scope) : this.runCode(this.context);
    if (output === undefined) return;
    if (output === null) throw new StepFailure(this.turns.at(-1)?.failure as Failure);
    this.entry.output = output;
    this.entry.status = 'ok';
  }

  private runLoop(items: Json[]): void {
    const { step, entry, turns } = this;
    const indexes = itemIndexes(step, items.length);
    const outputs = (entry.output ??= []) as Json[];
    const { scope, computed } = this.context;
    for (const unit of sharedReads(step, scope)) computed[unit.name] ??= runOnce(unit, scope, this.runner);
    const mustEnd = (): boolean => {
      const failure = turns.at(-1)?.failure;
      return failure !== undefined && endsLoop(step, failure);
    };
    while (outputs.length < indexes.length && !mustEnd()) {
      const next = indexes[outputs.length] as number;
      if (step.repeat) {
        const output = this.runPasses(itemScope(this.progress.scope, items, next));
        if (output !== undefined) outputs.push(output);
      } else {
        this.runRows(items, next, indexes.length - outputs.length, outputs);
      }
      if (this.runner.shouldGiveWay()) break;
    }
    const unfit = leastBytes(turns, TURNS_BYTES, -TURN_LEVELS) > TURNS_BYTES ? TOO_LARGE : findUnfit(outputs);
    if (unfit) {
      entry.output = undefined;
      turns.length = 0;
      throw new StepFailure(unfitFailure('CODE_FAILED', 'What the items take or give', unfit, this.code.at));
    }
    if (outputs.length < indexes.length && !mustEnd()) return;
    const failed = turns.filter((turn): turn is Turn & { failure: Failure } => turn.failure !== undefined);
    if (step.areErrorsRead) entry.errors = setApart(failed.map(({ item, failure }) => errorOf(failure, item)));
    const failure = loopFailure(step, indexes.length, failed);
    if (failure) throw new StepFailure(failure);
    entry.status = 'ok';
  }

  /** Runs as many items as fit a slice of time in one call of the sandbox. */
  private runRows(items: Json[], first: number, left: number, outputs: Json[]): void {
    const { step, code, runner } = this;
    const { scope } = this.progress;
    const { shared, own, sharedKeys = [] } = step.loopInput as NonNullable<Step['loopInput']>;
    if (this.executions + left > this.executionsLeft) throw new StepFailure(limitFailure('executions', code.at));
    const input = resolve(shared, this.context) as JsonObject;
    const rows = { first, count: left, items: items.slice(first, first + left), keepGoing: step.toleratesItems };
    const { inputs, turns } = own ? this.resolveRows(own, items, rows) : { inputs: undefined, turns: [] };
    for (const key of sharedKeys) {
      // A shared key whose value is undefined is dropped, and so is its placeholder.
      if (!Object.hasOwn(input, key)) for (const row of inputs ?? []) delete row[key];
    }
    // Items run up to the first one whose input failed.
    const count = inputs?.length ?? left;
    const codeScope = select({ ...scope, input, item: undefined }, code.reads);
    const results = count > 0 ? runner.run(code, codeScope, selectRows(code, { ...rows, count, inputs })) : [];
    for (let row = 0; row < results.length; row++) {
      const result = results[row] as CallResult;
      let turn = turns[row];
      this.executions += 1;
      const output = result.value ?? null;
      outputs.push(output);
      if (output === null) {
        const seen = { ...itemScope(scope, items, first + row), input: { ...inputs?.[row], ...input } };
        turn = { ...turn, item: first + row, failure: this.failureOf(result, seen) };
      }
      if (turn?.computed || turn?.failure) this.turns.push(turn);
      if (turn?.failure && !step.toleratesItems) return;
    }
    const refused = results.length === count ? turns[count] : undefined;
    if (!refused) return;
    this.turns.push(refused);
    outputs.push(null);
  }

  private resolveRows(own: Mapping, items: Json[], rows: Rows): { inputs: JsonObject[]; turns: (Turn | undefined)[] } {
    const { runner, progress } = this;
    const units = own.units.filter((unit) => !unit.plain);
    // After a failed item, few rows are tried at once: those behind the next failure would be computed in vain.
    const count = this.turns.at(-1)?.failure ? Math.min(rows.count, 8) : rows.count;
    const inputs: JsonObject[] = [];
    const turns: (Turn | undefined)[] = [];
    const scope = itemScope(progress.scope, items, rows.first);
    const context: Context = { scope, computed: {}, shared: this.context.computed, runner };
    let bytes = 0;
    for (const computed of computeRows(units, progress.scope, { ...rows, count, keepGoing: false }, runner)) {
      const row = inputs.length;
      const item = rows.first + row;
      try {
        scope.item = items[item];
        scope.index = item;
        context.computed = computed;
        const input = resolve(own, context) as JsonObject;
        inputs.push(input);
        if (unlessEmpty(computed)) turns[row] = { item, computed };
        bytes += leastBytes(input, LIMITS.valueBytes);
        if (bytes > LIMITS.valueBytes) break;
      } catch (error) {
        turns[row] = { item, computed: unlessEmpty(computed), failure: failureIn(error) };
        break;
      }
    }
    return { inputs, turns };
  }

  /** The last pass's output; null if a pass failed; undefined if it gave way between two passes. */
  private runPasses(scope: Scope): Json | undefined {
    const { step, runner, turns } = this;
    const { until, max } = step.repeat as NonNullable<Step['repeat']>;
    const last = turns.at(-1);
    const item = step.forEach && scope.index;
    for (let pass = last && last.item === item ? (last.pass ?? 0) + 1 : 0; ; pass++) {
      const computed: Computed = {};
      const turn: Turn = { item, pass };
      turns.push(turn);
      try {
        const output = (turn.output = this.runCode({ scope, computed, shared: this.context.computed, runner, pass }));
        turn.until = Boolean(resolve(until, { scope: passScope(step, scope, output), computed, runner, pass }));
        if (turn.until || pass + 1 >= max) {
          turn.output = undefined;
          return output;
        }
      } catch (error) {
        turn.failure = failureIn(error);
        return null;
      } finally {
        turn.computed = unlessEmpty(computed);
      }
      if (runner.shouldGiveWay()) return undefined;
    }
  }

  private runCode(context: Context): Json {
    if (this.executions >= this.executionsLeft) throw new StepFailure(limitFailure('executions', this.code.at));
    this.executions += 1;
    const scope = merged(context.scope, { input: resolve(this.step.input, context) });
    const result = runOnce(this.code, scope, this.runner, context.pass);
    if (result.value === undefined || result.value === null) throw new StepFailure(this.failureOf(result, scope));
    return result.value;
  }

  private failureOf({ fault }: CallResult, scope: Scope): Failure {
    return fault ? faultFailure(this.code, fault, scope) : noResultFailure(this.code);
  }
}
