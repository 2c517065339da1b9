import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { documentOf, single } from '../support/documents.ts';
import { Installation, onServers } from '../support/installation.ts';
import { hasPgvector } from '../support/pgvector.ts';
import { Receiver } from '../support/receiver.ts';
import { decide, ended, pendingOf, startRun } from '../support/runs.ts';
import { signIn } from '../support/sign-in.ts';
import { eventually } from '../support/wait.ts';

const ODD = {
  text: 'nul \0 tab \t line \n \u2028 \\ "quote" {a,b} \ud800 é',
  large: 'x'.repeat(3_000_000),
  z: 1,
  a: null,
};

const NOTES = 'Line \u0000 é\n'.repeat(60_000);

let outside: Receiver;
let source: Installation;
let file: string;
let key: string;
let waiting: string;
let odd: string;
let deletedReplay: string;
let filePath: string;
let acknowledgedBefore: string[];
const installations: Installation[] = [];

async function emptyInstallation(env = {}, options = {}) {
  installations.push(await Installation.create({ TALE_ALLOW_PRIVATE_HOSTS: outside.host, ...env }, options));
  return installations.at(-1);
}

/** A copy of the backup with its lines changed. */
function variant(name: string, change: (lines: any[]) => any[], { resealed = true } = {}) {
  const lines = gunzipSync(readFileSync(file)).toString().trimEnd().split('\n');
  const checksum = lines.pop();
  const body = change(lines.map((line) => JSON.parse(line)))
    .map((line) => `${JSON.stringify(line)}\n`)
    .join('');
  const sha256 = createHash('sha256').update(body).digest('hex');
  return written(name, gzipSync(`${body}${resealed ? JSON.stringify({ sha256 }) : checksum}\n`));
}

function written(name: string, bytes: Buffer | string) {
  writeFileSync(join(source.folder, name), bytes);
  return join(source.folder, name);
}

// The source is embedded in both passes, so the pass on real servers moves an installation to PostgreSQL.
beforeAll(async () => {
  outside = await Receiver.start();
  source = await emptyInstallation({}, { embedded: true });
  await source.serve();
  const { owner } = source;
  const credential = { name: 'shop', kind: 'bearer', baseUrl: `http://${outside.host}`, secret: 'the-secret-token' };
  const created = await (await signIn(source)).post('/api/v1/credentials', credential);
  if (created.status >= 300) throw new Error(JSON.stringify(created.body));
  await owner.deploy(documentOf('refund', [outside.write('send', '/refund', { amount: 40 }, { credential: 'shop' })]));
  await pendingOf(owner, (waiting = await startRun(owner, 'refund')));
  await owner.deploy(single('echo', 'return input.value;'));
  await ended(owner, (odd = await startRun(owner, 'echo', ODD)));
  deletedReplay = (await ended(owner, (await owner.call('replay_run', { runId: odd, kind: 'again' })).runId)).runId;
  await owner.delete(`/api/v1/runs/${deletedReplay}`);
  const notes = (await owner.post('/api/v1/files?name=notes.txt', NOTES)).body;
  filePath = `/api/v1/runs/${await startRun(owner, 'echo', notes)}/files/${notes.storageId}`;
  if (hasPgvector) {
    await source.sql(
      `CREATE EXTENSION IF NOT EXISTS vector; CREATE TABLE made_later (id bigint PRIMARY KEY, embedding halfvec(2) NOT NULL);
       CREATE INDEX ON made_later USING hnsw (embedding halfvec_cosine_ops); INSERT INTO made_later VALUES (9007199254740993, '[1,0.5]')`,
    );
  }

  const acknowledged: string[] = [];
  let isLoaded = true;
  const load = (async () => {
    while (isLoaded) acknowledged.push((await owner.call('run_deployed', { name: 'echo', input: { n: 1 } })).runId);
  })();
  await eventually(() => acknowledged.length >= 20);
  acknowledgedBefore = [...acknowledged];
  file = join(source.folder, 'tale.backup');
  const made = await source.command(['backup', file]);
  isLoaded = false;
  await load;
  if (made.code !== 0 || !made.stdout.includes('encryption.key')) throw new Error(made.stdout + made.stderr);
  key = readFileSync(join(source.env.TALE_DATA_DIR, 'encryption.key'), 'utf8').trim();
  await source.server.stop();
});
afterAll(async () => {
  outside.close();
  await Promise.all(installations.map((installation) => installation.close()));
});

test('a backup is private, holds no secret or key in the clear, leaves nothing behind and replaces no file', async () => {
  expect(statSync(file).mode & 0o777).toBe(0o600);
  const text = gunzipSync(readFileSync(file)).toString();
  expect([text.includes('the-secret-token'), text.includes(key)]).toEqual([false, false]);
  expect(readdirSync(source.folder).sort()).toEqual(['data', 'tale.backup']);
  expect((await source.command(['backup', file])).stderr).toContain('exists already');
  const elsewhere = { TALE_DATA_DIR: join(source.folder, 'mistyped') };
  expect((await source.command(['backup', `${file}2`], { env: elsewhere })).stderr).toContain(
    'There is no database in',
  );
  expect(existsSync(elsewhere.TALE_DATA_DIR)).toBe(false);
});

test('a bad file, a wrong key and a newer backup are refused; then an older schema is restored and its waiting run ends', async () => {
  const target = await emptyInstallation({ TALE_ENCRYPTION_KEY: key });
  const bytes = readFileSync(file);
  const withHeader = (name: string, change: (header: any) => object) =>
    variant(name, ([header, ...rest]) => [{ ...header, ...change(header) }, ...rest]);
  const refusals = [
    [written('cut', bytes.subarray(0, -100)), 'cut short or was altered'],
    [variant('edited', (lines) => lines.slice(0, -1), { resealed: false }), 'cut short or was altered'],
    [written('notes', 'some notes'), 'is not a tale-mcp backup'],
    [join(source.folder, 'absent'), 'cannot be read'],
    [
      withHeader('newer', ({ migrations }) => ({ migrations: [...migrations, 'Later1900000000000'] })),
      'newer tale-mcp',
    ],
    [file, 'TALE_ENCRYPTION_KEY is another key', { TALE_ENCRYPTION_KEY: Buffer.alloc(32).toString('base64') }],
  ] as const;
  const answers = await Promise.all(refusals.map(([path, , env]) => target.command(['restore', path], { env })));
  expect(answers).toEqual(
    refusals.map(([, text]) => ({ code: 1, stdout: '', stderr: expect.stringMatching(`^.*${text}.*\n$`) })),
  );
  const needy = { name: 'needy', extensions: ['plpgsql'], columns: [{ name: 'value', type: 'later_type' }] };
  const needingMore = withHeader('needy', ({ tables }) => ({ tables: [...tables, needy] }));
  expect((await target.command(['restore', needingMore])).stderr).toMatch(
    /^.*extension plpgsql.*later_type.*update it.*\n$/,
  );

  const older = withHeader('older', ({ migrations, tables }) => ({
    migrations: migrations.filter((name) => !name.startsWith('Retention')),
    tables: tables.filter(({ name }) => name !== 'retention_periods'),
  }));
  expect(await target.command(['restore', older, '--resume'])).toMatchObject({ code: 0, stderr: '' });
  await target.serve();
  const { owner } = target;
  expect((await owner.get('/api/v1/retention')).status).toBe(200);
  expect((await owner.get(filePath)).body === NOTES).toBe(true);
  expect(JSON.stringify((await ended(owner, odd)).output)).toBe(JSON.stringify(ODD));
  expect((await ended(owner, odd)).replayedBy).toEqual([{ runId: deletedReplay, status: 'success', deleted: true }]);
  expect(
    await target.sql(`SELECT FROM runs WHERE id = ANY($1) AND status = 'success'`, [acknowledgedBefore]),
  ).toHaveLength(acknowledgedBefore.length);
  expect(
    await target.sql(`SELECT id FROM runs WHERE status = 'success' AND id NOT IN (SELECT run_id FROM run_journal)`),
  ).toEqual([]);
  if (hasPgvector) {
    expect(await target.sql('SELECT * FROM made_later')).toEqual([{ id: '9007199254740993', embedding: '[1,0.5]' }]);
    expect(await target.sql(`SELECT FROM pg_indexes WHERE tablename = 'made_later'`)).toHaveLength(2);
  }
  await expect(target.sql(`INSERT INTO teams VALUES ('team_1', 'org_absent', 'name')`)).rejects.toThrow('foreign key');

  let authorization: string;
  outside.on('/refund', (_, response) => void (authorization = response.req.headers.authorization));
  await decide(await signIn(target), waiting, 'approve');
  expect((await ended(owner, waiting)).status).toBe('success');
  expect([outside.bodies('/refund'), authorization]).toEqual([[{ amount: 40 }], 'Bearer the-secret-token']);
  expect((await owner.get('/api/v1/audit/verify')).body.problem ?? null).toBeNull();
  expect((await target.command(['restore', file])).stderr).toContain('The database is not empty');
});

(onServers ? test : test.skip)(
  'a running PostgreSQL installation is backed up and restored as an embedded one',
  async () => {
    const running = installations.at(-1);
    // The backup under load may have caught a run, which goes on in every copy that has it unfinished.
    await eventually(async () => (await running.sql('SELECT FROM runs WHERE finished_at IS NULL')).length === 0);
    const again = join(source.folder, 'again.backup');
    expect((await running.command(['backup', again])).code).toBe(0);
    const target = await emptyInstallation({ TALE_ENCRYPTION_KEY: key }, { embedded: true });
    expect(await target.command(['restore', again, '--resume'])).toMatchObject({ code: 0, stderr: '' });
    await target.serve();
    const runs =
      'SELECT md5(r::text) FROM (SELECT id, input::text, output::text, extract(epoch FROM started_at) FROM runs ORDER BY id) r';
    expect(await target.sql(runs)).toEqual(await running.sql(runs));
  },
);
