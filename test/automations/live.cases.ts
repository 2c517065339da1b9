import { beforeAll, describe, expect, test } from '@jest/globals';
import { ok } from '../support/client.ts';
import { documentOf } from '../support/documents.ts';
import { sendJson } from '../support/loopback.ts';
import { applySettings } from '../support/settings.ts';
import type { World } from './world.ts';

const SECRET = 'the-secret-of-the-shop';
const get = (id: string, url: string, rest: object = {}) => ({ id, type: 'http.get', input: { url }, ...rest });
const post = { id: 'post', type: 'http.send', credential: 'shop-eu', input: { method: 'POST', url: '/orders' } };
const blocked = (node: string, cause: string) => ({ node, blocked: expect.stringContaining(cause) });

export function liveCases(world: World) {
  const liveOf = async (nodes: object[], rest?: object) =>
    (await world().owner.call('validate_automation', { automation: documentOf('outlook', nodes, rest), detail: [] }))
      .live;
  const probe = (type: string, input: object, credential?: string) =>
    world().owner.attempt('probe_action', { type, input, credential });

  describe('what would happen live', () => {
    beforeAll(async () => {
      const { owner, listed, unlisted } = world();
      for (const name of ['shop-eu', 'shop-us'])
        await ok(
          owner.post('/api/v1/credentials', { name, kind: 'bearer', baseUrl: listed.url('/shop'), secret: SECRET }),
        );
      await ok(
        owner.post('/api/v1/credentials', {
          name: 'mail',
          kind: 'smtp',
          secret: `smtp://${listed.host}?from=a%40example.com`,
        }),
      );
      await applySettings(owner, {
        kind: 'variable',
        id: 'far',
        op: 'set',
        config: { name: 'far', value: unlisted.url() },
      });
    });

    test("the docs come with the organization's names", async () => {
      const { owner } = world();
      await ok(owner.post('/api/v1/credentials', { name: 'shop-hook', kind: 'signing-secret', secret: SECRET }));
      const { organization } = await owner.call('get_docs', {});
      expect(organization).toContainEqual(expect.stringMatching(/^Signing secrets.*shop-hook/));
      expect(organization.join('\n')).toMatch(/shop-eu \(http:.*mail.*\nVariables: far/s);
    });

    test('`live` names what the guard refuses, and what is missing', async () => {
      const { listed, unlisted } = world();
      const nodes = [
        get('open', listed.url('/a/{{ input.id }}')),
        get('unknown', '{{ input.url }}'),
        get('private', unlisted.url('/a/{{ input.id }}')),
        get('by_variable', '{{ vars.far }}/a'),
        get('beside', listed.url('/other'), { credential: 'shop-eu' }),
        get('chosen', '/a', { credential: 'shop-{{ input.region }}' }),
        get('unmatched', '/a', { credential: 'crm-{{ input.region }}' }),
        {
          id: 'mail',
          type: 'email.send',
          credential: 'mail',
          input: { to: ['a@example.com'], subject: 'Hi', text: 'Hi' },
        },
        { id: 'rows', type: 'sql.query', credential: 'mail', input: { sql: 'SELECT 1' } },
        { id: 'ask', type: 'llm', model: 'absent-model', prompt: 'Hi' },
        { id: 'code', type: 'transform', code: 'return [vars.optional ?? 1, vars.needed];' },
        { id: 'defaults', type: 'transform', code: 'return [vars.optional ?? 1, vars.region || "eu"];' },
      ];
      const heard = () => listed.requests.length + unlisted.requests.length;
      const before = heard();
      const live = await liveOf(nodes, { output: '{{ vars.shown }}' });
      expect(live).toMatchObject([
        { node: 'open', approval: 'none' },
        { node: 'unknown' },
        blocked('private', 'private address'),
        blocked('by_variable', 'private address'),
        blocked('beside', 'only to URLs below'),
        { node: 'chosen', credentials: ['shop-eu', 'shop-us'] },
        blocked('unmatched', 'crm-'),
        { node: 'mail', approval: 'waits' },
        blocked('rows', 'postgres'),
        blocked('ask', 'model'),
        blocked('code', 'needed'),
        blocked('output', 'shown'),
      ]);
      expect(live.filter((call) => !call.blocked).map(({ node }) => node)).toEqual([
        'open',
        'unknown',
        'chosen',
        'mail',
      ]);
      expect(heard()).toBe(before);
    });

    test('`live` names every cause of a node once, and every blocked node of a child', async () => {
      const { owner, unlisted } = world();
      const nodes = [
        get('all', unlisted.url('/{{ vars.one }}/{{ vars.two }}/{{ vars.one }}'), { credential: 'absent' }),
        get('lone', '/a', { credential: 'gone' }),
      ];
      const [all, lone] = (await owner.call('deploy_automation', { automation: documentOf('lacking', nodes) })).live;
      expect(all.blocked.match(/`(one|two|absent)`|private address/g).sort()).toEqual([
        '`absent`',
        '`one`',
        '`two`',
        'private address',
      ]);
      expect(lone.blocked).toBe('No credential is named `gone`.');
      const [call] = await liveOf([{ id: 'call', type: 'subautomation', automation: 'lacking' }]);
      expect(call.blocked).toBe(`In lacking, at all: ${all.blocked} In lacking, at lone: ${lone.blocked}`);
    });

    test('`live` says that a write waits, as its run then does, until an admin lifts that', async () => {
      const { owner, listed } = world();
      listed.on('/shop/orders', (_, response) => sendJson(response, {}));
      const automation = documentOf('poster', [post]);
      const callers = [
        { id: 'child', type: 'subautomation', automation: 'poster' },
        { id: 'agent', type: 'agent', model: 'm', prompt: 'Go', connectors: ['task'] },
      ];
      expect((await owner.call('save_automation', { automation })).live).toEqual([{ node: 'post', approval: 'waits' }]);
      expect((await owner.call('deploy_automation', { name: 'poster', version: 1 })).live).toEqual([
        { node: 'post', approval: 'waits' },
      ]);
      expect(await liveOf(callers)).toMatchObject([{ approval: 'waits' }, { approval: 'waits' }]);
      expect((await owner.call('run_deployed', { name: 'poster' })).status).toBe('waiting');

      await applySettings(owner, {
        kind: 'automation-approval',
        id: 'poster',
        op: 'act',
        act: 'grant',
        args: { types: ['http.send'] },
      });
      expect((await owner.call('deploy_automation', { automation })).live).toEqual([
        { node: 'post', approval: 'lifted' },
      ]);
      expect(await liveOf(callers)).toMatchObject([{ approval: 'lifted' }, { approval: 'waits' }]);
      expect((await owner.call('run_deployed', { name: 'poster' })).status).toBe('success');
    });

    test('a probe reads once, shows the start and the whole shape, and keeps secrets', async () => {
      const { owner, listed } = world();
      const data = Array.from({ length: 2000 }, (_, id) => ({ id, ...(id >= 1000 && { note: 'late' }) }));
      listed.on('/shop/rows', ({ headers }, response) =>
        sendJson(response, { data, next: 'b', echo: headers.authorization, access_token: 'of-another-system' }),
      );
      const { answer } = await probe('http.get', { url: '/rows?page=2' }, 'shop-eu');
      expect(answer).toMatchObject({
        cut: true,
        output: {
          status: 200,
          body: { data: [{ id: 0 }, { id: 1 }, { id: 2 }, '…[cut: 1997 more items]'], next: 'b' },
        },
        shape: expect.stringContaining('data: Array<{ id: number; note?: string }>'),
      });
      expect(JSON.stringify(answer)).not.toMatch(/secret-of|another-system/);
      expect(listed.at('/shop/rows')).toHaveLength(1);
      const { events } = await ok(owner.get('/api/v1/audit/events?action=action.probed'));
      expect(events[0]).toMatchObject({ subjectId: 'http.get', metadata: { credential: 'shop-eu', url: '/rows' } });
      expect(await probe('http.get', { url: '/absent' }, 'shop-eu')).toMatchObject({
        isError: true,
        answer: { error: { status: 404 } },
      });
    });

    test('a probe makes no write, passes no guard and takes no secret', async () => {
      const { listed, unlisted } = world();
      const url = listed.url('/never');
      const answers = [
        await probe('http.send', { method: 'POST', url }),
        await probe('wait.sleep', { seconds: 1 }),
        await probe('http.gte', { url }),
        await probe('http.get', { uri: url }),
        await probe('http.get', { url, query: { api_key: 'f00dfeedf00dfeed42' } }),
        await probe('http.get', { url: unlisted.url('/never') }),
      ];
      expect(answers.map(({ answer }) => answer.code ?? answer.error.reason)).toEqual([
        'PROBE_NOT_A_READ',
        'PROBE_NOT_A_READ',
        'ACTION_NOT_FOUND',
        'PROBE_INPUT_INVALID',
        'SECRET_ARGUMENT_REFUSED',
        'CONNECTOR_INPUT_REFUSED',
      ]);
      expect([listed.at('/never'), unlisted.at('/never')]).toEqual([[], []]);
    });

    test('a read that an admin makes wait does so in `live`, and cannot be probed', async () => {
      const { owner, listed } = world();
      const paths = { '/pay': { get: { operationId: 'pay', responses: {} } } };
      const document = JSON.stringify({ openapi: '3.0.0', info: { title: 'Staff', version: '1' }, paths });
      await ok(owner.post('/api/v1/apis', { name: 'staff', document, baseUrl: listed.url('/staff') }));
      await ok(owner.patch('/api/v1/apis/staff/operations/pay', { requiresApproval: true }));
      expect(await liveOf([{ id: 'pay', type: 'api.staff.pay' }])).toEqual([{ node: 'pay', approval: 'waits' }]);
      expect((await probe('api.staff.pay', {})).answer.code).toBe('PROBE_NEEDS_APPROVAL');
      expect(listed.at('/staff/pay')).toEqual([]);
    });

    test('a probe gives a file that a second probe reads', async () => {
      const url = world().listed.on('/list.csv', (_, response) =>
        response.writeHead(200, { 'content-type': 'text/csv' }).end('sku,price\na,3\n'),
      );
      const { answer } = await probe('http.get', { url, responseType: 'file' });
      expect((await probe('file.read', { file: answer.output.body, as: 'csv' })).answer.output.rows).toEqual([
        { sku: 'a', price: '3' },
      ]);
    });
  });
}
