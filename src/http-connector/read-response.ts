import { ActionError } from '../connectors/action-error.js';
import { statusFailure, TOOK_EFFECT } from '../connectors/upstream-failures.js';
import type { HttpResponse } from '../engine/catalog/built-in/http.js';
import type { Json } from '../engine/values/json.js';
import { parseJson } from '../engine/values/parse-json.js';
import type { OutboundResponse } from '../infra/outbound/outbound.js';
import type { Redactor } from '../infra/secrets/redactor.js';
import type { HttpInput } from './build-request.js';

const KEPT_HEADER = /^(content-type|etag|last-modified|location|link|retry-after|x-ratelimit-.*)$/;
const JSON_TYPE = /^[^;]*[/+]json\s*(;|$)/i;
const CHARSET = /;\s*charset="?([\w-]+)/i;
const EXCERPT_LENGTH = 500;
const NOT_REPEATED =
  'After this status, `retry` repeats only a PUT, a DELETE or a request with its own Idempotency-Key header.';
const utf8 = new TextDecoder();

/** The step's output. Throws ActionError for a status or a body that the node does not accept. */
export function readResponse(response: OutboundResponse, input: HttpInput, redactor: Redactor): HttpResponse {
  const { status, url, method } = response;
  const headers: Record<string, string> = {};
  for (const [name, value] of Object.entries(response.headers)) {
    if (KEPT_HEADER.test(name)) headers[name] = redactor.text([value].flat().join(', '));
  }
  const contentType = headers['content-type'] ?? '';
  const text = decode(response.body, contentType);
  const ok = status >= 200 && status < 300;
  if (!ok && !input.okStatuses?.includes(status)) {
    const body = redactor.value(JSON_TYPE.test(contentType) ? parseOr(text, () => text) : text);
    const excerpt = (typeof body === 'string' ? body : JSON.stringify(body)).slice(0, EXCERPT_LENGTH).trim();
    const message = `${url.host} answered ${status}${excerpt ? `: ${excerpt}` : '.'}`;
    const failure = statusFailure(status, message, headers['retry-after'], method === input.method);
    if (input.method && method !== input.method) {
      // This status is about the page that the write led to; trying again would repeat the write.
      Object.assign(failure.details, { transient: false, hint: TOOK_EFFECT });
    } else if (input.method && failure.details.transient && status >= 500 && status !== 503) {
      // A server can fail after it has acted, and most ignore the key that we add.
      const transient = isRepeatable(input);
      Object.assign(failure.details, { transient, hint: transient ? TOOK_EFFECT : `${TOOK_EFFECT} ${NOT_REPEATED}` });
    }
    throw failure;
  }
  return { status, ok, headers, body: redactor.value(readBody(text, contentType, input, url)) };
}

/** HTTP defines PUT and DELETE as safe to repeat. Whoever sets a key says that this server honours it. */
function isRepeatable({ method, headers = {} }: HttpInput): boolean {
  const hasOwnKey = Object.entries(headers).some(([name, value]) => /^(x-)?idempotency-key$/i.test(name) && value);
  return method === 'PUT' || method === 'DELETE' || hasOwnKey;
}

function readBody(text: string, contentType: string, { responseType }: HttpInput, url: URL): Json {
  if (text === '') return null;
  if (responseType === 'text' || (!responseType && !JSON_TYPE.test(contentType))) return text;
  return parseOr(text, (error) => {
    if (!responseType && error instanceof SyntaxError) return text;
    throw new ActionError('CONNECTOR_FAILED', `The answer of ${url.host} cannot be read as JSON. ${error.message}.`, {
      hint: 'Set `responseType: text` to see what it sends.',
    });
  });
}

function parseOr(text: string, otherwise: (error: Error) => Json): Json {
  try {
    return parseJson(text);
  } catch (error) {
    return otherwise(error as Error);
  }
}

function decode(body: Buffer, contentType: string): string {
  const charset = CHARSET.exec(contentType)?.[1];
  try {
    return (charset ? new TextDecoder(charset) : utf8).decode(body);
  } catch {
    // Servers name charsets that do not exist, such as `utf8mb4` and `binary`.
    return utf8.decode(body);
  }
}
