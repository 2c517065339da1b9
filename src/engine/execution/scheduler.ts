import { LIMITS } from '../limits.js';
import { effectOf } from './call-checks.js';
import { CallStep } from './call-step.js';
import { haltsRun } from './control.js';
import type { Failure } from './failure.js';
import type { StepEntry } from './journal-entries.js';
import { Interruption, type RunContext } from './run-context.js';
import type { Step } from './step.js';

/** Why a run came no further than the step at `order`. */
export type Halt = { order: number } & ({ step: Step; failure: Failure } | { interruption: Interruption });

const MAY_OVERLAP = new Set(['read', 'llm']);
const BATCH_STEPS = 100;

/** Runs a program's steps so that the result is that of running them one by one. */
export class Scheduler {
  private readonly steps: Step[];
  private readonly inFlight = new Map<string, Promise<void>>();
  /** The earliest in run order: steps before it still run, since one by one they would have. */
  private halt?: Halt;
  private lost?: { error: unknown };

  constructor(private readonly context: RunContext) {
    this.steps = context.state.program.steps;
  }

  async run(): Promise<Halt | undefined> {
    const { steps, inFlight } = this;
    let order = 0;
    while (order < steps.length && this.mayStart(order)) {
      const step = steps[order] as Step;
      if (this.context.state.entryOf(step)) {
        this.takeOver(order++);
      } else if (step.readsAllNodes && inFlight.size > 0) {
        await Promise.all(inFlight.values());
      } else if (step.code && this.isReady(step)) {
        const batch = this.batchFrom(order);
        await this.attempt(order, () => this.runTransforms(order, batch));
        order += batch.length;
      } else if (step.code || this.mayOverlap(step)) {
        this.launch(order++);
      } else {
        await Promise.all(inFlight.values());
        await this.runStep(order++);
      }
    }
    await Promise.all(inFlight.values());
    if (this.lost) throw this.lost.error;
    return this.halt;
  }

  private mayStart(order: number): boolean {
    return !this.lost && order < (this.halt?.order ?? Infinity);
  }

  private mayOverlap(step: Step): boolean {
    const { host, catalog } = this.context;
    return host.overlap && !step.readsAllNodes && MAY_OVERLAP.has(effectOf(step, catalog));
  }

  private isReady({ dependencies, readsAllNodes }: Step): boolean {
    return this.inFlight.size === 0 || (!readsAllNodes && !dependencies.some((id) => this.inFlight.has(id)));
  }

  private batchFrom(order: number): Step[] {
    const batch: Step[] = [];
    for (const step of this.steps.slice(order, order + BATCH_STEPS)) {
      if (!step.code || !this.isReady(step) || this.context.state.entryOf(step)) break;
      batch.push(step);
    }
    return batch;
  }

  private launch(order: number): void {
    const { id, dependencies } = this.steps[order] as Step;
    const done = Promise.all(dependencies.flatMap((other) => this.inFlight.get(other) ?? []))
      .then(() => this.runStep(order))
      .finally(() => this.inFlight.delete(id));
    this.inFlight.set(id, done);
  }

  private runStep(order: number): Promise<void> {
    const step = this.steps[order] as Step;
    return this.attempt(order, async () => {
      if (step.code) return this.runTransforms(order, [step]);
      await new CallStep(step, this.context, () => this.checkGo(order)).run();
      this.settle(order);
      await this.context.breathe();
    });
  }

  private async runTransforms(first: number, batch: Step[]): Promise<void> {
    const { client, state, usage, host } = this.context;
    let begun: StepEntry | undefined;
    let done = 0;
    while (done < batch.length && this.mayStart(first + done)) {
      this.context.checkStop();
      const lines = await client.runTransforms(batch.slice(done), state, LIMITS.executions - usage.executions, begun);
      for (const line of lines) {
        const entry = JSON.parse(line) as StepEntry;
        begun = entry.status === 'running' ? entry : undefined;
        if (begun) break;
        const { id } = batch[done] as Step;
        host.journal.add(id, line);
        state.remember(id, entry);
        this.takeOver(first + done++);
      }
    }
  }

  /** Counts a step that ended elsewhere: in the sandbox, or before the run was resumed. */
  private takeOver(order: number): void {
    const { state, usage } = this.context;
    const step = this.steps[order] as Step;
    const calls = step.code ? 0 : state.executionsOf(step).length;
    usage.outsideCalls += calls;
    usage.executions += step.code ? (state.entryOf(step)?.executions ?? 1) : calls;
    this.settle(order);
  }

  private settle(order: number): void {
    const step = this.steps[order] as Step;
    const entry = this.context.state.adopt(step);
    if (entry?.failure && haltsRun(step, entry)) this.stopAt({ order, step, failure: entry.failure });
  }

  private checkGo(order: number): void {
    this.context.checkStop();
    // An earlier step has ended the run or waits, and its reason is the one that counts.
    if (!this.mayStart(order)) throw new Interruption('waiting');
  }

  private async attempt(order: number, work: () => Promise<void>): Promise<void> {
    try {
      if (this.mayStart(order)) await work();
    } catch (error) {
      if (error instanceof Interruption) this.stopAt({ order, interruption: error });
      else this.lost ??= { error };
    }
  }

  private stopAt(halt: Halt): void {
    if (halt.order < (this.halt?.order ?? Infinity)) this.halt = halt;
  }
}
