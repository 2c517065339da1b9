import type { Json } from '../../common/json.js';
import { Large, stringifyWith } from '../../common/large.js';
import { LIMITS } from '../../common/limits.js';
import { assertFit, UnfitValueError } from '../../common/parse-json.js';

interface Unfit {
  problem: string;
  path: string[];
}

/** No character or number is longer in JSON than this many times what `leastBytes` counts for it. */
export const MOST_GROWTH = 13;

const moreThan = (bytes: number): Unfit => ({ problem: `more than ${bytes / 2 ** 20} MiB`, path: [] });

export const TOO_LARGE = moreThan(LIMITS.valueBytes);

/** What keeps a value from passing between nodes: its size, its nesting or a number. */
export function findUnfit(value: Json, maxBytes: number = LIMITS.valueBytes): Unfit | undefined {
  const least = leastBytes(value, maxBytes);
  if (least * MOST_GROWTH <= maxBytes) return undefined;
  if (least === Infinity) return findFlaw(value);
  return least > maxBytes || jsonBytes(value) > maxBytes ? moreThan(maxBytes) : undefined;
}

function findFlaw(value: Json): Unfit | undefined {
  const path: PropertyKey[] = [];
  try {
    assertFit(value, LIMITS.nesting, path);
    return undefined;
  } catch (error) {
    if (!(error instanceof UnfitValueError)) throw error;
    const isTooDeep = path.length >= LIMITS.nesting;
    const problem = isTooDeep ? `more than ${LIMITS.nesting} levels of nesting` : 'a number out of range';
    return { problem, path: path.map(String) };
  }
}

/**
 * About the least size of a value as JSON; infinite if it nests too deep or has a number out of range. Counting ends past
 * `budget`, as one large part may be repeated often.
 */
export function leastBytes(value: unknown, budget: number, depth = 0): number {
  if (typeof value === 'string') return value.length + 2;
  if (typeof value === 'number') return Number.isFinite(value) ? 2 : Infinity;
  if (typeof value !== 'object' || value === null) return 2;
  if (value instanceof Large) return value.ref.bytes;
  if (depth >= LIMITS.nesting) return Infinity;
  let bytes = 2;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length && bytes <= budget; index++) {
      bytes += leastBytes(value[index], budget - bytes, depth + 1);
    }
    return bytes;
  }
  for (const key in value) {
    bytes += key.length + 2 + leastBytes((value as Record<string, unknown>)[key], budget - bytes, depth + 1);
    if (bytes > budget) break;
  }
  return bytes;
}

export function jsonBytes(value: unknown): number {
  let apart = 0;
  const text = stringifyWith(value, ({ ref }) => ((apart += ref.bytes - 1), 0)) ?? '';
  return Buffer.byteLength(text) + apart;
}
