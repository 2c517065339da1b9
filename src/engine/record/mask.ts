import { isJsonObject, type Json, type JsonObject, toPointer } from '../../common/json.js';
import { merged } from '../../common/merged.js';
import type { Failure } from '../execution/failure.js';
import type { Effect } from '../execution/host.js';
import { findSecretsInText } from '../secrets/find-secrets.js';
import { isNamedSecret, namedSecretsIn, type Range, secretsIn, SHORTEST_SECRET } from './named-secrets.js';

export interface Masked {
  value: Json;
  /** Pointers to what was masked. */
  pointers: string[];
}

/** The parts of a run's trace and effects that can hold a secret. */
interface Steps<Row> {
  trace: Row[];
  effects: Effect[];
}

interface RowValues {
  input?: Json;
  output?: Json;
  error?: string;
}

const MARK = '[redacted]';
const CUT = '…[cut: ';
/** Of what a cut left of a secret, less than this could be any text. */
const SHORTEST_REST = 3;

/**
 * The one rule by which every view of a run hides secrets. A value that is a secret becomes null, and one inside a longer
 * text becomes a mark. What a name showed to be a secret in one place is hidden wherever else it turns up.
 */
export class Mask {
  /** By how a secret starts. Many tokens start alike, but few differ in length. */
  private readonly lengths = new Map<string, Set<number>>();
  /** Rules out most places of a text without cutting it up. */
  private readonly firstPairs = new Set<number>();
  private readonly masked = new WeakMap<object, Masked>();

  private starts?: Set<string>;

  constructor(
    readonly secrets: ReadonlySet<string> = new Set(),
    /** For a run whose secrets cannot be known. */
    private readonly hidesAll: boolean = false,
  ) {
    for (const secret of secrets) {
      const start = secret.slice(0, SHORTEST_SECRET);
      this.firstPairs.add(pairAt(secret, 0));
      this.lengths.set(start, (this.lengths.get(start) ?? new Set<number>()).add(secret.length));
    }
  }

  static ofRun(input: Json, { trace, effects }: Steps<RowValues>, inner: Iterable<Json | undefined> = []): Mask {
    const values = [...trace.flatMap((row) => [row.input, row.output]), ...effects.map((effect) => effect.input)];
    return new Mask(new Set([...secretsIn([input, ...values]), ...secretsIn(inner)]));
  }

  with(other: Mask | undefined): Mask {
    if (this.hidesAll || other?.hidesAll) return new Mask(undefined, true);
    return other?.secrets.size ? new Mask(new Set([...this.secrets, ...other.secrets])) : this;
  }

  holds(text: string): boolean {
    return this.secrets.has(text);
  }

  /** `key` is the key that the value was read from. */
  apply(value: Json, key?: string): Masked {
    const isObject = typeof value === 'object' && value !== null;
    let masked = isObject ? this.masked.get(value) : undefined;
    if (!masked) {
      const pointers: string[] = [];
      masked = { value: this.visit(value, key === undefined ? [] : [key], pointers), pointers };
      if (isObject) this.masked.set(value, masked);
    }
    return masked;
  }

  value<Value extends Json | undefined>(value: Value): Value | null {
    return value === undefined ? value : (this.apply(value).value as Value);
  }

  /** For a message, into which code can put any value. */
  text(text: string): string {
    let shown = '';
    let position = 0;
    for (const [start, end] of this.rangesIn(text)) {
      if (start >= position) shown += text.slice(position, start) + MARK;
      position = Math.max(position, end);
    }
    return shown + text.slice(position);
  }

  failure(failure: Failure): Failure {
    return { ...this.words(failure), params: this.value(failure.params) as JsonObject };
  }

  error<Problem extends { message: string; failure?: Failure }>(error: Problem): Problem {
    return { ...this.words(error), ...(error.failure && { failure: this.failure(error.failure) }) };
  }

  steps<Row extends RowValues>({ trace, effects }: Steps<Row>): Steps<Row> {
    return {
      trace: trace.map((row) =>
        merged(row, {
          input: this.value(row.input),
          output: this.value(row.output),
          error: row.error && this.text(row.error),
        }),
      ),
      effects: this.effects(effects),
    };
  }

  effects(effects: Effect[]): Effect[] {
    return effects.map(({ child, ...effect }) => ({
      ...effect,
      input: this.value(effect.input),
      ...(child && { child: { ...child, reported: child.reported && this.effects(child.reported) } }),
    }));
  }

  private words<Problem extends { message: string; hint?: string }>(problem: Problem): Problem {
    const { message, hint } = problem;
    return { ...problem, message: this.text(message), ...(hint && { hint: this.text(hint) }) };
  }

  /** Copies only what changes. */
  private visit(value: Json, path: (string | number)[], pointers: string[]): Json {
    if (typeof value !== 'object' || value === null) {
      const shown = this.leaf(value, path.at(-1));
      if (shown !== value) pointers.push(toPointer(path));
      return shown;
    }
    let copy: JsonObject | undefined;
    if (Array.isArray(value)) {
      // Steps hand the same list on, one to the next.
      if (this.masked.get(value)?.value === value) return value;
      for (let at = 0; at < value.length; at++) {
        const shown = this.member(value[at] as Json, at, path, pointers);
        if (shown !== value[at]) (copy ??= [...value] as unknown as JsonObject)[at] = shown;
      }
    } else {
      for (const key in value) {
        const shown = this.member(value[key] as Json, key, path, pointers);
        if (shown !== value[key]) (copy ??= { ...value })[key] = shown;
      }
    }
    return copy ?? value;
  }

  private member(value: Json, key: string | number, path: (string | number)[], pointers: string[]): Json {
    const isLeaf = typeof value !== 'object' || value === null;
    if (isLeaf && this.leaf(value, key) === value) return value;
    path.push(key);
    const shown = this.visit(value, path, pointers);
    path.pop();
    return shown;
  }

  private leaf(value: Json, key: string | number | undefined): Json {
    if (this.hidesAll || isNamedSecret(value, key)) return null;
    if (typeof value !== 'string') return value;
    const shown = this.text(value);
    return shown === MARK && value !== MARK ? null : shown;
  }

  private rangesIn(text: string): Range[] {
    if (this.hidesAll) return [[0, text.length]];
    const ranges = namedSecretsIn(text);
    for (const { range } of findSecretsInText(text)) ranges.push(range);
    for (let start = 0; this.secrets.size > 0 && start + SHORTEST_SECRET <= text.length; start++) {
      if (!this.firstPairs.has(pairAt(text, start))) continue;
      for (const length of this.lengths.get(text.slice(start, start + SHORTEST_SECRET)) ?? [])
        if (this.secrets.has(text.slice(start, start + length))) ranges.push([start, start + length]);
    }
    for (let cut = -1; this.secrets.size > 0 && (cut = text.indexOf(CUT, cut + 1)) >= 0;) {
      const start = this.startOfSecretCutAt(text, cut);
      if (start !== undefined) ranges.push([start, cut]);
    }
    return ranges.length > 1 ? ranges.sort(([a], [b]) => a - b) : ranges;
  }

  /** A preview is cut before the run's secrets are known, and may end in the middle of one. */
  private startOfSecretCutAt(text: string, cut: number): number | undefined {
    for (let start = Math.max(0, text.lastIndexOf(CUT, cut - 1)); start <= cut - SHORTEST_REST; start++) {
      if (!this.firstPairs.has(pairAt(text, start))) continue;
      const rest = text.slice(start, Math.min(cut, start + SHORTEST_SECRET));
      const isSecret =
        rest.length < SHORTEST_SECRET
          ? (this.starts ??= startsOf(this.lengths.keys())).has(rest)
          : [...(this.lengths.get(rest) ?? [])].some((length) => start + length > cut);
      if (isSecret) return start;
    }
    return undefined;
  }
}

function startsOf(texts: Iterable<string>): Set<string> {
  const starts = new Set<string>();
  for (const text of texts) for (let end = SHORTEST_REST; end < text.length; end++) starts.add(text.slice(0, end));
  return starts;
}

function pairAt(text: string, index: number): number {
  return (text.charCodeAt(index) << 8) ^ text.charCodeAt(index + 1);
}

/** `edited`, with the original wherever it still holds what a mask showed in its place. */
export function unmask(edited: Json, shown: Json | undefined, original: Json | undefined): Json {
  if (shown === original || original === undefined) return edited;
  if (edited === shown) return original;
  const member = (value: Json, key: string | number): Json =>
    unmask(value, (shown as JsonObject)[key], (original as JsonObject)[key]);
  if (Array.isArray(edited) && Array.isArray(shown)) {
    // Once items were added or removed, a place no longer says which item it is.
    return edited.length === shown.length ? edited.map(member) : edited;
  }
  if (!isJsonObject(edited) || !isJsonObject(shown)) return edited;
  return Object.fromEntries(Object.entries(edited).map(([key, value]) => [key, member(value, key)]));
}
