import type { Failure } from '../execution/failure.js';
import { findSecrets, findSecretsInText } from '../secrets/find-secrets.js';
import type { Json, JsonObject } from '../values/json.js';

export interface Redacted {
  value: Json;
  /** Pointers to what was nulled. */
  pointers: string[];
}

const known = new WeakMap<object, Redacted>();

/** A value with null in place of each secret-looking text. `key` is the key that the value was read from. */
export function redact(value: Json, key?: string): Redacted {
  if (typeof value === 'string' && findSecretsInText(value, key).length > 0) return { value: null, pointers: [''] };
  if (typeof value !== 'object' || value === null) return { value, pointers: [] };
  let redacted = known.get(value);
  if (!redacted) {
    const places = findSecrets(value);
    const copy = places.length > 0 ? structuredClone(value) : value;
    for (const { path } of places) {
      const holder = path.slice(0, -1).reduce((parent: Json, step) => (parent as JsonObject)[step] as Json, copy);
      (holder as JsonObject)[path.at(-1) as string] = null;
    }
    redacted = { value: copy, pointers: [...new Set(places.map(({ pointer }) => pointer))] };
    known.set(value, redacted);
  }
  return redacted;
}

/** Code can put any value into its error's message. */
export function redactFailure(failure: Failure): Failure {
  const message = findSecretsInText(failure.message).reduceRight(
    (text, { range: [start, end] }) => `${text.slice(0, start)}[redacted]${text.slice(end)}`,
    failure.message,
  );
  return { ...failure, message, params: redact(failure.params).value as JsonObject };
}
