import { type Json, setMember } from '../../common/json.js';
import { asLarge, Large, type LargeRef } from '../../common/large.js';
import { noteOutputText } from '../values/known-text.js';
import { unpackWith } from '../values/packing.js';
import { haltsRun, itemIndexes, itemScope, type Progress, recordEnding } from './control.js';
import type { Failure } from './failure.js';
import type { Journal } from './host.js';
import {
  callKey,
  type Computed,
  type InputEntry,
  type Key,
  KEYS,
  type Opening,
  type OutcomeEntry,
  type StepEntry,
  type Turn,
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
  /**
   * Gives a large value each time that it is read, so it decides how many stay in memory. Without it they are stand-ins,
   * which will do for the executor and for a trace.
   */
  open?: (ref: LargeRef) => Json;
  onStandIn?: (ref: LargeRef) => void;
  /** Present if `journal` holds only what a view needs of a heavy run. */
  abridged?: Abridgement;
}

/** What was left out of a journal. A marker stands wherever a value is missing. */
export interface Abridgement {
  /** Of each node's output. It lists a node of which anything is missing. */
  readonly bytesLeftOut: ReadonlyMap<string, number>;
  /** The secrets that the missing values name, and the missing large values that name some. */
  readonly secrets: ReadonlySet<string>;
  readonly larges: ReadonlyMap<string, LargeRef>;
  /** The input of an effect, or what stands for it if a view cannot hold so much for each of them. */
  shorten(call: string, input: Json): Json;
}

/** One item or pass of a step, or its only execution. */
export interface Execution extends Turn {
  /** For a call. */
  sent?: InputEntry;
  outcome?: OutcomeEntry;
  /** The pass before it. */
  before?: Execution;
}

/** A run as its journal tells it. The executor and every view of a run read through this. */
export class RunState implements Progress {
  readonly program: Program;
  /** The document's, or a block's. */
  readonly steps: readonly Step[];
  readonly scope: Progress['scope'];
  readonly endings: Progress['endings'] = Object.create(null) as Progress['endings'];
  readonly abridged?: Abridgement;
  /** Whether a stand-in has been read, and whether one names secrets. */
  hasStandIns: boolean;
  hidesSecrets: boolean;
  /** The nodes of which a value was given only in part, where no stand-in shows it. */
  readonly cutNodes: Set<string>;
  private readonly journal: StoredRun['journal'];
  private readonly open: StoredRun['open'];
  private readonly onStandIn: StoredRun['onStandIn'];
  /** What the keys of a block's item or pass begin with. */
  private readonly prefix: string = '';
  private readonly root: RunState = this;
  private readonly parsed = new Map<string, unknown>();

  constructor({ program, input, journal, open, onStandIn, abridged }: StoredRun) {
    this.open = open;
    this.onStandIn = onStandIn;
    this.abridged = abridged;
    this.cutNodes = new Set(abridged?.bytesLeftOut.keys());
    this.hasStandIns = this.hidesSecrets = asLarge(input) !== undefined;
    this.program = program;
    this.steps = program.steps;
    this.journal = journal;
    this.scope = { input, nodes: {} };
  }

  /** The state after all that the journal holds. */
  static of(run: StoredRun): RunState {
    const state = new RunState(run);
    Object.assign(state.scope, state.read(KEYS.facts));
    return RunState.filled(state);
  }

  private static filled(state: RunState): RunState {
    for (const step of state.steps) {
      const entry = state.entryOf(step);
      if (!entry) continue;
      recordEnding(state, step, entry);
      if (entry.status !== 'ok') continue;
      // An output is put together once, but an opened large value is never kept here.
      const isKept = !state.open || (step.forEach && !('output' in entry));
      let kept: Json | undefined;
      const get = (): Json => (isKept ? (kept ??= state.outputOf(step)) : state.outputOf(step));
      Object.defineProperty(state.scope.nodes[step.id], 'output', { get, enumerable: true });
    }
    return state;
  }

  /** The state within one item or pass of a block, before its steps have run. It shares what this one has read. */
  enter({ block }: Step, key: string, scope: Scope): RunState {
    const prefix = `${key}.`;
    return Object.assign(Object.create(this.root) as RunState, {
      steps: block?.steps ?? [],
      prefix,
      scope: { ...scope, nodes: { ...scope.nodes }, frame: prefix },
      endings: Object.create(this.endings) as Progress['endings'],
    });
  }

  /** The same, after all that the journal holds. What it reads goes with it, so a view can walk any number. */
  inside(step: Step, execution: Execution, items: Json[] | undefined = this.itemsOf(step)): RunState {
    const frame = this.enter(step, callKey(this.pathOf(step), execution), this.scopeOf(step, execution, items));
    return RunState.filled(Object.assign(frame, { parsed: new Map() }));
  }

  /** The blocks around its steps, each with its item and pass. */
  get place(): string | undefined {
    return this.prefix.slice(0, -1) || undefined;
  }

  /** What names a step in the journal's keys. */
  pathOf({ id }: Step): string {
    return this.prefix + id;
  }

  /** What the fields of one execution saw, but for `when` and `forEach`. */
  scopeOf({ repeat }: Step, { item, sent, before }: Execution, items?: Json[]): Scope {
    const scope = itemScope(this.scope, items, item);
    const withItem = sent?.item === undefined || items ? scope : { ...scope, item: sent.item };
    return repeat ? { ...withItem, previous: before?.output ?? null } : withItem;
  }

  read<Entry>(key: Key<Entry>): Entry | undefined {
    if (this.parsed.has(key)) return this.parsed.get(key) as Entry;
    const text = this.journal.get(key);
    return text === undefined ? undefined : this.remember(key, text);
  }

  remember<Entry>(key: Key<Entry>, text: string): Entry {
    const { open } = this;
    const entry = unpackWith<Entry>(text, (holder, name, ref) => {
      if (open) return void Object.defineProperty(holder, name, { get: () => open(ref), enumerable: true });
      setMember(holder, name, new Large(ref).standIn);
      this.onStandIn?.(ref);
      this.root.hasStandIns = true;
      this.root.hidesSecrets ||= ref.namesSecrets === true;
    });
    noteOutputText(entry, text);
    this.parsed.set(key, entry);
    return entry;
  }

  forget(isSpent: (key: string) => boolean): void {
    for (const key of this.parsed.keys()) if (isSpent(key)) this.parsed.delete(key);
  }

  entryOf(step: Step): StepEntry | undefined {
    return this.read(KEYS.step(this.pathOf(step)));
  }

  openingOf(step: Step): Opening | undefined {
    return (step.code ? undefined : this.read(KEYS.opening(this.pathOf(step)))) ?? this.entryOf(step);
  }

  isReused(step: Step): boolean {
    return this.read(KEYS.reused)?.includes(step.id) ?? false;
  }

  /** The steps that a run of one node at a time would have come to. Overlap may have begun later ones. */
  reachedSteps(): readonly Step[] {
    const { steps } = this;
    const last = steps.findIndex((step) => haltsRun(step, this.entryOf(step) ?? {}));
    return last < 0 ? steps : steps.slice(0, last + 1);
  }

  outputOf(step: Step): Json {
    const stored = this.entryOf(step)?.output;
    if (stored !== undefined || step.code) return stored ?? null;
    const byItem = new Map<number | undefined, Json>();
    for (const { item, output = null, failure } of this.executionsOf(step)) {
      const passes = step.repeat?.collects ? ((byItem.get(item) ?? []) as Json[]) : undefined;
      passes?.push(output);
      byItem.set(item, failure ? null : (passes ?? output));
    }
    return step.forEach ? [...byItem.values()] : (byItem.get(undefined) ?? null);
  }

  /** In item order, and within an item in pass order. */
  executionsOf(step: Step): Execution[] {
    if (!step.code && !step.forEach) return this.callsOf(step, undefined);
    const indexes = itemIndexes(step, this.openingOf(step)?.count);
    return step.code ? this.turnsOf(step, indexes) : indexes.flatMap((item) => this.callsOf(step, item));
  }

  /** The value of its `forEach`, which may be a stand-in. */
  listOf(step: Step): Json | undefined {
    const opening = this.openingOf(step);
    if (!step.forEach || opening?.count === undefined) return undefined;
    return this.recall(step, step.forEach, this.scope, opening.computed);
  }

  itemsOf(step: Step): Json[] | undefined {
    const items = this.listOf(step);
    return Array.isArray(items) ? items : undefined;
  }

  /** The resolved input of an execution, or nothing if resolving it failed. */
  inputOf(step: Step, execution: Execution, items?: Json[]): Json | undefined {
    if (execution.sent?.isOutdated) return undefined;
    const computed = { ...this.openingOf(step)?.computed, ...execution.computed };
    return this.recall(step, step.input, this.scopeOf(step, execution, items), computed);
  }

  /** What a mapping gave when the run resolved it. No code runs. */
  private recall({ id }: Step, mapping: Mapping, scope: Scope, computed: Computed = {}): Json | undefined {
    try {
      return resolve(mapping, { scope, computed, inText: ({ ref }) => (this.cutNodes.add(id), ref.preview) });
    } catch (signal) {
      if (signal instanceof NeedsSandbox || signal instanceof StepFailure) return undefined;
      throw signal;
    }
  }

  private callsOf(step: Step, item: number | undefined): Execution[] {
    const calls: Execution[] = [];
    for (let count = 0; count < (step.repeat?.max ?? 1); count++) {
      const pass = step.repeat ? count : undefined;
      const key = callKey(this.pathOf(step), { item, pass });
      const sent = this.read(KEYS.input(key));
      if (!sent) break;
      const outcome = this.read(KEYS.outcome(key));
      const tested = step.repeat ? this.read(KEYS.until(key)) : undefined;
      const failure: Failure | undefined =
        outcome?.status === 'failed' ? outcome.failure : (sent.failure ?? tested?.failure);
      const computed = tested?.computed ? { ...sent.computed, ...tested.computed } : sent.computed;
      const call = { item, pass, sent, outcome, failure, computed, until: tested?.until, before: calls.at(-1) };
      calls.push(this.withOutput(call, () => (outcome?.status === 'ok' ? outcome.output : undefined)));
    }
    return calls;
  }

  /** A large output is opened only when it is read, so that a step's executions do not hold them all. */
  private withOutput(execution: Execution, get: () => Json | undefined): Execution {
    if (this.open) return Object.defineProperty(execution, 'output', { get, enumerable: true });
    execution.output = get();
    return execution;
  }

  private turnsOf(step: Step, indexes: (number | undefined)[]): Execution[] {
    const entry = this.entryOf(step);
    if (!entry || (entry.executions === 0 && !entry.turns && !step.forEach)) return [];
    const { output, failure } = entry;
    const earlier = entry.earlierTurns?.turns;
    const turns = [...(Array.isArray(earlier) ? earlier : []), ...(entry.turns ?? [])];
    const outputs = (step.forEach ? (output ?? []) : [output]) as (Json | undefined)[];
    const complete = (turn: Turn): Execution => {
      const { item, pass, computed, until } = turn;
      const final = (): Json | undefined => outputs[step.focus?.item === undefined ? (item ?? 0) : 0];
      return turn.failure ? turn : this.withOutput({ item, pass, computed, until }, () => turn.output ?? final());
    };
    if (step.repeat) return turns.map(complete);
    if (!step.forEach) return [{ output, failure }];
    const byItem = new Map(turns.map((turn) => [turn.item, turn]));
    return indexes.slice(0, outputs.length).map((item) => complete(byItem.get(item) ?? { item }));
  }
}
