import type { AutomationNode } from '../document/automation.js';
import { LIMITS } from '../limits.js';
import type { Scope } from '../sandbox/code-runner.js';
import { findUnfit, leastBytes, TOO_LARGE } from '../values/fit.js';
import type { Json, JsonObject } from '../values/json.js';
import { checkOutcome, effectOf, refuseInput } from './call-checks.js';
import { itemIndexes, itemScope, openStep, passScope } from './control.js';
import type { Failure } from './failure.js';
import {
  callKey,
  type Computed,
  type InputEntry,
  type Opening,
  type OutcomeEntry,
  type Position,
  type Skip,
  type StepEntry,
  unlessEmpty,
  type UntilEntry,
} from './journal-entries.js';
import { resolve } from './resolve.js';
import { Interruption, type RunContext } from './run-context.js';
import { endsLoop, failureIn, limitFailure, loopFailure, StepFailure, unfitFailure } from './step-failures.js';
import type { Mapping, Step } from './step.js';

type Prepared = Omit<InputEntry, 'at'> & { input?: JsonObject };

const LISTED_EFFECTS = new Set(['write', 'llm', 'agent']);
/** Items whose expressions are computed in one message. */
const ITEMS_AHEAD = 2000;

/** One node that calls the host: an action, a model, an agent or a child. */
export class CallStep {
  private items?: Json[];
  private readonly ahead = new Map<number, Computed>();
  private computingAhead?: Promise<void>;
  private outputBytes = 0;

  constructor(
    private readonly step: Step,
    private readonly context: RunContext,
    /** Throws an `Interruption` if no further call may start. */
    private readonly checkGo: () => void,
  ) {}

  /** Journals how the step ended. Throws an `Interruption` if it has not. */
  async run(): Promise<void> {
    const { step, context } = this;
    const { state } = context;
    const opened = state.read<Opening>(`${step.id}/open`);
    const opening: Opening = opened ? { ...opened } : { at: Date.now() };
    const computed = { ...opening.computed };
    let isOpen = false;
    let skip: Skip | undefined;
    let failure: Failure | undefined;
    try {
      const decide = (): ReturnType<typeof openStep> =>
        openStep(step, state.endings, { scope: state.scope, computed }, opening);
      ({ skip, items: this.items } = await context.client.settle(decide));
      isOpen = !skip;
      if (isOpen && !opened && (step.when || step.forEach)) {
        context.write(`${step.id}/open`, { ...opening, computed: unlessEmpty(computed) });
      }
      if (isOpen) await this.runItems();
    } catch (error) {
      failure = failureIn(error);
    }
    const at = isOpen && !opened ? Math.min(opening.at, state.executionsOf(step)[0]?.sent?.at ?? Infinity) : opening.at;
    const status = failure ? 'error' : skip ? 'skipped' : 'ok';
    const decisions = isOpen ? {} : { ...opening, computed: unlessEmpty(computed) };
    context.write<StepEntry>(step.id, { status, ...decisions, at, ms: Date.now() - at, skip, failure });
  }

  private async runItems(): Promise<void> {
    const { step, context } = this;
    if (!this.items) return this.runItem(undefined);
    const indexes = itemIndexes(step, this.items.length);
    const failed: { item?: number; failure: Failure }[] = [];
    let next = 0;
    let mustEnd = false;
    const runLane = async (): Promise<void> => {
      while (next < indexes.length && !mustEnd && this.outputBytes <= LIMITS.valueBytes) {
        const item = indexes[next++];
        try {
          await this.runItem(item);
        } catch (error) {
          mustEnd ||= !(error instanceof StepFailure) || endsLoop(step, error.failure);
          failed.push({ item, failure: failureIn(error) });
        }
        await context.breathe();
      }
    };
    const lanes = await Promise.allSettled(
      Array.from({ length: context.host.overlap ? step.concurrency : 1 }, runLane),
    );
    const thrown = lanes.flatMap((lane): unknown[] => (lane.status === 'rejected' ? [lane.reason] : []));
    if (thrown.length > 0) throw thrown.find((error) => !(error instanceof Interruption)) ?? thrown[0];
    failed.sort((a, b) => (a.item ?? 0) - (b.item ?? 0));
    const failure = loopFailure(step, indexes.length, failed);
    if (failure) throw new StepFailure(failure);
    const unfit = this.outputBytes > LIMITS.valueBytes ? TOO_LARGE : findUnfit(context.state.outputOf(step));
    if (unfit)
      throw new StepFailure(unfitFailure('CONNECTOR_FAILED', 'The list of answers', unfit, { pointer: step.pointer }));
  }

  private async runItem(item: number | undefined): Promise<void> {
    const { repeat } = this.step;
    const scope = itemScope(this.context.state.scope, this.items, item);
    for (let count = 0; ; count++) {
      const position = { item, pass: repeat ? count : undefined };
      const output = await this.call(position, scope);
      if (repeat && !(await this.isDone(repeat.until, position, scope, output)) && count + 1 < repeat.max) continue;
      if (item !== undefined) this.outputBytes += leastBytes(output, LIMITS.valueBytes);
      return;
    }
  }

  private async call(position: Position, scope: Scope): Promise<Json> {
    const { step, context } = this;
    const { state } = context;
    const key = callKey(step.id, position);
    let outcome = state.read<OutcomeEntry>(`${key}/out`);
    let sent = state.read<InputEntry>(`${key}/in`);
    if (!outcome && !sent?.failure) this.checkGo();
    const overLimit = this.countCall();
    let input: JsonObject | undefined;
    if (!sent) {
      const prepared: Prepared = overLimit ? { failure: overLimit } : await this.prepare(position, scope);
      input = prepared.input;
      sent = context.write(`${key}/in`, { at: Date.now(), ...prepared, input: undefined });
      // Preparing may have taken a while.
      if (!sent.failure) this.checkGo();
    }
    if (sent.failure) throw new StepFailure(sent.failure);
    if (!outcome) {
      input ??= resolve(step.input, { scope, computed: sent.computed ?? {} }) as JsonObject;
      const node = state.program.plan.byId.get(step.id)?.node as AutomationNode;
      const answer = await context.host.call({ key, node, input, ...position });
      if (answer.status === 'waiting') throw new Interruption(context.host.stopRequested() ?? 'waiting');
      outcome = context.write<OutcomeEntry>(`${key}/out`, { ...checkOutcome(step, answer), at: Date.now() });
    }
    if (outcome.status === 'failed') throw new StepFailure(outcome.failure);
    return outcome.output;
  }

  private countCall(): Failure | undefined {
    const { usage } = this.context;
    const at = { pointer: this.step.pointer };
    if (++usage.executions > LIMITS.executions) return limitFailure('executions', at);
    const isOutside = this.step.type !== 'transform';
    return isOutside && ++usage.outsideCalls > LIMITS.outsideCalls ? limitFailure('outsideCalls', at) : undefined;
  }

  private async prepare({ item, pass }: Position, scope: Scope): Promise<Prepared> {
    const { step, context } = this;
    const computed = item !== undefined && !pass ? await this.computeAhead(item) : {};
    try {
      const input = (await context.client.settle(() => resolve(step.input, { scope, computed, pass }))) as JsonObject;
      const effect = LISTED_EFFECTS.has(effectOf(step, context.catalog)) || undefined;
      return { input, effect, computed: unlessEmpty(computed), failure: refuseInput(step, input, context.catalog) };
    } catch (error) {
      return { computed: unlessEmpty(computed), failure: failureIn(error) };
    }
  }

  /** Computes many items' expressions in one message, except those that read the clock and would go stale. */
  private async computeAhead(item: number): Promise<Computed> {
    const units = this.step.input.units.filter((unit) => !unit.plain && !unit.volatile);
    while (units.length > 0 && !this.ahead.has(item)) {
      await (this.computingAhead ??= (async () => {
        const items = this.items?.slice(item, item + ITEMS_AHEAD) ?? [];
        const rows = { first: item, count: items.length, items, keepGoing: this.step.toleratesItems };
        const results = await this.context.client.computeUnits(units, this.context.state.scope, { rows });
        results.forEach((computed, row) => this.ahead.set(item + row, computed));
      })().finally(() => (this.computingAhead = undefined)));
    }
    const computed = this.ahead.get(item) ?? {};
    this.ahead.delete(item);
    return computed;
  }

  private async isDone(until: Mapping, position: Position, scope: Scope, output: Json): Promise<boolean> {
    const { step, context } = this;
    const key = `${callKey(step.id, position)}/until`;
    let tested = context.state.read<UntilEntry>(key);
    if (!tested) {
      const after = { scope: passScope(step, scope, output), computed: {}, pass: position.pass };
      try {
        tested = { until: Boolean(await context.client.settle(() => resolve(until, after))) };
      } catch (error) {
        tested = { failure: failureIn(error) };
      }
      context.write(key, { ...tested, computed: unlessEmpty(after.computed) });
    }
    if (tested.failure) throw new StepFailure(tested.failure);
    return tested.until === true;
  }
}
