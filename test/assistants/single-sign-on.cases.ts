import { randomUUID } from 'node:crypto';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { TOTP } from 'otpauth';
import { Assistant } from '../../scripts/support/assistant.mjs';
import { Client, ok } from '../support/client.ts';
import { type Installation, OWNER } from '../support/installation.ts';
import { setPolicy } from '../support/settings.ts';
import { sessionOf, signIn } from '../support/sign-in.ts';
import { REGISTRATION, startIdentityProvider } from './identity-provider.ts';

const SETTINGS = '/api/v1/single-sign-on';
const NEW_PASSWORD = 'Another-passw0rd!';

export function singleSignOnCases(world: () => { tale: Installation; issuerPort: number }) {
  let tale: Installation;
  let settings: Record<string, unknown>;
  let admin: Client;
  /** Of the deployment editor. */
  let editorId: string;

  /** Its domains are its own and example.com, which all of these tests share. */
  async function organization(slug: string, role: string, more: object = {}) {
    const { email } = await tale.addMember(role, slug);
    const session = await signIn(tale, email);
    await ok(session.put(SETTINGS, { ...settings, domains: [`${slug}.Example`], ...more }));
    await tale.sql(`UPDATE single_sign_ons SET domains = domains || '{example.com}' WHERE organization_id = $1`, [
      `org_${slug}`,
    ]);
    return { session, email };
  }

  /** Goes to the issuer and back, as a browser would. */
  async function signOn(
    who: string,
    claims: { email: string } & Record<string, unknown>,
    { returnTo = '/runs', keepsCookie = true } = {},
  ) {
    const { url } = tale.server;
    const jar = new Map<string, string>();
    const keep = (headers: Headers) =>
      headers.getSetCookie().forEach((cookie) => jar.set(cookie.split('=')[0], cookie.split(';')[0]));
    const started = await new Client(url).post('/api/auth/sso', { who, returnTo });
    if (keepsCookie) keep(started.headers);
    let at = new URL(started.body.url);
    while (at.origin !== url || at.pathname.startsWith('/api/')) {
      if (at.pathname.startsWith('/interaction/'))
        at.searchParams.set('claims', JSON.stringify({ sub: claims.email, email_verified: true, ...claims }));
      const { headers } = await fetch(at, { redirect: 'manual', headers: { cookie: [...jar.values()].join('; ') } });
      keep(headers);
      at = new URL(headers.get('location'), at);
      expect([url, settings.issuer]).toContain(at.origin);
    }
    return Object.assign(new Client(url, { cookie: jar.get('tale_session') ?? '' }), {
      page: at.pathname,
      failure: at.searchParams.get('failure'),
    });
  }

  const newcomer = () => ({ email: `${randomUUID()}@example.com` });
  const join = (id: string, slug: string) =>
    tale.sql(
      `INSERT INTO memberships (organization_id, person_id, role) SELECT id, $1, 'admin' FROM organizations WHERE slug = $2`,
      [id, slug],
    );
  const leave = (id: string, slug: string) =>
    tale.sql('DELETE FROM memberships WHERE person_id = $1 AND organization_id = $2', [id, `org_${slug}`]);

  describe('single sign-on', () => {
    beforeAll(async () => {
      ({ tale } = world());
      editorId = (await ok(tale.owner.get('/api/v1/me'))).user.id;
      const issuer = await startIdentityProvider(tale, world().issuerPort, ['acme', 'strict', 'brief', 'coded']);
      settings = { issuer, ...REGISTRATION, domains: ['Example.com'], defaultRole: 'editor' };
      admin = (await organization('acme', 'admin')).session;
    });

    test('a newcomer joins with the default role, and keeps the account when their address changes', async () => {
      const person = await signOn('new@acme.example', { sub: 'one', email: 'New@acme.example', name: 'New Person' });
      const me = await ok(person.get('/api/v1/me'));
      expect([person.page, me]).toMatchObject([
        '/runs',
        { user: { email: 'new@acme.example', name: 'New Person' }, organization: { slug: 'acme', role: 'editor' } },
      ]);
      const again = await signOn(
        'acme',
        { sub: 'one', email: 'renamed@acme.example' },
        { returnTo: '//elsewhere.example/' },
      );
      expect([again.page, (await ok(again.get('/api/v1/me'))).user.id]).toEqual(['/', me.user.id]);
      expect((await signOn('acme', { sub: 'two', email: 'new@acme.example' })).failure).toBe('SSO_OTHER_ACCOUNT');
      // Under a new client, the same person may have another subject.
      await tale.sql(`UPDATE single_sign_on_links SET client_id = 'earlier' WHERE subject = 'one'`);
      expect((await signOn('acme', { sub: 'two', email: 'new@acme.example' })).failure).toBeNull();
      expect((await signOn('acme', { sub: 'one', email: 'new@acme.example' })).failure).toBe('SSO_OTHER_ACCOUNT');
      await expect(signIn(tale, me.user.email)).rejects.toThrow('INVALID_CREDENTIALS');
    });

    test("only a verified address of the organization's domains links an account", async () => {
      const { id, email } = await tale.addMember('developer', 'acme');
      for (const email_verified of [false, undefined, 'false'])
        expect((await signOn('acme', { email, email_verified })).failure).toBe('SSO_UNVERIFIED');
      expect((await signOn('acme', { email: 'someone@notexample.com' })).failure).toBe('SSO_DOMAIN');
      expect((await signOn('acme', { email }, { keepsCookie: false })).failure).toBe('SSO_EXPIRED');
      expect((await ok((await signOn('acme', { email })).get('/api/v1/me'))).user.id).toBe(id);
    });

    test('its session, and a key that this makes, open no other organization', async () => {
      const { id, email } = await tale.addMember('admin');
      expect((await signOn('acme', { email })).failure).toBe('SSO_NOT_A_MEMBER');
      await join(id, 'acme');
      const session = await signOn('acme', { email });
      const made = await ok(session.post('/api/v1/api-keys', { name: 'Here' }));
      for (const client of [session, tale.clientWithKey(made.key)]) {
        expect((await ok(client.get('/api/v1/me'))).organizations).toMatchObject([{ slug: 'acme' }]);
        expect((await client.with({ 'x-organization-slug': 'default' }).get('/api/v1/me')).body.code).toBe(
          'ORG_FORBIDDEN',
        );
        expect((await ok(client.get('/api/v1/api-keys'))).keys).toMatchObject([{ id: made.id }]);
        expect((await client.delete(`/api/v1/api-keys/key_${id}`)).status).toBe(404);
      }
      expect((await session.patch('/api/auth/profile', { name: 'Other' })).status).toBe(403);
      // The right password and a wrong one are answered alike, so the issuer cannot guess it.
      for (const password of [OWNER.password, 'wrong']) {
        const answers = [
          await session.post('/api/auth/second-factor/enrol', { password }),
          await session.post('/api/auth/change-password', { currentPassword: password, newPassword: NEW_PASSWORD }),
        ];
        expect(answers.map(({ body }) => body.code)).toEqual(['SIGN_IN_REQUIRED', 'SIGN_IN_REQUIRED']);
      }
    });

    test('the issuer that an admin chose signs in no owner and no deployment editor', async () => {
      await join(editorId, 'acme');
      const failures = [];
      for (const { email } of [await tale.addMember('owner', 'acme'), OWNER])
        failures.push((await signOn('acme', { email })).failure);
      await leave(editorId, 'acme');
      expect(failures).toEqual(['SSO_NOT_TRUSTED', 'SSO_NOT_TRUSTED']);
    });

    test('what that issuer opened does not rise with a new owner', async () => {
      const owner = await signIn(tale, (await tale.addMember('owner', 'acme')).email);
      const promote = async (session: Client) =>
        owner.patch(`/api/v1/members/${(await ok(session.get('/api/v1/me'))).user.id}`, { role: 'owner' });
      expect((await promote(await signOn('acme', newcomer()))).body.code).toBe('SSO_NOT_TRUSTED');

      const member = await tale.addMember('developer', 'acme');
      const session = await signOn('acme', { email: member.email });
      const key = tale.clientWithKey((await ok(session.post('/api/v1/api-keys', { name: 'Posed' }))).key);
      const helper = await Assistant.register(tale.server.url);
      const tokens = [
        await helper.signIn(session.headers),
        await helper.signIn((await signIn(tale, member.email)).headers),
      ];
      await ok(promote(session));
      const answers = await Promise.all([session, key, member].map((client) => client.get('/api/v1/me')));
      expect(answers.map(({ status }) => status)).toEqual([401, 401, 200]);
      expect(await Promise.all(tokens.map((held) => helper.renew(held)))).toMatchObject([
        { error: 'invalid_grant' },
        { token_type: 'Bearer' },
      ]);
    });

    test('an account that it made joins another organization with a first password', async () => {
      const claims = newcomer();
      const session = await signOn('acme', claims);
      const { token } = await ok((await signIn(tale)).post('/api/v1/invitations', { ...claims, role: 'member' }));
      const accept = (client: Client, password?: string) =>
        client.post('/api/auth/accept-invitation', { token, password });
      expect(await ok(session.post('/api/auth/preview-invitation', { token }))).toMatchObject({ needsPassword: true });
      expect((await accept(new Client(tale.server.url), NEW_PASSWORD)).body.code).toBe('SIGN_IN_REQUIRED');
      expect((await accept(session)).body.data.issues).toMatchObject([{ path: 'password' }]);

      const { id } = (await ok(session.get('/api/v1/me'))).user;
      await tale.addMember('owner', 'third');
      await join(id, 'third');
      expect((await accept(session, NEW_PASSWORD)).body.hint).toContain('reset-password');
      await leave(id, 'third');

      expect((await ok(accept(session, NEW_PASSWORD))).organizations).toMatchObject([
        { slug: 'acme' },
        { slug: 'default' },
      ]);
      await signIn(tale, claims.email, NEW_PASSWORD);
      expect((await ok((await signOn('acme', claims)).get('/api/v1/me'))).organizations).toHaveLength(1);
    });

    test('without the exemption it needs the second factor too, and still opens one organization', async () => {
      const { session: boss } = await organization('coded', 'owner');
      const claims = { email: 'new@coded.example' };
      const earlier = await signOn('coded', claims);
      const owner = tale.clientWithKey((await ok(boss.post('/api/v1/api-keys', { name: 'Settings' }))).key);
      await setPolicy(owner, 'two_factor_policy', { enforced: true, gracePeriodDays: 0, exemptSsoUsers: false });
      expect((await earlier.get('/api/v1/me')).status).toBe(401);

      const first = await signOn('coded', claims);
      expect((await first.get('/api/v1/me')).body.code).toBe('ENROLMENT_REQUIRED');
      const { secret } = await ok(first.post('/api/auth/second-factor/enrol', {}));
      const { recoveryCodes } = await ok(
        first.post('/api/auth/second-factor/confirm', { code: new TOTP({ secret }).generate() }),
      );
      await join((await ok(first.get('/api/v1/me'))).user.id, 'default');

      const second = await signOn('coded', claims);
      expect((await second.get('/api/v1/me')).body.code).toBe('SECOND_FACTOR_REQUIRED');
      const whole = sessionOf(tale, await second.post('/api/auth/second-factor/verify', { code: recoveryCodes[0] }));
      expect((await ok(whole.get('/api/v1/me'))).organizations).toMatchObject([{ slug: 'coded' }]);
    });

    test('someone who was removed comes back only by invitation', async () => {
      const claims = newcomer();
      const session = await signOn('acme', claims);
      await ok(admin.delete(`/api/v1/members/${(await ok(session.get('/api/v1/me'))).user.id}`));
      expect([(await session.get('/api/v1/api-keys')).status, (await signOn('acme', claims)).failure]).toEqual([
        401,
        'SSO_NOT_A_MEMBER',
      ]);
      await ok(admin.post('/api/v1/invitations', { ...claims, role: 'developer' }));
      expect((await ok((await signOn('acme', claims)).get('/api/v1/me'))).organization.role).toBe('developer');
    });

    test("without passwords, the operator's reset is the way back in", async () => {
      const { session, email } = await organization('strict', 'owner', { allowsPasswords: false });
      expect((await session.get('/api/v1/me')).status).toBe(401);
      await expect(signIn(tale, email)).rejects.toThrow('SSO_REQUIRED');
      const owner = await signOn('strict', { email });
      const { token } = await ok(owner.post('/api/v1/invitations', { ...newcomer(), role: 'member' }));
      const accepted = await new Client(tale.server.url).post('/api/auth/accept-invitation', {
        token,
        name: 'New',
        password: OWNER.password,
      });
      expect(accepted.body.code).toBe('SSO_REQUIRED');

      const shared = await tale.addMember('member');
      await join(shared.id, 'strict');
      expect((await ok((await signIn(tale, shared.email)).get('/api/auth/session'))).organizations).toMatchObject([
        { slug: 'default' },
      ]);

      // The issuer may not sign in a deployment editor, who therefore keeps their password.
      await join(editorId, 'strict');
      const { organizations } = await ok((await signIn(tale)).get('/api/auth/session'));
      await leave(editorId, 'strict');
      expect(organizations).toMatchObject([{ slug: 'default' }, { slug: 'strict' }]);

      const { stdout } = await tale.command(['reset-password', email]);
      expect((await (await signIn(tale, email, stdout.trim())).get(SETTINGS)).status).toBe(200);
    });

    test('only a deployment editor adds a domain that another organization or its people have', async () => {
      const { id } = await tale.addMember('member');
      await tale.sql(`UPDATE people SET email = 'someone@elsewhere.example' WHERE id = $1`, [id]);
      const { session } = await organization('grasping', 'owner');
      const save = (client: Client, domain: string) =>
        client.put(SETTINGS, { ...settings, domains: ['grasping.example', domain] });
      for (const domain of ['elsewhere.example', 'Coded.example']) {
        expect((await save(session, domain)).body).toMatchObject({
          code: 'FORBIDDEN_INSTANCE_ADMIN',
          error: expect.stringContaining(domain.toLowerCase()),
        });
      }
      const begun = await new Client(tale.server.url).post('/api/auth/sso', { who: 'someone@elsewhere.example' });
      expect(begun.body.code).toBe('SSO_NOT_FOUND');

      await join(editorId, 'grasping');
      await ok(save((await signIn(tale)).with({ 'x-organization-slug': 'grasping' }), 'elsewhere.example'));
      await leave(editorId, 'grasping');
      await ok(save(session, 'elsewhere.example'));
    });

    test('turning it off ends its sessions', async () => {
      const { session } = await organization('brief', 'admin');
      const ambiguous = await new Client(tale.server.url).post('/api/auth/sso', { who: 'someone@example.com' });
      expect(ambiguous.body.code).toBe('SSO_AMBIGUOUS');
      const person = await signOn('brief', newcomer());
      await ok(person.get('/api/v1/me'));
      await ok(session.delete(SETTINGS));
      expect((await person.get('/api/v1/me')).status).toBe(401);
    });

    test('its secret is never shown and never goes to another issuer', async () => {
      const shown = JSON.stringify([await ok(admin.get(SETTINGS)), await ok(admin.get('/api/v1/audit/events'))]);
      expect(shown + tale.server.stdout).not.toContain(REGISTRATION.clientSecret);
      const issuer = `${String(settings.issuer)}/other`;
      const refusalOf = async (change: object) => (await admin.put(SETTINGS, { ...settings, ...change })).body;
      expect((await refusalOf({ issuer, clientSecret: undefined })).data.issues).toMatchObject([
        { path: 'clientSecret' },
      ]);
      expect((await refusalOf({ issuer })).code).toBe('SSO_ISSUER_UNUSABLE');
      expect((await refusalOf({ issuer: tale.server.url })).code).toBe('URL_REFUSED');
      expect((await refusalOf({ defaultRole: 'owner' })).code).toBe('INVALID_BODY');
    });
  });
}
