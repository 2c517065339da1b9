import { isJsonObject, type Json } from '../../common/json.js';
import { jsonBytes } from '../values/fit.js';
import { knownText } from '../values/known-text.js';
import { markedIn, MARKER_BYTES } from './cut-marks.js';
import { startOf } from './value-views.js';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;

// Most texts are short, and starting a regular expression takes longer than this loop.
function textBytes(text: string): number {
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code < 0x20 || code > 0x7e || code === QUOTE || code === BACKSLASH) return jsonBytes(text);
  }
  return text.length + 2;
}

/** The size of a value as JSON, without writing it. Counting ends past `maxBytes`. */
export function bytesUpTo(value: unknown, maxBytes: number): number {
  if (typeof value === 'string') return value.length > maxBytes ? value.length + 2 : textBytes(value);
  if (typeof value === 'number' || typeof value === 'boolean') return String(value).length;
  if (typeof value !== 'object' || value === null) return 'null'.length;
  const known = knownText(value);
  if (known !== undefined) return Buffer.byteLength(known);
  // Each member counts the comma or the bracket after it.
  let bytes = 1;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length && bytes <= maxBytes; index++) {
      bytes += bytesUpTo(value[index], maxBytes - bytes) + 1;
    }
  } else if (value instanceof Date) {
    return jsonBytes(value);
  } else {
    for (const key in value) {
      const member = (value as Record<string, unknown>)[key];
      if (member !== undefined) bytes += textBytes(key) + bytesUpTo(member, maxBytes - bytes) + 2;
      if (bytes > maxBytes) break;
    }
  }
  return Math.max(2, bytes);
}

/**
 * The start of a value, in about `maxBytes`, with a marker wherever something is missing. A value that fits is kept, and
 * one that was cut before has its markers counted in.
 */
export function cutValue(value: Json, maxBytes: number): Json {
  if (bytesUpTo(value, Math.max(maxBytes, MARKER_BYTES)) <= Math.max(maxBytes, MARKER_BYTES)) return value;
  let left = maxBytes - MARKER_BYTES;
  if (typeof value === 'string') {
    const { missing = 0, length = 0 } = markedIn(value) ?? {};
    let kept = startOf(value, Math.max(0, Math.min(left, value.length - length)));
    while (kept && jsonBytes(kept) > left) kept = startOf(kept, kept.length >> 1);
    return `${kept}…[cut: ${value.length - length + missing - kept.length} more characters]`;
  }
  if (Array.isArray(value)) {
    const kept: Json[] = [];
    for (const item of value) {
      const bytes = bytesUpTo(item, left);
      if (left < MARKER_BYTES || (kept.length > 0 && bytes > left)) break;
      kept.push(bytes > left ? cutValue(item, left) : item);
      left -= (bytes > left ? jsonBytes(kept.at(-1)) : bytes) + 1;
    }
    const last = value.at(-1);
    const marked = markedIn(last);
    const count = value.length + (marked && marked.length === (last as string).length ? marked.missing - 1 : 0);
    return kept.length < value.length ? [...kept, `…[cut: ${count - kept.length} more items]`] : kept;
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
  const count = keys.length + (markedIn(value['…'])?.missing ?? 1) - 1;
  if (kept.length < keys.length) kept.push(['…', `[cut: ${count - kept.length} more keys]`]);
  return Object.fromEntries(kept);
}
