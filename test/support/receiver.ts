import type { ServerResponse } from 'node:http';
import { type Incoming, LoopbackServer } from './loopback-server.ts';

export interface Received {
  path: string;
  body: any;
  key?: string;
}

type Handler = (received: Received, response: ServerResponse) => unknown;

/** The outside service of a run: it notes each request, and echoes the body unless a path has a handler. */
export class Receiver extends LoopbackServer {
  readonly received: Received[] = [];
  private readonly handlers = new Map<string, Handler>();

  on(path: string, handler: Handler) {
    this.handlers.set(path, handler);
  }

  /** Requests to the path get no answer until the returned function is called. */
  hold(path: string) {
    let release: () => void;
    const released = new Promise<void>((resolve) => (release = resolve));
    this.on(path, () => released);
    return release;
  }

  bodies(path: string) {
    return this.received.filter((request) => request.path === path).map(({ body }) => body);
  }

  count = (path: string) => this.bodies(path).length;

  /** A node that posts to this receiver. */
  write(id: string, path: string, body: unknown = {}, rest: object = {}) {
    return {
      id,
      type: 'http.send',
      input: { method: 'POST', url: `http://${this.host}${path}`, body, timeoutMs: 30_000 },
      ...rest,
    };
  }

  read(id: string, path: string, rest: object = {}) {
    return { id, type: 'http.get', input: { url: `http://${this.host}${path}`, timeoutMs: 30_000 }, ...rest };
  }

  protected async answer({ url, body, headers }: Incoming, response: ServerResponse) {
    const received = {
      path: url,
      body: body ? JSON.parse(body) : undefined,
      key: headers['idempotency-key'] as string,
    };
    this.received.push(received);
    response.setHeader('content-type', 'application/json');
    const answer = await this.handlers.get(url)?.(received, response);
    if (!response.destroyed) response.end(JSON.stringify(answer ?? received.body ?? {}));
  }
}
