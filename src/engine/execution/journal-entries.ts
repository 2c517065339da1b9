import type { Json, JsonObject } from '../../common/json.js';
import type { AutomationNode } from '../document/automation.js';
import type { ModelUsage } from '../record/model-usage.js';
import type { CallResult } from '../sandbox/code-runner.js';
import type { StepLog } from '../sandbox/step-log.js';
import type { Failure } from './failure.js';
import type { CallOutcome, Effect, RunFacts } from './host.js';
import type { WaitKind } from './suspension.js';

// The journal is a storage format: runs that one release began are resumed and read by the next. Every key and every
// entry is declared here. What a template only reads from the run input or from another node is not stored, since it can
// be read again, unless it lies inside a large value.

/**
 * The newest format, which a run gets when it starts or goes on. No process works on or reads a run of a later one.
 * 1. Results of expressions are filed by their position in the node, and every value stands in its entry.
 * 2. They are filed by their place in the node, and large values stand apart.
 */
export const RUN_FORMAT = 2;

export type Key<Entry> = string & { readonly entry?: Entry };

/** `id` is a node's, after `<call>.` if it stands in a block. `call` is what `callKey` gives. */
export const KEYS = {
  /** The node has ended. */
  step: (id: string): Key<StepEntry> => id,
  /** A node that calls out has passed its `when` and `forEach`. */
  opening: (id: string): Key<Opening> => `${id}/open`,
  /** These two are only ever in a working copy. `item` is a call's key without its pass. */
  cursor: (id: string): Key<LoopCursor> => `${id}/cursor`,
  passCursor: (item: string): Key<PassCursor> => `${item}/passes`,
  input: (call: string): Key<InputEntry> => `${call}/in`,
  outcome: (call: string): Key<OutcomeEntry> => `${call}/out`,
  until: (call: string): Key<UntilEntry> => `${call}/until`,
  state: (call: string): Key<CallState> => `${HOST}${call}`,
  result: <Result>(part: Part<Result>): Key<Result> => `${HOST}${part}/out`,
  /** What the part tells others has been committed. */
  reported: (part: string): Key<true> => `${HOST}${part}/reported`,
  /** People were asked to approve calls of this loop. */
  asked: (id: string): Key<true> => `${id}/asked`,
  /** The write that an agent's call made as its `index`th. */
  effect: (call: string, index: number): Key<Effect> => `${call}/effect/${index}`,
  /** What the run began with, if its document reads them. */
  facts: '$facts' as Key<RunFacts>,
  /** The ids of the nodes that a replay took over. */
  reused: '$reused' as Key<string[]>,
  /** These three are only in a replay that goes on from what failed. */
  continuation: '$continuation' as Key<Continuation>,
  earlier: (call: string): Key<EarlierCall> => `${HOST}${call}/earlier`,
  earlierOutcome: (call: string): Key<OutcomeEntry> => `${HOST}${call}/earlier/out`,
};

/** What the sandbox gave for a node's expressions, by `Unit.name`. */
export type Computed = Record<string, CallResult>;

export interface Skip {
  reason: 'upstream' | 'else' | 'when';
  /** The nodes that caused it. */
  via?: string[];
}

export interface Opening {
  at: number;
  when?: boolean;
  /** Items of its `forEach`. */
  count?: number;
  computed?: Computed;
}

export interface Position {
  item?: number;
  pass?: number;
}

/** An item or a pass of a transform. It is stored only if it holds what the node's output does not. */
export interface Turn extends Position {
  computed?: Computed;
  /** Stored for a pass that is not the last. */
  output?: Json;
  until?: boolean;
  failure?: Failure;
}

export interface StepEntry extends Opening {
  /** `running` is never stored: it marks a transform that gave way to other work. */
  status: 'ok' | 'skipped' | 'error' | 'running';
  ms: number;
  skip?: Skip;
  failure?: Failure;
  /** A transform's, or a long loop's. The output of other nodes is in their outcomes. */
  output?: Json;
  turns?: Turn[];
  log?: StepLog;
  /** Those before `turns`, if they are a large value. */
  earlierTurns?: { turns: Turn[]; failed: number };
  /** How often its code ran or it called out, if not once. */
  executions?: number;
  /** How many of those were outside calls, for a node that is journalled call by call, if not all. */
  outsideCalls?: number;
  hasWritten?: Used['hasWritten'];
  /** Its failed items as `nodes.<id>.errors`, if anything reads that. */
  errors?: Json;
  /** Only ever in a working copy: nothing reads the node any more, so its values are left out. */
  isSpent?: true;
}

/** A list as JSON text without its brackets: stored pieces, and then the tail. */
export interface ListSoFar {
  count: number;
  bytes: number;
  pieces: string[];
  tail: string;
  /** A preview of its first item. */
  first?: Json;
  namesSecrets?: true;
}

/** Sums up the items before `next`, which have all ended. */
export interface LoopCursor {
  next: number;
  used: Used;
  failed: number;
  lastFailed?: { item: number; failure: Failure };
  /** Each is empty if nothing reads it. */
  outputs: ListSoFar;
  errors: ListSoFar;
}

/** Sums up the passes before `next`. */
export interface PassCursor {
  next: number;
  used: Used;
  previous: Json;
  prints?: string[];
  outputs: ListSoFar;
}

/** Of a run's limits. */
export interface Used {
  executions: number;
  outsideCalls: number;
  /** A write among them took effect, or may have. */
  hasWritten?: true;
}

export interface InputEntry {
  at: number;
  computed?: Computed;
  /** The call is listed under effects if it succeeds, and a write also if it may have. */
  effect?: true;
  /** If a template chose it. */
  credential?: string;
  /** What a block reads of its item, if the list is a large value. */
  item?: Json;
  /** A hash of what this pass takes from `previous`. */
  print?: string;
  /** A replay kept the call although its node has been edited, so what it was sent cannot be told. */
  isOutdated?: true;
  /** The input could not be resolved or was refused, so nothing was sent. */
  failure?: Failure;
}

export type OutcomeEntry = CallOutcome & {
  at: number;
  /** By a block's steps. */
  used?: Used;
  /** The next pass may be the same again. */
  hasPaused?: true;
  log?: StepLog;
};

export type UntilEntry = Pick<Turn, 'computed' | 'until' | 'failure'>;

/** What the live side of a call has done so far. */
export interface CallState {
  retryAt?: number;
  /** The errors of the tries before the last. */
  errors?: string[];
  waits?: { kind: WaitKind; since: number; until?: number }[];
  /** The request to a person that is open, or whose outcome has not been taken yet. */
  request?: { id: string; expiresAt?: number };

  approved?: true;
  /** A hash of where the call was last bound for. An approval, or a decision to send again, holds only for that. */
  boundFor?: string;
  /** The intent: the write may have left, and nothing says what became of it. */
  sent?: true;
  /** Why its outcome is unknown, if the worker lived to say so. */
  doubt?: string;
  /** A try has ended, and may have taken effect. */
  mayHaveActed?: true;
  done?: { output: Json };

  childId?: string;
  /** When a sleep, or a wait for a callback, ends. */
  wakeAt?: number;
  modelUsage?: ModelUsage;
  correction?: Correction;

  /** If the call is an agent's use of a tool: the tool, and what the audit log says of it. */
  tool?: { alias: string; node: Pick<AutomationNode, 'type' | 'automation'>; isWrite?: boolean };
  agentCall?: { nodeId: string; type: string };
  /** What the tool `write_file` stored. */
  file?: JsonObject;
}

export interface Continuation {
  /** The run whose work it goes on with, through however many replays. */
  of: string;
  /** Whether it may repeat a write that could take effect twice. */
  isConfirmed: boolean;
  /** The nodes whose calls were put to people. They ask again, whatever the rules are now. */
  asked: string[];
}

/** What the runs before a replay did in the place of one of its calls. */
export interface EarlierCall {
  /** Of the request that the rest tells of. */
  print?: string;
  /** Of the first run's request. */
  firstPrint?: string;
  /** Those that arrived, or may have. A child's are in its own run. */
  writes: number;
  /** It ended well, and its outcome is under `earlierOutcome`. */
  isDone?: true;
  childId?: string;
}

/** What a model said. */
export interface StoredAnswer {
  role: 'assistant';
  text: string;
  toolCalls?: { id: string; name: string; input: JsonObject }[];
  /** The provider's own message, which only `author` gets back. No filter has read it: never show it. */
  original?: { author: string; message: Json };
  /** In turns that have no `original` although they were signed: Claude's thinking blocks. */
  reasoning?: JsonObject[];
}

/** An answer that could not be used, and what the model was told of it. */
export type Correction = (
  StoredAnswer | { role: 'user'; text: string } | { role: 'tool'; toolCallId: string; text: string; isError?: boolean }
)[];

/** What an agent is told before its messages. Providers bind reasoning to it, so it holds for the whole step. */
export interface Briefing {
  system: string;
  tools: { id: string; name: string; description: string; inputSchema: JsonObject }[];
}

/** A model's answer in an agent's loop. */
export interface AgentTurn {
  /** Only in the first turn that has a next. */
  briefing?: Briefing;
  message: StoredAnswer & Required<Pick<StoredAnswer, 'toolCalls'>>;
  /** The value that fits `outputSchema`. */
  output?: Json;
  notSent?: string[];
  /** The tool behind each of its calls: null for a name that it was not offered. */
  toolIds: (string | null)[];
  model: string;
  providerSlug: string;
  flags: string[];
}

export interface ToolResult {
  /** What the model is told. */
  text: string;
  /** Why it failed, if it did. */
  reason?: string;
  /** Whether it is a write, or was put to a person. */
  isAudited?: boolean;
  meta?: JsonObject;
  /** What it added to the agent's `files`. */
  file?: Json;
  /** The storage ids of its images. */
  images?: string[];
}

/** The parts of an agent's call. Each is a call of its own, with a result. */
export const AGENT_PARTS = {
  /** Its result is the text that follows the prompt, and the names of the files that go as such, if there are any. */
  files: (call: string): Part<string | { text: string; mounts: string[] }> => `${call}/files`,
  /** Its result is the number of the latest exchange in the agent's memory when the call began. */
  memory: (call: string): Part<number> => `${call}/memory`,
  turn: (call: string, turn: number): Part<AgentTurn> => `${call}/turn/${turn}`,
  toolCall: (call: string, turn: number, index: number): Part<ToolResult> => `${call}/turn/${turn}/call/${index}`,
};

export type Part<Result> = string & { readonly result?: Result };

const HOST = 'host:';
const TOOL_CALL_STATE = /^host:(.*\/turn\/\d+\/call\/\d+)$/;

const EARLIER_CALL = /^host:([^/]+)\/earlier$/;

/** The call whose `EarlierCall` this key holds, if it holds one. */
export function earlierCallOf(key: string): string | undefined {
  return EARLIER_CALL.exec(key)?.[1];
}

/** The use of a tool whose state this key holds, if it holds one. */
export function toolCallOf(key: string): Part<ToolResult> | undefined {
  return TOOL_CALL_STATE.exec(key)?.[1];
}

/** For entries that hold no stand-ins, which only the executor's own do. */
export function readEntry<Entry>(
  journal: { get(key: string): string | undefined },
  key: Key<Entry>,
): Entry | undefined {
  const text = journal.get(key);
  return text === undefined ? undefined : (JSON.parse(text) as Entry);
}

export function callKey(nodeId: string, { item, pass }: Position): string {
  if (pass !== undefined) return `${nodeId}[${item ?? ''}:${pass}]`;
  return item === undefined ? nodeId : `${nodeId}[${item}]`;
}

/** Whether an entry is the node's own, or that of one of its calls. */
export function isKeyOf(key: string, id: string): boolean {
  const start = key.startsWith(HOST) ? HOST.length : 0;
  const after = key[start + id.length];
  return (after === undefined || after === '/' || after === '[' || after === '.') && key.startsWith(id, start);
}

/** The item of the node's loop that an entry belongs to, or NaN. */
export function itemOfKey(key: string, id: string): number {
  const start = key.startsWith(HOST) ? HOST.length : 0;
  return key[start + id.length] === '[' && key.startsWith(id, start) ? parseInt(key.slice(start + id.length + 1)) : NaN;
}

/** The pass of one item of the node that an entry belongs to, or NaN. */
export function passOfKey(key: string, id: string, item: number | undefined): number {
  const start = key.startsWith(HOST) ? HOST.length : 0;
  const head = `${id}[${item ?? ''}:`;
  return key.startsWith(head, start) ? parseInt(key.slice(start + head.length)) : NaN;
}

/** Keeps empty members out of entries. */
export function unlessEmpty(computed: Computed): Computed | undefined {
  for (const _name in computed) return computed;
  return undefined;
}
