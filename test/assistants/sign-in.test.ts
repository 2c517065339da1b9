import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import { afterAll, beforeAll } from '@jest/globals';
import { makeCertificate } from '../support/certificate.ts';
import { Installation } from '../support/installation.ts';
import { sendJson } from '../support/loopback.ts';
import { freePort } from '../support/processes.ts';
import { oauthCases } from './oauth.cases.ts';
import { singleSignOnCases } from './single-sign-on.cases.ts';

let tale: Installation;
let publisher: Server;
let publisherHost: string;
let issuerPort: number;
const published = new Map<string, object>();

beforeAll(async () => {
  tale = await Installation.create({ TALE_MCP_OAUTH: 'true' });
  const { cert, key } = makeCertificate(tale, 'publisher');
  publisher = createServer({ cert: readFileSync(cert), key: readFileSync(key) }, ({ url }, response) =>
    sendJson(response, published.get(url) ?? {}),
  );
  await once(publisher.listen(0, '127.0.0.1'), 'listening');
  publisherHost = `localhost:${(publisher.address() as AddressInfo).port}`;
  issuerPort = await freePort();
  await tale.serve('all', {
    NODE_EXTRA_CA_CERTS: cert,
    TALE_ALLOW_PRIVATE_HOSTS: `${publisherHost},127.0.0.1:${issuerPort}`,
  });
});

afterAll(async () => {
  publisher.close().closeAllConnections();
  await tale.close();
});

function publish(name: string, documentAt: (url: string) => object) {
  const url = `https://${publisherHost}/${name}.json`;
  published.set(`/${name}.json`, documentAt(url));
  return url;
}

oauthCases(() => tale, publish);
singleSignOnCases(() => ({ tale, issuerPort }));
