import { gzipSync } from 'node:zlib';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { Client } from '../support/client.ts';
import { single } from '../support/documents.ts';
import { codes, MCP, message, type Served, toolCall } from './wire.ts';

export const ALLOWED_ORIGIN = 'https://app.example.com';
export const FOREIGN_ORIGIN = 'https://other.example.com';
const PING = message('ping');
const nested = (levels: number) => '['.repeat(levels) + ']'.repeat(levels);

export function transportCases(tale: Served) {
  const post = (body: unknown, headers?: Record<string, string>) => tale().owner.post(MCP, body, headers);
  const keyless = () => new Client(tale().server.url);

  test.each(['*/*', 'text/event-stream', 'application/json, text/event-stream'])(
    'Accept %s gets plain JSON, with no session and no CORS',
    async (accept) => {
      const { status, headers, body } = await post(PING, { accept, origin: ALLOWED_ORIGIN });
      expect([status, body]).toEqual([200, { jsonrpc: '2.0', id: 1, result: {} }]);
      expect([...headers.keys()].filter((name) => /^(mcp-session|access-control)/.test(name))).toEqual([]);
      expect(headers.get('x-tale-api-version')).toBe('3.49.0');
      expect(headers.get('x-request-id')).toMatch(/^[\w-]{8,}$/);
    },
  );

  test.each([['OPTIONS', 204], ...['GET', 'HEAD', 'PUT', 'PATCH', 'DELETE'].map((verb) => [verb, 405])])(
    '%s gets %d and the allowed verbs, with or without a key',
    async (verb: string, status) => {
      for (const client of [tale().owner, keyless()]) {
        const answer = await client.request(verb, MCP);
        expect([answer.status, answer.headers.get('allow')]).toEqual([status, 'POST, OPTIONS']);
      }
    },
  );

  test.each(['oauth-protected-resource', 'oauth-authorization-server', 'openid-configuration'])(
    'discovery of %s is a JSON 404, even for a browser',
    async (document) => {
      const path = `/.well-known/${document}`;
      for (const url of [path, path + MCP, `${path}/api/auth`, MCP + path]) {
        const { status, body } = await keyless().with({ accept: 'text/html,*/*' }).get(url);
        expect([url, status, body.code]).toEqual([url, 404, 'NOT_FOUND']);
      }
    },
  );

  test('only its own and the listed origins are admitted', async () => {
    const { url } = tale().server;
    for (const origin of [url, url.replace('127.0.0.1', 'localhost'), ALLOWED_ORIGIN]) {
      expect((await post(PING, { origin })).status).toBe(200);
    }
    for (const origin of [FOREIGN_ORIGIN, `${ALLOWED_ORIGIN}.example.org`, 'http://app.example.com', 'null']) {
      expect(await post(PING, { origin })).toMatchObject({ status: 403, body: { code: 'ORIGIN_FORBIDDEN' } });
    }
  });

  test('refusals of the key, the slug and the Idempotency-Key header have the REST body', async () => {
    for (const [headers, status, code] of [
      [{ authorization: 'Bearer unknown' }, 401, 'UNAUTHORIZED'],
      [{ 'x-organization-slug': 'nowhere' }, 404, 'ORG_SLUG_INVALID'],
      [{ 'idempotency-key': 'one' }, 400, 'INVALID_HEADER'],
    ] as const) {
      expect(await post(PING, headers)).toMatchObject({ status, body: { code, error: expect.any(String) } });
    }
    for (const slug of ['DEFAULT', ' ']) expect((await post(PING, { 'x-organization-slug': slug })).status).toBe(200);
  });

  test.each([
    ['nothing', ''],
    ['cut-off JSON', '{"jsonrpc":"2.0","id":1,"method":"private-words'],
    ['a form', 'method=private-words'],
    ['two messages', JSON.stringify(PING).repeat(2)],
    ['bytes that are not UTF-8', Buffer.from([0x22, 0xff, 0xfe, 0x22])],
    ['a million open brackets', '['.repeat(1_000_000)],
  ])('%s is a parse error that does not quote the body', async (_, body) => {
    const answer = await post(body);
    expect([...codes(answer), answer.body.id]).toEqual([400, -32700, null]);
    expect(JSON.stringify(answer.body)).not.toContain('private-words');
  });

  test('a byte order mark, gzip and a missing content type are taken', async () => {
    const text = JSON.stringify(PING);
    expect((await post(`\uFEFF${text}\r\n`)).body.result).toEqual({});
    expect((await post(gzipSync(text), { 'content-encoding': 'gzip' })).body.result).toEqual({});
    expect((await post(text, { 'content-type': 'application/x-www-form-urlencoded' })).body.result).toEqual({});
  });

  test.each([
    ['a number', 7, null],
    ['null', null, null],
    ['no jsonrpc', { id: 1, method: 'ping' }, 1],
    ['another jsonrpc', { ...PING, jsonrpc: '1.0' }, 1],
    ['no method', { jsonrpc: '2.0', id: 'a' }, 'a'],
    ['a method that is no string', { ...PING, method: 5 }, 1],
    ['params that are a list', message('ping', []), 1],
    ['params that are null', message('ping', null), 1],
    ...[null, 1.5, true, {}, 2 ** 53].map((id) => [`the id ${JSON.stringify(id)}`, message('ping', {}, id), null]),
  ])('%s is an invalid request', async (_, body, id) => {
    const answer = await post(JSON.stringify(body));
    expect([...codes(answer), answer.body.id]).toEqual([400, -32600, id]);
  });

  test.each([0, -1, Number.MAX_SAFE_INTEGER, '', 'é"\n', '9007199254740993'])('the id %j comes back', async (id) => {
    expect((await post(message('ping', {}, id))).body).toEqual({ jsonrpc: '2.0', id, result: {} });
  });

  test('a body over the limit is refused, however well it compresses', async () => {
    const text = JSON.stringify(message('ping', { padding: 'x'.repeat(11 * 2 ** 20) }));
    for (const answer of [await post(text), await post(gzipSync(text), { 'content-encoding': 'gzip' })]) {
      expect(answer).toMatchObject({ status: 413, body: { code: 'BODY_TOO_LARGE', requestId: expect.any(String) } });
    }
  });

  test('an input may nest 100 levels, and a deeper one is refused for its nesting', async () => {
    const automation = {
      ...single('deep', 'return 1;'),
      nodes: [{ id: 'only', type: 'transform', code: 'return 1;' }],
    };
    const text = JSON.stringify(toolCall('run_automation', { automation, input: 'HERE' }));
    const send = async (levels: number) => (await post(text.replace('"HERE"', nested(levels)))).body;
    for (const body of [await send(100), (await post(`[${text.replace('"HERE"', nested(100))}]`)).body[0]]) {
      expect(body.result.isError).toBe(false);
    }
    for (const levels of [101, 102, 500_000]) expect(JSON.stringify(await send(levels))).toContain('100 levels');
  });

  test('whatever JSON arrives, the answer is JSON-RPC and never an internal error', async () => {
    const methods = ['initialize', 'tools/list', 'tools/call', 'resources/list', 'resources/read', 'prompts/get'];
    const value = fc.oneof(
      fc.jsonValue({ maxDepth: 2 }),
      fc.constantFrom('get_run', 'edit_automation', 'tale://runs/%00'),
    );
    const params = fc.dictionary(fc.constantFrom('name', 'arguments', 'uri', 'cursor', '_meta', '__proto__'), value);
    const sound = fc.record({ jsonrpc: fc.constant('2.0'), id: fc.nat(), method: fc.constantFrom(...methods), params });
    await fc.assert(
      fc.asyncProperty(fc.oneof(fc.jsonValue(), sound, sound, sound), async (body) => {
        const answer = await post(JSON.stringify(body));
        expect([200, 400]).toContain(answer.status);
        for (const entry of [answer.body].flat()) expect(entry.jsonrpc).toBe('2.0');
        expect(JSON.stringify(answer.body)).not.toContain('INTERNAL_ERROR');
      }),
      { seed: 1, numRuns: 200 },
    );
  });
}
