import {
  type FetchLike,
  isJSONRPCRequest,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { createParser } from 'eventsource-parser';
import { unreachable } from '../../connectors/action-error.js';
import type { OpenResponse } from '../../infra/outbound/exchange.js';
import { hopOf, toFetchResponse } from '../../infra/outbound/fetch-shapes.js';
import type { Outbound, OutboundRequest } from '../../infra/outbound/outbound.js';
import { bodyChunks, isEventStream, readBody, tooLarge } from '../../infra/outbound/response-body.js';
import type { HttpEndpoint, TransportEvents } from './endpoint.js';
import { HttpStatus, SessionLost } from './faults.js';
import { keepDigits, MAX_MESSAGE_BYTES } from './messages.js';

// The SDK reads other statuses to tell the protocol generations apart.
const NEVER_ABOUT_THE_PROTOCOL = new Set([401, 403, 429, 503]);
const AFTER_THE_HANDSHAKE = /^(tools|resources|prompts)\//;

export function createHttpTransport(outbound: Outbound, endpoint: HttpEndpoint, events: TransportEvents): Transport {
  const options = { fetch: serverFetch(outbound, endpoint, events) };
  const url = new URL(endpoint.url);
  return endpoint.transportType === 'sse' ? new SSEClientTransport(url, options) : new WatchedTransport(url, options);
}

/** Fails a request whose stream ends for good without its answer, where the SDK would wait for the time limit. */
class WatchedTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport['send']>): Promise<void> {
    if (!isJSONRPCRequest(message) || !AFTER_THE_HANDSHAKE.test(message.method)) return super.send(message, options);
    // Rejecting comes too late to matter for a request that has its answer.
    return new Promise((_resolve, reject) => {
      const onRequestStreamEnd = (): void =>
        void setImmediate(() => reject(unreachable('The server closed the connection before it answered.', true)));
      super.send(message, { ...options, onRequestStreamEnd }).catch(reject);
    });
  }
}

function serverFetch(outbound: Outbound, { transportType, auth }: HttpEndpoint, events: TransportEvents): FetchLike {
  const isSse = transportType === 'sse';

  async function openSigned(request: OutboundRequest): Promise<OpenResponse> {
    const open = (signature?: object): Promise<OpenResponse> =>
      outbound.openWithinOrigin({ ...request, headers: { ...request.headers, ...signature } });
    const signature = await auth?.headers();
    const response = await open(signature);
    if (response.status !== 401 || !auth?.renew) return response;
    response.body.destroy();
    return open(await auth.renew(signature!));
  }

  async function answer(request: OutboundRequest): Promise<Response> {
    const response = await openSigned(request);
    const { status, headers } = response;
    if (status === 200 && isEventStream(response)) {
      return toFetchResponse(response, checkedEvents(response, events, isSse));
    }
    const text = new TextDecoder().decode(await readBody(response, MAX_MESSAGE_BYTES));
    response.body.release();
    const inSession = request.method === 'POST' && (isSse || 'mcp-session-id' in request.headers);
    // The protocol says 404, but servers built from the SDK's examples say 400.
    if (inSession && (status === 404 || (status === 400 && /session|not initialized/i.test(text))))
      throw new SessionLost();
    if (NEVER_ABOUT_THE_PROTOCOL.has(status) || (isSse && status >= 400)) {
      throw new HttpStatus(status, headers['retry-after'], headers['www-authenticate']);
    }
    return toFetchResponse(response, keepDigits(text));
  }

  return async (url, init = {}) => {
    try {
      return await answer({ ...(await hopOf(url, init)), signal: init.signal });
    } catch (error) {
      // The SDK's event source keeps only the text of an error.
      if (isSse && init.method !== 'POST') events.onBroken(error);
      throw error;
    }
  };
}

/** A stream may last for hours, so the size limit is on each event. The legacy transport lives only as long as it. */
async function* checkedEvents(response: OpenResponse, events: TransportEvents, isSse: boolean): AsyncGenerator<Buffer> {
  const decoder = new TextDecoder();
  let ready = '';
  let unfinishedBytes = 0;
  const parser = createParser({
    onRetry: (ms) => (ready += `retry: ${ms}\n`),
    onEvent: ({ id, event, data }) => {
      const lines = keepDigits(data).replaceAll('\n', '\ndata: ');
      ready += `${id ? `id: ${id}\n` : ''}${event ? `event: ${event}\n` : ''}data: ${lines}\n\n`;
      unfinishedBytes = 0;
    },
  });
  try {
    for await (const chunk of bodyChunks(response, Infinity)) {
      unfinishedBytes += chunk.length;
      if (unfinishedBytes > MAX_MESSAGE_BYTES) return events.onBroken(tooLarge(response.url.host, MAX_MESSAGE_BYTES));
      parser.feed(decoder.decode(chunk, { stream: true }));
      if (ready) yield Buffer.from(ready);
      ready = '';
    }
  } finally {
    if (isSse) events.onBroken(unreachable('The server closed its event stream.', true));
  }
}
