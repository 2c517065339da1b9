import type { Rows, Scope } from '../sandbox/code-runner.js';
import type { SandboxShare } from '../sandbox/sandbox.js';
import type { Progress } from './control.js';
import type { Computed, StepEntry } from './journal-entries.js';
import { NeedsSandbox } from './resolve.js';
import { select, type Selection, selectionOf } from './selection.js';
import type { Step, Unit } from './step.js';
import type { StepsTask, UnitsTask } from './tasks.js';

/** What is worked out once for a series of transforms. */
interface Batch {
  serials: number[];
  reads: Selection;
  dependencies: string[];
}

const UNITS_PER_MESSAGE = 500;

const batches = new WeakMap<Step, Batch>();

/** Sends a run's work to the sandbox, with only the data that the work reads. */
export class SandboxClient {
  constructor(
    private readonly sandbox: SandboxShare,
    private readonly fixedNow?: number,
    /** Throws to end work that takes many messages. */
    private readonly checkStop: () => void = () => {},
  ) {}

  /** The entries, as JSON text, of the first steps: at least one, and all if there is time. */
  async runTransforms(steps: Step[], progress: Progress, executionsLeft: number, begun?: StepEntry): Promise<string[]> {
    const first = steps[0] as Step;
    const known = batches.get(first);
    const isKnown =
      known?.serials.length === steps.length && steps.every((step, at) => step.serial === known.serials[at]);
    const batch = isKnown ? known : planBatch(steps);
    batches.set(first, batch);
    const task: StepsTask = {
      serials: batch.serials,
      scope: select(progress.scope, batch.reads),
      endings: Object.fromEntries(batch.dependencies.map((id) => [id, progress.endings[id] ?? 'absent'])),
      executionsLeft,
      begun,
    };
    const answer =
      (isKnown && (await this.send(task, first.serial))) || (await this.send({ ...task, steps }, first.serial));
    return answer.split('\n');
  }

  /** Runs `work`, and again after computing whatever expressions it needs the sandbox for. */
  async settle<Result>(work: () => Result): Promise<Result> {
    for (;;) {
      try {
        return work();
      } catch (signal) {
        if (!(signal instanceof NeedsSandbox)) throw signal;
        const { units, context } = signal;
        // In order, up to the first that fails. A message may be answered only in part.
        for (let done = 0; done < units.length;) {
          const next = units.slice(done, done + UNITS_PER_MESSAGE);
          const [results = {}] = await this.computeUnits(next, context.scope, { pass: context.pass });
          Object.assign(context.computed, results);
          const answered = Object.values(results);
          done = answered.some(({ fault }) => fault) ? units.length : done + answered.length;
        }
      }
    }
  }

  async computeUnits(units: Unit[], scope: Scope, where: { rows?: Rows; pass?: number }): Promise<Computed[]> {
    this.checkStop();
    const selected = select(scope, selectionOf(units.flatMap((unit) => unit.paths)));
    const task: UnitsTask = { units, scope: { ...selected, index: scope.index }, ...where };
    return JSON.parse(await this.send(task, units[0]?.id ?? 0)) as Computed[];
  }

  private send(task: StepsTask | UnitsTask, kind: number): Promise<string> {
    return this.sandbox.run(JSON.stringify(task), kind, this.fixedNow);
  }
}

function planBatch(steps: Step[]): Batch {
  const inBatch = new Set(steps.map((step) => step.id));
  return {
    serials: steps.map((step) => step.serial),
    reads: selectionOf(steps.flatMap((step) => step.paths)),
    dependencies: [...new Set(steps.flatMap((step) => step.dependencies))].filter((id) => !inBatch.has(id)),
  };
}
