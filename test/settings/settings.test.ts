import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { hashValue } from '../../src/infra/ids.js';
import { Installation, onServers } from '../support/installation.ts';
import { applySettings, planned, policyChange, setPolicy } from '../support/settings.ts';
import { signIn } from '../support/sign-in.ts';

let tale: Installation;
beforeAll(async () => void (tale = await Installation.start()));
afterAll(() => tale.close());

let organizations = 0;
async function newAdmin() {
  const slug = `org-${++organizations}`;
  return Object.assign(await tale.addMember('admin', slug), { slug });
}

const SECRET = `ghp_${'x'.repeat(30)}`;
const MASK = { masked: true, preview: '…' };
const colour = (accentColor: string) => ({ kind: 'branding', op: 'set', config: { accentColor } });
const uploads = (maxFileSizeBytes: number) => policyChange('upload_policy', { enabled: true, maxFileSizeBytes });
const deployment = (config: object) => ({ kind: 'deployment', op: 'set', config: { version: 1, ...config } });
const instructions = (projectId: string, text: unknown) => ({
  kind: 'project-instructions',
  op: 'set',
  config: { projectId, instructions: text },
});
const planOne = async (client, change: object) =>
  (await client.call('plan_settings', { changes: [change] })).changes[0];
const read = async (client, kind: string, more = {}) => client.call('get_settings', { kinds: [kind], ...more });
const keysOf = (list: { key: string }[]) => list.map(({ key }) => key);

describe('reading', () => {
  test('the catalog says what is served and what the role may do', async () => {
    const rights = async (client) => {
      const { kinds, resources, refused, nextCursor } = await client.call('get_settings');
      expect([resources, refused, nextCursor]).toEqual([[], [], null]);
      return Object.fromEntries(kinds.map(({ kind, available, read, write }) => [kind, [available, read, write]]));
    };
    expect(await rights(tale.owner)).toMatchObject({
      governance: [true, true, true],
      deployment: [true, true, true],
      'project-dispatch': [false, false, false],
    });
    expect(await rights(await tale.addMember('admin'))).toMatchObject({ deployment: [true, true, false] });
    expect(await rights(await tale.addMember('member'))).toMatchObject({
      governance: [true, true, false],
      deployment: [true, false, false],
    });
  });

  test('members read only the policies meant for them, and other organizations none', async () => {
    const admin = await newAdmin();
    await applySettings(admin, uploads(10), policyChange('embedding', { enabled: false }));
    const member = await tale.addMember('member', admin.slug);
    expect(keysOf((await read(admin, 'governance')).resources)).toEqual([
      'governance/embedding',
      'governance/upload_policy',
    ]);
    expect(keysOf((await read(member, 'governance')).resources)).toEqual(['governance/upload_policy']);
    expect((await read(member, 'governance', { ids: ['embedding'] })).refused).toMatchObject([{ code: 'FORBIDDEN' }]);
    expect((await read(await newAdmin(), 'governance')).resources).toEqual([]);
  });

  test('a refused kind does not hide the others', async () => {
    const admin = await newAdmin();
    await applySettings(admin, colour('#112233'));
    const answer = await admin.call('get_settings', { kinds: ['task-instructions', 'branding', 'project-dispatch'] });
    expect(answer.resources).toEqual([
      { kind: 'branding', id: null, key: 'branding', hash: expect.any(String), config: { accentColor: '#112233' } },
    ]);
    expect(answer.refused.map(({ code }) => code)).toEqual(['SETTINGS_IDS_REQUIRED', 'SETTINGS_KIND_UNAVAILABLE']);
  });

  test.each([
    [{ kinds: ['nothing'] }, 'INVALID_ARGUMENTS'],
    [{ kinds: ['branding', 'governance'], ids: ['a'] }, 'INVALID_ARGUMENTS'],
    [{ kinds: ['governance'], cursor: 'nonsense' }, 'INVALID_CURSOR'],
  ])('get_settings %j is %s', async (args, code) => {
    expect((await tale.owner.refused('get_settings', args)).code).toBe(code);
  });

  test('pages stay near 200,000 characters and give each resource once', async () => {
    const admin = await newAdmin();
    const ids = [];
    for (let n = 0; n < 25; n++) ids.push((await admin.post('/api/v1/projects', { name: `P${n}` })).body.id);
    await applySettings(admin, ...ids.map((id) => instructions(id, 'word '.repeat(4000))));
    for (const selection of [{}, { ids }]) {
      const seen = [];
      let cursor;
      do {
        const page = await read(admin, 'project-instructions', { ...selection, cursor });
        expect(JSON.stringify(page).length).toBeLessThan(205_000);
        seen.push(...page.resources.map(({ id }) => id));
        cursor = page.nextCursor ?? undefined;
        expect(page.cursors['project-instructions']).toBe(cursor);
      } while (cursor);
      expect(seen).toEqual(ids);
    }
  });

  test('the reference and the form schemas come from the definitions', async () => {
    const { docs } = await tale.owner.call('get_docs', { topic: 'settings' });
    const { policies } = (await tale.owner.get('/api/v1/settings/policies')).body;
    const { kinds } = (await tale.owner.get('/api/v1/settings/kinds')).body;
    for (const { key, kind, schema } of [...policies, ...kinds.filter(({ available }) => available)]) {
      expect(docs).toContain(`### ${key ?? kind}\n`);
      for (const field of Object.keys(schema.properties ?? {})) expect(docs).toContain(`- \`${field}`);
    }
    expect(docs).toContain('`threads?`: integer from 1 to 64');
    expect(docs).toContain('BRANDING_IMAGE_UNKNOWN');
  });
});

describe('planning and applying', () => {
  test('the published example gives the published plan', async () => {
    const admin = await newAdmin();
    const config = { minLength: 12, requireUpper: true, requireLower: true, requireDigit: true, requireSpecial: true };
    const { applied } = await setPolicy(admin, 'password_policy', { ...config, rotationDays: 0 });
    const changes = [policyChange('password_policy', { ...config, rotationDays: 90 })];
    expect(await admin.call('plan_settings', { changes })).toEqual({
      ok: true,
      changes: [
        {
          kind: 'governance',
          id: 'password_policy',
          key: 'governance/password_policy',
          op: 'set',
          action: 'update',
          currentHash: applied[0].hash,
          diff: [{ path: '/rotationDays', before: 0, after: 90 }],
          effects: ['may-lock-out-members'],
          risk: 'critical',
        },
      ],
    });
    expect((await read(admin, 'governance')).resources[0].config.rotationDays).toBe(0);
  });

  test.each([
    [policyChange('retention_policy', {}), 'SETTINGS_TALE_ONLY'],
    [policyChange('dsar_governance', {}), 'SETTINGS_TALE_ONLY'],
    [policyChange('conversation_routing', {}), 'UNKNOWN_POLICY_TYPE'],
    [policyChange('constructor', {}), 'UNKNOWN_POLICY_TYPE'],
    [
      policyChange('embedding', { enabled: true, frameAncestors: ['https://a.example;script-src'] }),
      'SETTINGS_INVALID',
    ],
    [policyChange('embedding', { enabled: true, frameAncestors: [SECRET] }), 'SECRET_ARGUMENT_REFUSED'],
    [{ kind: 'governance', op: 'set', config: {} }, 'SETTINGS_ID_REQUIRED'],
    [{ kind: 'governance', id: 'embedding', op: 'delete' }, 'INVALID_ARGUMENTS'],
    [{ kind: 'branding', op: 'act', act: 'polish' }, 'INVALID_ARGUMENTS'],
    [{ ...colour('#000000'), id: 'one' }, 'SETTINGS_ID_INVALID'],
    [{ ...instructions('a', ''), id: 'b' }, 'SETTINGS_ID_INVALID'],
    [{ kind: 'branding', op: 'set', config: { accentColor: MASK } }, 'SECRET_ARGUMENT_REFUSED'],
    [{ kind: 'branding', op: 'set', config: { logoFilename: 'none.png' } }, 'BRANDING_IMAGE_UNKNOWN'],
    [{ kind: 'project-dispatch', id: 'p', op: 'set', config: {} }, 'SETTINGS_KIND_UNAVAILABLE'],
    [deployment({}), 'FORBIDDEN_INSTANCE_ADMIN'],
    [uploads(2), 'SETTINGS_DUPLICATE'],
  ])('plan and apply both refuse %j as %s, and nothing is written', async (change, code) => {
    const admin = await newAdmin();
    const args = await planned(admin, uploads(1), change);
    const plan = await admin.call('plan_settings', { changes: args.changes });
    expect(plan).toMatchObject({ ok: false, changes: [{ action: 'create' }, { refusal: { code } }] });
    expect(plan.changes[1].action).toBeUndefined();
    const refusal = await admin.refused('apply_settings', args);
    expect(refusal).toMatchObject({ code, applied: [], failed: { code }, skipped: [{ id: 'upload_policy' }] });
    expect(JSON.stringify([plan, refusal])).not.toContain(SECRET);
    expect((await read(admin, 'governance')).resources).toEqual([]);
  });

  test('a field that nothing enforces is refused by name', async () => {
    const { refusal } = await planOne(tale.owner, deployment({ sandboxRuntime: { tier: 'gvisor', threads: 0 } }));
    expect(refusal.code).toBe('SETTINGS_INVALID');
    expect(refusal.data.issues.map(({ path }) => path)).toEqual([
      '/config/sandboxRuntime/threads',
      '/config/sandboxRuntime/tier',
    ]);
    const change = { kind: 'branding', op: 'set', config: JSON.parse('{"__proto__": {}}') };
    expect((await planOne(tale.owner, change)).refusal.data.issues[0].path).toBe('/config/__proto__');
  });

  test('a developer cannot write a policy', async () => {
    expect((await planOne(await tale.addMember('developer'), uploads(1))).refusal.code).toBe('FORBIDDEN');
  });

  test('expected must hold exactly the changed keys, with their current hashes', async () => {
    const admin = await newAdmin();
    const [{ hash }] = (await applySettings(admin, colour('#000001'))).applied;
    const changes = [uploads(1), colour('#000002')];
    const refused = (expected: object) => admin.refused('apply_settings', { changes, expected });
    const created = { 'governance/upload_policy': null };
    expect((await refused(created)).code).toBe('INVALID_ARGUMENTS');
    expect((await refused({ ...created, branding: hash, deployment: null })).code).toBe('INVALID_ARGUMENTS');
    expect(await refused({ ...created, branding: null })).toMatchObject({
      code: 'SETTINGS_STALE',
      data: { currentHash: hash },
      failed: { key: 'branding', currentHash: hash },
    });
    expect((await read(admin, 'governance')).resources).toEqual([]);
  });

  test('changes run in kind order, and a failure stops the rest and undoes nothing', async () => {
    const admin = await newAdmin();
    const project = (await admin.post('/api/v1/projects', { name: 'P' })).body.id;
    await tale.sql(`ALTER TABLE branding ADD CHECK (config ->> 'accentColor' <> '#bad000')`);
    const args = await planned(admin, instructions(project, 'Be brief.'), colour('#bad000'), uploads(1));
    expect(await admin.refused('apply_settings', args)).toMatchObject({
      code: 'INTERNAL_ERROR',
      applied: [{ key: 'governance/upload_policy', action: 'create' }],
      failed: { key: 'branding' },
      skipped: [{ key: `project-instructions/${project}` }],
    });
    const { events } = (await admin.get('/api/v1/audit/events?subjectType=setting')).body;
    expect(events).toMatchObject([
      { action: 'setting.created', personId: admin.id, metadata: { via: 'mcp', tool: 'apply_settings', risk: 'high' } },
    ]);
  });

  test('of racing applies on one hash, one wins', async () => {
    const admin = await newAdmin();
    const doors = [admin, onServers ? admin.at((await tale.serve('api')).url) : admin];
    for (const round of [1, 2]) {
      const { expected } = await planned(admin, uploads(0));
      const attempt = (n: number) =>
        doors[n % 2].attempt('apply_settings', { changes: [uploads(round * 100 + n)], expected });
      const results = await Promise.all(Array.from({ length: 10 }, (_, n) => attempt(n)));
      const winner = results.findIndex(({ isError }) => !isError);
      expect(results.filter(({ answer }) => answer.code === 'SETTINGS_STALE')).toHaveLength(9);
      expect((await read(admin, 'governance')).resources).toMatchObject([
        { hash: results[winner].answer.applied[0].hash, config: { maxFileSizeBytes: round * 100 + winner } },
      ]);
    }
  });

  test('for every kind and policy, the apply agrees with the plan and a read can be written back', async () => {
    const { owner } = tale;
    const projectId = (await owner.post('/api/v1/projects', { name: 'Round trip' })).body.id;
    const taskId = (await owner.post(`/api/v1/projects/${projectId}/tasks`, { title: 'T' })).body.id;
    const { policies } = (await owner.get('/api/v1/settings/policies')).body;
    const changes = [
      ...policies.map(({ key, defaults }) => policyChange(key, defaults)),
      colour('#ABCDEF'),
      instructions(projectId, ' Zeile\r\n😀 '),
      { kind: 'task-instructions', op: 'set', config: { projectId, taskId, description: 'Do it.' } },
      deployment({ sandboxRuntime: { threads: 1 } }),
    ];
    const plan = await owner.call('plan_settings', { changes });
    expect(plan.changes.at(-1)).toMatchObject({ effects: ['restart-required'], risk: 'critical' });
    const { applied } = await applySettings(owner, ...changes);
    expect(applied).toMatchObject(plan.changes.map(({ key, action }) => ({ key, action })));

    const writeBack = [];
    for (const { kind, id, hash } of applied) {
      const [resource] = (await read(owner, kind, id ? { ids: [id] } : {})).resources;
      expect(resource.hash).toBe(hash);
      writeBack.push({ kind, id: resource.id, op: 'set', config: resource.config });
      expect(await planOne(owner, writeBack.at(-1))).toMatchObject({ action: 'unchanged', diff: [], risk: 'low' });
    }
    const again = await applySettings(owner, ...writeBack);
    expect(again.applied).toEqual(applied.map((entry) => ({ ...entry, action: 'unchanged' })));
  });

  test('a pasted key is masked in reads, diffs and the audit log, and its mask keeps it', async () => {
    const admin = await newAdmin();
    const project = (await admin.post('/api/v1/projects', { name: 'P' })).body.id;
    await tale.sql('UPDATE projects SET instructions = $2 WHERE id = $1', [project, `Use ${SECRET}.`]);
    const [{ config, hash }] = (await read(admin, 'project-instructions')).resources;
    expect(config.instructions).toEqual(MASK);
    expect((await applySettings(admin, instructions(project, MASK))).applied).toMatchObject([
      { action: 'unchanged', hash },
    ]);
    const diff = [{ path: '/instructions', before: MASK, after: 'Ask first.' }];
    expect((await planOne(admin, instructions(project, 'Ask first.'))).diff).toEqual(diff);
    await applySettings(admin, instructions(project, 'Ask first.'));
    expect((await admin.get('/api/v1/audit/events?limit=1')).body.events[0].metadata.diff).toEqual(diff);
  });

  test('a secret in the field that names a resource is refused, and not repeated as its id', async () => {
    const plan = await planOne(await newAdmin(), instructions(SECRET, ''));
    expect(plan.refusal).toMatchObject({
      code: 'SECRET_ARGUMENT_REFUSED',
      data: { places: [{ pointer: '/config/projectId' }] },
    });
    expect(JSON.stringify(plan)).not.toContain(SECRET);
  });

  test('a hash is no test for a guess of masked text, and outlasts a rotation of the encryption key', async () => {
    const [admin, other] = [await newAdmin(), await newAdmin()];
    const hashOf = async (client) => (await applySettings(client, colour('#010203'))).applied[0].hash;
    const hash = await hashOf(admin);
    expect(hash).toMatch(/^[\da-f]{64}$/);
    expect([hashValue(colour('#010203').config), await hashOf(other)]).not.toContain(hash);

    const newKey = tale.env.TALE_ENCRYPTION_KEY && randomBytes(32).toString('base64');
    const rotation = await tale.command(['rotate-key'], { env: { TALE_NEW_ENCRYPTION_KEY: newKey } });
    expect(rotation).toMatchObject({ code: 0 });
    tale.env.TALE_ENCRYPTION_KEY = newKey;
    await tale.restart('SIGTERM', { TALE_ENCRYPTION_KEY: newKey });
    expect((await read(admin, 'branding')).resources).toMatchObject([{ hash }]);
  });

  test('the reference explains the refusals of project kinds, and retention points to its own route', async () => {
    const admin = await newAdmin();
    const { id: projectId } = (await admin.post('/api/v1/projects', { name: 'P' })).body;
    await admin.patch(`/api/v1/projects/${projectId}`, { archived: true });
    const task = { kind: 'task-instructions', op: 'set', config: { projectId, taskId: 'none', description: '' } };
    const changes = [instructions('none', ''), instructions(projectId, ''), task, policyChange('retention_policy', {})];
    const refusals = (await admin.call('plan_settings', { changes })).changes.map(({ refusal }) => refusal);
    const codes = refusals.map(({ code }) => code);
    expect(codes).toEqual(['PROJECT_NOT_FOUND', 'PROJECT_ARCHIVED', 'TASK_NOT_FOUND', 'SETTINGS_TALE_ONLY']);
    expect(refusals[3].hint).toContain('/api/v1/retention');
    const { docs } = await admin.call('get_docs', { topic: 'settings' });
    for (const code of [...codes, 'APPROVAL_ALLOWANCE_INVALID', 'STANDARD_AGENT_HARNESS_INVALID'])
      expect(docs).toContain(`- \`${code}\`: `);
  });

  test('over REST a signed-in person passes the same checks, and a key cannot write', async () => {
    const admin = await newAdmin();
    const args = { changes: [colour('#010203')], expected: { branding: null } };
    expect((await admin.post('/api/v1/settings/apply', args)).status).toBe(403);
    const member = await signIn(tale, (await tale.addMember('member', admin.slug)).email);
    expect(await member.post('/api/v1/settings/apply', args)).toMatchObject({
      status: 403,
      body: { code: 'FORBIDDEN' },
    });
    const person = await signIn(tale, admin.email);
    const { changes } = args;
    expect((await person.post('/api/v1/settings/plan', { changes })).body).toEqual(
      await admin.call('plan_settings', { changes }),
    );
    expect((await person.post('/api/v1/settings/apply', args)).status).toBe(200);
    expect(await person.post('/api/v1/settings/apply', args)).toMatchObject({
      status: 409,
      body: { code: 'SETTINGS_STALE' },
    });
    expect((await member.get('/api/v1/settings/kinds/branding')).body.resources).toEqual(
      (await read(admin, 'branding')).resources,
    );
    expect((await member.get('/api/v1/settings/kinds/governance?id=embedding')).status).toBe(403);
  });
});
