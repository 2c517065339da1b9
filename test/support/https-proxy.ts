import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type IncomingMessage, request as requestPlain } from 'node:http';
import { createServer, request } from 'node:https';
import type { AddressInfo } from 'node:net';
import { makeCertificate } from './certificate.ts';
import type { Installation } from './installation.ts';

/** Ends TLS in front of an installation, as a reverse proxy does. It needs openssl. */
export async function startHttpsProxy(tale: Installation) {
  const files = makeCertificate(tale, 'proxy');
  const cert = readFileSync(files.cert);
  const server = createServer({ cert, key: readFileSync(files.key) }, (asked, answer) => {
    const headers = { ...asked.headers, 'x-forwarded-proto': 'https', 'x-forwarded-for': asked.socket.remoteAddress };
    const passed = requestPlain(tale.server.url + asked.url, { method: asked.method, headers }, (given) =>
      given.pipe(answer.writeHead(given.statusCode, given.rawHeaders)),
    );
    asked.pipe(passed);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const target = { host: '127.0.0.1', port: (server.address() as AddressInfo).port, ca: cert, servername: 'localhost' };
  return {
    async send(method: string, path: string, headers: Record<string, string>, body?: object) {
      const sent = request({ ...target, method, path, headers: { 'content-type': 'application/json', ...headers } });
      const [answer] = (await once(sent.end(body && JSON.stringify(body)), 'response')) as [IncomingMessage];
      return answer.resume();
    },
    close: () => server.close().closeAllConnections(),
  };
}
