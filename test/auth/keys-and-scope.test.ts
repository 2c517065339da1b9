import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { Client } from '../support/client.ts';
import { Installation, onServers, OWNER } from '../support/installation.ts';
import { eventually } from '../support/wait.ts';

let tale: Installation;
beforeAll(async () => void (tale = await Installation.start({ TALE_RATE_LIMIT_SCALE: '0.1' })));
afterAll(() => tale.close());

const ping = (id: number) => ({ jsonrpc: '2.0', id, method: 'ping' });

describe('keys', () => {
  test('GET /me names the holder, the organization, the key and the capabilities', async () => {
    const { body, headers } = await tale.owner.get('/api/v1/me');
    expect(body).toMatchObject({
      user: { email: OWNER.email },
      organization: { slug: 'default', role: 'owner' },
      organizations: [{ slug: 'default' }],
      key: { name: 'First key', expiresAt: null },
      capabilities: { developer: true, deploymentEditor: true },
    });
    expect(headers.get('x-tale-api-version')).toBe('3.49.0');
    expect(headers.get('x-request-id')).toBeTruthy();
  });

  test.each([
    ['admin', true],
    ['developer', true],
    ['editor', false],
    ['member', false],
  ])('the %s role has the developer capability: %s', async (role, developer) => {
    const { body } = await (await tale.addMember(role)).get('/api/v1/me');
    expect(body.capabilities).toMatchObject({ developer, deploymentEditor: false });
  });

  test('a disabled member is refused', async () => {
    const answer = await (await tale.addMember('disabled')).get('/api/v1/me');
    expect([answer.status, answer.body.code]).toEqual([403, 'ORG_FORBIDDEN']);
  });

  test.each([{}, { authorization: 'Bearer wrong' }, { 'x-api-key': OWNER.key }, { authorization: OWNER.key }])(
    'the headers %j get a 401 with a challenge',
    async (headers) => {
      const answer = await new Client(tale.server.url, headers).post('/api/v1/mcp', ping(1));
      expect([answer.status, answer.body.code]).toEqual([401, 'UNAUTHORIZED']);
      expect(answer.headers.get('www-authenticate')).toBe('Bearer');
    },
  );

  test.each(['revoked_at', 'expires_at'])('a key stops working once %s has passed', async (column) => {
    const member = await tale.addMember('member');
    await tale.sql(`UPDATE api_keys SET ${column} = now() - interval '1 second' WHERE person_id = $1`, [member.id]);
    expect((await member.get('/api/v1/me')).status).toBe(401);
  });

  test('neither the key nor the password is stored or logged', async () => {
    const stored = JSON.stringify(await tale.sql('SELECT * FROM api_keys, people, audit_events'));
    for (const secret of [OWNER.key, OWNER.password]) expect(stored + tale.server.output).not.toContain(secret);
  });
});

describe('organization scope', () => {
  test('the slug is needed only with several memberships, and each refusal lists the choices', async () => {
    await tale.addMember('owner', 'third');
    const person = await tale.addMember('member', 'second');
    await tale.sql(`INSERT INTO memberships SELECT id, $1, 'admin' FROM organizations WHERE slug = 'default'`, [
      person.id,
    ]);
    const me = (slug: string) => person.with({ 'x-organization-slug': slug }).get('/api/v1/me');

    for (const [slug, status, code] of [
      [' ', 400, 'ORG_SLUG_REQUIRED'],
      ['nowhere', 404, 'ORG_SLUG_INVALID'],
      ['third', 403, 'ORG_FORBIDDEN'],
    ] as const) {
      expect(await me(slug)).toMatchObject({ status, body: { code, data: { organizations: ['default', 'second'] } } });
    }
    expect((await me('SECOND')).body.organization).toMatchObject({ slug: 'second', role: 'member' });
    expect((await me('default')).body.organization).toMatchObject({ slug: 'default', role: 'admin' });
  });
});

describe('budgets', () => {
  const countAdmitted = async (clients: Client[]) => {
    const answers = await Promise.all(
      Array.from({ length: 40 }, (_, i) => clients[i % clients.length].get('/api/v1/me')),
    );
    return {
      admitted: answers.filter(({ status }) => status === 200).length,
      refused: answers.find(({ status }) => status !== 200),
    };
  };

  test('the request budget admits its burst, then says when to come back, and spares other holders', async () => {
    const { admitted, refused } = await countAdmitted([await tale.addMember('member')]);
    expect(admitted).toBeGreaterThanOrEqual(20);
    expect(admitted).toBeLessThan(25);
    expect(refused).toMatchObject({ status: 429, body: { code: 'RATE_LIMITED', requestId: expect.any(String) } });
    expect(Number(refused.headers.get('retry-after'))).toBe(Math.ceil(refused.body.data.retryAfterMs / 1000));
    expect((await (await tale.addMember('member')).get('/api/v1/me')).status).toBe(200);
  });

  (onServers ? test : test.skip)('processes share one budget', async () => {
    const second = await tale.serve('api');
    const member = await tale.addMember('member');
    expect((await countAdmitted([member, member.at(second.url)])).admitted).toBeLessThan(25);
  });

  test('each further call of a batch pays, and one over budget is refused inside a 200', async () => {
    const member = await tale.addMember('member');
    for (let i = 0; i < 10; i++) await member.get('/api/v1/me');
    const batch = Array.from({ length: 20 }, (_, id) => ({ jsonrpc: '2.0', id, method: 'resources/list' }));
    const { status, headers, body } = await member.post('/api/v1/mcp', batch);
    expect([status, headers.get('retry-after')]).toEqual([200, null]);
    expect(body[9].result).toBeDefined();
    expect(body[19].error).toMatchObject({ code: -32000, data: { retryAfterMs: expect.any(Number) } });
  });

  test('repeated failed authentication is slowed down, and a good key still works', async () => {
    const stranger = tale.clientWithKey('wrong');
    await eventually(
      async () => (await Promise.all([1, 2, 3, 4].map(() => stranger.get('/api/v1/me'))))[3].status === 429,
    );
    expect((await (await tale.addMember('member')).get('/api/v1/me')).status).toBe(200);
  });
});
