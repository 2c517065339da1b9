import { z } from 'zod';
import type { Json, JsonObject } from '../engine/values/json.js';
import { isJsonObject } from '../engine/values/json.js';

/** Fields that tools and routes share. */

/** Text that is not blank and that a text column keeps unchanged. */
export function text(maxLength: number): z.ZodString {
  return z
    .string()
    .min(1, { error: 'Must not be blank', abort: true })
    .max(maxLength)
    .refine((value) => value.trim() !== '', 'Must not be blank')
    .refine((value) => value.isWellFormed() && !value.includes('\0'), 'Must not hold NUL or half a surrogate pair');
}

export const id: z.ZodString = text(200);

/** Any parsed JSON, passed through untouched. */
export const anyJson = z.unknown() as z.ZodType<Json>;

/** An open object, passed through untouched: `z.record` would copy it and drop a `__proto__` key. */
export const anyObject = z
  .unknown()
  .refine(isJsonObject, 'Expected an object')
  .meta({ type: 'object' }) as unknown as z.ZodType<JsonObject>;

export const epochMs: z.ZodNumber = z.number().describe('Milliseconds since the epoch.');

/** A Refusal as callers get it. Some add fields of their own. */
export const refusalBody = z.looseObject({
  error: z.string(),
  code: z.string(),
  hint: z.string().optional(),
  data: z.record(z.string(), z.unknown()).optional(),
});

/** In an answer: an object whose fields the docs describe. */
export const openObject = z.looseObject({}) as z.ZodType<object, object>;
