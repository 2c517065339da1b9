import { generateKeyPairSync, randomUUID, sign } from 'node:crypto';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { Assistant, consent } from '../../scripts/support/assistant.mjs';
import { sendModern, META } from '../mcp/wire.ts';
import { Client, ok } from '../support/client.ts';
import { documentOf, single } from '../support/documents.ts';
import { Installation, onServers } from '../support/installation.ts';
import { Loopback } from '../support/loopback.ts';
import { signIn } from '../support/sign-in.ts';
import { eventually } from '../support/wait.ts';

const MCP = '/api/v1/mcp';
const PING = { jsonrpc: '2.0', id: 1, method: 'ping' };
const ALL =
  'tale:mcp tale:automations.run tale:automations.write tale:automations.deploy tale:settings.read tale:settings.write';

export function oauthCases(
  installation: () => Installation,
  publish: (name: string, at: (url: string) => object) => string,
) {
  let tale: Installation;
  let origin: string;
  let app: Client;
  let helper: Assistant;

  const holding = ({ access_token }: { access_token: string }) => tale.clientWithKey(access_token);
  const statusOf = async (tokens: { access_token: string }) => (await holding(tokens).post(MCP, PING)).status;
  const lastEvent = async (action: string) =>
    (await ok(app.get(`/api/v1/audit/events?action=${action}&limit=1`))).events[0];
  const byDocument = (name: string, metadata: object) =>
    publish(name, (client_id) => ({ client_id, client_name: name, ...metadata }));

  async function connectedMember(role: string) {
    const { id, email } = await tale.addMember(role);
    const session = await signIn(tale, email);
    const tokens = await helper.signIn(session.headers);
    return { id, session, tokens, connection: (await ok(session.get('/api/v1/connections'))).connections[0] };
  }

  async function expectWorks(assistant: Assistant, parameters: object = {}) {
    const tokens = await assistant.signIn(app.headers, { resource: origin + MCP, ...parameters });
    expect(tokens).toMatchObject({ token_type: 'Bearer', expires_in: 300, refresh_token: expect.any(String) });
    const renewed = await assistant.renew(tokens, parameters);
    expect(renewed).toMatchObject({ scope: tokens.scope });
    expect(renewed.refresh_token).not.toBe(tokens.refresh_token);
    expect(await statusOf(renewed)).toBe(200);
    return renewed;
  }

  describe('OAuth sign-in', () => {
    beforeAll(async () => {
      tale = installation();
      origin = tale.server.url;
      app = await signIn(tale);
      helper = await Assistant.register(origin);
    });

    test('a refusal leads to the metadata of the endpoint and of its issuer', async () => {
      const nobody = new Client(origin);
      const where = `/.well-known/oauth-protected-resource${MCP}`;
      const challenge = `resource_metadata="${origin}${where}", scope="${ALL}"`;
      expect((await nobody.post(MCP, PING)).headers.get('www-authenticate')).toBe(`Bearer ${challenge}`);
      const refused = await tale.clientWithKey('none').post(MCP, PING);
      expect(refused.headers.get('www-authenticate')).toBe(`Bearer error="invalid_token", ${challenge}`);
      expect(await ok(nobody.get(where))).toMatchObject({
        resource: origin + MCP,
        authorization_servers: [`${origin}/api/auth`],
      });
      expect((await ok(nobody.get(`${where}/tools`))).scopes_supported).toEqual(['tale:automations.run']);
      expect(await ok(nobody.get('/.well-known/oauth-authorization-server/api/auth'))).toMatchObject({
        issuer: `${origin}/api/auth`,
        code_challenge_methods_supported: ['S256'],
        token_endpoint_auth_methods_supported: expect.arrayContaining(['none']),
      });
    });

    test('Claude Code: any port of localhost, and several processes that renew at once', async () => {
      const id = byDocument('claude-code', {
        redirect_uris: ['http://localhost/callback', 'http://127.0.0.1/callback'],
        token_endpoint_auth_method: 'none',
      });
      const assistant = new Assistant(origin, id, 'http://localhost:53117/callback');
      const tokens = await expectWorks(assistant);
      const renewed = await Promise.all([1, 2, 3].map(() => assistant.renew(tokens)));
      expect(await Promise.all(renewed.map(statusOf))).toEqual([200, 200, 200]);
    });

    test('Claude on the web: a document or a registration', async () => {
      const metadata = { redirect_uris: ['https://claude.ai/api/mcp/auth_callback'], scope: 'claudeai' };
      await expectWorks(new Assistant(origin, byDocument('claude', metadata), metadata.redirect_uris[0]));
      await expectWorks(await Assistant.register(origin, metadata));
      await expectWorks(
        await Assistant.register(origin, { ...metadata, token_endpoint_auth_method: 'client_secret_post' }),
      );
    });

    test('ChatGPT: private_key_jwt, and offline_access without a prompt', async () => {
      const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
      const redirect = 'https://chatgpt.com/connector_platform_oauth_redirect';
      const id = byDocument('chatgpt', {
        redirect_uris: [redirect],
        token_endpoint_auth_method: 'private_key_jwt',
        jwks_uri: publish('keys', () => ({ keys: [publicKey.export({ format: 'jwk' })] })),
      });
      const assertion = () => {
        const claims = {
          iss: id,
          sub: id,
          aud: `${origin}/api/auth/oauth/token`,
          jti: randomUUID(),
          exp: Math.floor(Date.now() / 1000) + 60,
        };
        const signed = [{ alg: 'RS256' }, claims]
          .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
          .join('.');
        return {
          client_assertion_type: 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer',
          client_assertion: `${signed}.${sign('sha256', Buffer.from(signed), privateKey).toString('base64url')}`,
        };
      };
      const tokens = await expectWorks(new Assistant(origin, id, redirect, assertion), {
        scope: 'tale:mcp offline_access',
      });
      expect((await new Assistant(origin, id, redirect).renew(tokens)).error).toBe('invalid_client');
    });

    test('Codex: a path of its own on any port, and the scopes of OpenID Connect', async () => {
      const scope = 'openid profile email';
      const assistant = await Assistant.register(origin, {
        redirect_uris: ['http://127.0.0.1:40001/callback/x7'],
        scope,
      });
      assistant.redirectUri = 'http://127.0.0.1:40002/callback/x7';
      expect((await expectWorks(assistant, { scope })).scope).toBe(ALL);
    });

    test.each([
      [
        'Cursor',
        [
          'cursor://anysphere.cursor-mcp/oauth/callback',
          'https://www.cursor.com/agents/mcp/oauth/callback',
          'http://localhost:8787/callback',
        ],
        [],
      ],
      ['VS Code', ['https://vscode.dev/redirect', 'http://127.0.0.1:33418/'], ['http://127.0.0.1:50123/']],
      ['opencode', ['http://127.0.0.1:19876/mcp/oauth/callback'], []],
    ])('%s: each of its addresses, with no type', async (_name, redirect_uris, others) => {
      const assistant = await Assistant.register(origin, { redirect_uris });
      for (const redirectUri of [...redirect_uris, ...others])
        await expectWorks(Object.assign(assistant, { redirectUri }));
    });

    test('a token has the scopes that the person left, and its refusal asks for the rest', async () => {
      const tokens = await helper.signIn(app.headers, {}, ['tale:mcp']);
      expect(tokens.scope).toBe('tale:mcp');
      const { status, headers } = await holding(tokens).post(MCP, {
        ...PING,
        method: 'tools/call',
        params: { name: 'get_settings' },
      });
      expect(status).toBe(403);
      expect(headers.get('www-authenticate')).toMatch(
        /error="insufficient_scope".* scope="tale:mcp tale:settings.read"$/,
      );
      await expect(helper.signIn(app.headers, { scope: 'tale:mcp' }, ['tale:settings.write'])).rejects.toThrow(
        'asked only for',
      );
    });

    test('the audit log names the client, and no table or log holds a token', async () => {
      const tokens = await helper.signIn(app.headers);
      const { subjectId } = await lastEvent('connection.created');
      await holding(tokens).deploy(single('by-token', 'return 1;'));
      expect((await lastEvent('automation.deployed')).metadata).toMatchObject({
        via: 'mcp',
        clientName: 'Helper',
        clientId: helper.clientId,
        connectionId: subjectId,
      });
      const stored =
        JSON.stringify(await tale.sql('SELECT * FROM assistant_tokens')) + tale.server.stdout + tale.server.stderr;
      expect([tokens.access_token, tokens.refresh_token].filter((token) => stored.includes(token))).toEqual([]);
    });

    test.each([
      'https://elsewhere.example/callback',
      'http://127.0.0.1:5000/other',
      'http://127.0.0.1.elsewhere.example/callback',
    ])('nobody is sent to %s', async (redirect_uri) => {
      await expect(consent(helper.authorizationUrl({ redirect_uri }), app.headers)).rejects.toThrow(
        /^400 .*invalid_redirect_uri/,
      );
    });

    test.each(['http://plain.example/callback', 'javascript:alert(1)'])('%s cannot be registered', async (uri) => {
      await expect(Assistant.register(origin, { redirect_uris: [uri] })).rejects.toThrow('invalid_redirect_uri');
    });

    test.each([
      [{ code_challenge: '', code_challenge_method: '' }, 'invalid_request'],
      [{ code_challenge_method: 'plain' }, 'invalid_request'],
      [{ resource: 'https://elsewhere.example/mcp' }, 'invalid_target'],
    ])('%j goes back as an error, with the issuer', async (parameters, error) => {
      const back = await consent(helper.authorizationUrl(parameters), app.headers);
      expect(Object.fromEntries(back.searchParams)).toMatchObject({ error, state: 'kept', iss: `${origin}/api/auth` });
    });

    test('a request that began in another browser cannot be answered', async () => {
      const page = (await fetch(helper.authorizationUrl(), { redirect: 'manual' })).headers.get('location');
      const { body } = await app.post(page.replace('/consent/', '/api/auth/oauth/consents/'), { scopes: ['tale:mcp'] });
      expect(body.code).toBe('CONSENT_NOT_FOUND');
    });

    test('a document at a host that the guard refuses is not fetched', async () => {
      const unlisted = await Loopback.start();
      let connections = 0;
      unlisted.server.on('connection', () => connections++);
      const assistant = new Assistant(origin, `https://${unlisted.host}/client.json`, 'http://localhost/callback');
      await expect(assistant.signIn(app.headers).finally(() => unlisted.close())).rejects.toThrow('invalid_client');
      expect(connections).toBe(0);
    });

    test('a code needs its verifier, and its second use ends the connection', async () => {
      const back = await consent(helper.authorizationUrl(), app.headers);
      expect((await helper.redeem(back, { code_verifier: 'x'.repeat(43) })).error).toBe('invalid_grant');
      const tokens = await helper.redeem(back);
      expect(await statusOf(tokens)).toBe(200);
      expect((await helper.redeem(back)).error).toBe('invalid_grant');
      expect(await statusOf(tokens)).toBe(401);
    });

    test('a refresh token that comes back late ends the connection', async () => {
      const first = await helper.signIn(app.headers);
      const second = await helper.renew(first);
      await tale.sql(`UPDATE assistant_tokens SET used_at = used_at - interval '2 minutes'`);
      expect((await helper.renew(first)).error).toBe('invalid_grant');
      expect([await statusOf(second), (await helper.renew(second)).error]).toEqual([401, 'invalid_grant']);
      expect((await lastEvent('connection.ended')).metadata.reason).toBe('reused');
    });

    test('an access token expires, and a client can revoke its connection', async () => {
      const first = await helper.signIn(app.headers);
      await tale.sql(`UPDATE assistant_tokens SET expires_at = now() WHERE kind = 'AccessToken'`);
      expect(await statusOf(first)).toBe(401);
      const second = await helper.renew(first);
      await helper.send('revoke', { token: second.refresh_token });
      expect([await statusOf(second), (await lastEvent('connection.ended')).metadata.reason]).toEqual([401, 'revoked']);
    });

    test('a token works for one endpoint and one organization', async () => {
      const forTools = await helper.signIn(app.headers, { resource: `${origin}${MCP}/tools` });
      expect([forTools.scope, await statusOf(forTools)]).toEqual(['tale:automations.run', 401]);
      expect((await helper.renew(forTools, { resource: origin + MCP })).error).toBe('invalid_target');
      const { id, tokens } = await connectedMember('member');
      await tale.addMember('owner', 'second');
      await tale.sql(`INSERT INTO memberships (organization_id, person_id, role) VALUES ('org_second', $1, 'admin')`, [
        id,
      ]);
      expect(await statusOf(tokens)).toBe(200);
      expect((await holding(tokens).post(MCP, PING, { 'x-organization-slug': 'second' })).body.code).toBe(
        'ORG_MISMATCH',
      );
      expect(await statusOf({ access_token: tokens.refresh_token })).toBe(401);
    });

    test("a member's tokens end when they leave, and stay ended when they return", async () => {
      const { id, tokens } = await connectedMember('developer');
      for (const role of ['disabled', 'developer']) {
        await ok(app.patch(`/api/v1/members/${id}`, { role }));
        expect([await statusOf(tokens), (await helper.renew(tokens)).error]).toEqual([401, 'invalid_grant']);
      }
    });

    test("an assistant that may only run cannot reach the tasks of its person's other assistants", async () => {
      await tale.owner.deploy(documentOf('asks', [{ id: 'ask', type: 'human.ask', input: { question: 'Go on?' } }]));
      const meta = { [META.capabilities]: { extensions: { 'io.modelcontextprotocol/tasks': {} } } };
      const connect = async (scope: string) => {
        const client = holding(await helper.signIn(app.headers, { scope }));
        return async (method: string, params: object) => (await sendModern(client, method, params, { meta })).body;
      };
      const [own, other] = [await connect('tale:automations.run'), await connect('tale:automations.run')];
      const { taskId } = (await own('tools/call', { name: 'run_deployed', arguments: { name: 'asks' } })).result;
      expect((await other('tasks/cancel', { taskId })).error.data.code).toBe('TASK_NOT_FOUND');
      expect((await own('tasks/get', { taskId })).result.status).toBe('working');
      const deployer = await connect('tale:automations.deploy');
      await deployer('tasks/cancel', { taskId });
      expect((await own('tasks/get', { taskId })).result.status).toBe('cancelled');
    });

    test("the operator's reset of a password ends its person's keys and connections, unless told to keep them", async () => {
      const member = await tale.addMember('member');
      const tokens = await helper.signIn((await signIn(tale, member.email)).headers);
      const statuses = async () => String([(await member.post(MCP, PING)).status, await statusOf(tokens)]);
      expect((await tale.command(['reset-password', member.email, '--keep-keys'])).code).toBe(0);
      expect(await statuses()).toBe('200,200');
      await tale.command(['reset-password', member.email]);
      await eventually(async () => (await statuses()) === '401,401');
      expect((await helper.renew(tokens)).error).toBe('invalid_grant');
    });

    test('people see and end their own connections, and admins those of all but owners', async () => {
      const [member, admin, owner] = await Promise.all(['member', 'admin', 'owner'].map(connectedMember));
      const end = async (who: typeof member, whose: typeof member) =>
        (await who.session.delete(`/api/v1/connections/${whose.connection.id}`)).status;
      expect(member.connection).toMatchObject({
        person: { id: member.id },
        clientName: 'Helper',
        redirectHost: '127.0.0.1',
      });
      expect((await ok(admin.session.get('/api/v1/connections?everyone=true&limit=100'))).connections).toContainEqual(
        member.connection,
      );
      expect([
        await end(member, admin),
        await end(admin, owner),
        await end(admin, member),
        await end(admin, admin),
      ]).toEqual([404, 403, 204, 204]);
      expect(await Promise.all([member, admin, owner].map(({ tokens }) => statusOf(tokens)))).toEqual([401, 401, 200]);
    });

    test('a client that nobody used is removed after a day, with its secret', async () => {
      const unused = await Assistant.register(origin, { token_endpoint_auth_method: 'client_secret_post' });
      await helper.signIn(app.headers);
      const ids = [unused.clientId, helper.clientId];
      const secrets = () => tale.sql('SELECT 1 FROM secrets WHERE owner_id = $1', [unused.clientId]);
      expect(await secrets()).toHaveLength(1);
      await tale.sql(`UPDATE assistant_clients SET kept_until = kept_until - interval '25 hours' WHERE id = ANY($1)`, [
        ids,
      ]);
      await tale.restart();
      await eventually(async () => (await secrets()).length === 0);
      expect(await tale.sql('SELECT id FROM assistant_clients WHERE id = ANY($1)', [ids])).toEqual([
        { id: helper.clientId },
      ]);
    });

    (onServers ? test : test.skip)(
      'another process renews after a key rotation, and a restore ends the connection',
      async () => {
        const assistant = await Assistant.register(origin, { token_endpoint_auth_method: 'client_secret_post' });
        const tokens = await assistant.signIn(app.headers);
        const key = Buffer.alloc(32, 7).toString('base64');
        expect((await tale.command(['rotate-key'], { env: { TALE_NEW_ENCRYPTION_KEY: key } })).code).toBe(0);
        tale.env.TALE_ENCRYPTION_KEY = key;
        assistant.origin = (await tale.serve('api', { TALE_URL: origin })).url;
        expect(await statusOf(await assistant.renew(tokens))).toBe(200);

        const file = join(tale.folder, 'backup');
        const restored = await Installation.create({ TALE_ENCRYPTION_KEY: key });
        try {
          expect([
            (await tale.command(['backup', file])).code,
            (await restored.command(['restore', file])).code,
          ]).toEqual([0, 0]);
          expect(await restored.sql('SELECT id FROM assistant_connections')).toEqual([]);
          expect(await restored.sql('SELECT id FROM assistant_clients')).toContainEqual({ id: assistant.clientId });
        } finally {
          await restored.close();
        }
      },
    );

    test('a flood of registrations is refused by address, and then in all', async () => {
      const register = async (address: number) =>
        (await new Client(origin).post('/api/auth/oauth/register', {}, { 'x-forwarded-for': `198.51.100.${address}` }))
          .body;
      const flood = (length: number, addressOf: (index: number) => number) =>
        Promise.all(Array.from({ length }, (_, index) => register(addressOf(index))));
      expect((await flood(40, () => 1)).map(({ error }) => error)).toContain(
        'The client registration budget is used up.',
      );
      expect((await flood(220, (index) => index + 2)).map(({ error }) => error)).toContain(
        'The server-wide client registration budget is used up.',
      );
    });
  });
}
