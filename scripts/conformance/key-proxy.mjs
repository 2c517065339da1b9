import { once } from 'node:events';
import { createServer, request } from 'node:http';

/** The suite cannot send a key, so this adds one. Every other header passes unchanged, Host and Origin included. */
export async function startKeyProxy(port, { url, key }) {
  const proxy = createServer((incoming, outgoing) => {
    const headers = [...incoming.rawHeaders, 'Authorization', `Bearer ${key}`];
    const forwarded = request(url, { path: incoming.url, method: incoming.method, headers }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.rawHeaders)),
    );
    incoming.pipe(forwarded.on('error', () => outgoing.destroy()));
  });
  await once(proxy.listen(port, '127.0.0.1'), 'listening');
  proxy.unref();
}
