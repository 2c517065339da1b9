import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { Client } from '../support/client.ts';
import { documentOf } from '../support/documents.ts';
import { Installation, onServers, OWNER } from '../support/installation.ts';
import { MailServer } from '../support/mail-server.ts';
import { setPolicy } from '../support/settings.ts';
import { sessionOf, signIn } from '../support/sign-in.ts';
import { eventually } from '../support/wait.ts';
import { auditedActions, newOrganization, outcome, signedInMember } from './fixtures.ts';

const PASSWORD = 'Invited-password-3';

let tale: Installation;
beforeAll(async () => {
  tale = await Installation.start({ TALE_DEPLOYMENT_EDITORS: `${OWNER.email}, Operator@Example.com` });
});
afterAll(() => tale.close());

const invite = (admin: Client, email: string, role = 'member') => admin.post('/api/v1/invitations', { email, role });
const accept = (token: string, client = new Client(tale.server.url), password = PASSWORD) =>
  client.post('/api/auth/accept-invitation', { token, name: 'New Person', password });
const setRole = (admin: Client, id: string, role: string) => admin.patch(`/api/v1/members/${id}`, { role });
const GONE = [404, 'INVITATION_NOT_FOUND'];

test.each([
  ['POST', '/api/v1/api-keys'],
  ['POST', '/api/v1/invitations'],
  ['POST', '/api/v1/organizations'],
  ['PATCH', '/api/v1/members/usr_1'],
  ['DELETE', '/api/v1/members/usr_1'],
  ['POST', '/api/auth/change-password'],
  ...['enrol', 'confirm', 'verify', 'disable', 'recovery-codes'].map((step) => [
    'POST',
    `/api/auth/second-factor/${step}`,
  ]),
])("%s %s refuses even an owner's key", async (method, path) => {
  expect(outcome(await tale.owner.request(method, path, {}))).toEqual([403, 'SIGN_IN_REQUIRED']);
});

describe('invitations', () => {
  test('a token makes one account, signs it in, and is then spent', async () => {
    const { owner, slug } = await newOrganization(tale);
    const { token } = (await invite(owner.app, 'New@Example.com', 'developer')).body;
    const preview = await new Client(tale.server.url).post('/api/auth/preview-invitation', { token });
    expect(preview.body).toMatchObject({ email: 'new@example.com', hasAccount: false, organization: { slug } });
    expect(outcome(await accept(token, undefined, 'weak'))).toEqual([400, 'PASSWORD_TOO_WEAK']);
    const answers = await Promise.all([1, 2, 3].map(() => accept(token)));
    const accepted = answers.filter(({ status }) => status === 200);
    expect(accepted).toHaveLength(1);
    expect(accepted[0].headers.get('set-cookie')).not.toContain('Secure');
    const person = sessionOf(tale, accepted[0]);
    await person.patch('/api/auth/profile', { name: ' Renamed ' });
    expect((await person.get('/api/v1/me')).body).toMatchObject({
      user: { name: 'Renamed' },
      organization: { slug, role: 'developer' },
    });
    expect(outcome(await accept(token, person))).toEqual(GONE);
    expect(outcome(await invite(owner.app, 'NEW@example.com'))).toEqual([409, 'ALREADY_MEMBER']);
    expect(await auditedActions(tale, slug)).toEqual([
      'person.signed_in',
      'invitation.created',
      'invitation.accepted',
      'person.renamed',
    ]);
  });

  test('for an existing account the token neither signs in nor sets a password', async () => {
    const [{ owner }, { owner: guest }] = [await newOrganization(tale), await newOrganization(tale)];
    const { token } = (await invite(owner.app, guest.email)).body;
    for (const client of [undefined, owner.app, guest]) {
      const answer = await accept(token, client);
      expect([...outcome(answer), answer.headers.get('set-cookie')]).toEqual([401, 'SIGN_IN_REQUIRED', null]);
    }
    expect((await accept(token, guest.app)).body.organizations).toHaveLength(2);
    await expect(signIn(tale, guest.email, PASSWORD)).rejects.toThrow('INVALID_CREDENTIALS');
  });

  test('a replaced, revoked or expired invitation is dead, and so is that of a lowered admin', async () => {
    const { owner, slug } = await newOrganization(tale);
    const admin = await signedInMember(tale, 'admin', slug);
    const made = [];
    for (const name of ['a', 'a', 'b', 'c']) made.push((await invite(admin.app, `${name}@example.com`)).body);
    const [replaced, revoked, expired, orphaned] = made;
    expect(outcome(await tale.owner.delete(`/api/v1/invitations/${revoked.id}`))).toEqual(GONE);
    await owner.delete(`/api/v1/invitations/${revoked.id}`);
    await tale.sql(`UPDATE invitations SET expires_at = now() - interval '1 second' WHERE id = $1`, [expired.id]);
    const { invitations } = (await owner.get('/api/v1/invitations')).body;
    expect(invitations.map(({ email, token, isOpen }) => [email, token, isOpen])).toEqual([
      ['b@example.com', undefined, false],
      ['c@example.com', undefined, true],
    ]);
    for (const { token } of [replaced, revoked, expired]) expect(outcome(await accept(token))).toEqual(GONE);
    await setRole(owner.app, admin.id, 'developer');
    expect(outcome(await accept(orphaned.token))).toEqual(GONE);
    await setRole(owner.app, admin.id, 'admin');
    expect(outcome(await accept(orphaned.token))).toEqual(GONE);
  });

  test("nobody invites above their role, and only a deployment editor invites an editor's address", async () => {
    const admin = await signedInMember(tale, 'admin');
    expect(outcome(await invite(admin.app, 'd@example.com', 'owner'))).toEqual([403, 'ROLE_FORBIDDEN']);
    expect(outcome(await invite(admin.app, 'operator@EXAMPLE.com'))).toEqual([403, 'FORBIDDEN_INSTANCE_ADMIN']);
    expect(outcome(await admin.app.post('/api/v1/organizations', { slug: 'x', name: 'X' }))).toEqual([
      403,
      'FORBIDDEN_INSTANCE_ADMIN',
    ]);

    const editor = sessionOf(tale, await accept((await invite(await signIn(tale), 'operator@example.com')).body.token));
    const create = (slug: string) => editor.post('/api/v1/organizations', { slug, name: 'Acme' });
    expect((await create('Acme')).body).toMatchObject({ slug: 'acme', role: 'owner' });
    expect([outcome(await create('ACME')), outcome(await create('a/b'))]).toEqual([
      [409, 'ORG_SLUG_TAKEN'],
      [400, 'INVALID_BODY'],
    ]);
    expect((await editor.get('/api/auth/session')).body.organizations).toHaveLength(2);
  });

  test.each([
    [{ role: 'member' }, 'email'],
    [{ email: 'no address', role: 'member' }, 'email'],
    [{ email: { a: 1 }, role: 'member' }, 'email'],
    [{ email: 'e@example.com', role: 'disabled' }, 'role'],
    [{ email: 'e@example.com', role: 'member', team: 'x' }, 'team'],
  ])('%j is refused at %s', async (body, path) => {
    const answer = await (await signIn(tale)).post('/api/v1/invitations', body);
    expect(answer.body).toMatchObject({ code: 'INVALID_BODY', data: { issues: [{ path }] } });
  });
});

describe('members', () => {
  test('only an owner makes or unmakes an owner, and the last one stays', async () => {
    const { owner, slug } = await newOrganization(tale);
    const admin = await signedInMember(tale, 'admin', slug);
    expect((await setRole(admin.app, admin.id, 'owner')).status).toBe(403);
    expect((await setRole(admin.app, owner.id, 'member')).status).toBe(403);
    expect((await admin.app.delete(`/api/v1/members/${owner.id}`)).status).toBe(403);
    expect(outcome(await setRole(owner.app, owner.id, 'admin'))).toEqual([409, 'LAST_OWNER']);
    expect(outcome(await owner.app.delete(`/api/v1/members/${owner.id}`))).toEqual([409, 'LAST_OWNER']);
    expect(outcome(await setRole(await signIn(tale), admin.id, 'member'))).toEqual([404, 'MEMBER_NOT_FOUND']);
    await setRole(owner.app, admin.id, 'owner');
    expect((await admin.app.delete(`/api/v1/members/${owner.id}`)).status).toBe(204);
    expect(outcome(await owner.get('/api/v1/me'))).toEqual([403, 'ORG_FORBIDDEN']);
    expect(outcome(await owner.app.post('/api/v1/api-keys', { name: 'k' }))).toEqual([403, 'ORG_FORBIDDEN']);
  });

  test('of owners who all step down at once, one remains', async () => {
    const { owner, slug } = await newOrganization(tale);
    const owners = [owner, ...(await Promise.all([1, 2, 3, 4].map(() => signedInMember(tale, 'owner', slug))))];
    await Promise.all(owners.map(({ app, id }) => setRole(app, id, 'member')));
    const first = (await owner.get('/api/v1/members?limit=3')).body;
    const rest = (await owner.get(`/api/v1/members?cursor=${first.nextCursor}`)).body;
    const roles: string[] = [...first.members, ...rest.members].map(({ role }) => role);
    expect(roles.toSorted()).toEqual(['member', 'member', 'member', 'member', 'owner']);
  });
});

describe('ended access', () => {
  const meIn = (slug: string, client: Client) =>
    client.request('GET', '/api/v1/me', undefined, { 'x-organization-slug': slug });
  const statusIn = async (slug: string, client: Client) => (await meIn(slug, client)).status;

  /** A member of a new organization, and of a second one. */
  async function memberOfTwo() {
    const [here, there] = [await newOrganization(tale), await newOrganization(tale)];
    const member = await signedInMember(tale, 'developer', here.slug);
    await accept((await invite(there.owner.app, member.email)).body.token, member.app);
    return { ...here, other: there.slug, member };
  }

  test('a removed member who is invited again gets in only with what is new', async () => {
    const { owner, slug, other, member } = await memberOfTwo();
    const secondBrowser = await signIn(tale, member.email);
    await owner.app.delete(`/api/v1/members/${member.id}`);
    const accepted = await accept((await invite(owner.app, member.email, 'admin')).body.token, member.app);
    const newKey = async (app: Client) =>
      tale.clientWithKey((await app.post('/api/v1/api-keys', { name: 'k' })).body.key);

    for (const old of [member, secondBrowser, await newKey(secondBrowser)]) {
      expect([await statusIn(slug, old), await statusIn(other, old)]).toEqual([403, 200]);
    }
    expect((await meIn(slug, member)).body.error).toContain('was ended');
    expect(outcome(await member.get('/api/v1/me'))).toEqual([400, 'ORG_SLUG_REQUIRED']);
    expect(await statusIn(slug, member.app)).toBe(401);
    const renewed = sessionOf(tale, accepted);
    for (const fresh of [renewed, await newKey(renewed), await signIn(tale, member.email)]) {
      expect(await statusIn(slug, fresh)).toBe(200);
    }
    const { events } = (await owner.get('/api/v1/audit/events?action=member.removed')).body;
    expect(events[0].metadata.endedKeyIds).toEqual([`key_${member.id}`]);
  });

  test('a disabled member who gets a role again must sign in again', async () => {
    const { owner, slug } = await newOrganization(tale);
    const member = await signedInMember(tale, 'developer', slug);
    for (const role of ['disabled', 'admin']) await setRole(owner.app, member.id, role);
    for (const old of [member, member.app]) expect((await old.get('/api/v1/api-keys')).status).toBe(401);
    expect((await member.post('/api/v1/mcp', { jsonrpc: '2.0', id: 1, method: 'tools/list' })).status).toBe(401);
    expect(await statusIn(slug, await signIn(tale, member.email))).toBe(200);
  });

  test("an admin lists a member's keys and ends one, in that organization alone", async () => {
    const { owner, slug, other, member } = await memberOfTwo();
    const admin = await tale.addMember('admin', slug);
    const { id, key } = (await member.app.post('/api/v1/api-keys', { name: 'Laptop' })).body;
    const keys = `/api/v1/members/${member.id}/api-keys`;
    const names = async () => (await admin.get(keys)).body.keys.map(({ name }) => name).toSorted();
    expect(await names()).toEqual(['Laptop', 'test']);
    expect(outcome(await tale.owner.get(keys))).toEqual([404, 'MEMBER_NOT_FOUND']);
    expect(outcome(await admin.delete(`${keys}/key_${owner.id}`))).toEqual([404, 'API_KEY_NOT_FOUND']);
    expect((await admin.delete(`/api/v1/members/${owner.id}/api-keys/key_${owner.id}`)).status).toBe(403);

    const laptop = tale.clientWithKey(key);
    expect(await statusIn(slug, laptop)).toBe(200);
    for (const _ of [1, 2]) expect((await admin.delete(`${keys}/${id}`)).status).toBe(204);
    expect([await statusIn(slug, laptop), await statusIn(other, laptop)]).toEqual([403, 200]);
    expect([await names(), await statusIn(slug, member)]).toEqual([['test'], 200]);
    expect((await member.get('/api/v1/api-keys')).body.keys).toContainEqual(
      expect.objectContaining({ id, endedIn: [`org_${slug}`] }),
    );
    expect((await owner.get('/api/v1/audit/events?action=api_key.ended')).body.events).toMatchObject([
      { subjectId: id, metadata: { name: 'Laptop', holderId: member.id, apiKeyId: `key_${admin.id}` } },
    ]);
  });

  test('an upgrade ends the keys of those who are out already, and the stored trust in private addresses', async () => {
    const { owner, slug } = await newOrganization(tale);
    const [removed, disabled] = [
      await signedInMember(tale, 'member', slug),
      await signedInMember(tale, 'member', slug),
    ];
    await owner.app.delete(`/api/v1/members/${removed.id}`);
    await setRole(owner.app, disabled.id, 'disabled');
    await setPolicy(tale.owner, 'login_policy', { trustedProxies: ['loopback', 'uniquelocal'] });
    await tale.sql(`ALTER TABLE api_keys DROP ended_in; ALTER TABLE sessions DROP ended_in;
                    DELETE FROM migrations WHERE name LIKE 'EndedAccess%'`);
    await tale.restart();

    await accept((await invite(owner.app, removed.email)).body.token, await signIn(tale, removed.email));
    await setRole(owner.app, disabled.id, 'member');
    for (const old of [removed, removed.app, disabled, disabled.app]) expect(await statusIn(slug, old)).toBe(401);
    const { resources } = (await tale.owner.get('/api/v1/settings/kinds/governance?id=login_policy')).body;
    expect(resources[0].config.trustedProxies).toEqual(['loopback']);
  });

  test('a session that went idle stays ended when the policy is switched off', async () => {
    const { owner, slug } = await newOrganization(tale);
    const member = await signedInMember(tale, 'member', slug);
    await setPolicy(owner, 'session_idle_timeout', { enabled: true });
    await tale.sql(`UPDATE sessions SET last_seen_at = now() - interval '1 hour' WHERE person_id = $1`, [member.id]);
    await setPolicy(owner, 'session_idle_timeout', { enabled: false });
    expect([await statusIn(slug, member.app), await statusIn(slug, owner.app)]).toEqual([401, 200]);
  });
});

// Only real servers can be shared by two processes.
(onServers ? test : test.skip)('a revocation and a policy change in one process hold in another', async () => {
  const other = await tale.serve('api');
  const { owner, slug } = await newOrganization(tale);
  const [editor, leaver] = [await signedInMember(tale, 'editor', slug), await signedInMember(tale, 'admin', slug)];
  const answers = (client: Client, status: number) =>
    eventually(async () => (await client.at(other.url).get('/api/v1/projects')).status === status);
  const upload = async (name: string) =>
    (await owner.at(other.url).post(`/api/v1/knowledge/documents?name=${name}`, Buffer.from('Notes'))).body.code;
  // The other process has read each of these before it changes.
  for (const client of [editor, editor.app, leaver, leaver.app]) await answers(client, 200);
  expect(await upload('before.txt')).toBeUndefined();

  await setPolicy(owner, 'upload_policy', { enabled: true, blockedExtensions: ['txt'] });
  let tries = 0;
  await eventually(async () => (await upload(`after-${tries++}.txt`)) === 'UPLOAD_TYPE_NOT_ALLOWED');
  await editor.app.delete(`/api/v1/api-keys/key_${editor.id}`);
  await setRole(owner.app, leaver.id, 'member');
  // As long as the manual promises.
  await sleep(1000);
  const statuses = [editor, leaver].map(
    async (client) => (await client.at(other.url).get('/api/v1/invitations')).status,
  );
  expect(await Promise.all(statuses)).toEqual([401, 403]);
  await owner.app.delete(`/api/v1/members/${leaver.id}`);
  await answers(leaver, 403);
  await answers(leaver.app, 403);
  await setPolicy(owner, 'two_factor_policy', { enforced: true, gracePeriodDays: 0 });
  await answers(editor.app, 403);
  await other.stop('SIGKILL');
});

test('teams hold members of their own organization, and stay while a project uses them', async () => {
  const { owner, slug } = await newOrganization(tale);
  const [member, outsider] = [await tale.addMember('member', slug), await tale.addMember('admin')];
  const { id } = (await owner.post('/api/v1/teams', { name: 'Sales' })).body;
  const team = `/api/v1/teams/${id}`;
  expect(outcome(await owner.post('/api/v1/teams', { name: 'SALES ' }))).toEqual([409, 'TEAM_NAME_TAKEN']);
  expect(outcome(await outsider.get(`${team}/members`))).toEqual([404, 'TEAM_NOT_FOUND']);
  expect(outcome(await outsider.delete(team))).toEqual([404, 'TEAM_NOT_FOUND']);
  expect(outcome(await owner.put(`${team}/members/${outsider.id}`))).toEqual([404, 'MEMBER_NOT_FOUND']);
  for (const person of [member, member, owner]) await owner.put(`${team}/members/${person.id}`);
  await owner.delete(`${team}/members/${owner.id}`);
  expect((await member.get(`${team}/members`)).body.members).toMatchObject([{ id: member.id }]);
  await owner.app.delete(`/api/v1/members/${member.id}`);
  await owner.patch(team, { name: 'Field' });
  expect((await owner.get('/api/v1/teams')).body.teams).toEqual([{ id, name: 'Field', memberCount: 0 }]);

  const project = (await owner.post('/api/v1/projects', { name: 'Leads', teamIds: [id] })).body;
  expect((await owner.delete(team)).body).toMatchObject({
    code: 'TEAM_IN_USE',
    data: { projects: [{ name: 'Leads' }] },
  });
  await owner.patch(`/api/v1/projects/${project.id}`, { teamIds: [] });
  expect((await owner.delete(team)).status).toBe(204);
  expect((await auditedActions(tale, slug)).filter((action) => /^(team|member)\./.test(action))).toEqual([
    'team.created',
    'team.member_added',
    'team.member_added',
    'team.member_removed',
    'member.removed',
    'team.renamed',
    'team.deleted',
  ]);
});

test('a mail password goes without TLS only to loopback', async () => {
  const mail = await new MailServer('mail-password', { disabledCommands: ['STARTTLS'] }).start();
  const { port, passwords } = mail;
  const member = await tale.addMember('member');
  const input = { to: [member.id], title: 'Hi' };
  await tale.owner.deploy(documentOf('tells', [{ id: 'tell', type: 'notify.member', input }]));

  // This spelling reaches the same listener, but nothing says of it that it is loopback.
  await tale.restart('SIGTERM', { SMTP_URL: `smtp://tale:mail-password@0.0.0.0:${port}` });
  await tale.owner.call('run_deployed', { name: 'tells' });
  await eventually(() => (tale.server.stdout + tale.server.stderr).includes('STARTTLS'));
  expect(passwords).toEqual([]);
  await tale.restart('SIGTERM', { SMTP_URL: `smtp://tale:mail-password@127.0.0.1:${port}` });
  await tale.owner.call('run_deployed', { name: 'tells' });
  expect(await eventually(() => passwords[0])).toBe('mail-password');
  await tale.restart('SIGTERM', { SMTP_URL: '' });
  await mail.close();
});

describe('keys', () => {
  test('a member makes a key, sees its use, and alone can revoke it everywhere', async () => {
    const { app } = await signedInMember(tale, 'member');
    const { key, id, expiresAt, createdAt } = (await app.post('/api/v1/api-keys', { name: 'Laptop', expiresInDays: 2 }))
      .body;
    expect((expiresAt - createdAt) / 86_400_000).toBeCloseTo(2);
    const holder = tale.clientWithKey(key);
    expect((await holder.get('/api/v1/me')).body.key).toEqual({ id, name: 'Laptop', expiresAt });
    const { keys } = (await app.get('/api/v1/api-keys')).body;
    expect(keys).toContainEqual({
      id,
      name: 'Laptop',
      scopes: null,
      createdAt,
      expiresAt,
      lastUsedAt: expect.any(Number),
      revokedAt: null,
      endedIn: [],
    });
    expect(outcome(await tale.owner.delete(`/api/v1/api-keys/${id}`))).toEqual([404, 'API_KEY_NOT_FOUND']);
    await app.delete(`/api/v1/api-keys/${id}`);
    expect((await holder.get('/api/v1/me')).status).toBe(401);
    expect(JSON.stringify(await tale.sql('SELECT * FROM audit_events'))).not.toContain(key);
  });

  test('operator commands work while the server is stopped', async () => {
    const { email } = await tale.addMember('member');
    await tale.server.stop();
    const reset = await tale.command(['reset-password', email]);
    const created = await tale.command(['create-key', email, '--name', 'Rescue', '--expires-in-days', '1']);
    await tale.restart();
    expect((await tale.clientWithKey(created.stdout.trim()).get('/api/v1/me')).body).toMatchObject({
      user: { email },
      key: { name: 'Rescue' },
    });
    expect((await (await signIn(tale, email, reset.stdout.trim())).get('/api/v1/me')).status).toBe(200);
  });
});
