import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { Client, ok } from '../support/client.ts';
import { documentOf, single } from '../support/documents.ts';
import { Installation } from '../support/installation.ts';
import { ended, runWhere, startRun } from '../support/runs.ts';
import { signIn } from '../support/sign-in.ts';
import { eventually } from '../support/wait.ts';

const PATH = '/api/v1/retention';
const DAY_MS = 86_400_000;

let tale: Installation;
let owner: Client;
let admin: Client;

beforeAll(async () => {
  owner = (tale = await Installation.start({ TALE_LOG_LEVEL: 'debug' })).owner;
  admin = await signIn(tale);
});
afterAll(() => tale.close());

/** The test's clock: everything stored becomes this much older. */
async function passDays(days: number) {
  const times = {
    runs: ['started_at', 'finished_at'],
    automation_versions: ['created_at'],
    automation_deployments: ['deployed_at'],
    notifications: ['read_at'],
    retention_periods: ['next_at'],
  };
  for (const [table, columns] of Object.entries(times)) {
    await tale.sql(
      `UPDATE ${table} SET ${columns.map((column) => `${column} = ${column} - interval '${days} days'`).join()}`,
    );
  }
}

/** A worker sweeps when it starts. */
async function sweep(periodsInForce: number) {
  await tale.restart();
  await eventually(() => tale.server.stderr.split('Retention was applied').length > periodsInForce);
}

const column = async (sql: string) => (await tale.sql(sql)).map((row) => Object.values(row)[0]);
const versionsOf = (name: string) =>
  column(
    `SELECT version FROM automation_versions JOIN automations a ON a.id = automation_id WHERE a.name = '${name}' ORDER BY 1`,
  );

test('only a signed-in admin sets a period; a shorter one waits and can be withdrawn, a longer one does not wait', async () => {
  const forever = { days: null, pending: null };
  expect((await owner.get(PATH)).body).toEqual({
    runs: forever,
    versions: forever,
    audit: forever,
    conversations: forever,
    memory: forever,
    usage: forever,
    delayDays: 7,
  });
  const developer = await signIn(tale, (await tale.addMember('developer')).email);
  for (const client of [owner, developer]) expect((await client.put(`${PATH}/runs`, { days: 7 })).status).toBe(403);
  for (const body of [{}, { days: 0 }, { days: 1.5 }, { days: '7' }])
    expect((await admin.put(`${PATH}/runs`, body)).status).toBe(400);
  expect((await admin.put(`${PATH}/people`, { days: 7 })).status).toBe(400);

  const { runs } = (await admin.put(`${PATH}/runs`, { days: 30 })).body;
  expect([runs.days, runs.pending.days, Math.round((runs.pending.effectiveAt - Date.now()) / DAY_MS)]).toEqual([
    null,
    30,
    7,
  ]);
  expect(await column('SELECT title FROM notifications')).toEqual(['Runs older than 30 days will be deleted']);
  expect((await admin.delete(`${PATH}/runs/pending`)).body.runs).toEqual(forever);
  expect(await column('SELECT title FROM notifications')).toEqual(['Runs: the period of 30 days was withdrawn']);
  expect((await admin.delete(`${PATH}/runs/pending`)).body.code).toBe('RETENTION_NOT_PENDING');

  await admin.put(`${PATH}/runs`, { days: 30 });
  await passDays(7);
  expect((await admin.get(PATH)).body.runs).toEqual({ days: 30, pending: null });
  expect((await admin.put(`${PATH}/runs`, { days: 5 })).body.runs).toMatchObject({ days: 30, pending: { days: 5 } });
  expect((await admin.put(`${PATH}/runs`, { days: 60 })).body.runs).toEqual({ days: 60, pending: null });
  expect((await admin.put(`${PATH}/runs`, { days: null })).body.runs).toEqual(forever);
  expect(await column(`SELECT DISTINCT action FROM audit_events WHERE subject_type = 'retention' ORDER BY 1`)).toEqual([
    'retention.changed',
    'retention.scheduled',
    'retention.withdrawn',
  ]);
});

test('deleting a run deletes all below it, and its key and delivery id still start nothing', async () => {
  const calling = (name: string, automation: string) =>
    documentOf(name, [{ id: 'each', type: 'subautomation', automation, forEach: '{{ [1, 2] }}' }]);
  const author = await tale.addMember('owner', 'other');
  for (const document of [single('leaf', 'return 1;'), calling('middle', 'leaf'), calling('top', 'middle')])
    await author.deploy(document);
  const { url } = await author.call('set_trigger', { name: 'top', trigger: { kind: 'webhook' } });
  const deliver = () => new Client(url).post('', {}, { 'idempotency-key': 'delivery' });
  const args = { name: 'top', idempotencyKey: 'order' };
  const [started, delivered] = [await author.call('start_run', args), (await deliver()).body];
  const stored = () => column(`SELECT id FROM runs WHERE organization_id = 'org_other'`);
  for (const { runId } of [started, delivered]) await ended(author, runId);
  expect(await stored()).toHaveLength(14);

  // As a worker that has not let go of a cancelled run yet.
  const leaves = `name = 'leaf' AND organization_id = 'org_other'`;
  await tale.sql(`UPDATE runs SET lease_until = now() + interval '1 hour' WHERE ${leaves}`);
  expect((await author.delete(`/api/v1/runs/${started.runId}`)).body.code).toBe('RUN_ACTIVE');
  await tale.sql(`UPDATE runs SET lease_until = NULL WHERE ${leaves}`);
  for (const { runId } of [started, delivered]) await ok(author.delete(`/api/v1/runs/${runId}`));
  expect(await column('SELECT run_id FROM run_journal WHERE run_id NOT IN (SELECT id FROM runs)')).toEqual([]);

  expect(await author.call('start_run', args)).toMatchObject({ runId: started.runId, version: 1, duplicate: true });
  expect((await author.refused('run_deployed', args)).code).toBe('RUN_DELETED');
  expect((await author.refused('start_run', { ...args, input: [] })).code).toBe('IDEMPOTENCY_KEY_REUSED');
  expect(await deliver()).toMatchObject({ status: 202, body: { runId: delivered.runId, duplicate: true } });
  expect(await stored()).toEqual([]);

  await tale.sql('UPDATE run_keys SET expires_at = now()');
  const { runId, duplicate } = await author.call('run_deployed', args);
  expect(duplicate).toBeUndefined();
  await ok(author.delete(`/api/v1/runs/${runId}`));
});

test('a run that waits for longer than the period keeps its data, its child and its versions, and completes', async () => {
  for (const n of [1, 2, 3, 4]) await owner.deploy(single('child', `return ${n};`));
  await owner.call('save_automation', { automation: single('child', 'return 5;') });
  const ask = (id: string, after: string) => ({
    id,
    type: 'human.ask',
    input: { question: `After {{ JSON.stringify(nodes.${after}.output) }}?` },
  });
  const nodes = [
    { id: 'first', type: 'subautomation', automation: 'child@1' },
    ask('one', 'first'),
    ask('two', 'one'),
    ask('three', 'two'),
    { id: 'last', type: 'subautomation', automation: 'child@2', input: { after: '{{ nodes.three.output }}' } },
  ];
  await owner.deploy(
    documentOf('long', nodes, { output: '{{ [nodes.first.output, nodes.one.output.answer, nodes.last.output] }}' }),
  );
  const runId = await startRun(owner, 'long');
  await runWhere(owner, runId, (run) => run.ask);
  for (const n of [2, 3]) await owner.deploy(single('long', `return ${n};`));
  const answer = async (text: string) => {
    const { ask: open } = await runWhere(owner, runId, (run) => run.ask);
    await owner.call('answer_run_ask', { runId, askId: open.askId ?? open.id, answer: text });
  };

  const create = { id: 'make', type: 'file.create', input: { name: 'report.txt', text: 'Report' } };
  await owner.deploy(documentOf('maker', [create]));
  const made = async () => (await ended(owner, await startRun(owner, 'maker'))).output;
  const [, shared] = [await made(), await made()];
  const old = await startRun(owner, 'child');
  await ended(owner, old);
  // More than one batch.
  await tale.sql(
    `INSERT INTO runs SELECT (json_populate_record(r, json_build_object('id', r.id || n))).* FROM runs r, generate_series(1, 450) n WHERE id = $1`,
    [old],
  );
  await owner.deploy(single('deleted', 'return 0;'));
  await ended(owner, await startRun(owner, 'deleted'));
  expect((await owner.delete('/api/v1/automations/deleted')).status).toBeLessThan(300);
  const elsewhere = await tale.addMember('owner', 'other');
  await elsewhere.deploy(single('theirs', 'return 0;'));
  const theirs = await startRun(elsewhere, 'theirs');
  await ended(elsewhere, theirs);

  for (const subject of ['runs', 'versions']) await admin.put(`${PATH}/${subject}`, { days: 7 });
  await tale.sql(`UPDATE notifications SET read_at = now() WHERE title LIKE '%30 days%'`);
  await passDays(4);
  await answer('a');
  await passDays(4);
  await answer('b');
  await passDays(4);
  const recent = await startRun(owner, 'child', { shared });
  await ended(owner, recent);
  // Its delay has not passed, so the old events must stay.
  await admin.put(`${PATH}/audit`, { days: 1 });
  await sweep(2);

  const [child] = await column(`SELECT id FROM runs WHERE parent_id = '${runId}'`);
  expect(await column('SELECT id FROM runs ORDER BY id')).toEqual([runId, child as string, theirs, recent].sort());
  expect(await column('SELECT run_id FROM run_journal WHERE run_id NOT IN (SELECT id FROM runs)')).toEqual([]);
  await eventually(async () => (await column('SELECT file_id FROM stored_file_parts')).join() === shared.storageId);
  expect(await ok(owner.get(`/api/v1/runs/${recent}/files/${shared.storageId}`))).toBe('Report');
  expect([await versionsOf('long'), await versionsOf('child')]).toEqual([
    [1, 3],
    [1, 2, 4, 5],
  ]);
  expect(
    await column('SELECT name FROM automation_documents WHERE id NOT IN (SELECT document_id FROM automation_versions)'),
  ).toEqual([]);
  expect(await column(`SELECT title FROM notifications WHERE read_at < now() - interval '7 days'`)).toEqual([]);
  expect(await column('SELECT title FROM notifications WHERE read_at IS NULL')).not.toEqual([]);
  expect(await column('SELECT max(anchor_sequence)::int FROM audit_heads')).toEqual([0]);

  await answer('c');
  expect(await ended(owner, runId)).toMatchObject({ status: 'success', output: [1, 'a', 2] });
});

test('once that run has ended and aged, it goes with what it held, and the shortened audit chain verifies', async () => {
  await tale.sql(
    `UPDATE audit_events SET created_at = created_at - interval '8 days' WHERE sequence <= 10 AND organization_id <> 'org_other'`,
  );
  const { runId: source } = await owner.call('run_deployed', { name: 'child' });
  const again = { runId: source, kind: 'again' };
  await ended(owner, (await owner.call('replay_run', again)).runId);
  await passDays(8);
  // A replay goes before its source if that is a child of a run that lasts.
  await tale.sql('UPDATE runs SET finished_at = now() WHERE id = $1', [source]);
  // More children than a batch takes, and too new for the walk to reach them.
  await tale.sql(
    `INSERT INTO runs SELECT (json_populate_record(r, json_build_object('id', 'run_z' || n, 'started_at', now()))).*
     FROM runs r, generate_series(1, 2500) n WHERE id = (SELECT min(id) FROM runs WHERE parent_id IS NOT NULL)`,
  );
  await sweep(3);
  expect(await column('SELECT name FROM runs ORDER BY 1')).toEqual(['child', 'theirs']);
  expect((await owner.refused('replay_run', again)).code).toBe('REPLAY_CONFIRM_REQUIRED');
  expect(await versionsOf('long')).toEqual([3]);
  expect(await column(`SELECT min(sequence)::int FROM audit_events WHERE organization_id <> 'org_other'`)).toEqual([
    11,
  ]);
  expect((await owner.get('/api/v1/audit/verify')).body.problem ?? null).toBeNull();
  expect((await owner.call('run_deployed', { name: 'child' })).output).toBe(4);
  expect((await owner.call('list_versions', { name: 'long' })).versions).toHaveLength(1);
});

test("an error in one organization's data does not keep another's from being deleted", async () => {
  const [first, second] = [await tale.addMember('owner', 'a'), await tale.addMember('owner', 'b')];
  for (const author of [first, second]) {
    await author.deploy(single('old', 'return 0;'));
    await ended(author, await startRun(author, 'old'));
    await ok((await signIn(tale, author.email)).put(`${PATH}/runs`, { days: 1 }));
  }
  await tale.sql(`CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''damaged''; END'`);
  await tale.sql(
    `CREATE TRIGGER damaged BEFORE DELETE ON runs FOR EACH ROW WHEN (OLD.organization_id = 'org_a') EXECUTE FUNCTION refuse()`,
  );
  await passDays(8);
  await tale.restart();
  await eventually(
    async () => (await column(`SELECT organization_id FROM runs WHERE name = 'old'`)).join() === 'org_a',
  );
  expect(tale.server.stderr).toMatch(/org_a.*Retention failed/);
});
