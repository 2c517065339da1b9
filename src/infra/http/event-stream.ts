import type { ServerResponse } from 'node:http';

export const EVENT_STREAM = 'text/event-stream';

/** A comment, which keeps proxies from closing a quiet stream. */
export const HEARTBEAT = ':\n\n';

export function openEventStream(response: ServerResponse): void {
  // Without the second header, nginx holds events back.
  response.writeHead(200, { 'Content-Type': EVENT_STREAM, 'X-Accel-Buffering': 'no' }).flushHeaders();
}

export function eventFrame(name: string, data: unknown): string {
  return `event: ${name}\ndata: ${JSON.stringify(data)}\n\n`;
}
