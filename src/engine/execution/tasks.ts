import { LRUCache } from 'lru-cache';
import type { CodeRunner, Rows, Scope } from '../sandbox/code-runner.js';
import { haltsRun, type Progress, recordEnding } from './control.js';
import type { Computed, StepEntry } from './journal-entries.js';
import { computeRows, runOnce } from './resolve.js';
import type { Step, Unit } from './step.js';
import { TransformStep } from './transform-step.js';

/** Consecutive transforms. The answer is one `StepEntry` a line, or empty if the thread needs `steps`. */
export interface StepsTask extends Progress {
  serials: number[];
  steps?: Step[];
  executionsLeft: number;
  /** The first step's entry, if it gave way before. */
  begun?: StepEntry;
}

/** Expressions of another kind of node. The answer is a list of `Computed`: one, or one a row. */
export interface UnitsTask {
  units: Unit[];
  scope: Scope;
  rows?: Rows;
  pass?: number;
}

const knownSteps = new LRUCache<number, Step>({
  max: 5000,
  maxSize: 16 << 20,
  sizeCalculation: (step) => JSON.stringify(step).length,
});

/** What a sandbox thread does with a message. */
export function answerTask(text: string, runner: CodeRunner): string {
  const task = JSON.parse(text) as StepsTask | UnitsTask;
  return 'serials' in task ? runSteps(task, runner) : JSON.stringify(computeUnits(task, runner));
}

function runSteps(task: StepsTask, runner: CodeRunner): string {
  for (const step of task.steps ?? []) knownSteps.set(step.serial, step);
  const steps = task.steps ?? task.serials.map((serial) => knownSteps.get(serial));
  if (!steps.every((step) => step !== undefined)) return '';
  task.scope.nodes ??= {};
  let { executionsLeft, begun } = task;
  const lines: string[] = [];
  for (const step of steps) {
    const entry = new TransformStep(step, task, runner, executionsLeft, begun).run();
    lines.push(JSON.stringify(entry));
    if (entry.status === 'running' || haltsRun(step, entry) || runner.shouldGiveWay()) break;
    recordEnding(task, step, entry, entry.output);
    executionsLeft -= entry.executions ?? 1;
    begun = undefined;
  }
  return lines.join('\n');
}

function computeUnits({ units, scope, rows, pass }: UnitsTask, runner: CodeRunner): Computed[] {
  if (rows) return computeRows(units, scope, rows, runner);
  const computed: Computed = {};
  for (const unit of units) {
    const result = (computed[unit.position] = runOnce(unit, scope, runner, pass));
    if (result.fault || runner.shouldGiveWay()) break;
  }
  return [computed];
}
