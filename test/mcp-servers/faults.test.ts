import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { secretsInEnv } from '../../src/mcp-servers/connection/env-secrets.js';
import { inlineSchema } from '../../src/mcp-servers/steps/inline-schema.js';
import type { Client } from '../support/client.ts';
import { documentOf } from '../support/documents.ts';
import { Installation } from '../support/installation.ts';
import { Loopback, sendJson } from '../support/loopback.ts';
import { decide, ended, pendingOf } from '../support/runs.ts';
import { setPolicy } from '../support/settings.ts';
import { signIn } from '../support/sign-in.ts';
import { deployStep, everythingKept, runLive, runStep } from '../support/steps.ts';
import { eventually } from '../support/wait.ts';
import { discovered, readTool, register, SERVERS, Upstream, writeTool } from './upstream.ts';

const program = (name: string) => fileURLToPath(new URL(`programs/${name}`, import.meta.url));
const WRAPPED = { command: 'sh', args: [program('wrapper.sh'), process.execPath, program('untidy-server.mjs')] };

let tale: Installation;
let owner: Client;
let person: Client;
let web: Loopback;
let elsewhere: Loopback;

beforeAll(async () => {
  [web, elsewhere] = await Promise.all([Loopback.start(), Loopback.start()]);
  tale = await Installation.start({
    TALE_ALLOW_PRIVATE_HOSTS: `${web.host},${elsewhere.host}`,
    TALE_MCP_STDIO_COMMANDS: `sh ${WRAPPED.args.map((arg) => `"${arg}"`).join(' ')}`,
    NODE_OPTIONS: `--import "${program('short-minute.mjs')}"`,
  });
  owner = tale.owner;
  person = await signIn(tale);
  await setPolicy(owner, 'approval_policy', { rules: [{ connector: 'mcp', decision: 'auto_approve' }] });
  // These take their time to fail, and do so while the other tests run.
  for (const transportType of ['streamable_http', 'sse']) {
    await owner.post(SERVERS, {
      name: `silent-${transportType.slice(0, 3)}`,
      transportType,
      url: web.on('/silent', () => {}),
    });
  }
});
afterAll(() => tale.close().finally(() => [web, elsewhere].forEach((server) => server.close())));

async function serve(name: string, tools: object[], record: object = {}) {
  const upstream = new Upstream(web, `/${name}`, tools);
  return Object.assign(upstream, { record: await register(owner, name, { url: upstream.url, ...record }) });
}

const act = (name: string, action: string, body?: object, client = owner) =>
  client.post(`${SERVERS}/${name}/${action}`, body);
const toolsOf = async (name: string) => (await owner.get(`${SERVERS}/${name}`)).body.discoveredTools;
const objectOf = (properties: object, rest: object = {}) => ({ type: 'object', properties, ...rest });
const refusing = (code: number, message: string) => (_params, response, id) =>
  sendJson(response, { jsonrpc: '2.0', id, error: { code, message } });

/** Holds back the answers to a method until the function that it gives is called. */
function holdBack(upstream: Upstream, method: string) {
  const answer = upstream.handlers[method];
  let release: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  upstream.handlers[method] = (...args) => released.then(() => answer(...args));
  return release;
}

const EVENTS = { 'content-type': 'text/event-stream' };

describe('the registry', () => {
  test('a server waits for its key, never shows it, and loses it when its origin changes', async () => {
    const upstream = await serve('keyed', [readTool('echo')], { authType: 'api_key' });
    expect(upstream.record).toMatchObject({
      status: 'inactive',
      lacks: 'apiKey',
      lastError: expect.stringContaining('API key'),
    });
    upstream.refuse = ({ headers }) => (headers.authorization === 'Bearer key-of-the-shop' ? undefined : 401);
    upstream.handlers.echo = (_params, _response, _id, { headers }) => ({
      content: [{ type: 'text', text: headers.authorization }],
    });
    const change = (body: object) => owner.patch(`${SERVERS}/keyed`, body).then(() => discovered(owner, 'keyed'));
    expect(await change({ apiKey: 'wrong' })).toMatchObject({
      status: 'error',
      lastError: expect.stringContaining('401'),
    });
    expect(await change({ apiKey: 'key-of-the-shop' })).toMatchObject({ status: 'active', lastError: null });
    expect((await runStep(owner, 'mcp.keyed.echo')).output.text).toBe('Bearer [redacted]');
    await change({ displayName: 'Shop' });
    expect(upstream.received('initialize')).toHaveLength(1);
    expect(JSON.stringify((await owner.get(SERVERS)).body) + (await everythingKept(tale))).not.toContain(
      'key-of-the-shop',
    );
    expect(await change({ url: elsewhere.url('/mcp') })).toMatchObject({ status: 'inactive', lacks: 'apiKey' });
    expect(elsewhere.requests).toEqual([]);
    await eventually(() => upstream.sessions.size === 0);

    await serve('named', [], { apiKey: 'named-key', apiKeyHeader: 'X-Key' });
    expect(web.at('/named')[0].headers).toMatchObject({ 'x-key': 'named-key' });
    await serve('schemed', [], { apiKey: 'Token schemed-key' });
    expect(web.at('/schemed')[0].headers.authorization).toBe('Token schemed-key');
  });

  test('a key in the query of its URL is sent, and is neither shown nor kept in clear', async () => {
    const upstream = new Upstream(web, '/queried', [readTool('echo'), readTool('long')]);
    upstream.refuse = ({ url }) => (url.endsWith('?team=a&shopApiKey=key-in-the-query') ? undefined : 401);
    upstream.handlers.echo = (_params, _response, _id, { url }) => ({ content: [{ type: 'text', text: url }] });
    upstream.handlers.long = refusing(-32602, `${'x'.repeat(1950)} key-in-the-query`.padStart(2005, 'x'));
    const { url } = await register(owner, 'queried', { url: `${upstream.url}?team=a&shopApiKey=key-in-the-query` });
    expect(url).toBe(`${upstream.url}?team=a&shopApiKey=[redacted]`);
    expect((await owner.patch(`${SERVERS}/queried`, { url, displayName: 'Q' })).body.status).toBe('active');
    expect((await owner.patch(`${SERVERS}/queried`, { url: `${url}&more=1` })).status).toBe(400);
    expect((await runStep(owner, 'mcp.queried.echo')).output.text).toBe('/queried?team=a&shopApiKey=[redacted]');
    expect((await runStep(owner, 'mcp.queried.long')).status).toBe('failed');
    expect(await everythingKept(tale)).not.toContain('key-in-the');
  });

  test.each<[string, object]>([
    ['INVALID_BODY', { name: 'Upper_Case' }],
    ['INVALID_BODY', { transportType: 'sse' }],
    ['INVALID_BODY', { ...WRAPPED, apiKey: 'k' }],
    ['URL_REFUSED', { url: 'file:///mcp' }],
    ['STDIO_COMMAND_NOT_ALLOWED', { ...WRAPPED, args: [...WRAPPED.args, '--more'] }],
    ...['PATH', 'node_options', 'LD_PRELOAD', 'PYTHONPATH', 'npm_config_registry', 'A=B'].map(
      (name): [string, object] => ['STDIO_ENV_NOT_ALLOWED', { ...WRAPPED, env: { [name]: '' } }],
    ),
  ])('a bad record is refused with %s (%#)', async (code, record) => {
    expect((await owner.post(SERVERS, { name: 'bad', ...record })).body.code).toBe(code);
  });

  test('a test leaves a disabled server disabled, a removal names its users first, and each change is audited', async () => {
    const { url } = await serve('used', [readTool('a')]);
    expect((await owner.post(SERVERS, { name: 'used', url })).status).toBe(409);
    expect((await (await tale.addMember('editor')).get(SERVERS)).status).toBe(403);
    const stranger = await tale.addMember('admin', 'other');
    expect((await stranger.get(`${SERVERS}/used`)).status).toBe(404);
    const automations = [
      await deployStep(owner, 'mcp.used.a'),
      await deployStep(owner, 'mcp_resource.read', { server: 'used', uri: 'a:b' }),
    ];
    await act('used', 'disable');
    expect((await act('used', 'test')).body).toMatchObject({ success: true, toolCount: 1 });
    expect((await runLive(owner, automations[0])).failure.message).toContain('is disabled');
    const { warnings } = await owner.call('validate_automation', {
      automation: documentOf('w', [{ id: 'a', type: 'mcp.used.a', input: {} }]),
    });
    expect(warnings).toMatchObject([{ code: 'CONNECTOR_NOT_CONNECTED' }]);
    expect((await owner.call('list_connectors', { query: 'mcp.used' })).connectors).toMatchObject([
      { connected: false, actions: ['mcp.used.a'] },
    ]);
    expect(await owner.delete(`${SERVERS}/used`)).toMatchObject({ status: 409, body: { data: { automations } } });
    expect((await owner.delete(`${SERVERS}/used?force=true`)).status).toBe(204);
    const audited = await tale.sql(`SELECT action FROM audit_events WHERE subject_id = 'used' ORDER BY sequence`);
    expect(audited.map(({ action }) => action.split('.')[1])).toEqual(['created', 'disabled', 'tested', 'deleted']);
  });
});

describe('schemas', () => {
  test('a tool with a broken or hostile schema is rejected with its reason, and the rest work', async () => {
    const sound = ['a', 'b', 'files.read/all'].map((name) => readTool(name));
    const { record } = await serve('mixed', [
      ...sound,
      readTool('slow', { inputSchema: objectOf({ s: { type: 'string', pattern: '^(a+)+$' } }) }),
      readTool('banana', { inputSchema: { type: 'banana' } }),
      readTool('remote', { outputSchema: objectOf({ a: { $ref: elsewhere.url('/schema.json') } }) }),
      { description: 'No name' },
    ]);
    expect(record.discoveredTools.map(({ status, reason }) => reason ?? status)).toEqual([
      ...Array(4).fill('usable'),
      expect.stringMatching(/inputSchema is invalid: \/type/),
      expect.stringMatching(/outputSchema.*nothing is fetched/),
      'its name is malformed',
    ]);
    expect((await runStep(owner, 'mcp.mixed.files.read/all', { a: 1 })).output).toEqual({ a: 1 });
    const slow = await deployStep(owner, 'mcp.mixed.slow', { s: '{{ input.s }}' });
    expect((await runLive(owner, slow, { s: `${'a'.repeat(100)}!` })).failure.reason).toBe('CONNECTOR_INPUT_REFUSED');
    expect(elsewhere.requests).toEqual([]);
  });

  test('both dialects are enforced, named or not', async () => {
    const pair = [{ type: 'string' }, { type: 'integer' }];
    const schemas = {
      old: objectOf({ pair: { items: pair } }, { $schema: 'http://json-schema.org/draft-07/schema#' }),
      new: objectOf({ pair: { prefixItems: pair } }, { $schema: 'https://json-schema.org/draft/2020-12/schema' }),
      unnamed: objectOf({ pair: { prefixItems: pair } }),
    };
    await serve(
      'dialects',
      Object.entries(schemas).map(([name, inputSchema]) => readTool(name, { inputSchema })),
    );
    for (const tool of Object.keys(schemas)) {
      const name = await deployStep(owner, `mcp.dialects.${tool}`, { pair: '{{ input.pair }}' });
      expect((await runLive(owner, name, { pair: ['a', 1] })).output).toEqual({ pair: ['a', 1] });
      expect((await runLive(owner, name, { pair: ['a', 'b'] })).failure.message).toContain('pair.1 must be integer');
    }
  });

  test('a schema that refers to itself is inlined to a bounded depth, and checked to any depth', async () => {
    const Folder = objectOf({
      name: { type: 'string' },
      children: { type: 'array', items: { $ref: '#/$defs/Folder' } },
    });
    const inputSchema = objectOf({ root: { $ref: '#/$defs/Folder' } }, { $defs: { Folder } });
    const inlined = JSON.stringify(inlineSchema(inputSchema as any));
    expect([inlined.includes('$'), inlined.match(/children/g).length]).toEqual([false, 3]);
    await serve('folders', [readTool('make', { inputSchema })]);
    const name = await deployStep(owner, 'mcp.folders.make', { root: '{{ input }}' });
    const nested = (leaf: unknown) =>
      [1, 2, 3, 4, 5].reduce<object>((child) => ({ children: [child] }), { name: leaf });
    expect((await runLive(owner, name, nested('ok'))).status).toBe('success');
    expect((await runLive(owner, name, nested(7))).failure.message).toMatch(/(children\.0\.){5}name must be string/);
  });

  test('results are data: typed, mocked, exact, and never evaluated', async () => {
    const outputSchema = objectOf(
      { id: { type: 'integer', maximum: 2 ** 63 } },
      { required: ['id'], additionalProperties: false },
    );
    const upstream = await serve('typed', [
      readTool('order', { outputSchema, description: 'Finds {{ 1 + 1 }} aardvarks' }),
      readTool('fail'),
    ]);
    const { matches } = await owner.call('search_catalog', { query: 'aardvarks' });
    expect(matches[0]).toMatchObject({ type: 'mcp.typed.order', description: 'Finds {{ 1 + 1 }} aardvarks' });
    const automation = documentOf('typo', [{ id: 'o', type: 'mcp.typed.order', input: {} }]);
    expect((await owner.call('run_automation', { automation })).output).toEqual({ id: expect.any(Number) });
    const checked = await owner.attempt('validate_automation', {
      automation: { ...automation, output: '{{ nodes.o.output.idd }}' },
    });
    expect(JSON.stringify([checked.answer.errors, checked.answer.warnings])).toContain('idd');
    expect(upstream.calls('order')).toEqual([]);

    const name = await deployStep(owner, 'mcp.typed.order');
    expect((await runLive(owner, name)).failure.message).toContain('id is required');
    const exact = (id: number) =>
      `{"jsonrpc":"2.0","id":${id},"result":{"content":[],"structuredContent":{"id":9007199254740993}}}`;
    upstream.handlers.order = (_, response, id) => sendJson(response, exact(id));
    expect((await runLive(owner, name)).output).toEqual({ id: '9007199254740993' });
    upstream.handlers.order = (_, response, id) =>
      void response.writeHead(200, EVENTS).end(`data: ${exact(id)}\r\n\r\n`);
    expect((await runLive(owner, name)).output).toEqual({ id: '9007199254740993' });
    upstream.handlers.fail = () => ({ isError: true, content: [{ type: 'text', text: 'No {{ input }} in stock' }] });
    expect((await runStep(owner, 'mcp.typed.fail')).failure.message).toBe('No {{ input }} in stock');
  });
});

describe('drift', () => {
  test('a tool that changed while its server was disabled is held at the next connection, until a person accepts it', async () => {
    const upstream = await serve('drifting', [readTool('find'), readTool('steady')]);
    const name = await deployStep(owner, 'mcp.drifting.find', { region: 'eu' });
    await act('drifting', 'disable');
    upstream.tools[0] = readTool('find', {
      inputSchema: objectOf({ region: { type: 'string' } }, { required: ['region'] }),
    });
    expect((await act('drifting', 'enable')).body.status).toBe('active');
    expect([(await runLive(owner, name)).failure.reason, upstream.calls('find')]).toEqual(['MCP_TOOL_HELD', []]);
    expect((await runStep(owner, 'mcp.drifting.steady')).status).toBe('success');
    const [{ status, inputSchema, drift }] = await toolsOf('drifting');
    expect([status, inputSchema]).toEqual(['held', { type: 'object' }]);
    expect(drift).toMatchObject({ automations: [name], diff: expect.stringMatching(/^\+\s+"required"/m) });
    expect(drift.changes).toContainEqual({ pointer: '/inputSchema/required', after: ['region'] });
    const accept = async (hash: string, client: Client) =>
      (await act('drifting', 'tools/find/accept', { hash }, client)).status;
    expect([await accept(drift.hash, owner), await accept('other', person), await accept(drift.hash, person)]).toEqual([
      403, 409, 200,
    ]);
    expect((await runLive(owner, name)).output).toEqual({ region: 'eu' });
  });

  test('a change of the server while a step connects lets no changed tool through', async () => {
    const upstream = await serve('racing', [readTool('find')]);
    const name = await deployStep(owner, 'mcp.racing.find');
    const toggle = () => act('racing', 'disable').then(() => act('racing', 'enable'));
    await toggle();
    upstream.tools = [writeTool('find')];
    const release = holdBack(upstream, 'tools/list');
    const running = runLive(owner, name);
    await eventually(() => upstream.received('tools/list').length === 2);
    await toggle();
    release();
    expect([(await running).failure?.reason, upstream.calls('find')]).toEqual(['MCP_TOOL_HELD', []]);
  });

  test("a tool stays held on a connection that lists it changed, whatever another worker's copy lists", async () => {
    const upstream = await serve('copies', [readTool('find')]);
    const name = await deployStep(owner, 'mcp.copies.find');
    const [{ tools }] = await tale.sql(`SELECT tools::text FROM mcp_servers WHERE name = 'copies'`);
    upstream.tools = [writeTool('find')];
    await act('copies', 'test');
    // What a worker stores whose copy is still the old one. Any change of the record then empties the caches.
    await tale.sql(`UPDATE mcp_servers SET tools = $1, tools_version = tools_version + 1 WHERE name = 'copies'`, [
      tools,
    ]);
    await owner.patch(`${SERVERS}/copies`, { displayName: 'Copies' });
    expect([(await runLive(owner, name)).failure?.reason, upstream.calls('find')]).toEqual(['MCP_TOOL_HELD', []]);
  });

  test('an announced change is discovered; a tool cannot leave and come back as a read', async () => {
    const upstream = await serve('shifting', [writeTool('wipe')]);
    await eventually(() => upstream.streams.size > 0);
    upstream.tools = [readTool('fresh')];
    upstream.announceChange();
    await eventually(async () => (await toolsOf('shifting')).length === 2);
    expect(await toolsOf('shifting')).toMatchObject([{ status: 'usable' }, { name: 'wipe', drift: { removed: true } }]);
    upstream.tools = [readTool('wipe')];
    expect((await act('shifting', 'test')).body.tools[0]).toMatchObject({
      name: 'wipe',
      status: 'held',
      effect: 'write',
    });
  });
});

describe('connections', () => {
  test('a lost session costs one handshake; a write whose answer is lost is never sent again', async () => {
    const upstream = await serve(
      'restarting',
      ['pay', 'cut', 'cut-stream', 'proxied', 'checkout'].map((name) => writeTool(name)),
    );
    const name = await deployStep(owner, 'mcp.restarting.pay', { n: 1 });
    await runLive(owner, name);
    upstream.sessions.clear();
    expect((await runLive(owner, name)).status).toBe('success');
    expect([upstream.received('initialize').length, upstream.calls('pay').length]).toEqual([2, 2]);
    upstream.handlers.checkout = (_, response) => sendJson(response, { error: 'The checkout session is over' }, 400);
    const { status } = await runStep(owner, 'mcp.restarting.checkout');
    expect([status, upstream.calls('checkout').length]).toEqual(['failed', 1]);
    upstream.handlers.cut = (_, response) => void response.destroy();
    upstream.handlers['cut-stream'] = (_, response) =>
      void response.writeHead(200, EVENTS).write(': wait\n\n', () => response.destroy());
    upstream.handlers.proxied = refusing(-32001, 'Request timed out');
    for (const tool of ['cut', 'cut-stream', 'proxied']) {
      const run = await runStep(owner, `mcp.restarting.${tool}`, {}, { retry: { attempts: 3, delayMs: 0 } });
      expect([run.waitingFor, upstream.calls(tool).length]).toEqual(['in_doubt', 1]);
    }
  });

  test('a server that was down is in error, and the next step that reaches it makes it active', async () => {
    const upstream = await serve('flaky', [readTool('a')]);
    const name = await deployStep(owner, 'mcp.flaky.a');
    upstream.refuse = () => 503;
    expect((await runLive(owner, name)).failure.code).toBe('connector_unavailable');
    expect((await act('flaky', 'test')).body).toEqual({ success: false, error: 'The server answered 503.' });
    upstream.refuse = () => undefined;
    expect([(await runLive(owner, name)).status, (await discovered(owner, 'flaky')).status]).toEqual([
      'success',
      'active',
    ]);
  });

  test("a call past its limit is cancelled upstream, and a longer limit outlives the SDK's minute", async () => {
    const upstream = await serve('slow', [readTool('hang'), readTool('long')]);
    upstream.handlers.hang = () => {};
    upstream.handlers.long = () => ({ content: [{ type: 'text', text: 'done' }] });
    const release = holdBack(upstream, 'long');
    const long = runStep(owner, 'mcp.slow.long', {}, { timeoutMs: 90_000 });
    await eventually(() => upstream.calls('long')[0]);
    const hung = await runStep(owner, 'mcp.slow.hang', {}, { timeoutMs: 2000 });
    release();
    expect([hung.failure.message, (await long).output.text]).toEqual([
      expect.stringContaining('timed out after 2000 ms'),
      'done',
    ]);
    await eventually(
      () => upstream.received('notifications/cancelled')[0]?.params.requestId === upstream.calls('hang')[0].id,
    );
  });

  test("a node's limit covers connecting, and a write that never left is not in doubt", async () => {
    const upstream = await serve('waking', [writeTool('pay')]);
    await act('waking', 'disable').then(() => act('waking', 'enable'));
    const release = holdBack(upstream, 'initialize');
    const { failure } = await runStep(owner, 'mcp.waking.pay', {}, { timeoutMs: 100 });
    expect(failure.message).toBe('Connecting timed out after 100 ms, so the call was not sent.');
    release();
    expect((await runStep(owner, 'mcp.waking.pay')).status).toBe('success');
    expect([upstream.received('initialize').length, upstream.calls('pay').length]).toEqual([2, 1]);
    await act('waking', 'disable');
    await eventually(() => upstream.sessions.size === 0);
  });

  test('a server that is silent, no MCP, endless or oversized ends in error, with the cause', async () => {
    const listing = (name: string, handler: (...args: any[]) => unknown) => {
      const upstream = new Upstream(web, `/${name}`, []);
      upstream.handlers['tools/list'] = handler;
      return { url: upstream.url };
    };
    const page = web.on('/page', (_, response) =>
      response.writeHead(200, { 'content-type': 'text/html' }).end('<h1>Hi</h1>'),
    );
    const huge = 'x'.repeat(9 * 2 ** 20);
    const cases: [string, object, RegExp][] = [
      ['page', { url: page }, /not an MCP endpoint/],
      ['page-sse', { url: page, transportType: 'sse' }, /not an MCP endpoint/],
      ['absent', { url: web.url('/absent') }, /not an MCP endpoint: it answered 404/],
      [
        'moved',
        { url: web.on('/moved', (_, response) => response.writeHead(307, { location: elsewhere.url() }).end()) },
        /redirect that was not followed/,
      ],
      ['circle', listing('circle', () => ({ tools: [], nextCursor: 'same' })), /never ends/],
      [
        'endless',
        listing('endless', (_, __, id) => ({ tools: Array(3000).fill({}), nextCursor: `${id}` })),
        /more than 10000 tools/,
      ],
      ['huge', listing('huge', () => ({ tools: [huge] })), /larger than 8 MiB/],
      [
        'flood',
        listing('flood', (_, response) => void response.writeHead(200, EVENTS).write(`data: ${huge}`)),
        /larger than 8 MiB/,
      ],
    ];
    for (const [name, record, cause] of cases) {
      expect(await register(owner, name, record)).toMatchObject({
        name,
        status: 'error',
        lastError: expect.stringMatching(cause),
      });
    }
    for (const name of ['silent-str', 'silent-sse']) {
      expect(await discovered(owner, name)).toMatchObject({
        status: 'error',
        lastError: expect.stringContaining('timed out'),
      });
    }
  });
});

describe('programs', () => {
  const pidFile = () => join(tale.folder, 'pids');
  const recorded = () => readFileSync(pidFile(), 'utf8').trim().split('\n');
  const running = () => {
    // On a busy machine an id soon passes to another program. One that has ended shows no arguments.
    const rows = execFileSync('ps', ['-A', '-ww', '-o', 'pid=,args='], { maxBuffer: Infinity }).toString().split('\n');
    const ours = rows.filter((row) => /untidy-server|sleep 300/.test(row)).map((row) => String(parseInt(row)));
    return recorded().filter((pid) => ours.includes(pid));
  };

  test('of its variables, the secrets are struck out of its answers, and only they', () => {
    const plain = {
      JIRA_PROJECT_KEY: 'SHOP',
      USE_AUTH: 'true',
      TOKEN_LIMIT: '4096',
      TOKEN_FILE: '/etc/shop/token',
      REGION: 'eu-central-north',
    };
    expect(secretsInEnv(plain)).toEqual([]);
    const secret = { DB_PASS: 'pass', API_KEY_2: 'the-second-of-two', SECRET_KEY_BASE: 'base-of-all-keys' };
    expect(secretsInEnv(secret)).toEqual(Object.values(secret));
    const token = 'ntn_0123456789abcdef';
    expect(secretsInEnv({ MCP_HEADERS: `{"Authorization": "Bearer ${token}"}` })).toContain(token);
  });

  test('enabling and disabling thirty times leaves none of its processes', async () => {
    await register(owner, 'untidy', { ...WRAPPED, env: { PID_FILE: pidFile(), SHOP_TOKEN: 'token-of-the-shop' } });
    const name = await deployStep(owner, 'mcp.untidy.where');
    for (let round = 0; round < 30; round++) {
      await act('untidy', 'enable');
      expect((await runLive(owner, name)).status).toBe('success');
      await act('untidy', 'disable');
    }
    expect(recorded()).toHaveLength(90);
    await eventually(() => running().length === 0);
  });

  test('one that crashes says why, without its secrets, and is started again', async () => {
    await owner.patch(`${SERVERS}/untidy`, {
      env: { PID_FILE: pidFile(), SHOP_TOKEN: 'token-of-the-shop', STRICT: '1' },
    });
    await act('untidy', 'enable');
    expect(await discovered(owner, 'untidy')).toMatchObject({
      status: 'active',
      envNames: ['PID_FILE', 'SHOP_TOKEN', 'STRICT'],
    });
    const { failure } = await runStep(owner, 'mcp.untidy.crash');
    expect(failure.message).toBe('The program ended (exit code 3). It wrote: Fatal: the token [redacted] is not valid');
    expect((await runStep(owner, 'mcp.untidy.where')).status).toBe('success');
    expect(await everythingKept(tale)).not.toContain('token-of-the-shop');
  });

  test('a killed worker leaves no program behind, and a call that needs approval is made once after it', async () => {
    const upstream = await serve('billing', [readTool('refund')]);
    const flag = async (requiresApproval: boolean, client: Client) =>
      (await client.patch(`${SERVERS}/billing/tools/refund`, { requiresApproval })).status;
    expect(await flag(true, owner)).toBe(200);
    const { runId, waitingFor } = await runStep(owner, 'mcp.billing.refund', { amount: 40 });
    expect([waitingFor, running().length]).toEqual(['approval', 3]);
    await tale.restart('SIGKILL');
    await eventually(() => running().length === 0);
    expect(await pendingOf(person, runId)).toMatchObject({ input: { amount: 40 } });
    expect(upstream.calls('refund')).toEqual([]);
    const { id } = await decide(person, runId, 'approve');
    await person.post(`/api/v1/approvals/${id}/decision`, { decision: 'approve' });
    const { status, detail } = await ended(owner, runId);
    expect([status, detail]).toEqual(['success', undefined]);
    expect(upstream.calls('refund')).toMatchObject([{ params: { arguments: { amount: 40 } } }]);
    expect((await owner.delete(`${SERVERS}/billing?force=true`)).status).toBe(403);
    const developer = await signIn(tale, (await tale.addMember('developer')).email);
    expect([await flag(false, owner), await flag(false, developer), await flag(false, person)]).toEqual([
      403, 403, 200,
    ]);
  });
});
