import type { ServerResponse } from 'node:http';
import { type Incoming, LoopbackServer } from './loopback-server.ts';

export type { Incoming };

/** An HTTP server with a handler for each path, for tests that need every byte of a request or an answer. */
export class Loopback extends LoopbackServer {
  readonly requests: Incoming[] = [];
  private readonly handlers = new Map<string, (request: Incoming, response: ServerResponse) => unknown>();

  url = (path = '') => `http://${this.host}${path}`;

  /** Gives the path's URL. */
  on(path: string, handler: (request: Incoming, response: ServerResponse) => unknown) {
    this.handlers.set(path, handler);
    return this.url(path);
  }

  at = (path: string) => this.requests.filter((request) => request.path === path);

  protected answer(request: Incoming, response: ServerResponse) {
    this.requests.push(request);
    const handler = this.handlers.get(request.path);
    return handler ? handler(request, response) : response.writeHead(404).end();
  }
}

export function sendJson(response: ServerResponse, body: unknown, status = 200, headers: object = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers });
  response.end(typeof body === 'string' ? body : JSON.stringify(body));
}

/** A multipart body, as the platform's own parser reads it. */
export const formOf = ({ bytes, headers }: Incoming) =>
  new Response(new Uint8Array(bytes), { headers: { 'content-type': headers['content-type'] } }).formData();
