import { isJsonObject, type Json, type JsonObject } from '../../common/json.js';
import type { ActionError } from '../../connectors/action-error.js';
import { bytesUpTo, cutValue } from '../../engine/record/cut-value.js';
import { Mask } from '../../engine/record/mask.js';
import { secretsIn } from '../../engine/record/named-secrets.js';
import { toTypeScript } from '../../engine/types/describe.js';
import { typeOfValue } from '../../engine/types/from-schema.js';
import type { Probe } from './probe-schemas.js';

const OUTPUT_BYTES = 12_000;
const SHAPE_CHARS = 8000;
const SHOWN_ITEMS = 3;
/** Spread over a list, so that a field which only some items have is seen. */
const SAMPLED_ITEMS = 50;

export function successView(input: JsonObject, whole: Json): Probe {
  const mask = new Mask(secretsIn([input, whole]));
  const isLong = bytesUpTo(whole, OUTPUT_BYTES) > OUTPUT_BYTES;
  // Masked before a text is cut, since half a secret no longer looks like one.
  const output = cutValue(mask.value(isLong ? mapLists(whole, firstItems) : whole), OUTPUT_BYTES);
  const shape = mask.text(toTypeScript(typeOfValue(mapLists(whole, sample))));
  return {
    status: 'success',
    output,
    cut: isLong || undefined,
    shape: shape.length > SHAPE_CHARS ? `${shape.slice(0, SHAPE_CHARS).toWellFormed()}…` : shape,
  };
}

export function failureView(
  input: JsonObject,
  { reason, message, details: { hint, params = {} } }: ActionError,
): Probe {
  const mask = new Mask(secretsIn([input, params]));
  const { status, body } = params;
  return {
    status: 'failed',
    error: { reason, message: mask.text(message), hint: hint && mask.text(hint), status, body: mask.value(body) },
  };
}

function firstItems(items: Json[]): Json[] {
  const more = items.length - SHOWN_ITEMS;
  return more > 0 ? [...items.slice(0, SHOWN_ITEMS), `…[cut: ${more} more items]`] : items;
}

function sample(items: Json[]): Json[] {
  const stride = Math.ceil(items.length / SAMPLED_ITEMS);
  return items.filter((_, index) => index % stride === 0);
}

function mapLists(value: Json, shorten: (items: Json[]) => Json[]): Json {
  if (Array.isArray(value)) return shorten(value).map((item) => mapLists(item, shorten));
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, mapLists(member, shorten)]));
}
