import { cpSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { readClientConfig } from '../../src/cli/servers/client-config.js';
import type { Client } from '../support/client.ts';
import { Installation, OWNER } from '../support/installation.ts';
import { freePort, Program } from '../support/processes.ts';
import { decide, ended } from '../support/runs.ts';
import { signIn } from '../support/sign-in.ts';
import { runLive, runStep } from '../support/steps.ts';
import { eventually } from '../support/wait.ts';
import { discovered, SERVERS } from './upstream.ts';

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));
const published = (name: string) => path(`../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);
const EXAMPLE = path('../../examples/mcp');

let tale: Installation;
let second: Installation;
let owner: Client;
let person: Client;
let files: string;
let imported: string;

async function serveEverything(transport: string) {
  const port = await freePort();
  const args = ['--import', path('programs/loopback-only.mjs'), published('everything'), transport];
  const program = new Program(process.execPath, args, { PORT: String(port) });
  tale.programs.push(program);
  await eventually(() => program.stderr.includes(`port ${port}`));
  return `127.0.0.1:${port}`;
}

beforeAll(async () => {
  tale = await Installation.create();
  mkdirSync((files = join(realpathSync(tale.folder), 'my files')));
  const [http, sse] = await Promise.all([
    serveEverything('streamableHttp'),
    serveEverything('sse'),
    Installation.start().then((started) => (second = started)),
  ]);
  const node = (...args: string[]) => ({ command: process.execPath, args });
  const programs = {
    'Everything Stdio': { ...node(published('everything'), 'stdio'), env: { REGION: 'north', API_TOKEN: '${TOKEN}' } },
    files: node(published('filesystem'), files),
    memory: { ...node(published('memory')), env: { MEMORY_FILE_PATH: join(tale.folder, 'memory.jsonl') } },
    modern: node(path('programs/modern-server.mjs')),
  };
  tale.env.TALE_ALLOW_PRIVATE_HOSTS = [http, sse, new URL(second.server.url).host].join();
  tale.env.TALE_MCP_STDIO_COMMANDS = Object.values(programs)
    .map(({ command, args }) => [command, ...args].map((part) => `"${part}"`).join(' '))
    .join();
  await tale.serve();
  [owner, person] = [tale.owner, await signIn(tale)];
  const mcpServers = {
    ...programs,
    'everything-http': { type: 'http', url: `http://${http}/mcp` },
    'everything-sse': { url: `http://${sse}/sse` },
    second: { url: `${second.server.url}/api/v1/mcp`, headers: { Authorization: `Bearer ${OWNER.key}` } },
    unlisted: node('other.js'),
  };
  const file = join(tale.folder, '.mcp.json');
  writeFileSync(file, `\uFEFF// Ours\r\n${JSON.stringify({ mcpServers })}`);
  imported = (await tale.command(['servers', 'import', file], { env: { TOKEN: 'token-from-the-shell' } })).stdout;
  for (const { name } of (await owner.get(SERVERS)).body.servers) await discovered(owner, name);
});
afterAll(() => Promise.all([tale.close(), second.close()]));

test('an import says what it registered, and what it skipped and why', () => {
  expect(imported).toContain('Registered Everything Stdio as everything-stdio.');
  expect(imported).toContain('Skipped unlisted: Its command line is not an entry of TALE_MCP_STDIO_COMMANDS.');
  expect(imported).toContain('7 registered, 1 skipped.');
});

test.each(['http', 'sse', 'stdio'])('server-everything works over %s', async (transport) => {
  const server = `everything-${transport}`;
  const record = await discovered(owner, server);
  expect(record).toMatchObject({ status: 'active', capabilities: { tools: true, resources: true, prompts: true } });
  expect(record.discoveredPrompts.length).toBeGreaterThan(0);
  expect((await runStep(owner, `mcp.${server}.get-sum`, { a: 2, b: 3 })).output.text).toContain('5');
  const weather = await runStep(owner, `mcp.${server}.get-structured-content`, { location: 'Chicago' });
  expect(weather.output.temperature).toEqual(expect.any(Number));
  const [{ uri }] = record.discoveredResources;
  expect((await runStep(owner, 'mcp_resource.read', { server, uri })).output.contents).toMatchObject([
    { uri, text: expect.any(String) },
  ]);
  expect((await runStep(owner, 'mcp_resource.read', { server, uri: 'demo://none' })).failure.message).toContain(
    'not found',
  );
});

test("a program gets its own variables and none of the server's", async () => {
  const { output } = await runStep(owner, 'mcp.everything-stdio.get-env');
  expect(JSON.parse(output.text)).toEqual({ PATH: process.env.PATH, REGION: 'north', API_TOKEN: '[redacted]' });
});

test('server-filesystem writes only after approval', async () => {
  const file = { path: join(files, 'note.txt') };
  const { runId, waitingFor } = await runStep(owner, 'mcp.files.write_file', { ...file, content: 'Grüße' });
  expect(waitingFor).toBe('approval');
  expect((await runStep(owner, 'mcp.files.read_text_file', file)).failure.message).toContain('ENOENT');
  await decide(person, runId, 'approve');
  await ended(owner, runId);
  expect((await runStep(owner, 'mcp.files.read_text_file', file)).output).toEqual({ content: 'Grüße' });
});

test('the example runs against server-memory', async () => {
  await owner.deploy(readFileSync(join(EXAMPLE, 'remember-contact.yaml'), 'utf8'));
  const contact = { name: 'Acme', note: 'Prefers email' };
  const { runId } = await runLive(owner, 'remember-contact', contact);
  await decide(person, runId, 'approve');
  expect((await ended(owner, runId)).output).toEqual({ isNew: true, earlierNotes: [] });
  const again = await runLive(owner, 'remember-contact', { ...contact, note: 'Pays late' });
  await decide(person, again.runId, 'approve');
  expect((await ended(owner, again.runId)).output).toEqual({ isNew: false, earlierNotes: ['Prefers email'] });
});

test('the current protocol works over HTTP, with a second tale-mcp, and over stdio', async () => {
  for (const name of ['second', 'modern']) {
    const record = await discovered(owner, name);
    expect(record).toMatchObject({ status: 'active', protocolVersion: '2026-07-28' });
    expect(record.discoveredTools.filter(({ status }) => status !== 'usable')).toEqual([]);
  }
  const { output } = await runStep(owner, 'mcp.second.list_connectors', { query: 'web API' });
  expect(output.connectors).toMatchObject([{ slug: 'http' }]);
  expect((await runStep(owner, 'mcp.modern.greet')).output.text).toBe('Hello');
  expect((await owner.get(SERVERS)).body.servers).toHaveLength(7);
});

test('the offline commands know the tools from an export, which holds no secret', async () => {
  const folder = join(tale.folder, 'automations');
  cpSync(join(EXAMPLE, 'remember-contact.yaml'), join(folder, 'crm/remember-contact.yaml'));
  expect((await tale.command(['validate', folder])).code).toBe(1);
  await tale.command(['servers', 'export', folder]);
  expect(readFileSync(join(folder, 'mcp-servers.json'), 'utf8')).not.toMatch(new RegExp(`${OWNER.key}|from-the-shell`));
  expect(await tale.command(['test', folder, EXAMPLE])).toMatchObject({ code: 0 });

  const pulled = join(tale.folder, 'pulled');
  const env = { TALE_URL: tale.server.url, TALE_API_KEY: OWNER.key };
  await owner.deploy(readFileSync(join(EXAMPLE, 'remember-contact.yaml'), 'utf8'));
  expect(await tale.command(['pull', pulled], { env })).toMatchObject({ code: 0 });
  expect(await tale.command(['test', pulled])).toMatchObject({ code: 0 });
});

describe('reading a client configuration', () => {
  const read = (entry: unknown) =>
    readClientConfig('f', JSON.stringify({ mcpServers: { A: entry } }), { KEY: 'k' })[0].read();
  const url = 'https://mcp.example.com/mcp';

  test.each<[object, object]>([
    [
      { type: 'streamable-http', url, headers: { 'X-Key': '${env:KEY}' } },
      { apiKey: 'k', apiKeyHeader: 'X-Key' },
    ],
    [
      { type: 'SSE', url: '${BASE:-https://a.example}/x' },
      { transportType: 'sse', url: 'https://a.example/x' },
    ],
    [
      { command: 'run', args: ['-p', 80], env: { DEBUG: true }, autoApprove: [] },
      { args: ['-p', '80'], env: { DEBUG: 'true' } },
    ],
    [{ url, auth: { CLIENT_ID: 'c', scopes: ['s'] } }, { oauth2Config: { clientId: 'c', scopes: ['s'] } }],
  ])('%j is understood', (entry, server) => expect(read(entry)).toMatchObject({ name: 'a', ...server }));

  test.each<[unknown, RegExp]>([
    [{ url, headers: { A: '1', B: '2' } }, /several headers/],
    [{ url: '${MISSING}' }, /MISSING, which is not set/],
    [{ url, headers: { A: '${DATABASE_URL}' } }, /never passed on/],
    [{ url, headers: { A: '${SMTP_URL}' } }, /never passed on/],
    [{ type: 'ws', url }, /"ws"/],
    [{ command: 'run', disabled: true }, /disabled/],
    [{ command: 'run', envFile: '.env' }, /envFile: Not supported/],
    ['text', /expected object/],
  ])('%j is skipped', (entry, reason) => expect(() => read(entry)).toThrow(reason));

  test('a broken file is refused with its line', () => {
    expect(() => readClientConfig('f', '{\n"mcpServers": {\n"a" {}}}', {})).toThrow(/^f:3: /);
    expect(() => readClientConfig('f', '{"servers": {}}', {})).toThrow(/no "mcpServers"/);
  });
});
