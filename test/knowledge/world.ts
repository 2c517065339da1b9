import { expect } from '@jest/globals';
import type { Client } from '../support/client.ts';
import { FakeProvider } from '../support/fake-provider.ts';
import { Installation } from '../support/installation.ts';
import { Loopback } from '../support/loopback.ts';
import { freePort } from '../support/processes.ts';
import { eventually } from '../support/wait.ts';

export const API = '/api/v1/knowledge';
export let tale: Installation;
export let owner: Client;
export let provider: FakeProvider;
export let site: string;
let web: Loopback;
/** What the site answers at /help. */
export const help = { status: 200, text: 'Parcels arrive on Tuesdays.' };

export async function start() {
  [provider, web] = await Promise.all([FakeProvider.start(), Loopback.start()]);
  site = web.host;
  const unlisted = `http://127.0.0.1:${await freePort()}/`;
  web.on('/moved', (_, response) => response.writeHead(302, { location: unlisted }).end());
  web.on('/help', (_, response) => {
    const html = `<title>Livraison été</title><nav>Menu</nav><p>${help.text}</p>`;
    response
      .writeHead(help.status, { 'content-type': 'text/html; charset=iso-8859-1' })
      .end(Buffer.from(html, 'latin1'));
  });
  tale = await Installation.start({ TALE_ALLOW_PRIVATE_HOSTS: `${site},${provider.host}` });
  owner = tale.owner;
}

export async function stop() {
  await tale.close();
  provider.close();
  web.close();
}

export const upload = (client: Client, name: string, content: string | Buffer, query = {}) =>
  client.post(`${API}/documents?${new URLSearchParams({ name, ...query }).toString()}`, content);

export const settled = (client: Client, id: string) =>
  eventually(async () => {
    const { body } = await client.get(`${API}/documents/${id}`);
    return ['indexed', 'failed'].includes(body.status) && body;
  }, 90_000);

export async function add(client: Client, name: string, content: string | Buffer, query = {}) {
  const { status, body } = await upload(client, name, content, query);
  expect({ status, error: body.error }).toEqual({ status: 201, error: null });
  return settled(client, body.id);
}

export const passages = async (client: Client, query: string, more = {}) =>
  (await client.post(`${API}/search`, { query, ...more })).body.passages;
export const sources = async (client: Client, query: string, more = {}) =>
  (await passages(client, query, more)).map(({ source }) => source);
export const folder = async (name: string, place = {}) => (await owner.post(`${API}/folders`, { name, ...place })).body;

/** A paragraph that fills a chunk by itself. */
export const filler = (words: string) => `${words} ${'the lorem and ipsum of dolor '.repeat(20)}`;
