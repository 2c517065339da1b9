import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { Client } from '../support/client.ts';
import { documentOf, single } from '../support/documents.ts';
import { Installation, onServers } from '../support/installation.ts';
import { Receiver } from '../support/receiver.ts';
import { ended as endedRun, liftApprovals } from '../support/runs.ts';
import { setPolicy } from '../support/settings.ts';
import { eventually } from '../support/wait.ts';

let tale: Installation;
let owner: Client;
let receiver: Receiver;
beforeAll(async () => {
  receiver = await Receiver.start();
  tale = await Installation.start({ TALE_ALLOW_PRIVATE_HOSTS: receiver.host });
  owner = tale.owner;
  if (onServers) await tale.serve('worker');
});
afterAll(async () => {
  await tale.close();
  receiver.close();
});

const NEW_YEAR = { kind: 'schedule', cron: '0 0 1 1 *' };
const transform = (name: string, code = 'return input.value;', rest = {}) => single(name, code, rest);
const action = (name: string, type: string, input: object, rest = {}) =>
  documentOf(name, [{ id: 'only', type, input }], rest);

async function withTrigger(document: { name: string }, trigger: object, saveArgs = {}) {
  await owner.deploy(document, saveArgs);
  return owner.call('set_trigger', { name: document.name, trigger });
}

const triggerOf = async (name: string, client = owner) => (await client.call('list_triggers', { name })).triggers[0];
const runsOf = async (name: string) => (await owner.call('list_runs', { name, limit: 200 })).runs;
const newProject = async (fields = {}) =>
  (await owner.post('/api/v1/projects', { name: 'Project', ...fields })).body.id;
const post = (url: string, body?: unknown, headers?: Record<string, string>) => new Client(url).post('', body, headers);

const ended = (runId: string) => endedRun(owner, runId);

/** Moves the due time back, and waits until a worker has dealt with it. */
async function makeDue(name: string, ago = '0 seconds') {
  const ofName = `automation_id = (SELECT id FROM automations WHERE name = $1)`;
  const [{ due }] = await tale.sql(
    `UPDATE triggers SET next_run_at = date_trunc('milliseconds', now()) - $2::interval WHERE ${ofName} RETURNING next_run_at AS due`,
    [name, ago],
  );
  await eventually(async () => (await triggerOf(name)).nextRunAt !== due.getTime());
  return due.getTime();
}

const outboxIsEmpty = () => eventually(async () => (await tale.sql('SELECT FROM event_outbox')).length === 0);

describe('setting a trigger', () => {
  beforeAll(() => owner.call('save_automation', { automation: transform('set/draft') }));
  const set = (trigger: object) => owner.call('set_trigger', { name: 'set/draft', trigger });

  test('the answer names the zone and five firings, and reads show what was written', async () => {
    const trigger = { kind: 'schedule', cron: '0 9 * * *', timezone: 'Asia/Tokyo', input: { team: 'ops' } };
    const answer = await set(trigger);
    expect(answer).toMatchObject({ ok: true, deployed: false, timezone: 'Asia/Tokyo', warnings: [] });
    expect(answer.nextRuns.map((at: number) => at % 86_400_000)).toEqual([0, 0, 0, 0, 0]);
    const read = await triggerOf('set/draft');
    expect(read).toMatchObject({
      ...trigger,
      enabled: true,
      catchUp: 'latest',
      hasToken: false,
      nextRunAt: answer.nextRuns[0],
    });
    expect((await owner.call('get_automation', { name: 'set/draft' })).trigger).toEqual(read);
    const overRest = await owner.get('/api/v1/automations/set__draft/triggers');
    expect(overRest.body).toEqual({ name: 'set/draft', triggers: [read], nextRuns: answer.nextRuns });
    const [{ metadata }] = await tale.sql(`SELECT metadata FROM audit_events WHERE action = 'automation.trigger_set'`);
    expect(metadata).toMatchObject({ via: 'mcp', tool: 'set_trigger', kind: 'schedule' });
  });

  const daily = { frequency: 'daily', times: ['09:00'] };
  const noTime = { frequency: 'hourly', interval: 12, window: { weekdays: [1], hours: { from: 1, to: 2 } } };
  test.each([
    [{ cron: '0 9 * *' }, 'cron: Must have five fields'],
    [{ cron: '0 0 9 * * *' }, 'cron: Must have five fields'],
    [{ cron: '61 9 * * *' }, '61'],
    [{ cron: 'H 9 * * THU' }, 'random'],
    [{ cron: '0 0 30 2 *' }, 'cron: Never fires'],
    [{ cron: '0 0 31 2,4 *' }, 'cron: Never fires'],
    [{ cron: '0 9 * * *', timezone: 'Zurich' }, 'Europe/Zurich'],
    [{ cron: '0 9 * * *', timezone: 'BST' }, 'timezone: '],
    [{ cron: '0 9 * * *', startDate: '2027-01-01' }, 'startDate: Only for repeat'],
    [{ cron: '0 9 * * *', repeat: daily }, 'either cron or repeat'],
    [{}, 'either cron or repeat'],
    [{ repeat: daily }, 'timezone: Required'],
    [{ repeat: daily, timezone: 'UTC', startDate: '2027-02-30' }, 'startDate: '],
    [{ repeat: noTime, timezone: 'UTC' }, 'Never fires'],
    [{ cron: '0 9 * * *', input: { firedAt: 1 } }, 'input.firedAt: '],
    [{ cron: '0 9 * * *', input: { text: 'é'.repeat(9000) } }, 'input: Must be at most'],
    [{ cron: '0 9 * * *', input: { apiKey: 'a1B2c3D4e5F6g7H8i9J0' } }, 'input.apiKey: Looks like'],
  ])('refusal %# names its cause and keeps the old trigger', async (fields, cause) => {
    const before = await triggerOf('set/draft');
    const refusal = await owner.refused('set_trigger', { name: 'set/draft', trigger: { kind: 'schedule', ...fields } });
    expect(refusal).toMatchObject({ code: 'AUTOMATION_TRIGGER_INVALID', error: expect.stringContaining(cause) });
    expect(await triggerOf('set/draft')).toEqual(before);
  });

  test("another kind's field is an invalid argument", async () => {
    const { data } = await owner.refused('set_trigger', {
      name: 'set/draft',
      trigger: { kind: 'webhook', cron: '* * * * *' },
    });
    expect(data.issues).toMatchObject([{ path: 'trigger.cron' }]);
  });

  test.each([
    [{ kind: 'schedule', cron: '0 9 1 * MON' }, 'TRIGGER_CRON_DAY_FIELDS'],
    [{ kind: 'webhook', input: { list: ['{{ input.x }}'] } }, 'TRIGGER_INPUT_NOT_TEMPLATED'],
    [{ kind: 'event', event: 'task.creatd' }, 'EVENT_UNKNOWN'],
  ])('%j is stored with the warning %s', async (trigger, code) => {
    expect((await set(trigger)).warnings).toMatchObject([{ code }]);
  });

  const needs = (properties: object) => ({ type: 'object', properties, required: Object.keys(properties) });
  test.each([
    [NEW_YEAR, needs({ city: { type: 'string' } }), true],
    [{ ...NEW_YEAR, input: { city: 'Bern' } }, needs({ city: { type: 'string' } }), false],
    [{ kind: 'webhook' }, needs({ payload: needs({ order: {} }) }), false],
    [{ kind: 'webhook' }, { ...needs({ payload: {} }), additionalProperties: false }, true],
    [{ kind: 'event', event: 'task.created' }, needs({ payload: needs({ projectId: { const: 'proj_1' } }) }), false],
    [{ kind: 'event', event: 'task.created' }, needs({ payload: needs({ title: {} }) }), true],
  ])('validation compares %j with the inputs %j', async (trigger, inputs, isMismatch) => {
    await set(trigger);
    const { warnings } = await owner.call('validate_automation', {
      automation: transform('set/draft', undefined, { inputs }),
    });
    expect(warnings.some(({ code }: any) => code === 'TRIGGER_INPUT_MISMATCH')).toBe(isMismatch);
  });

  test('editors read but do not write, and another organization sees nothing', async () => {
    const [editor, stranger] = [await tale.addMember('editor'), await tale.addMember('owner', 'other')];
    expect(await triggerOf('set/draft', editor)).toMatchObject({ name: 'set/draft' });
    expect((await editor.refused('delete_trigger', { name: 'set/draft' })).code).toBe('FORBIDDEN_DEVELOPER_SETTINGS');
    expect((await editor.put('/api/v1/automations/set__draft/triggers', NEW_YEAR)).status).toBe(403);
    expect(await stranger.call('list_triggers')).toEqual({ triggers: [] });
    expect((await stranger.refused('list_triggers', { name: 'set/draft' })).code).toBe('AUTOMATION_NOT_FOUND');
  });

  test('the reference covers every event, and the prompt attaches it with the automation', async () => {
    const { docs } = await owner.call('get_docs', { topic: 'triggers' });
    for (const { name } of (await owner.call('list_events')).events) expect(docs).toContain(`\`${name}\``);
    for (const example of docs.match(/^\{"kind".*$/gm))
      expect((await set(JSON.parse(example))).nextRuns).toHaveLength(5);
    const { result } = await owner.rpc('prompts/get', {
      name: 'add_trigger',
      arguments: { name: 'set/draft', kind: 'event' },
    });
    const attached = result.messages.slice(1).map(({ content }: any) => content.resource.uri);
    expect(attached).toEqual(['tale://automations/set%2Fdraft', 'tale://docs/triggers']);
  });
});

describe('webhooks', () => {
  let url: string;
  beforeAll(
    async () => void ({ url } = await withTrigger(transform('hook'), { kind: 'webhook', input: { source: 'shop' } })),
  );

  const FORM = 'application/x-www-form-urlencoded';
  const multipart =
    '--b\r\nContent-Disposition: form-data; name="to"\r\n\r\nZoë\r\n--b\r\n' +
    'Content-Disposition: form-data; name="file"; filename="a.txt"\r\nContent-Type: text/plain\r\n\r\nhi\r\n--b--\r\n';
  test.each<[string, string, string | Buffer, unknown]>([
    ['a big integer', 'application/json', '{"order":9007199254740993}', { order: '9007199254740993' }],
    ['a BOM', 'application/json; charset="UTF-8"', '\uFEFF{"city":"Zürich"}', { city: 'Zürich' }],
    ['UTF-16 with a BOM', 'application/json', Buffer.from('\uFEFF{"a":"€"}', 'utf16le'), { a: '€' }],
    ['a vendor type', 'application/vnd.api+json', '12', 12],
    ['NUL and half a pair', 'application/json', '["x\\u0000y","\\ud800"]', ['x\0y', '\ud800']],
    ['JSON sent as a form', FORM, '{"a":"b=c"}', { a: 'b=c' }],
    [
      'a form',
      FORM,
      'a=1&a=2&text=caf%C3%A9+au+lait&eq=x=y&off=100%',
      { a: ['1', '2'], text: 'café au lait', eq: 'x=y', off: '100%' },
    ],
    ['a form in windows-1252', `${FORM}; charset=windows-1252`, 'price=%8010', { price: '€10' }],
    [
      'a multipart form',
      'multipart/form-data; boundary=b',
      multipart,
      { to: 'Zoë', file: { filename: 'a.txt', contentType: 'text/plain', base64: 'aGk=' } },
    ],
    ['text', 'text/plain', '1.10', '1.10'],
    ['text sent as a form', FORM, 'disk is full\r\n', 'disk is full\r\n'],
    ['Latin-1 text', 'text/xml; charset=ISO-8859-1', Buffer.from('<a>Zoë</a>', 'latin1'), '<a>Zoë</a>'],
    ['broken JSON', 'application/json', '{"a":', '{"a":'],
    ['nothing', '', '', null],
  ])('a body with %s arrives intact', async (_what, type, body, payload) => {
    const { status, body: answer } = await post(url, body, { 'content-type': type });
    expect(status).toBe(202);
    expect((await ended(answer.runId)).output).toEqual({ source: 'shop', trigger: 'webhook', payload });
  });

  test('a compressed body is unpacked, and a field named __proto__ is data', async () => {
    const { body } = await post(url, gzipSync('__proto__=x'), { 'content-type': FORM, 'content-encoding': 'gzip' });
    expect(JSON.stringify((await ended(body.runId)).output.payload)).toBe('{"__proto__":"x"}');
  });

  test.each<[string, string | Buffer, number, string]>([
    ['text/plain', 'x'.repeat(256 * 1024 + 1), 413, 'larger than 262144'],
    ['text/plain', Buffer.from('Zoë', 'latin1'), 400, 'not text in utf-8'],
    ['text/plain; charset=klingon', 'a', 415, 'charset'],
    ['application/json', '['.repeat(200) + ']'.repeat(200), 400, 'nests deeper'],
    ['multipart/form-data; boundary=b', 'nonsense', 400, 'multipart'],
  ])('unreadable body %# is refused with its cause', async (type, body, status, cause) => {
    const answer = await post(url, body, { 'content-type': type });
    expect([answer.status, answer.body.error]).toEqual([status, expect.stringContaining(cause)]);
  });

  test('the deployed version, not a newer draft, forwards every digit of a big integer', async () => {
    await liftApprovals(owner);
    const forward = (path: string) => documentOf('forward', [receiver.write('send', path, '{{ input.payload }}')]);
    const { url: at } = await withTrigger(forward('/one'), { kind: 'webhook' });
    await owner.call('save_automation', { automation: forward('/two') });
    expect((await ended((await post(at, '{"order":9007199254740993}')).body.runId)).version).toBe(1);
    expect([receiver.bodies('/one'), receiver.bodies('/two')]).toEqual([[{ order: '9007199254740993' }], []]);
  });

  test('a delivery id makes one run of racing copies, whatever their bodies', async () => {
    const answers = await Promise.all([1, 2, 3, 4, 5, 6].map((n) => post(url, { n }, { 'X-GitHub-Delivery': 'd1' })));
    expect(new Set(answers.map(({ body }) => body.runId)).size).toBe(1);
    expect(answers.filter(({ body }) => body.duplicate)).toHaveLength(5);
    expect((await post(url, { n: 1 }, { 'X-GitHub-Delivery': 'd2' })).body.duplicate).toBeUndefined();
  });

  test('without an id, the same bytes are a duplicate for two minutes', async () => {
    const { runId } = (await post(url, 'same')).body;
    expect((await post(url, 'same')).body).toEqual({ runId, duplicate: true });
    await tale.sql(`UPDATE run_keys SET expires_at = expires_at - interval '2 minutes'`);
    expect((await post(url, 'same')).body.runId).not.toBe(runId);
    expect((await post(url, 'other', { 'X-GitHub-Delivery': 'd1' })).body.duplicate).toBe(true);
  });

  test('a token is shown once, survives a change, and ends by rotation, another kind or deletion', async () => {
    const first = await withTrigger(transform('tokens'), { kind: 'webhook' });
    const set = (trigger: object) => owner.call('set_trigger', { name: 'tokens', trigger });
    const statusAt = async (at: string) => (await post(at, {})).status;
    expect((await set({ kind: 'webhook', enabled: false })).token).toBeUndefined();
    expect(await statusAt(first.url)).toBe(404);
    await set({ kind: 'webhook' });
    expect([await statusAt(first.url), (await new Client(first.url).get('')).status]).toEqual([202, 404]);
    const second = await set({ kind: 'webhook', rotateToken: true });
    expect([await statusAt(first.url), await statusAt(second.url)]).toEqual([404, 202]);
    const stored = await tale.sql('SELECT t::text FROM triggers t UNION ALL SELECT e::text FROM audit_events e');
    expect(JSON.stringify([stored, await triggerOf('tokens'), tale.server.output])).not.toContain(second.token);
    expect((await set(NEW_YEAR)).revoked).toBe('webhook');
    const third = (await owner.put('/api/v1/automations/tokens/triggers', { kind: 'webhook' })).body;
    expect([await statusAt(second.url), await statusAt(third.url)]).toEqual([404, 202]);
    expect((await owner.delete('/api/v1/automations/tokens/triggers')).body.deleted).toBe(true);
    expect(await statusAt(third.url)).toBe(404);
    expect((await owner.call('delete_trigger', { name: 'tokens' })).deleted).toBe(false);
  });

  test('a refused delivery tells the sender and the trigger why, and can be sent again', async () => {
    const inputs = { type: 'object', properties: { payload: { type: 'object' } } };
    await owner.call('save_automation', { automation: transform('strict', undefined, { inputs }) });
    const { url: at } = await owner.call('set_trigger', { name: 'strict', trigger: { kind: 'webhook' } });
    expect((await post(at, {})).status).toBe(409);
    expect((await triggerOf('strict')).lastSkipReason).toBe('not_deployed');
    await owner.call('deploy_automation', { name: 'strict', version: 1 });
    expect((await post(at, [])).body.code).toBe('AUTOMATION_INPUT_INVALID');
    const { body } = await post(at, {});
    expect(body.duplicate).toBeUndefined();
    expect(await triggerOf('strict')).toMatchObject({ lastSkipReason: 'start_refused', lastRunId: body.runId });
  });

  test('the path names the project, and what a member cannot read stays out of the trigger', async () => {
    await tale.sql(
      `INSERT INTO teams (id, organization_id, name) SELECT 'team_a', id, 'A' FROM organizations WHERE slug = 'default'`,
    );
    const [open, closed] = [await newProject(), await newProject({ teamIds: ['team_a'] })];
    const { url: at } = await withTrigger(transform('scoped'), { kind: 'webhook' });
    const inProject = (id: string) => post(at.replace('/api/', `/api/projects/${id}/`), {});
    expect((await inProject(closed)).body.code).toBe('PROJECT_NOT_FOUND');
    await owner.call('set_automation_projects', { name: 'scoped', add: [open, closed] });
    expect((await post(at, {})).body.code).toBe('AUTOMATION_PROJECT_SCOPE_REQUIRED');
    const [first, second] = [(await inProject(open)).body, (await inProject(closed)).body];
    expect([(await ended(first.runId)).projectId, (await ended(second.runId)).projectId]).toEqual([open, closed]);
    expect((await triggerOf('scoped', await tale.addMember('member'))).lastRunId).toBe(first.runId);
    const { warnings } = await owner.call('set_trigger', { name: 'scoped', trigger: NEW_YEAR });
    expect(warnings).toMatchObject([{ code: 'TRIGGER_PROJECT_AMBIGUOUS' }]);
  });

  test('a spent budget gives 429 for that trigger alone', async () => {
    const { url: at } = await withTrigger(transform('flooded'), { kind: 'webhook' });
    const { id } = await triggerOf('flooded');
    await tale.sql(`INSERT INTO budget_buckets VALUES ($1, -100000, 0, now())`, [`webhook/${id}`]);
    const answer = await post(at, {});
    expect([answer.status, Number(answer.headers.get('retry-after')) > 0]).toEqual([429, true]);
    expect((await post(url, 'unaffected')).status).toBe(202);
  });
});

describe('schedules', () => {
  test.concurrent(
    'each due time makes one run of the deployed version, through redeploys and racing workers',
    async () => {
      await withTrigger(transform('versions', 'return { version: 1, ...input.value };'), NEW_YEAR);
      const expected = [];
      for (let version = 1; version <= 3; version++) {
        await owner.call('save_automation', {
          automation: transform('versions', `return { version: ${version + 1}, ...input.value };`),
        });
        expected.push({ version, trigger: 'schedule', firedAt: await makeDue('versions') });
        await ended((await triggerOf('versions')).lastRunId);
        await owner.call('deploy_automation', { name: 'versions', version: version + 1 });
      }
      const runs = await Promise.all((await runsOf('versions')).toReversed().map(({ runId }: any) => ended(runId)));
      expect(runs.map(({ output }) => output)).toEqual(expected);
      expect(runs.map(({ version }) => version)).toEqual([1, 2, 3]);
      await owner.call('delete_trigger', { name: 'versions' });
      expect(
        await tale.sql(`SELECT FROM triggers t JOIN automations a ON a.id = automation_id WHERE name = 'versions'`),
      ).toEqual([]);
    },
  );

  test.concurrent('schedules that are due together each fire once, even while they are set again', async () => {
    const names = Array.from({ length: 12 }, (_, index) => `many/${index}`);
    await Promise.all(names.map((name) => withTrigger(transform(name), NEW_YEAR)));
    const ofMany = `automation_id IN (SELECT id FROM automations WHERE name LIKE 'many/%')`;
    await tale.sql(`UPDATE triggers SET next_run_at = now() WHERE ${ofMany}`);
    await eventually(async () => {
      await Promise.all(names.map((name) => owner.call('set_trigger', { name, trigger: NEW_YEAR })));
      return (await tale.sql(`SELECT FROM triggers WHERE next_run_at <= now() AND ${ofMany}`)).length === 0;
    });
    const fired = await tale.sql(`SELECT name FROM runs WHERE ${ofMany} ORDER BY name`);
    expect(fired.map(({ name }) => name)).toEqual(names.toSorted());
  });

  test.concurrent('after an outage, `latest` runs the last missed time once and `skip` runs none', async () => {
    const hour = new Date(Date.now() - 12 * 3_600_000).getUTCHours();
    for (const catchUp of ['latest', 'skip']) {
      await withTrigger(transform(catchUp), { kind: 'schedule', cron: `0 ${hour} * * *`, catchUp });
    }
    await Promise.all([makeDue('latest', '3 days'), makeDue('skip', '3 days')]);
    const [latest, skip] = [await triggerOf('latest'), await triggerOf('skip')];
    expect((await ended(latest.lastRunId)).output.firedAt).toBe(latest.nextRunAt - 86_400_000);
    expect([(await runsOf('latest')).length, (await runsOf('skip')).length]).toEqual([1, 0]);
    expect(latest).toMatchObject({
      lastSkipReason: 'missed_occurrences',
      lastSkipDetail: expect.stringMatching(/^3 due/),
    });
    expect(skip).toMatchObject({
      lastSkipReason: 'missed_occurrences',
      lastSkipDetail: expect.stringMatching(/^4 due/),
    });
    await makeDue('skip', '9 minutes');
    expect(await runsOf('skip')).toHaveLength(1);
  });

  test.concurrent(
    'five failures in a row pause it and tell the developers; a success starts the count again',
    async () => {
      const fire = async () => {
        await makeDue('flaky');
        await ended((await triggerOf('flaky')).lastRunId);
        return triggerOf('flaky');
      };
      await withTrigger(transform('flaky', 'throw new Error("no");'), NEW_YEAR);
      const first = await fire();
      expect(first).toMatchObject({
        consecutiveFailures: 1,
        lastFailureCode: 'node_error',
        lastFailedRunId: first.lastRunId,
      });
      await owner.deploy(transform('flaky'));
      expect((await fire()).consecutiveFailures).toBe(0);
      await owner.call('deploy_automation', { name: 'flaky', version: 1 });
      for (const consecutiveFailures of [1, 2, 3, 4])
        expect(await fire()).toMatchObject({ consecutiveFailures, enabled: true });
      expect(await fire()).toMatchObject({ enabled: false, nextRunAt: null, lastSkipReason: 'paused_after_failures' });
      const { notifications } = (await owner.get('/api/v1/notifications')).body;
      expect(notifications).toContainEqual(expect.objectContaining({ title: 'The schedule of flaky is paused' }));
      await owner.call('set_trigger', { name: 'flaky', trigger: NEW_YEAR });
      expect(await triggerOf('flaky')).toMatchObject({ enabled: true, consecutiveFailures: 0, lastSkipReason: null });
    },
  );

  test.concurrent("an upstream's outage does not count towards the pause, and its refusal does", async () => {
    await withTrigger(documentOf('upstream', [receiver.read('get', '/status')]), NEW_YEAR);
    for (const [status, count] of [
      [503, 0],
      [500, 0],
      [404, 1],
    ]) {
      receiver.on('/status', (_request, response) => void (response.statusCode = status));
      await makeDue('upstream');
      expect((await ended((await triggerOf('upstream')).lastRunId)).status).toBe('failed');
      expect((await triggerOf('upstream')).consecutiveFailures).toBe(count);
    }
  });

  test.concurrent('behind a run that holds the only slot, one run waits and later firings are skipped', async () => {
    await withTrigger(action('slow', 'wait.sleep', { seconds: 3600 }, { concurrency: { limit: 1 } }), NEW_YEAR);
    for (const waitingFor of ['sleep', 'room']) {
      await makeDue('slow');
      await eventually(async () => (await runsOf('slow'))[0].waitingFor === waitingFor);
    }
    await makeDue('slow');
    expect((await triggerOf('slow')).lastSkipDetail).toContain('still waiting');
    const runs = await runsOf('slow');
    expect(runs).toHaveLength(2);
    for (const { runId } of runs) expect((await owner.call('cancel_run', { runId })).cancelled).toBe(true);
    await makeDue('slow');
    expect(await runsOf('slow')).toHaveLength(3);
  });

  test.concurrent('a stored schedule that can no longer be read stops, and says why', async () => {
    await withTrigger(transform('withdrawn'), { ...NEW_YEAR, timezone: 'Asia/Tokyo' });
    await tale.sql(`UPDATE triggers SET definition = replace(definition::text, 'Tokyo', 'Edo')::json
                    WHERE automation_id = (SELECT id FROM automations WHERE name = 'withdrawn')`);
    await makeDue('withdrawn');
    expect(await triggerOf('withdrawn')).toMatchObject({
      lastSkipReason: 'unusable_cron',
      nextRunAt: null,
      lastRunId: null,
    });
  });

  test.concurrent('a schedule whose starts are refused tells the developers once', async () => {
    const projectId = await newProject();
    await withTrigger(transform('shelved'), NEW_YEAR, { projectId });
    await owner.patch(`/api/v1/projects/${projectId}`, { archived: true });
    await makeDue('shelved');
    await makeDue('shelved');
    const { notifications } = (await owner.get('/api/v1/notifications')).body;
    expect(notifications.filter(({ title }: any) => title.includes('shelved'))).toMatchObject([
      { kind: 'trigger.refused', message: expect.stringContaining('archived') },
    ]);
  });
});

describe('events', () => {
  const on = (event: string) => ({ kind: 'event', event });
  const newTask = async (projectId: string) =>
    (await owner.post(`/api/v1/projects/${projectId}/tasks`, { title: 'Task' })).body.id;

  test('each event starts a run in its project with the documented payload', async () => {
    const { events } = await owner.call('list_events');
    for (const { name } of events) await withTrigger(transform(`on/${name.replaceAll(/[._]/g, '-')}`), on(name));
    const { user } = (await owner.get('/api/v1/me')).body;
    const projectId = await newProject({ name: 'Launch' });
    const taskId = await newTask(projectId);
    await owner.patch(`/api/v1/tasks/${taskId}`, { status: 'todo' });
    await owner.patch(`/api/v1/tasks/${taskId}`, { status: 'todo', priority: 'p1' });
    const body = `Hello @${user.email}`;
    await owner.post(`/api/v1/tasks/${taskId}/comments`, { body });
    await outboxIsEmpty();
    const byUser = { taskId, projectId, actorType: 'user', actorId: user.id };
    const comment = {
      body,
      bodyText: `Hello @${user.name}`,
      projectId,
      taskId,
      mentions: [{ type: 'user', id: user.id }],
    };
    const payloads = {
      'project.created': { projectId, name: 'Launch', actorId: user.id },
      'task.created': byUser,
      'task.status_changed': { ...byUser, fromStatus: 'backlog', toStatus: 'todo' },
      'comment.created': { comment },
      'comment.mentioned': { comment },
    };
    for (const { name: event } of events) {
      const name = `on/${event.replaceAll(/[._]/g, '-')}`;
      const runs = await runsOf(name);
      expect(runs).toMatchObject([{ projectId, startedVia: 'event' }]);
      expect((await ended(runs[0].runId)).output).toEqual({ trigger: 'event', event, payload: payloads[event] });
      await owner.call('delete_trigger', { name });
    }
  });

  test("a run's events do not restart it, and an event's run starts no other", async () => {
    const projectId = await newProject();
    const taskId = await newTask(projectId);
    for (const name of ['ping', 'pong']) {
      await withTrigger(action(name, 'task.comment', { taskId, body: name }), on('comment.created'), { projectId });
    }
    await owner.call('run_deployed', { name: 'ping' });
    await outboxIsEmpty();
    await ended((await runsOf('pong'))[0].runId);
    await outboxIsEmpty();
    const { comments } = (await owner.get(`/api/v1/tasks/${taskId}/comments`)).body;
    expect(comments.map(({ body }: any) => body)).toEqual(['ping', 'pong']);
    expect([(await runsOf('ping')).length, (await runsOf('pong')).length]).toEqual([1, 1]);
  });

  test('events elsewhere, and task events while task_automation is off, start nothing', async () => {
    const [here, elsewhere] = [await newProject(), await newProject()];
    await withTrigger(transform('local'), on('task.created'), { projectId: here });
    await newTask(elsewhere);
    await setPolicy(owner, 'task_automation', { enabled: false, reason: 'Migration' });
    await newTask(here);
    await outboxIsEmpty();
    expect(await triggerOf('local')).toMatchObject({
      lastRunId: null,
      lastSkipDetail: expect.stringContaining('Migration'),
    });
    await setPolicy(owner, 'task_automation', { enabled: true });
    await newTask(here);
    await outboxIsEmpty();
    expect(await runsOf('local')).toHaveLength(1);
  });

  // The embedded database serves one process, which always takes jobs.
  (onServers ? test : test.skip)('events committed while no worker runs each start one run afterwards', async () => {
    const projectId = await newProject();
    await withTrigger(transform('later'), on('task.created'), { projectId });
    await Promise.all(tale.programs.filter((program: any) => program.role).map((program) => program.stop('SIGKILL')));
    const api = await tale.serve('api', { PORT: tale.server.env.PORT });
    await Promise.all([1, 2, 3].map(() => newTask(projectId)));
    expect(await runsOf('later')).toEqual([]);
    await api.stop('SIGKILL');
    await tale.restart();
    await outboxIsEmpty();
    expect(await runsOf('later')).toHaveLength(3);
  });
});
