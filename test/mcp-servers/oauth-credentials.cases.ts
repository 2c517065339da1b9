import { generateKeyPairSync, verify } from 'node:crypto';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { documentOf } from '../support/documents.ts';
import { sendJson } from '../support/loopback.ts';
import { liftApprovals } from '../support/runs.ts';
import { deployStep, everythingKept, runLive, runStep } from '../support/steps.ts';
import { eventually } from '../support/wait.ts';
import { type OAuthWorld, standInIssuer } from './oauth-world.ts';

const CREDENTIALS = '/api/v1/credentials';
const APP = { clientId: 'app', clientSecret: 'secret-of-the-app' };

export function credentialCases(world: () => OAuthWorld) {
  describe('credentials', () => {
    let w: OAuthWorld;
    beforeAll(() => liftApprovals((w = world()).owner));

    const store = (name: string, rest: object) =>
      w.owner.post(CREDENTIALS, { name, kind: 'oauth2', baseUrl: w.web.url(`/${name}/api`), ...rest });
    const change = async (name: string, body: object) => (await w.owner.patch(`${CREDENTIALS}/${name}`, body)).body;
    const viewOf = async (wanted: string) =>
      (await w.owner.get(CREDENTIALS)).body.credentials.find(({ name }) => name === wanted);
    const connect = async (name: string) => w.person.get(await w.consent(name, CREDENTIALS));
    const tested = async (name: string, body?: object) =>
      (await w.owner.post(`${CREDENTIALS}/${name}/test`, body)).body;
    const get = (credential: string, url = '/me') => runStep(w.owner, 'http.get', { url }, { credential });
    const post = (credential: string, url = '/me') =>
      runStep(w.owner, 'http.send', { method: 'POST', url, body: { n: 1 } }, { credential });

    /** It echoes the token. Gives the bodies of the requests that it took. */
    function api(name: string, accepts: (token: string) => boolean | Promise<boolean>) {
      const taken: string[] = [];
      w.web.on(`/${name}/api/me`, async ({ headers, body }, response) => {
        const token = headers.authorization.slice('Bearer '.length);
        if (!(await accepts(token))) return sendJson(response, { refused: token }, 401);
        taken.push(body);
        sendJson(response, { token });
      });
      return taken;
    }

    test('a consent with PKCE serves every worker from one renewal, and admins hear once that it has died', async () => {
      await fetch(`${w.issuer}/brief`);
      const oauth2Config = {
        clientId: 'website',
        clientSecret: 'secret+of%the:website',
        scopes: ['openid', 'offline_access'],
        authorizationUrl: `${w.issuer}/auth`,
        tokenUrl: `${w.issuer}/token`,
      };
      api('docs', async (token) => ((await (await w.asMachine('/token/introspection', token)).json()) as any).active);
      expect((await store('docs', { oauth2Config })).body).toMatchObject({ lacks: 'consent', hasSecret: true });
      const automation = documentOf('d', [{ id: 'a', type: 'http.get', credential: 'docs', input: { url: '/me' } }]);
      expect(JSON.stringify(await w.owner.call('validate_automation', { automation }))).toContain('is not connected');
      expect((await get('docs')).failure.reason).toBe('CONNECTOR_CREDENTIAL_MISSING');
      expect((await connect('docs')).headers.get('location')).toBe('/settings/credentials');

      await w.askIssuer('/expire');
      const name = await deployStep(w.owner, 'http.get', { url: '/me' }, { credential: 'docs' });
      const runs = await Promise.all(Array.from({ length: 20 }, () => runLive(w.owner, name)));
      expect(runs.map(({ failure, output }) => failure ?? output.body.token)).toEqual(Array(20).fill('[redacted]'));
      expect(await w.askIssuer('/issued')).toEqual(['refresh_token']);
      const token = w.web.at('/docs/api/me').at(-1).headers.authorization.slice(7);
      const kept = JSON.stringify(await viewOf('docs')) + (await everythingKept(w.tale));
      expect([kept.includes(token), kept.includes('the:website')]).toEqual([false, false]);

      await fetch(`${w.issuer}/withdraw-consents`);
      const failures = await Promise.all([runLive(w.owner, name), runLive(w.owner, name)]);
      expect(failures.map(({ failure }) => failure.reason)).toEqual(['CONNECTOR_AUTH', 'CONNECTOR_AUTH']);
      expect(await w.noticesOf('docs')).toMatchObject([{ link: '/settings/credentials' }]);
      expect((await viewOf('docs')).lastError).toContain('invalid_grant');
      await connect('docs');
      expect([(await runLive(w.owner, name)).status, (await viewOf('docs')).lastError]).toEqual(['success', null]);
    });

    test('a write that got 401 is sent once more, unless it was carried out or its new token is refused too', async () => {
      let [issued, valid] = [0, 1];
      const { urls } = standInIssuer(w.web, 'erp', ({ audience }) =>
        audience === 'erp' ? { access_token: `erp-token-${++issued}` } : { error: 'access_denied' },
      );
      const taken = api('erp', (token) => token === `erp-token-${valid}`);
      const client = { ...APP, grantType: 'client_credentials', tokenUrl: urls.tokenUrl };
      await store('erp', { oauth2Config: { ...client, authorizationParams: { audience: 'erp' } } });
      await post('erp');
      valid++;
      expect([(await post('erp')).output.body, taken]).toEqual([{ token: '[redacted]' }, ['{"n":1}', '{"n":1}']]);

      valid = 0;
      w.web.on('/erp/api/orders', (_, response) => response.writeHead(303, { location: '/erp/api/me' }).end());
      await post('erp', '/orders');
      expect([w.web.at('/erp/api/orders').length, issued]).toEqual([1, 2]);
      expect([(await post('erp')).failure, issued]).toMatchObject([{ reason: 'CONNECTOR_AUTH' }, 3]);
      expect(await everythingKept(w.tale)).not.toContain('erp-token-');
    });

    test("a refresh outlasts a lost answer and a dead worker's lease, and an outage kills no grant", async () => {
      const answers = [{ access_token: 'first', refresh_token: 'r1' }, { error: 'temporarily_unavailable' }, undefined];
      const { urls } = standInIssuer(w.web, 'flaky', ({ refresh_token: sent }) =>
        answers.length > 0 ? answers.shift() : { access_token: `after-${sent}`, refresh_token: 'r2' },
      );
      let valid = 'after-r1';
      api('flaky', (token) => token === valid);
      await store('flaky', { oauth2Config: { ...APP, ...urls } });
      await connect('flaky');
      const outage = await post('flaky');
      expect([outage.status, outage.failure.reason]).toEqual(['failed', 'CONNECTOR_UNREACHABLE']);
      expect((await get('flaky')).status).toBe('success');
      valid = 'after-r2';
      await w.tale.sql(
        `UPDATE oauth_grants SET lease_id = 'lse_dead', lease_until = now() + interval '300 ms'
         WHERE id = (SELECT grant_id FROM credentials WHERE name = 'flaky')`,
      );
      expect([(await get('flaky')).status, await w.noticesOf('flaky')]).toEqual(['success', []]);
    });

    test('a rotated refresh token is stored although the database fails at first', async () => {
      let issued = 0;
      const { urls } = standInIssuer(w.web, 'rotating', ({ refresh_token: sent = 'r0' }) =>
        sent === `r${issued}`
          ? { access_token: `token-${++issued}`, refresh_token: `r${issued}` }
          : { error: 'invalid_grant' },
      );
      let valid = 'token-2';
      api('rotating', (token) => token === valid);
      await store('rotating', { oauth2Config: { ...APP, ...urls } });
      await connect('rotating');
      await w.tale.sql(
        `CREATE SEQUENCE saves;
         CREATE FUNCTION fail_twice() RETURNS trigger LANGUAGE plpgsql AS
           $$ BEGIN IF nextval('saves') < 3 THEN RAISE 'The disk is full'; END IF; RETURN NEW; END $$;
         CREATE TRIGGER failing BEFORE UPDATE ON secrets FOR EACH ROW EXECUTE FUNCTION fail_twice()`,
      );
      expect((await get('rotating')).status).toBe('success');
      await w.tale.sql('DROP FUNCTION fail_twice CASCADE');
      valid = 'token-3';
      expect((await get('rotating')).status).toBe('success');
    });

    test('Slack gets commas and no PKCE, refuses with 200, and keeps a token for a person one level down', async () => {
      const basic = `Basic ${btoa(`${APP.clientId}:${APP.clientSecret}`)}`;
      const answer = ({ code, code_verifier: verifier }, _: unknown, authorization: string) => {
        if (authorization !== basic) return { ok: false, error: 'bad_client_secret' };
        if (verifier) return { ok: false, error: 'pkce_not_allowed' };
        if (!code) return { ok: false, error: 'invalid_refresh_token' };
        return { ok: true, authed_user: { access_token: 'of-a-person', token_type: 'user', refresh_token: 'once' } };
      };
      const { asked, urls } = standInIssuer(w.web, 'slack', answer, 200);
      const wanted = { scopes: ['chat:write', 'users:read'], authorizationParams: { user_scope: 'search:read' } };
      await store('slack', { oauth2Config: { preset: 'slack', ...APP, ...urls, ...wanted } });
      await connect('slack');
      expect(asked).toMatchObject([{ scope: 'chat:write,users:read', user_scope: 'search:read' }]);
      const accepted = ['of-a-person'];
      api('slack', (token) => token === accepted.pop());
      expect((await get('slack')).status).toBe('success');
      expect((await get('slack')).failure.message).toContain('invalid_refresh_token');
      expect(await w.noticesOf('slack')).toHaveLength(1);
    });

    test('a token that Slack refuses with 200 is renewed, and admins hear when it cannot be', async () => {
      const tokens = ['first', 'second', 'third'].map((name) => ({
        access_token: `slack-${name}`,
        refresh_token: name,
      }));
      const answer = () => tokens.shift() ?? { ok: false, error: 'invalid_refresh_token' };
      const { urls } = standInIssuer(w.web, 'chat', answer, 200);
      await store('chat', { oauth2Config: { preset: 'slack', ...APP, ...urls } });
      await connect('chat');
      let errors: Record<string, string> = { first: 'channel_not_found' };
      w.web.on('/chat/api/me', ({ headers }, response) => {
        const error = errors[headers.authorization.slice('Bearer slack-'.length)];
        sendJson(response, { ok: !error, error });
      });
      expect((await post('chat')).output.body.error).toBe('channel_not_found');
      errors = { first: 'token_expired' };
      expect((await post('chat')).output.body).toEqual({ ok: true });
      expect(w.web.at('/chat/api/me')).toHaveLength(3);
      errors = { first: 'token_revoked', second: 'token_revoked', third: 'token_revoked' };
      expect((await post('chat')).failure.reason).toBe('CONNECTOR_AUTH');
      await eventually(async () => (await post('chat')).failure.message.includes('invalid_refresh_token'));
      expect(await w.noticesOf('chat')).toHaveLength(1);
    });

    test("one consent serves a vendor's other hosts, and a further host needs a new one", async () => {
      const { urls } = standInIssuer(w.web, 'suite', () => ({ access_token: 'of-the-suite' }));
      const url = w.sdkHost.on('/drive/files', (_, response) => sendJson(response, {}));
      const otherBaseUrls = [w.sdkHost.url('/drive')];
      await store('suite', { oauth2Config: { ...APP, ...urls } });
      await connect('suite');
      expect(await change('suite', { otherBaseUrls })).toMatchObject({ lacks: 'consent', hasSecret: false });
      await change('suite', { oauth2Config: APP });
      await connect('suite');
      expect((await get('suite', url)).status).toBe('success');
      expect(w.sdkHost.at('/drive/files')[0].headers.authorization).toBe('Bearer of-the-suite');
      expect((await get('suite', w.sdkHost.url('/mail'))).failure.message).toContain(`or ${otherBaseUrls[0]}`);
      otherBaseUrls.push(w.sdkHost.url('/mail'));
      expect(await change('suite', { otherBaseUrls })).toMatchObject({ otherBaseUrls, lacks: null });
      expect(JSON.stringify(await change('suite', { otherBaseUrls: [w.unlisted.url()] }))).toContain('otherBaseUrls');
      expect(await change('suite', { otherBaseUrls: null })).not.toHaveProperty('otherBaseUrls');
    });

    test('GitHub takes its secret in the form and refuses with 200; its token never expires', async () => {
      const answer = ({ client_secret: secret }) =>
        secret === APP.clientSecret
          ? { access_token: 'of-github', scope: 'repo' }
          : { error: 'incorrect_client_credentials' };
      const { urls } = standInIssuer(w.web, 'github', answer, 200);
      await store('github', { oauth2Config: { preset: 'github', ...APP, clientSecret: 'mistyped', ...urls } });
      expect((await connect('github')).body.error).toContain('does not accept the client id or secret');
      await change('github', { oauth2Config: { clientSecret: APP.clientSecret } });
      await connect('github');
      const accepted = ['of-github', 'none'];
      api('github', (token) => token === accepted.pop());
      expect((await tested('github', { path: '/me' })).error).toContain('no refresh token');
      expect(await tested('github', { path: '/me' })).toMatchObject({ success: true, verified: true });
      expect(await viewOf('github')).toMatchObject({ lastError: null, accessEndsAt: null });
      expect(w.web.at('/github/token')[0].headers.accept).toBe('application/json');
    });

    test('presets ask for offline access as their vendors want it', async () => {
      const addressOf = async (name: string, oauth2Config: object) => {
        await store(name, { oauth2Config: { ...APP, scopes: ['mail'], ...oauth2Config } });
        const url = new URL((await w.owner.post(`${CREDENTIALS}/${name}/authorize`)).body.authorizationUrl);
        return { at: url.origin + url.pathname, ...Object.fromEntries(url.searchParams) };
      };
      const { urls } = standInIssuer(w.web, 'vendor', () => ({ access_token: 'an-hour', expires_in: '3600' }));
      const google = { access_type: 'offline', prompt: 'consent', code_challenge_method: 'S256' };
      expect(await addressOf('google', { preset: 'google', ...urls })).toMatchObject(google);
      const microsoft = { scope: 'mail offline_access', prompt: 'select_account' };
      expect(await addressOf('microsoft', { preset: 'microsoft', ...urls })).toMatchObject(microsoft);
      expect(await addressOf('plain', { ...urls, authorizationParams: { access_type: '' } })).not.toHaveProperty(
        'access_type',
      );
      await connect('plain');
      expect((await viewOf('plain')).accessEndsAt).toBeGreaterThan(Date.now());
      expect((await change('plain', { oauth2Config: { preset: 'github' } })).oauth2Config).toMatchObject({
        authorizationUrl: 'https://github.com/login/oauth/authorize',
        tokenUrl: 'https://github.com/login/oauth/access_token',
      });
    });

    test('a consent stays with its origin and scopes, and goes with its credential', async () => {
      const { urls } = standInIssuer(w.web, 'moving', () => ({ access_token: 'of-one-origin' }));
      await store('moving', { oauth2Config: { ...APP, ...urls, scopes: ['a'] } });
      await connect('moving');
      const harmless = { callsPerMinute: 600, oauth2Config: { clientSecret: 'another', scopes: ['a'], preset: null } };
      expect((await change('moving', harmless)).lacks).toBeNull();
      const emptied = await change('moving', { oauth2Config: { scopes: [] } });
      expect([emptied.lacks, emptied.hasSecret, emptied.oauth2Config.scopes]).toEqual(['consent', true, undefined]);
      await connect('moving');
      const begun = await w.consent('moving', CREDENTIALS);
      expect(await change('moving', { baseUrl: w.sdkHost.url() })).toMatchObject({
        lacks: 'consent',
        hasSecret: false,
      });
      expect((await w.person.get(begun)).body.code).toBe('CREDENTIAL_AUTHORIZATION_UNKNOWN');
      await change('moving', { oauth2Config: APP });
      expect((await change('moving', { oauth2Config: { tokenUrl: w.sdkHost.url('/token') } })).hasSecret).toBe(false);
      await w.owner.post(`${CREDENTIALS}/moving/authorize`);
      const [{ id, grant_id: grantId }] = await w.tale.sql(
        `SELECT id, grant_id FROM credentials WHERE name = 'moving'`,
      );
      await w.owner.delete(`${CREDENTIALS}/moving`);
      expect(await everythingKept(w.tale)).not.toMatch(new RegExp(`${id}|${grantId}`));
    });

    test('a service account signs its assertion, and acts as another user only with its key', async () => {
      const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
      const claims: object[] = [];
      const { urls } = standInIssuer(w.web, 'robot', ({ assertion, grant_type: type }) => {
        const [header, body, signature] = assertion.split('.');
        const isSigned = verify(
          'sha256',
          Buffer.from(`${header}.${body}`),
          publicKey,
          Buffer.from(signature, 'base64url'),
        );
        const claim = JSON.parse(Buffer.from(body, 'base64url').toString());
        claims.push(claim);
        const isGood = isSigned && type === 'urn:ietf:params:oauth:grant-type:jwt-bearer' && !claim.sub;
        return isGood ? { access_token: 'of-the-robot', expires_in: 3599 } : { error: 'invalid_grant' };
      });
      api('robot', (token) => token === 'of-the-robot');
      const pem = privateKey.export({ type: 'pkcs8', format: 'pem' }) as string;
      const key = { client_email: 'robot@example.com', private_key: pem, token_uri: urls.tokenUrl };
      const account = { kind: 'google-service-account', secret: JSON.stringify(key, null, 2), scopes: ['a', 'b'] };
      expect((await store('robot', account)).body.clientEmail).toBe(key.client_email);
      expect((await get('robot')).output.body).toEqual({ token: '[redacted]' });
      await tested('robot', { path: '/me' });
      expect(claims).toMatchObject([{ iss: key.client_email, aud: urls.tokenUrl, scope: 'a b' }]);
      expect((await change('robot', { subject: 'boss@example.com' })).error).toContain('secret: Required');
      await change('robot', { subject: 'boss@example.com', secret: account.secret });
      expect((await tested('robot')).error).toContain('refuses the key or the subject');
      expect((await change('robot', { subject: '' })).subject).toBeUndefined();
      expect((await get('robot')).status).toBe('success');
      expect(await everythingKept(w.tale)).not.toContain(pem.split('\n')[1]);
      const elsewhere = JSON.stringify({ ...key, token_uri: w.unlisted.url('/token') });
      expect((await change('robot', { secret: elsewhere })).code).toBe('URL_REFUSED');
    });

    test('a key in the query is sent once, also to a next page, and is kept nowhere', async () => {
      w.web.on('/maps/api/me', ({ url }, response) =>
        sendJson(response, { url }, 200, { link: `<${url}&page=2>; rel=next` }),
      );
      await store('maps', { kind: 'query-key', apiKeyParameter: 'key', secret: "k'ey/of+the&maps" });
      const { output } = await get('maps', '/me?sig=a%2Fb+c');
      expect(output.body.url).toBe('/maps/api/me?sig=a%2Fb+c&key=[redacted]');
      await get('maps', output.links.next);
      expect(w.web.at('/maps/api/me').at(-1).url).toBe('/maps/api/me?sig=a%2Fb+c&page=2&key=k%27ey%2Fof%2Bthe%26maps');
      expect(await everythingKept(w.tale)).not.toMatch(/the(&|%26|&amp;)maps/);
      expect((await change('maps', { apiKeyParameter: '' })).apiKeyParameter).toBe('api_key');
    });

    test('what is emptied is cleared, and what is left out is kept', async () => {
      await store('keyed', { kind: 'api-key', apiKeyHeader: 'X-Shop', secret: 'of-the-shop' });
      expect(await change('keyed', { apiKeyHeader: null })).toMatchObject({
        apiKeyHeader: 'X-Api-Key',
        hasSecret: true,
      });
      await store('login', { kind: 'basic', username: 'ada', secret: 'first:password' });
      await change('login', { secret: 'second:password' });
      await change('login', { username: 'grace' });
      await tested('login');
      expect(w.web.at('/login/api')[0].headers.authorization).toBe(`Basic ${btoa('grace:second:password')}`);
      expect((await change('login', { baseUrl: w.sdkHost.url(), secret: 'third' })).code).toBe('INVALID_BODY');
    });

    test.each([
      ['oauth2Config.tokenUrl', { oauth2Config: { ...APP, grantType: 'client_credentials' } }],
      ['oauth2Config.tokenUrl', { oauth2Config: { ...APP, grantType: 'client_credentials', preset: 'microsoft' } }],
      ['oauth2Config.clientId', { oauth2Config: { preset: 'google' } }],
      ['oauth2Config.authorizationParams', { oauth2Config: { authorizationParams: { redirect_uri: 'x' } } }],
      ['oauth2Config', { kind: 'bearer', secret: 'a', oauth2Config: APP }],
      ['baseUrl', { kind: 'query-key', secret: 'a', baseUrl: undefined }],
      ['secret', { kind: 'signing-secret' }],
      ['secret', { kind: 'google-service-account', scopes: ['a'], secret: '{"client_email":"a","private_key":"b"}' }],
      ['secret', { kind: 'postgres', secret: 'postgres://me:12/34@127.0.0.1/shop' }],
      ['isDefault', { kind: 'signing-secret', secret: 'a', isDefault: true }],
    ])('a bad entry is refused at %s', async (path, fields) => {
      expect((await store('bad', fields)).body.data.issues).toMatchObject([{ path }]);
    });

    test('a test gives the cause without the secret, is audited, and sets off no webhook', async () => {
      api('tried', () => false);
      w.web.on('/tried/api/auth', (_, response) => sendJson(response, { ok: false, error: 'invalid_auth' }));
      await store('tried', { kind: 'bearer', secret: 'token-under-test' });
      expect((await tested('tried', { path: '/me' })).error).toContain('answered 401: {"refused":"[redacted]"}');
      expect((await tested('tried', { path: '/auth' })).error).toContain('invalid_auth');
      expect(await tested('tried')).toMatchObject({ success: true, verified: false });
      expect((await tested('tried', { path: '/../other' })).code).toBe('INVALID_BODY');
      const audited = await w.tale.sql(
        `SELECT FROM audit_events WHERE action = 'credential.tested' AND subject_id = 'tried'`,
      );
      expect(audited).toHaveLength(3);

      await store('hook', { kind: 'secret-url', baseUrl: undefined, secret: w.web.url('/hooks/set-off') });
      expect([(await tested('hook')).success, w.web.at('/hooks/set-off')]).toEqual([true, []]);
      await store('signing', { kind: 'signing-secret', baseUrl: undefined, secret: 'of-the-sender' });
      expect(await tested('signing')).toMatchObject({ success: true, verified: false });
      expect((await get('signing')).failure.message).toContain('is of the kind signing-secret');
      await store('stock', {
        kind: 'postgres',
        baseUrl: undefined,
        secret: `postgres://me:of-the-stock@${w.web.host}/stock`,
      });
      expect(await tested('stock')).toMatchObject({
        success: false,
        error: expect.not.stringContaining('of-the-stock'),
      });
    });

    test('its users are those that name it, may name it, or get it as the default', async () => {
      const otherBaseUrls = [w.web.url('/uploads')];
      await store('shop-eu', { kind: 'bearer', secret: 'of-the-shop', isDefault: true, otherBaseUrls });
      const reading = (url: string, credential?: string) => deployStep(w.owner, 'http.get', { url }, { credential });
      const users = [
        await reading('/a', 'shop-eu'),
        await reading('/a', 'shop-{{ input.region }}'),
        await reading('/a'),
        await reading(w.web.url('/uploads/a')),
      ];
      await reading('/a', 'shop-us');
      await reading(w.web.url('/open'));
      const found = (await w.owner.get(`${CREDENTIALS}/shop-eu/users`)).body;
      expect(found.users.map(({ name }) => name).sort()).toEqual(users.sort());

      await store('sender', { kind: 'signing-secret', baseUrl: undefined, secret: 'of-the-sender' });
      const triggers = { push: { kind: 'webhook', verify: { scheme: 'github', credential: 'sender' } } };
      await w.owner.deploy({ ...documentOf('signed', [{ id: 'a', type: 'transform', code: 'return 1;' }]), triggers });
      expect((await w.owner.get(`${CREDENTIALS}/sender/users`)).body.users).toEqual([
        { kind: 'automation', name: 'signed' },
      ]);
    });
  });
}
