import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { parse as parseContentType } from 'content-type';
import { Refusal } from '../../engine/refusal.js';
import type { Json, JsonObject } from '../../engine/values/json.js';
import { parseJson, UnfitValueError } from '../../engine/values/parse-json.js';

const JSON_TYPE = /[/+]json$/;
const OBJECT_OR_LIST = /^\s*[[{]/;
const FORM_FIELD = /^[^=&\s<{]+=/;

const bodyInvalid = (message: string, hint?: string): Refusal =>
  new Refusal('invalid', 'INVALID_BODY', message, { hint });

/**
 * JSON is parsed, a form becomes an object, an empty body is null, and anything else stays text. Senders mislabel
 * bodies (`curl -d` calls everything a form), so one that is not what its type says stays text too.
 */
export async function readPayload(bytes: Buffer, contentType = ''): Promise<Json> {
  if (bytes.length === 0) return null;
  const { type, parameters } = parseContentType(contentType);
  if (type === 'multipart/form-data') return readMultipart(bytes, contentType);
  const charset = getBOMEncoding(bytes) ?? parameters.charset ?? 'utf-8';
  const text = decode(bytes, charset);
  if (JSON_TYPE.test(type) || OBJECT_OR_LIST.test(text)) return readJson(text);
  return type === 'application/x-www-form-urlencoded' && FORM_FIELD.test(text) ? readForm(text, charset) : text;
}

// Node 20's own TextDecoder reads windows-1252 as ISO 8859-1, and so loses € and curly quotes.
function decode(bytes: Uint8Array, charset: string): string {
  try {
    return new TextDecoder(charset, { fatal: true }).decode(bytes);
  } catch (error) {
    if (error instanceof RangeError) {
      throw new Refusal('unsupported-media', 'UNSUPPORTED_CHARSET', 'The charset in Content-Type is unknown.', {
        hint: 'Send UTF-8.',
      });
    }
    throw bodyInvalid(
      `The body is not text in ${charset}.`,
      'Name its charset in Content-Type; send binary data as base64.',
    );
  }
}

function readJson(text: string): Json {
  try {
    return parseJson(text);
  } catch (error) {
    if (error instanceof UnfitValueError) throw bodyInvalid(`${error.message}.`);
    return text;
  }
}

/** URLSearchParams would read every escape as UTF-8, and replace those that are not. */
function readForm(text: string, charset: string): JsonObject {
  const unescape = (part: string): string =>
    part
      .replaceAll('+', ' ')
      .replaceAll(/(?:%[\da-f]{2})+/gi, (run) => decode(Buffer.from(run.replaceAll('%', ''), 'hex'), charset));
  const fields = text.split('&').filter(Boolean);
  return toObject(
    fields.map((field) => {
      const [name = '', ...value] = field.split('=');
      return [unescape(name), unescape(value.join('='))];
    }),
  );
}

async function readMultipart(bytes: Buffer, contentType: string): Promise<JsonObject> {
  const form = await new Response(new Uint8Array(bytes), { headers: { 'content-type': contentType } })
    .formData()
    .catch(() => {
      throw bodyInvalid('The body is not the multipart form that Content-Type describes.');
    });
  const fields: [string, Json][] = [];
  for (const [name, value] of form) fields.push([name, typeof value === 'string' ? value : await readFile(value)]);
  return toObject(fields);
}

async function readFile(file: File): Promise<JsonObject> {
  return {
    filename: file.name,
    contentType: file.type,
    base64: Buffer.from(await file.arrayBuffer()).toString('base64'),
  };
}

/** A name that repeats gives a list. */
function toObject(fields: [string, Json][]): JsonObject {
  const byName = new Map<string, Json[]>();
  for (const [name, value] of fields) if (!byName.get(name)?.push(value)) byName.set(name, [value]);
  return Object.fromEntries(
    [...byName].map(([name, values]) => [name, values.length === 1 ? (values[0] as Json) : values]),
  );
}
