import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import pg from 'pg';
import { environmentSchema } from '../../src/infra/config/environment.js';
import { isDatabaseOutage } from '../../src/infra/database/errors.js';
import { openRemote } from '../../src/infra/database/remote-server.js';
import { Client } from '../support/client.ts';
import { documentOf, single } from '../support/documents.ts';
import { Installation, onServers, OWNER } from '../support/installation.ts';
import { Loopback } from '../support/loopback.ts';
import { ended, runWhere, startRun } from '../support/runs.ts';
import { eventually } from '../support/wait.ts';

const TOKEN = 'm'.repeat(32);
const manual = readFileSync('docs/operations.md', 'utf8');

let tale: Installation;
let owner: Client;
let worker: Installation['server'];

beforeAll(async () => {
  tale = await Installation.create({ TALE_METRICS_TOKEN: TOKEN });
  [, worker] = await Promise.all([tale.serve(onServers ? 'api' : 'all'), onServers && tale.serve('worker')]);
  worker ||= tale.server;
  owner = tale.owner;
});
afterAll(() => tale.close());

const linesOf = ({ stderr }) =>
  stderr
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
const lineWhere = (server, holds: (line: any) => boolean) => eventually(() => linesOf(server).find(holds));
const scrape = ({ url }, token = TOKEN) => new Client(url, { authorization: `Bearer ${token}` }).get('/metrics');

test('the manual lists every environment variable', () => {
  const listed = [...manual.matchAll(/(?<=^\| (?:`[A-Z_]+`, )?)`([A-Z_]+)`/gm)].map(([, name]) => name);
  expect(listed.filter((name) => name in environmentSchema.shape).sort()).toEqual(
    Object.keys(environmentSchema.shape).sort(),
  );
});

test('refusals and failed runs are logged with their ids, and without their data', async () => {
  await owner.deploy(single('broken', 'throw new Error(input.value.text);'));
  const runId = await startRun(owner, 'broken', { text: 'private-text' });
  await ended(owner, runId);
  expect(await lineWhere(worker, (line) => line.runId === runId)).toMatchObject({
    level: 'warn',
    msg: 'A run failed',
    automation: 'broken',
    nodeId: 'only',
    reason: expect.stringMatching(/^[A-Z_]+$/),
  });

  const absent = `run_${'0'.repeat(32)}`;
  const { headers } = await owner.get(`/api/v1/runs/${absent}`);
  expect(await lineWhere(tale.server, (line) => line.requestId === headers.get('x-request-id'))).toMatchObject({
    status: 404,
    code: 'RUN_NOT_FOUND',
    runId: absent,
  });
  await owner.refused('get_run', { runId: absent });
  expect(await lineWhere(tale.server, (line) => line.tool && line.code)).toMatchObject({
    tool: 'get_run',
    code: 'RUN_NOT_FOUND',
    runId: absent,
    requestId: expect.any(String),
  });
  expect(linesOf(tale.server).filter(({ msg }) => msg === 'A request ended')).toEqual([]);
  expect(tale.server.stderr + worker.stderr).not.toContain('private-text');
});

test('metrics need their own token, and show the queue, waits, latencies and sandbox time', async () => {
  await owner.deploy(documentOf('asks', [{ id: 'ask', type: 'human.ask', input: { question: 'Well?' } }]));
  await runWhere(owner, await startRun(owner, 'asks'), ({ status }) => status === 'waiting');
  for (const server of [tale.server, worker]) {
    for (const token of ['', OWNER.key]) expect((await scrape(server, token)).status).toBe(401);
  }
  // A worker counts a run just after the commit that others can already see.
  const ofWorker = await eventually(async () => {
    const { body } = await scrape(worker);
    expect(body.split('\n')).toEqual(
      expect.arrayContaining([
        'tale_runs{status="queued"} 0',
        'tale_runs_waiting{waiting_for="ask"} 1',
        'tale_run_releases_total{mode="live",status="failed"} 1',
        'tale_dependency_up{dependency="database"} 1',
        expect.stringMatching(/^tale_run_queue_seconds_bucket\{le="60"\} [2-9]/),
        expect.stringMatching(/^tale_sandbox_jobs_total [1-9]/),
      ]),
    );
    return body;
  });
  expect((await scrape(tale.server)).body).toContain(
    'tale_tool_call_seconds_count{tool="get_run",outcome="refused"} 1',
  );
  const names = [...ofWorker.matchAll(/^# TYPE (tale_\w+)/gm)].map(([, name]) => name);
  expect(names.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
});

test('a flood of refusals is counted, not written out', async () => {
  await eventually(async () => {
    await Promise.all(Array.from({ length: 150 }, () => owner.get('/api/nothing')));
    return linesOf(tale.server).some(({ lines }) => lines > 0);
  });
});

test("at the debug level every request is logged, and a webhook's token is in no line, metric or span", async () => {
  const collector = await Loopback.start();
  const OTEL_EXPORTER_OTLP_TRACES_ENDPOINT = collector.on('/spans', (_, response) => response.end());
  await tale.restart('SIGTERM', {
    TALE_LOG_LEVEL: 'debug',
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT,
    OTEL_BSP_SCHEDULE_DELAY: '20',
  });
  const { token } = await owner.call('set_trigger', { name: 'broken', trigger: { kind: 'webhook' } });
  const path = `/api/automations/webhook/${token}`;
  const sender = new Client(tale.server.url);
  await sender.get(path);
  await sender.post(`${path}/more?token=${token}`, {});
  await sender.post(`${path}%`, {});
  await sender.get(`/api/v1/runs/${token}`);
  const { headers } = await sender.post(path, {});
  expect(await lineWhere(tale.server, (line) => line.requestId === headers.get('x-request-id'))).toMatchObject({
    level: 'debug',
    route: '/api/automations/webhook/:token',
    status: 202,
  });
  const spans = () =>
    collector
      .at('/spans')
      .map(({ body }) => body)
      .join();
  await eventually(() => spans().includes(headers.get('x-request-id')));
  collector.close();
  expect(collector.at('/spans')[0].headers['content-type']).toBe('application/x-protobuf');
  expect(tale.server.stderr + (await scrape(tale.server)).body + spans()).not.toContain(token);
});

(onServers ? test : test.skip)(
  'while the database takes no writes, calls are refused clearly and metrics still answer; then all recovers',
  async () => {
    const name = new URL(tale.env.DATABASE_URL).pathname.slice(1);
    const cluster = await Installation.create({ DATABASE_URL: process.env.TALE_TEST_POSTGRES_URL }, { embedded: true });
    await cluster.sql(`ALTER DATABASE ${name} SET default_transaction_read_only = on`);
    const disconnect = () =>
      cluster.sql('SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1', [name]);
    await disconnect();
    await eventually(async () => (await owner.get('/readyz')).body.data?.database === false);
    expect((await owner.post('/api/v1/automations/asks/runs', {})).body.code).toBe('DATABASE_UNAVAILABLE');
    await eventually(async () => (await scrape(worker)).body.includes('tale_dependency_up{dependency="database"} 0'));

    await cluster.sql(`ALTER DATABASE ${name} RESET default_transaction_read_only`);
    await disconnect();
    await cluster.close();
    await runWhere(owner, await eventually(() => startRun(owner, 'asks')), ({ status }) => status === 'waiting');
  },
);

(onServers ? test : test.skip)(
  'a database that falls silent fails its statements, and is connected to anew',
  async () => {
    const url = new URL(tale.env.DATABASE_URL);
    const port = Number(url.port);
    const links: Socket[][] = [];
    const relay = createServer((caller) => {
      const database = connect(port, '127.0.0.1').on('error', () => {});
      caller
        .on('error', () => {})
        .pipe(database)
        .pipe(caller);
      links.push([caller, database]);
    });
    await once(relay.listen(0, '127.0.0.1'), 'listening');
    url.port = String((relay.address() as AddressInfo).port);
    url.search = 'application_name=relayed';
    const server = await openRemote(url.href, 500);
    const pool = new pg.Pool(server.client).on('error', () => {});
    const idleLimit = async () => (await pool.query('SHOW idle_in_transaction_session_timeout')).rows;
    const silenced = (await eventually(() => pool.connect())).on('error', () => {});
    const heartbeats = `SELECT FROM pg_stat_activity WHERE application_name = 'relayed' AND query = 'SELECT'`;
    await eventually(async () => (await tale.sql(heartbeats)).length > 0);

    for (const [caller] of links) caller.unpipe();
    expect(await silenced.query('SELECT').catch(isDatabaseOutage)).toBe(true);
    silenced.release(true);
    expect(await eventually(idleLimit)).toEqual([{ idle_in_transaction_session_timeout: '30s' }]);
    for (const socket of links.flat()) socket.destroy();
    await Promise.all([pool.end(), server.close(), once(relay.close(), 'close')]);
  },
);
