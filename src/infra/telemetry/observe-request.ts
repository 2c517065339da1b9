import type { IncomingMessage, ServerResponse } from 'node:http';
import { EVENT_STREAM } from '../http/event-stream.js';
import { asRunId, NO_ROUTE, observations, type RequestObservation } from './observations.js';
import { type SpanEnd, type TraceHeaders, tracer } from './tracing.js';

/** nginx's status for a caller who left before the answer. */
const CALLER_LEFT = 499;

/** What machines ask for. They are not traced, and are all that a worker answers. */
export const PROBES: ReadonlySet<string> = new Set(['/healthz', '/readyz', '/metrics']);

export interface TracedRequest extends IncomingMessage {
  /** Of its span, while tracing is on. */
  trace?: TraceHeaders;
}

/** What the router adds to a request. */
interface RoutedRequest extends TracedRequest {
  route?: { path: unknown };
  params?: Record<string, unknown>;
}

const refusalCodes = new WeakMap<ServerResponse, string>();

export function noteRefusalCode(response: ServerResponse, code: string): void {
  refusalCodes.set(response, code);
}

export function observeRequest(request: RoutedRequest, response: ServerResponse, requestId: string): void {
  const began = performance.now();
  const span = PROBES.has(request.url ?? '')
    ? undefined
    : tracer?.start({ name: 'HTTP', kind: 'server', parent: request.headers });
  request.trace = span?.headers();
  response.on('close', () => {
    const observed: RequestObservation = {
      requestId,
      method: request.method ?? '',
      route: request.route ? String(request.route.path) : NO_ROUTE,
      status: response.headersSent ? response.statusCode : CALLER_LEFT,
      ms: performance.now() - began,
      code: refusalCodes.get(response),
      runId: asRunId(request.params?.runId),
      isStream: String(response.getHeader('Content-Type')).startsWith(EVENT_STREAM),
    };
    observations.emit('request', observed);
    span?.end(spanEndOf(observed));
  });
}

function spanEndOf({ requestId, method, route, status, code }: RequestObservation): SpanEnd {
  const isRouted = route !== NO_ROUTE;
  return {
    name: isRouted ? `${method} ${route}` : method,
    attributes: {
      'http.request.method': method,
      'http.route': isRouted ? route : undefined,
      'http.response.status_code': status,
      'tale.request.id': requestId,
      'tale.refusal.code': code,
    },
    errorType: status >= 500 ? String(status) : undefined,
  };
}
