import { execFileSync } from 'node:child_process';
import { afterAll, afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import pg from 'pg';
import { query } from '../../scripts/support/query.mjs';
import { makeFirstContact } from '../../src/infra/database/first-contact.js';
import { makeCertificate } from '../support/certificate.ts';
import { Installation, onServers } from '../support/installation.ts';
import { Relay } from '../support/relay.ts';
import { eventually } from '../support/wait.ts';
import {
  DOCUMENTS,
  expectWorking,
  hasPgBouncer,
  ownerAt,
  readiness,
  startPgBouncer,
  startRedisCluster,
} from './servers.ts';

const WITHOUT_REDIS = { REDIS_URL: undefined };

(onServers ? describe : describe.skip)('connections', () => {
  let tale: Installation;
  let role: string;
  let roleUrl: string;
  const allowConnections = (count: number) => tale.sql(`ALTER ROLE ${role} CONNECTION LIMIT ${count}`);
  const ofRole = (what = '') => tale.sql(`SELECT ${what} FROM pg_stat_activity WHERE usename = $1`, [role]);
  const redis = (...command: string[]) =>
    execFileSync('redis-cli', ['-u', tale.env.REDIS_URL, ...command], { encoding: 'utf8' }).trim();

  beforeAll(async () => {
    tale = await Installation.create();
    const url = new URL(tale.env.DATABASE_URL);
    role = url.pathname.slice(1);
    await tale.sql(`CREATE ROLE ${role} LOGIN; ALTER DATABASE ${role} OWNER TO ${role}`);
    roleUrl = Object.assign(url, { username: role }).href;
    await (await tale.serve('all', { DATABASE_URL: roleUrl, ...WITHOUT_REDIS })).stop();
  });
  afterEach(async () => {
    await Promise.all(tale.programs.filter((one) => one !== tale.redis).map((one) => one.stop('SIGKILL')));
    await ofRole('pg_terminate_backend(pid)');
    await allowConnections(-1);
  });
  afterAll(async () => {
    await tale.close();
    await query(process.env.TALE_TEST_POSTGRES_URL, `DROP ROLE ${role}`);
  });

  test.each([
    ['with', {}],
    ['without', WITHOUT_REDIS],
  ])('%s Redis, a busy process opens at most 12, whatever options its URL has', async (_, env) => {
    const relay = await Relay.to(roleUrl);
    const server = await tale.serve('all', { DATABASE_URL: `${relay.url}?options=-c%20work_mem%3D8MB`, ...env });
    await expectWorking(server, 60);
    expect(relay.links.size).toBeLessThanOrEqual(12);
    expect(await readiness(server)).toBe('ok');
    relay.close();
  });

  test('a process makes do with five, recovers when all were refused, and stops while they are', async () => {
    await allowConnections(5);
    const server = await tale.serve('all', { DATABASE_URL: roleUrl, ...WITHOUT_REDIS });
    await expectWorking(server, 60);
    const refuseAll = async () => {
      await allowConnections(0);
      await ofRole('pg_terminate_backend(pid)');
      await eventually(async () => (await readiness(server)) === 503);
    };
    await refuseAll();
    await allowConnections(12);
    await eventually(async () => (await readiness(server)) === 'ok');
    await expectWorking(server);
    await refuseAll();
    expect(await server.stop()).toBe(0);
  });

  test('a queue that is first used during an outage works after it', async () => {
    const relay = await Relay.to(roleUrl);
    const server = await tale.serve('all', { DATABASE_URL: relay.url, ...WITHOUT_REDIS });
    relay.cut();
    await eventually(() => relay.refused > 50);
    expect(await readiness(server)).toBe(503);
    relay.isCut = false;
    await eventually(async () => (await readiness(server)) === 'ok');
    await expectWorking(server);
    expect(await server.stop()).toBe(0);
    relay.close();
  });

  test('a process that waits to migrate stops when it is told to', async () => {
    const blocker = new pg.Client(tale.databaseConfig);
    await blocker.connect();
    await blocker.query(`SELECT pg_advisory_lock(hashtext('tale-mcp migrations'))`);
    const server = await tale.launch('all', { DATABASE_URL: roleUrl });
    await eventually(async () => (await ofRole('wait_event')).some(({ wait_event }) => wait_event === 'advisory'));
    expect(await server.stop()).toBe(0);
    await blocker.end();
  });

  test('while Redis is away or takes no writes, a process is ready and degraded, and its work goes on', async () => {
    const server = await tale.serve('all', { DATABASE_URL: roleUrl });
    redis('config', 'set', 'min-replicas-to-write', '1');
    expect(await readiness(server)).toBe('degraded');
    await tale.redis.stop('SIGKILL');
    await expectWorking(server);
    expect(await readiness(server)).toBe('degraded');
    await tale.startRedis();
    await eventually(async () => (await readiness(server)) === 'ok');
    await expectWorking(server);
  });

  test('work that was asked for outlives an emptied Redis, and a worker that dies of it', async () => {
    const owner = ownerAt(await tale.serve('api', { DATABASE_URL: roleUrl }));
    const ids: string[] = [];
    for (const n of [1, 2, 3]) ids.push((await owner.post(`${DOCUMENTS}?name=kept-${n}.txt`, 'Kept.')).body.id);
    await eventually(() => redis('zcard', 'bull:knowledge-index:marker') === '1');
    redis('flushall');
    await tale.sql('UPDATE pending_jobs SET holder = gen_random_uuid(), tries = 1 WHERE id = $1', [ids[1]]);
    await tale.sql('UPDATE pending_jobs SET holder = gen_random_uuid(), tries = 5 WHERE id = $1', [ids[2]]);
    await tale.serve('worker', { DATABASE_URL: roleUrl });
    await eventually(async () => (await tale.sql('SELECT FROM pending_jobs')).length === 0);
    const documents = await Promise.all(ids.map(async (id) => (await owner.get(`${DOCUMENTS}/${id}`)).body));
    expect(documents.map(({ status, error }) => error?.code ?? status)).toEqual([
      'indexed',
      'indexed',
      'INDEXING_INTERRUPTED',
    ]);
  });

  test('a Redis cluster carries the queue, also after it was restarted empty', async () => {
    const cluster = await startRedisCluster(tale, 'cluster-word');
    const server = await tale.serve('all', { DATABASE_URL: roleUrl, REDIS_URL: cluster.url });
    const expectCarrying = async () => {
      await eventually(async () => (await readiness(server)) === 'ok');
      await expectWorking(server, 5);
      await eventually(() => cluster.jobsDone() > 0);
    };
    await expectCarrying();
    await cluster.stop();
    await eventually(async () => (await readiness(server)) === 'degraded');
    await cluster.startAgain();
    await expectCarrying();
    expect(await server.stop()).toBe(0);
  });

  (hasPgBouncer ? describe : describe.skip)('through PgBouncer', () => {
    const verify = (DATABASE_URL: string, env = {}) =>
      tale.command(['audit', 'verify'], { env: { DATABASE_URL, HOME: tale.folder, ...env } });

    test('session mode works without Redis, and transaction mode is refused at start', async () => {
      const DATABASE_URL = await startPgBouncer(tale, { pool_mode: 'session', default_pool_size: 12 });
      const server = await tale.serve('all', { DATABASE_URL, ...WITHOUT_REDIS });
      await expectWorking(server, 60);
      expect(await readiness(server)).toBe('ok');
      expect(await server.stop()).toBe(0);

      for (const server_round_robin of [0, 1]) {
        const pooled = await startPgBouncer(tale, { pool_mode: 'transaction', server_round_robin });
        await Promise.all([1, 2, 3].map(() => query(pooled, 'SELECT pg_sleep(0.05)')));
        const refused = await tale.launch('all', { DATABASE_URL: pooled });
        expect(await refused.ended).toBe(1);
        expect(refused.output).toMatch(/^The database at .* pooler in transaction mode; use session mode.*\n$/);
      }
    });

    test('sslmode means what it does in libpq', async () => {
      const [own, other] = ['own', 'other'].map((name) => makeCertificate(tale, name));
      const plain = await startPgBouncer(tale, {});
      const tls = await startPgBouncer(tale, {
        client_tls_sslmode: 'require',
        client_tls_cert_file: own.cert,
        client_tls_key_file: own.key,
      });
      const named = tls.replace('127.0.0.1', 'localhost');
      const cases: [string, RegExp?][] = [
        [`${plain}?sslmode=prefer`],
        [`${plain}?sslmode=require`, /does not support SSL/],
        [tls],
        [`${tls}?sslmode=disable`, /SSL required/],
        [`${tls}?sslmode=allow`],
        [`${tls}?sslmode=require`],
        [`${tls}?sslmode=require&sslrootcert=${other.cert}`, /self-signed/],
        [`${tls}?sslmode=verify-ca`, /needs sslrootcert/],
        [`${tls}?sslmode=verify-ca&sslrootcert=${own.cert}`],
        [`${tls}?sslmode=verify-full&sslrootcert=${own.cert}`, /does not match/],
        [`${named}?sslmode=verify-full&sslrootcert=${own.cert}`],
        [`${named}?sslrootcert=system`, /self-signed/],
        [`${tls}?sslmode=required`, /sslmode must be one of/],
      ];
      for (const [url, refusal] of cases) {
        const outcome = await makeFirstContact(url, 10_000).then(() => 'connected', String);
        expect([url, outcome]).toEqual([url, expect.stringMatching(refusal ?? /^connected$/)]);
      }
      expect(await verify(`${tls}?sslmode=require`)).toMatchObject({ code: 0, stderr: '' });
      expect((await verify(plain, { PGSSLMODE: 'require' })).stderr).toMatch(/does not support SSL/);
    });
  });
});
