import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test } from '@jest/globals';
import pg from 'pg';
import { Installation, onServers, OWNER, type ServerProcess } from '../support/installation.ts';
import { freePort } from '../support/processes.ts';
import { signIn } from '../support/sign-in.ts';
import { eventually } from '../support/wait.ts';

let tale: Installation;
afterEach(() => tale.close());

async function expectOneSentence(starting: Promise<ServerProcess>, pattern: RegExp) {
  const server = await starting;
  expect(await server.ended).toBe(1);
  expect(server.output.trim().split('\n')).toEqual([expect.stringMatching(pattern)]);
}

test('with TALE_INIT_FILE, as in the image, the first password and key go to a private file and are not printed; no tracing is loaded', async () => {
  tale = await Installation.create({ TALE_INIT_API_KEY: undefined, TALE_INIT_PASSWORD: undefined });
  const file = join(tale.folder, 'first-owner.txt');
  const { output } = await tale.serve('all', { TALE_INIT_FILE: file, NODE_DEBUG: 'esm,module' });
  const [, password, key] = /Password: (\S+)\s+API key: +(\S+)/.exec(readFileSync(file, 'utf8'));
  expect([file, password, key].map((text) => output.includes(text))).toEqual([true, false, false]);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  for (const client of [tale.clientWithKey(key), await signIn(tale, OWNER.email, password)])
    expect((await client.get('/api/v1/runs')).status).toBe(200);
  const loaded = ['telemetry/tracing.js', '@opentelemetry'].map((name) => tale.server.stderr.includes(name));
  expect(loaded).toEqual([true, false]);
});

test('the first start prints a key that works, once, and later mistakes each stop a start with one sentence', async () => {
  tale = await Installation.start({ TALE_INIT_API_KEY: undefined, TALE_INIT_PASSWORD: undefined });
  const key = /API key: +(\S+)/.exec(tale.server.stdout)[1];
  const endpoint = `${tale.server.url}/api/v1/mcp`;
  expect(tale.server.stdout).toContain(
    `claude mcp add --transport http tale ${endpoint} --header "Authorization: Bearer ${key}"`,
  );
  expect(JSON.parse(/\{"mcp".*/.exec(tale.server.stdout)[0]).mcp.tale).toMatchObject({
    type: 'remote',
    url: endpoint,
    headers: { Authorization: `Bearer ${key}` },
  });
  expect((await tale.clientWithKey(key).call('list_automations')).automations).toMatchObject([{ deployedVersion: 1 }]);

  const elsewhere = `127.0.0.1:${await freePort()}`;
  const servers = {
    TALE_ENCRYPTION_KEY: Buffer.alloc(32).toString('base64'),
    DATABASE_URL: `postgresql://tale:hidden-word@${elsewhere}/tale`,
  };
  await expectOneSentence(
    tale.launch('all', { PORT: tale.server.env.PORT }),
    /^Port \d+ on 127.0.0.1 is already in use/,
  );
  await expectOneSentence(
    tale.launch('all', servers),
    /^The database at [\d.:]+ \(DATABASE_URL\) cannot be used: (?!.*hidden-word)/,
  );
  await expectOneSentence(
    tale.launch('all', { ...servers, TALE_ENCRYPTION_KEY: undefined }),
    /TALE_ENCRYPTION_KEY: is required/,
  );
  await expectOneSentence(
    tale.launch('all', { ...servers, DATABASE_URL: `${servers.DATABASE_URL}?sslrootcert=${tale.folder}/absent.pem` }),
    /^The database at .* cannot be used: ENOENT/,
  );
  await expectOneSentence(
    tale.launch('all', { TALE_URL: 'https://example.com/tale', TALE_RATE_LIMIT_SCALE: 'lots' }),
    /TALE_URL: must have no path.*; TALE_RATE_LIMIT_SCALE: must be a number/,
  );
  if (onServers) {
    await expectOneSentence(tale.launch('all', { REDIS_URL: `redis://${elsewhere}` }), /^Redis at .* cannot be used/);
  } else {
    await expectOneSentence(tale.launch('all'), /^Another tale-mcp is using the data folder/);
    await expectOneSentence(tale.launch('worker'), /^--role worker needs DATABASE_URL/);
    expect(statSync(join(tale.env.TALE_DATA_DIR, 'operator')).mode & 0o777).toBe(0o700);
  }

  await tale.restart();
  expect(tale.server.output).not.toContain(key);
  expect((await tale.clientWithKey(key).get('/api/v1/me')).status).toBe(200);

  const mistyped = { TALE_DATA_DIR: join(tale.folder, 'mistyped'), DATABASE_URL: undefined, TALE_ENCRYPTION_KEY: '' };
  expect((await tale.command(['rotate-key'], { env: mistyped })).stderr).toMatch(/^There is no database in/);
  expect(existsSync(mistyped.TALE_DATA_DIR)).toBe(false);
  await tale.sql(`DROP TABLE retention_periods; DELETE FROM migrations WHERE name LIKE 'Retention%'`);
  expect((await tale.command(['audit', 'verify'])).stderr).toMatch(/^This database was made by an older tale-mcp/);
  expect(await tale.sql(`SELECT FROM pg_tables WHERE tablename = 'retention_periods'`)).toEqual([]);

  await tale.sql(`INSERT INTO migrations (timestamp, name) VALUES (1900000000000, 'Future1900000000000')`);
  await tale.server.stop();
  await expectOneSentence(tale.launch('all'), /^This database was made by a newer tale-mcp/);
});

(onServers ? describe : describe.skip)('on real servers', () => {
  test('four processes on an empty database migrate it once, even if the one migrating is killed', async () => {
    tale = await Installation.create({ TALE_DATABASE_POOL_SIZE: '1' });
    // An uncommitted table of the same name makes the migrating process wait, halfway through.
    const blocker = new pg.Client(tale.databaseConfig);
    await blocker.connect();
    await blocker.query('BEGIN; CREATE TABLE runs ()');
    const waitingCount = async () =>
      (await tale.sql(`SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`))
        .length;
    const migrating = await tale.launch();
    await eventually(async () => (await waitingCount()) === 1);
    const others = await Promise.all([1, 2, 3].map(() => tale.launch()));
    await eventually(async () => (await waitingCount()) === 4);
    await migrating.stop('SIGKILL');
    await blocker.end();

    await Promise.all(others.map((server) => server.ready()));
    const migrations = readdirSync('src/infra/database/migrations');
    expect(await tale.sql('SELECT name FROM migrations')).toHaveLength(migrations.length);
    expect(await tale.sql('SELECT FROM organizations')).toHaveLength(1);
    for (const server of others) expect((await fetch(`${server.url}/readyz`)).status).toBe(200);
  });

  test("a database in another encoding, another user's or another program's stops the start with one sentence", async () => {
    tale = await Installation.create();
    const url = new URL(tale.env.DATABASE_URL);
    const name = `${url.pathname.slice(1)}_other`;
    await tale.sql(`CREATE DATABASE ${name} ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0`);
    await tale.sql(`CREATE ROLE ${name} LOGIN; CREATE TABLE people ()`);
    const launchAt = (parts: object) => tale.launch('all', { DATABASE_URL: Object.assign(new URL(url), parts).href });
    const PORT = String(await freePort());
    await Promise.all([
      expectOneSentence(launchAt({ pathname: name }), /cannot be used: its encoding is LATIN1/),
      expectOneSentence(launchAt({ username: name }), /permission denied.*the owner of its database/),
      expect(tale.command(['serve'], { env: { PORT } })).resolves.toMatchObject({
        code: 1,
        stderr: expect.stringMatching(/^.*"people" already exists.*no other program uses.\n$/),
      }),
    ]);
    await tale.sql(`DROP DATABASE ${name} WITH (FORCE)`);
    await tale.sql(`DROP ROLE ${name}`);
  });

  test("without Redis, BullMQ's PostgreSQL backend carries jobs between processes, whatever the date style", async () => {
    tale = await Installation.create();
    await tale.sql(`ALTER DATABASE ${new URL(tale.env.DATABASE_URL).pathname.slice(1)} SET datestyle = 'German'`);
    await Promise.all([tale.serve('api', { REDIS_URL: undefined }), tale.serve('worker', { REDIS_URL: undefined })]);
    await tale.owner.deploy({
      name: 'one',
      nodes: [{ id: 'a', type: 'transform', code: 'return 1;' }],
      output: '{{ nodes.a.output }}',
    });
    expect((await tale.owner.call('run_deployed', { name: 'one' })).output).toBe(1);
    expect((await tale.owner.get('/api/v1/api-keys')).body.keys).toMatchObject([{ createdAt: expect.any(Number) }]);
  });
});
