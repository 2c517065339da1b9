import { isJsonObject } from '../../common/json.js';
import { spliced } from '../../common/large.js';

// An output that was read from the journal is JSON text already, so an answer need not measure or write it again.

/** A shorter one is written as quickly as it is looked up. */
const WORTH_KNOWING = 2000;
const OUTPUT_KEY = '"output":';

const texts = new WeakMap<object, string>();

/** `entry` was parsed from `text`, and its output is never changed. */
export function noteOutputText(entry: unknown, text: string): void {
  if (text.length < WORTH_KNOWING || !isJsonObject(entry) || text.includes('"apart":')) return;
  const { output } = entry;
  if (typeof output !== 'object' || output === null) return;
  const [before, after, ambiguous] = JSON.stringify({ ...entry, output: 0 }).split(`${OUTPUT_KEY}0`);
  if (ambiguous !== undefined || !text.startsWith(before + OUTPUT_KEY) || !text.endsWith(after as string)) return;
  texts.set(output, text.slice((before as string).length + OUTPUT_KEY.length, -(after as string).length));
}

export function knownText(value: unknown): string | undefined {
  return typeof value === 'object' && value !== null ? texts.get(value) : undefined;
}

/** `JSON.stringify`, for a value of which most is known. */
export function stringifyKnown(value: unknown): string {
  return spliced((markOf) =>
    JSON.stringify(value, (_key, member: unknown) => {
      const text = knownText(member);
      return text === undefined ? member : markOf(text);
    }),
  );
}
