import type { Json } from '../values/json.js';
import { haltsRun, itemIndexes, itemScope, type Progress, recordEnding } from './control.js';
import type { Failure } from './failure.js';
import type { Journal } from './host.js';
import {
  callKey,
  type Computed,
  type InputEntry,
  type Opening,
  type OutcomeEntry,
  REUSED_KEY,
  type StepEntry,
  type Turn,
  type UntilEntry,
} from './journal-entries.js';
import type { Program } from './program.js';
import { NeedsSandbox, resolve } from './resolve.js';
import { StepFailure } from './step-failures.js';
import type { Mapping, Step } from './step.js';
import type { Scope } from '../sandbox/code-runner.js';

/** All that is stored of a run while it goes on. */
export interface StoredRun {
  program: Program;
  input: Json;
  journal: Pick<Journal, 'get'>;
}

/** One item or pass of a step, or its only execution. */
export interface Execution extends Turn {
  /** For a call. */
  sent?: InputEntry;
  outcome?: OutcomeEntry;
}

/** A run as its journal tells it. The executor and every view of a run read through this. */
export class RunState implements Progress {
  readonly program: Program;
  readonly scope: Progress['scope'];
  readonly endings: Progress['endings'] = Object.create(null) as Progress['endings'];
  private readonly journal: StoredRun['journal'];
  private readonly parsed = new Map<string, unknown>();

  constructor({ program, input, journal }: StoredRun) {
    this.program = program;
    this.journal = journal;
    this.scope = { input, nodes: {} };
  }

  /** The state after all that the journal holds. */
  static of(run: StoredRun): RunState {
    const state = new RunState(run);
    for (const step of run.program.steps) state.adopt(step);
    return state;
  }

  read<Entry>(key: string): Entry | undefined {
    if (this.parsed.has(key)) return this.parsed.get(key) as Entry;
    const text = this.journal.get(key);
    return text === undefined ? undefined : this.remember(key, JSON.parse(text) as Entry);
  }

  remember<Entry>(key: string, entry: Entry): Entry {
    this.parsed.set(key, entry);
    return entry;
  }

  /** Makes a step that has ended visible to those after it. */
  adopt(step: Step): StepEntry | undefined {
    const entry = this.entryOf(step);
    if (entry) recordEnding(this, step, entry, entry.status === 'ok' ? this.outputOf(step) : null);
    return entry;
  }

  entryOf(step: Step): StepEntry | undefined {
    return this.read(step.id);
  }

  openingOf(step: Step): Opening | undefined {
    return (step.code ? undefined : this.read<Opening>(`${step.id}/open`)) ?? this.entryOf(step);
  }

  isReused(step: Step): boolean {
    return this.read<string[]>(REUSED_KEY)?.includes(step.id) ?? false;
  }

  /** The steps that a run of one node at a time would have come to. Overlap may have begun later ones. */
  reachedSteps(): Step[] {
    const { steps } = this.program;
    const last = steps.findIndex((step) => haltsRun(step, this.entryOf(step) ?? {}));
    return last < 0 ? steps : steps.slice(0, last + 1);
  }

  outputOf(step: Step): Json {
    const stored = this.entryOf(step)?.output;
    if (stored !== undefined || step.code) return stored ?? null;
    const byItem = new Map<number | undefined, Json>();
    for (const { item, output, failure } of this.executionsOf(step))
      byItem.set(item, failure ? null : (output ?? null));
    return step.forEach ? [...byItem.values()] : (byItem.get(undefined) ?? null);
  }

  /** In item order, and within an item in pass order. */
  executionsOf(step: Step): Execution[] {
    const indexes = itemIndexes(step, this.openingOf(step)?.count);
    return step.code ? this.turnsOf(step, indexes) : indexes.flatMap((item) => this.callsOf(step, item));
  }

  itemsOf(step: Step): Json[] | undefined {
    const opening = this.openingOf(step);
    if (!step.forEach || opening?.count === undefined) return undefined;
    return this.recall(step.forEach, this.scope, opening.computed) as Json[] | undefined;
  }

  /** The resolved input of an execution, or nothing if resolving it failed. */
  inputOf(step: Step, execution: Execution, items?: Json[]): Json | undefined {
    const computed = { ...this.openingOf(step)?.computed, ...execution.computed };
    return this.recall(step.input, itemScope(this.scope, items, execution.item), computed);
  }

  /** What a mapping gave when the run resolved it. No code runs. */
  recall(mapping: Mapping, scope: Scope, computed: Computed = {}): Json | undefined {
    try {
      return resolve(mapping, { scope, computed });
    } catch (signal) {
      if (signal instanceof NeedsSandbox || signal instanceof StepFailure) return undefined;
      throw signal;
    }
  }

  private callsOf(step: Step, item: number | undefined): Execution[] {
    const calls: Execution[] = [];
    for (let count = 0; count < (step.repeat?.max ?? 1); count++) {
      const pass = step.repeat ? count : undefined;
      const key = callKey(step.id, { item, pass });
      const sent = this.read<InputEntry>(`${key}/in`);
      if (!sent) break;
      const outcome = this.read<OutcomeEntry>(`${key}/out`);
      const tested = step.repeat ? this.read<UntilEntry>(`${key}/until`) : undefined;
      const failure: Failure | undefined =
        outcome?.status === 'failed' ? outcome.failure : (sent.failure ?? tested?.failure);
      const output = outcome?.status === 'ok' ? outcome.output : undefined;
      const computed = tested?.computed ? { ...sent.computed, ...tested.computed } : sent.computed;
      calls.push({ item, pass, sent, outcome, output, failure, computed, until: tested?.until });
    }
    return calls;
  }

  private turnsOf(step: Step, indexes: (number | undefined)[]): Execution[] {
    const entry = this.entryOf(step);
    if (!entry || (entry.executions === 0 && !entry.turns && !step.forEach)) return [];
    const { output, turns = [], failure } = entry;
    const outputs = (step.forEach ? (output ?? []) : [output]) as (Json | undefined)[];
    const complete = (turn: Turn): Execution => {
      const final = outputs[step.focus?.item === undefined ? (turn.item ?? 0) : 0];
      return turn.failure ? turn : { ...turn, output: turn.output ?? final };
    };
    if (step.repeat) return turns.map(complete);
    if (!step.forEach) return [{ output, failure }];
    const byItem = new Map(turns.map((turn) => [turn.item, turn]));
    return indexes.slice(0, outputs.length).map((item) => complete(byItem.get(item) ?? { item }));
  }
}
