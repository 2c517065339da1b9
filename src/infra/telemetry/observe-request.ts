import type { IncomingMessage, ServerResponse } from 'node:http';
import { asRunId, NO_ROUTE, observations } from './observations.js';

/** nginx's status for a caller who left before the answer. */
const CALLER_LEFT = 499;

/** What the router adds to a request. */
interface RoutedRequest extends IncomingMessage {
  route?: { path: unknown };
  params?: Record<string, unknown>;
}

const refusalCodes = new WeakMap<ServerResponse, string>();

export function noteRefusalCode(response: ServerResponse, code: string): void {
  refusalCodes.set(response, code);
}

export function observeRequest(request: RoutedRequest, response: ServerResponse, requestId: string): void {
  const began = performance.now();
  response.on('close', () => {
    observations.emit('request', {
      requestId,
      method: request.method ?? '',
      route: request.route ? String(request.route.path) : NO_ROUTE,
      status: response.headersSent ? response.statusCode : CALLER_LEFT,
      ms: performance.now() - began,
      code: refusalCodes.get(response),
      runId: asRunId(request.params?.runId),
      isStream: String(response.getHeader('Content-Type')).startsWith('text/event-stream'),
    });
  });
}
