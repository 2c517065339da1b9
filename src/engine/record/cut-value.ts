import { jsonBytes, leastBytes } from '../values/fit.js';
import { isJsonObject, type Json } from '../values/json.js';
import { startOf } from './value-views.js';

const MARKER_BYTES = 32;

/** The size of a value as JSON, or Infinity if it is plainly above `maxBytes`. */
export function bytesUpTo(value: unknown, maxBytes: number): number {
  return leastBytes(value, 2 * maxBytes) > 2 * maxBytes ? Infinity : jsonBytes(value);
}

/** The start of a value, in about `maxBytes`, with a marker wherever something is missing. A value that fits is kept. */
export function cutValue(value: Json, maxBytes: number): Json {
  if (bytesUpTo(value, Math.max(maxBytes, MARKER_BYTES)) <= Math.max(maxBytes, MARKER_BYTES)) return value;
  let left = maxBytes - MARKER_BYTES;
  if (typeof value === 'string') {
    let kept = startOf(value, Math.max(0, left));
    while (kept && jsonBytes(kept) > left) kept = startOf(kept, kept.length >> 1);
    return `${kept}…[cut: ${value.length - kept.length} more characters]`;
  }
  if (Array.isArray(value)) {
    const kept: Json[] = [];
    for (const item of value) {
      if (left < MARKER_BYTES || (kept.length > 0 && bytesUpTo(item, left) > left)) break;
      kept.push(cutValue(item, left));
      left -= jsonBytes(kept.at(-1)) + 1;
    }
    return kept.length < value.length ? [...kept, `…[cut: ${value.length - kept.length} more items]`] : kept;
  }
  if (!isJsonObject(value)) return value;
  const keys = Object.keys(value);
  const kept: [string, Json][] = [];
  for (const key of keys) {
    left -= jsonBytes(key) + 2;
    if (left < MARKER_BYTES) break;
    // Room stays for the keys that follow, so that one large member does not hide the small ones.
    const member = cutValue(value[key] ?? null, left - Math.min(left / 2, (keys.length - kept.length - 1) * 64));
    kept.push([key, member]);
    left -= jsonBytes(member);
  }
  if (kept.length < keys.length) kept.push(['…', `[cut: ${keys.length - kept.length} more keys]`]);
  return Object.fromEntries(kept);
}
