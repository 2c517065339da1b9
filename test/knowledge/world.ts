import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect } from '@jest/globals';
import pg from 'pg';
import type { Client } from '../support/client.ts';
import { FakeProvider } from '../support/fake-provider.ts';
import { Installation, onServers } from '../support/installation.ts';
import { freePort } from '../support/processes.ts';
import { eventually } from '../support/wait.ts';

export const API = '/api/v1/knowledge';
export let tale: Installation;
export let owner: Client;
export let provider: FakeProvider;
export let site: string;
let unlistedPort: number;
/** What the site answers at /help. */
export const help = { status: 200, text: 'Parcels arrive on Tuesdays.' };

const web = createServer((request, response) => {
  if (request.url === '/moved') response.writeHead(302, { location: `http://127.0.0.1:${unlistedPort}/` }).end();
  else if (request.url !== '/help') response.writeHead(404).end('Not found');
  else {
    const html = `<title>Livraison été</title><nav>Menu</nav><p>${help.text}</p>`;
    response
      .writeHead(help.status, { 'content-type': 'text/html; charset=iso-8859-1' })
      .end(Buffer.from(html, 'latin1'));
  }
});

export async function start() {
  provider = await FakeProvider.start();
  await once(web.listen(0, '127.0.0.1'), 'listening');
  site = `127.0.0.1:${(web.address() as AddressInfo).port}`;
  unlistedPort = await freePort();
  tale = await Installation.start({ TALE_ALLOW_PRIVATE_HOSTS: `${site},${provider.host}` });
  owner = tale.owner;
}

export async function stop() {
  await tale.close();
  await provider.close();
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

export async function hasPgvector() {
  if (!onServers) return true;
  const pool = new pg.Pool({ connectionString: process.env.TALE_TEST_POSTGRES_URL });
  const { rowCount } = await pool.query(`SELECT FROM pg_available_extensions WHERE name = 'vector'`);
  await pool.end();
  return rowCount === 1;
}

/** A paragraph that fills a chunk by itself. */
export const filler = (words: string) => `${words} ${'the lorem and ipsum of dolor '.repeat(20)}`;
