import type { Json } from '../../common/json.js';
import { passScope } from '../execution/control.js';
import type { RunError } from '../execution/execute.js';
import type { Failure } from '../execution/failure.js';
import { frameAt } from '../execution/inner-steps.js';
import { type Execution, RunState } from '../execution/run-state.js';
import type { Step } from '../execution/step.js';
import type { Site } from '../plan/plan.js';
import type { Scope } from '../sandbox/code-runner.js';
import { explain, type Explanation } from './explain.js';
import { Glance, type ViewedRun } from './glance.js';
import type { Mask } from './mask.js';

export type RunStatus = 'queued' | 'running' | 'waiting' | 'success' | 'failed' | 'cancelled';

/** A stored run with its row's facts: all that the views of a run are derived from. */
export interface RecordedRun extends ViewedRun {
  runId: string;
  version: number;
  mode: 'live' | 'mock';
  status: RunStatus;
  startedAt: number;
  finishedAt?: number;
  output?: Json;
  error?: RunError;
}

export type ExplainedFailure = Failure & { explanation?: Explanation[] };

/** How a view of all steps treats large values. */
export interface LargeValueLimit {
  /** Steps show previews once opening their values would mean reading more than this. */
  maxBytes: number;
  /** Whether an expression is then still explained by the values that it read. */
  explains: boolean;
}

/** A run, ready to be viewed: it can give the scope that any of its expressions saw. */
export class RecordReader {
  readonly state: RunState;
  readonly mask: Mask;
  readonly showsPreviews: boolean;
  private readonly explained: RunState;
  private readonly reached: Set<Step>;
  /** Only of one step, since they may hold its output. */
  private last?: { step: Step; executions: Execution[] };

  constructor(
    readonly run: RecordedRun,
    { maxBytes, explains }: LargeValueLimit = { maxBytes: Infinity, explains: true },
  ) {
    const { state, mask, largeBytes } = Glance.of(run);
    // Every step may read every value.
    this.showsPreviews = largeBytes * run.program.plan.all.length > maxBytes;
    this.explained = largeBytes > 0 && (explains || !this.showsPreviews) ? RunState.of(run) : state;
    this.state = this.showsPreviews ? state : this.explained;
    this.mask = mask;
    this.reached = new Set(this.state.reachedSteps());
  }

  /** The same for the steps at one place within blocks. Ask the run's own reader. */
  at(place: string | undefined): RecordReader {
    if (place === undefined) return this;
    const state = frameAt(this.state, place);
    const explained = this.explained === this.state ? state : frameAt(this.explained, place);
    const own = { state, explained, reached: new Set(state.reachedSteps()), last: undefined };
    return Object.assign(Object.create(this) as RecordReader, own);
  }

  get isFinished(): boolean {
    return ['success', 'failed', 'cancelled'].includes(this.run.status);
  }

  isReached(step: Step): boolean {
    return this.reached.has(step);
  }

  executionsOf(step: Step): Execution[] {
    if (this.last?.step !== step)
      this.last = { step, executions: this.isReached(step) ? this.state.executionsOf(step) : [] };
    return this.last.executions;
  }

  sitesOf(step: Step): Site[] {
    return this.run.program.plan.byId.get(step.id)?.sites ?? [];
  }

  /** What the JavaScript of one field saw in one execution. */
  scopeOf(step: Step, field: Site['field'], execution: Execution = {}): Scope {
    const state = this.explained;
    if (field === 'when' || field === 'forEach') return state.scope;
    const items = state.itemsOf(step);
    if (field === 'output') return state.inside(step, execution, items).scope;
    const scope = state.scopeOf(step, execution, items);
    if (field === 'code') return { ...scope, input: state.inputOf(step, execution, items) };
    return field === 'repeatUntil' || field === 'failWhen' ? passScope(step, scope, execution.output ?? null) : scope;
  }

  explainField(step: Step, field: Site['field'], execution?: Execution): Explanation[] {
    const scope = this.scopeOf(step, field, execution);
    return this.sitesOf(step).flatMap((site) => (site.field === field ? explain(site.script, scope, this.mask) : []));
  }

  /** Without a step, the failure is that of the document's `output`. */
  explainFailure(failure: Failure, step?: Step, execution?: Execution): ExplainedFailure {
    const { pointer, range } = failure.at ?? {};
    const site = (step ? this.sitesOf(step) : this.run.program.plan.output.sites).find(
      ({ field, script, ...place }) =>
        place.pointer === pointer && (field === 'code' || !range || script.range[0] === range[0]),
    );
    const isPlaced = !step?.forEach || execution || site?.field === 'when' || site?.field === 'forEach';
    // The output that `failWhen` refused is not kept.
    if (!site || !isPlaced || site.field === 'failWhen') return this.mask.failure(failure);
    const scope = step ? this.scopeOf(step, site.field, execution) : this.explained.scope;
    return { ...this.mask.failure(failure), explanation: explain(site.script, scope, this.mask) };
  }
}
