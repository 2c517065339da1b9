import type { Json } from '../../common/json.js';
import type { Effect } from '../execution/host.js';
import type { TraceRow } from '../execution/trace.js';
import { jsonBytes } from '../values/fit.js';
import { knownText, stringifyKnown } from '../values/known-text.js';
import { bytesUpTo, cutValue } from './cut-value.js';

export interface Answer {
  trace?: TraceRow[];
  effects?: Effect[];
  /** Those whose values are cut already. It is taken out. */
  cutNodes?: string[];
  /** How many effects are missing already. It is taken out too. */
  unlistedEffects?: number;
}

/** What an answer leaves out, and how to get it. */
export interface Omitted {
  /** Nodes whose values were cut. */
  nodes: string[];
  /** How many rows are missing. Failed rows of the trace and unknown effects are the last to go. */
  effects?: number;
  traceRows?: number;
  note: string;
}

export interface BudgetOptions {
  /** How to get the whole values. */
  howToFetch?: string;
  maxBytes?: number;
}

export const ANSWER_BYTES = 64_000;
const FETCH_STORED = 'get_run_node {runId, node, item?, pass?} reads one step whole.';
const NOTE_BYTES = 2000;
/** What trace and effects keep even beside a large `output`. */
const LEAST_BYTES = 8000;
const LEAST_VALUE_BYTES = 48;

/** Cuts the values in `trace` and `effects` until the answer fits. Its other fields, `output` among them, stay whole. */
export function fitAnswer<Given extends Answer>(
  { cutNodes: previewed = [], unlistedEffects = 0, ...given }: Given,
  options: BudgetOptions = {},
): Given & { omitted?: Omitted } {
  const { maxBytes = ANSWER_BYTES, howToFetch = FETCH_STORED } = options;
  const answer = given as Given;
  if (previewed.length + unlistedEffects === 0 && bytesUpTo(answer, maxBytes) <= maxBytes) return answer;
  const rest = bytesUpTo({ ...answer, trace: undefined, effects: undefined }, maxBytes);
  const room = Math.max(LEAST_BYTES, maxBytes - NOTE_BYTES - rest);
  let { trace = [], effects = [] } = answer;
  const cutNodes = new Set<string>();
  const cutAll = (valueBytes: number): Required<Pick<Answer, 'trace' | 'effects'>> => {
    cutNodes.clear();
    const cut = <Value extends Json | undefined>(node: string, value: Value, bytes = valueBytes): Value => {
      const kept = value === undefined ? value : (cutValue(value, bytes) as Value);
      if (kept !== value) cutNodes.add(node);
      return kept;
    };
    return {
      trace: trace.map(({ node, input, output, error, ...row }) => ({
        node,
        ...row,
        input: cut(node, input),
        output: cut(node, output),
        error: cut(node, error, Math.max(valueBytes, 300)),
      })),
      effects: effects.map((effect) => ({ ...effect, input: cut(effect.node, effect.input) })),
    };
  };

  // First drop the rows that would not fit even with the shortest values, then give the values what room is left.
  effects = keep(effects, room / LEAST_VALUE_BYTES);
  for (let least = cutAll(LEAST_VALUE_BYTES); jsonBytes(least) > room; least = cutAll(LEAST_VALUE_BYTES)) {
    if (jsonBytes(least.effects) > jsonBytes(least.trace) / 2) effects = keep(effects, effects.length * 0.8);
    else trace = thin(trace);
  }
  let valueBytes = Math.min(room, (8 * room) / Math.max(1, trace.length + effects.length));
  let fitted = cutAll(valueBytes);
  while (bytesUpTo(fitted, room) > room) fitted = cutAll((valueBytes = Math.max(LEAST_VALUE_BYTES, valueBytes * 0.6)));

  for (const node of previewed) cutNodes.add(node);
  const missingEffects = unlistedEffects + (answer.effects?.length ?? 0) - effects.length;
  const missingRows = (answer.trace?.length ?? 0) - trace.length;
  if (cutNodes.size + missingEffects + missingRows === 0) return answer;
  const omitted: Omitted = {
    nodes: [...cutNodes].slice(0, 20).map((node) => node.slice(0, 60)),
    effects: missingEffects || undefined,
    traceRows: missingRows || undefined,
    note: `Parts of trace and effects were left out to keep this answer small; "[cut: …]" marks them. ${howToFetch}`,
  };
  return { ...answer, trace: answer.trace && fitted.trace, effects: answer.effects && fitted.effects, omitted };
}

/** Any answer as JSON. One with a trace takes over the texts that its steps' outputs came from. */
export function answerText(answer: object): string {
  const { trace } = (answer as { run?: Answer }).run ?? (answer as Answer);
  const isKnown = Array.isArray(trace) && trace.some((row) => knownText(row?.output) !== undefined);
  return isKnown ? stringifyKnown(answer) : JSON.stringify(answer);
}

/** The first `count`, in their order, with the unknown ones chosen first. */
function keep(effects: Effect[], count: number): Effect[] {
  const kept = new Set(effects.toSorted((a, b) => Number(!a.outcome) - Number(!b.outcome)).slice(0, count));
  return effects.filter((effect) => kept.has(effect));
}

/** Drops a fifth of the rows from the end, failed ones last. */
function thin(trace: TraceRow[]): TraceRow[] {
  const sound = trace.filter(({ status }) => status !== 'error');
  const dropped = new Set((sound.length > 0 ? sound : trace.toReversed()).slice(-Math.ceil(trace.length / 5)));
  return trace.filter((row) => !dropped.has(row));
}
