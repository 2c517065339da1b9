import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer as createTlsServer } from 'node:https';
import { type AddressInfo, connect } from 'node:net';
import { makeCertificate } from '../support/certificate.ts';
import { FakeProvider } from '../support/fake-provider.ts';
import { type Installation, onServers } from '../support/installation.ts';
import { Loopback, sendJson } from '../support/loopback.ts';

const PROXY_LOGIN = 'gate:p@ss word';

export let tale: Installation;
export let collector: Loopback;
export let shop: Loopback;
export let provider: FakeProvider;
export let proxy: Loopback;
export const tunnels: string[] = [];
/** They speak TLS, which takes openssl, so only the pass on servers has them. */
export const secure = { proxied: 0, exempt: 0, barred: 0 };
const tlsServers: ReturnType<typeof createTlsServer>[] = [];

/** Gives the variables that lead to a collector and a proxy. */
export async function startOutside(installation: Installation) {
  tale = installation;
  [collector, shop, proxy] = await Promise.all([Loopback.start(), Loopback.start(), Loopback.start()]);
  provider = await FakeProvider.start();
  collector.on('/v1/traces', (request, response) =>
    sendJson(response, {}, request.headers['x-collector-key'] === 'open' ? 200 : 401),
  );
  proxy.server.on('connect', ({ url, headers }, socket) => {
    socket.on('error', () => {});
    const port = Number(url.split(':').at(-1));
    if (headers['proxy-authorization'] !== `Basic ${btoa(PROXY_LOGIN)}`) return socket.end('HTTP/1.1 407 Who\r\n\r\n');
    tunnels.push(url);
    if (port !== secure.proxied) return socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    const upstream = connect(port, '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
    upstream.on('error', () => socket.destroy());
    socket.pipe(upstream).pipe(socket);
  });
  const trusted = onServers ? makeCertificate(tale, 'outside') : undefined;
  for (const name of trusted ? Object.keys(secure) : []) {
    const keys = { cert: readFileSync(trusted.cert), key: readFileSync(trusted.key) };
    const server = createTlsServer(keys, ({ headers }, response) => sendJson(response, headers));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    secure[name] = (server.address() as AddressInfo).port;
    tlsServers.push(server);
  }
  const named = trusted ? Object.values(secure).map((port) => `localhost:${port}`) : [];
  return {
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url(),
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_EXPORTER_OTLP_HEADERS: 'x-collector-key=open',
    OTEL_BSP_SCHEDULE_DELAY: '20',
    OTEL_SERVICE_NAME: 'automations',
    TALE_ALLOW_PRIVATE_HOSTS: [shop.host, provider.host, ...named, `127.0.0.1:${secure.proxied || 1}`].join(),
    NODE_EXTRA_CA_CERTS: trusted?.cert,
    https_proxy: `http://gate:${encodeURIComponent('p@ss word')}@${proxy.host}`,
    NO_PROXY: `.internal.example, localhost:${secure.exempt}`,
  };
}

export function stopOutside() {
  for (const loopback of [collector, shop, proxy, provider]) loopback.close();
  for (const server of tlsServers) server.close().closeAllConnections();
}
