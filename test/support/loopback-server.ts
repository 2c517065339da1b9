import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';

export type Incoming = IncomingMessage & { bytes: Buffer; body: string; path: string };

/** An HTTP server on a free port that stands in for a third party. */
export abstract class LoopbackServer {
  // A server that closes an idle connection can race with a write that is being sent on it.
  readonly server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    buffer(request).then(
      (bytes) => {
        const [body, path] = [new TextDecoder().decode(bytes), request.url.split('?')[0]];
        return this.answer(Object.assign(request, { bytes, body, path }), response);
      },
      () => response.destroy(),
    );
  });

  static async start<Server extends LoopbackServer>(this: new () => Server) {
    const started = new this();
    await once(started.server.listen(0, '127.0.0.1'), 'listening');
    return started;
  }

  /** For TALE_ALLOW_PRIVATE_HOSTS. */
  get host() {
    return `127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  close() {
    this.server.close().closeAllConnections();
  }

  protected abstract answer(request: Incoming, response: ServerResponse): unknown;
}
