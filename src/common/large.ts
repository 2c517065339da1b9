import { type Json, type JsonObject, setMember } from './json.js';

/** A value whose JSON is longer than this is kept as text, apart from whatever holds it. */
export const LARGE_CHARS = 64_000;

/** Says where a large value's text is. This is a storage format. */
export interface LargeRef {
  /** Of the texts that make it up: one, or the pieces of a list without its brackets. */
  ids: string[];
  isInPieces?: true;
  /** Set if it is a part of what those texts hold, whose size is then `storedBytes`. */
  path?: string[];
  storedBytes?: number;
  bytes: number;
  /** Its start, with a marker wherever something is missing. */
  preview: Json;
  /** A view that does not open it cannot know every secret to hide. */
  namesSecrets?: true;
}

/** Unique only within a run: every run's input has the same id. */
export function nameOfRef({ ids, path }: LargeRef): string {
  return JSON.stringify([ids, path]);
}

export type TextSource = (id: string) => string;

/** Collects the large values that `JSON.stringify` meets, and says what is written in their place. */
let onMeeting: ((large: Large) => Json) | undefined;

/**
 * Stands in a JSON value for a large part of it, so that the part is handed on without being parsed or copied. Without
 * a source, it is only a reference.
 */
export class Large {
  private cachedText?: string;
  private parsed?: Json;

  constructor(
    readonly ref: LargeRef,
    private readonly source?: TextSource,
    known?: { text: string; value: Json },
  ) {
    this.cachedText = known?.text;
    this.parsed = known?.value;
  }

  get isAtHand(): boolean {
    return this.source !== undefined;
  }

  /** For the place in a value that it stands in. */
  get standIn(): Json {
    return this as unknown as Json;
  }

  textOfId(id: string): string {
    if (!this.source) throw new Error('A large value was read before it was loaded');
    return this.source(id);
  }

  text(): string {
    return (this.cachedText ??= this.ref.path ? JSON.stringify(this.open()) : this.storedText());
  }

  open(): Json {
    return (this.parsed ??= (this.ref.path ?? []).reduce(
      (holder, key) => (holder as JsonObject)[key] as Json,
      JSON.parse(this.storedText()) as Json,
    ));
  }

  toJSON(): Json {
    if (!onMeeting) throw new Error('A large value was written without its text');
    return onMeeting(this);
  }

  private storedText(): string {
    const text = this.ref.ids.map((id) => this.textOfId(id)).join('');
    return this.ref.isInPieces ? `[${text}]` : text;
  }
}

export function asLarge(value: unknown): Large | undefined {
  return value instanceof Large ? value : undefined;
}

/** `JSON.stringify`, with what `replace` gives in the place of each large value. */
export function stringifyWith(value: unknown, replace: (large: Large) => Json): string {
  const outer = onMeeting;
  onMeeting = replace;
  try {
    return JSON.stringify(value);
  } finally {
    onMeeting = outer;
  }
}

/** No value of a user's can hold it, since it never leaves `spliced`. */
const SPLICE_MARK = crypto.randomUUID();

/** The JSON that `write` gives, with each text in the place of the mark that it got for it. */
export function spliced(write: (markOf: (text: string) => string) => string): string {
  const parts: string[] = [];
  const text = write((part) => (parts.push(part), SPLICE_MARK));
  if (parts.length === 0) return text;
  return text.split(`"${SPLICE_MARK}"`).reduce((done, rest, at) => done + parts[at - 1] + rest);
}

/** A value as JSON, with the texts of its large parts spliced in. */
export function jsonText(value: unknown, textOf: (large: Large) => string = (large) => large.text()): string {
  return spliced((markOf) => stringifyWith(value, (large) => markOf(textOf(large))));
}

export type Placed = [path: string[], large: Large];

export function largesIn(value: unknown, path: string[] = [], found: Placed[] = []): Placed[] {
  if (typeof value !== 'object' || value === null) return found;
  if (value instanceof Large) found.push([[...path], value]);
  else {
    for (const key of Object.keys(value)) {
      const member = (value as Record<string, unknown>)[key];
      if (typeof member !== 'object') continue;
      path.push(key);
      largesIn(member, path, found);
      path.pop();
    }
  }
  return found;
}

/** A value with what `replace` gives in the place of each large part. Parts that hold none are not copied. */
export function replaceLarges(value: Json, replace: (large: Large) => Json): Json {
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof Large) return replace(value);
  let copy: JsonObject | undefined;
  for (const key of Object.keys(value)) {
    const member = (value as JsonObject)[key] as Json;
    const replaced = replaceLarges(member, replace);
    if (replaced === member) continue;
    copy ??= (Array.isArray(value) ? [...value] : { ...value }) as JsonObject;
    setMember(copy, key, replaced);
  }
  return copy ?? value;
}
