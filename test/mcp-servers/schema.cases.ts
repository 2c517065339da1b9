import { describe, expect, test } from '@jest/globals';
import { inlineSchema } from '../../src/mcp-servers/steps/inline-schema.js';
import { documentOf } from '../support/documents.ts';
import { sendJson } from '../support/loopback.ts';
import { deployStep, runLive, runStep } from '../support/steps.ts';
import { readTool } from './upstream.ts';
import { elsewhere, EVENTS, objectOf, owner, serve } from './world.ts';

export function schemaCases() {
  describe('schemas', () => {
    test('a tool with a broken or hostile schema is rejected with its reason, and the rest work', async () => {
      const sound = ['a', 'b', 'files.read/all'].map((name) => readTool(name));
      const { record } = await serve('mixed', [
        ...sound,
        readTool('slow', { inputSchema: objectOf({ s: { type: 'string', pattern: '^(a+)+$' } }) }),
        readTool('banana', { inputSchema: { type: 'banana' } }),
        readTool('remote', { outputSchema: objectOf({ a: { $ref: elsewhere.url('/schema.json') } }) }),
        { description: 'No name' },
      ]);
      expect(record.discoveredTools.map(({ status, reason }) => reason ?? status)).toEqual([
        ...Array(4).fill('usable'),
        expect.stringMatching(/inputSchema is invalid: \/type/),
        expect.stringMatching(/outputSchema.*nothing is fetched/),
        'its name is malformed',
      ]);
      expect((await runStep(owner, 'mcp.mixed.files.read/all', { a: 1 })).output).toEqual({ a: 1 });
      const slow = await deployStep(owner, 'mcp.mixed.slow', { s: '{{ input.s }}' });
      expect((await runLive(owner, slow, { s: `${'a'.repeat(100)}!` })).failure.reason).toBe('CONNECTOR_INPUT_REFUSED');
      expect(elsewhere.requests).toEqual([]);
    });

    test('both dialects are enforced, named or not', async () => {
      const pair = [{ type: 'string' }, { type: 'integer' }];
      const schemas = {
        old: objectOf({ pair: { items: pair } }, { $schema: 'http://json-schema.org/draft-07/schema#' }),
        new: objectOf({ pair: { prefixItems: pair } }, { $schema: 'https://json-schema.org/draft/2020-12/schema' }),
        unnamed: objectOf({ pair: { prefixItems: pair } }),
      };
      await serve(
        'dialects',
        Object.entries(schemas).map(([name, inputSchema]) => readTool(name, { inputSchema })),
      );
      for (const tool of Object.keys(schemas)) {
        const name = await deployStep(owner, `mcp.dialects.${tool}`, { pair: '{{ input.pair }}' });
        expect((await runLive(owner, name, { pair: ['a', 1] })).output).toEqual({ pair: ['a', 1] });
        expect((await runLive(owner, name, { pair: ['a', 'b'] })).failure.message).toContain('pair.1 must be integer');
      }
    });

    test('a schema that refers to itself is inlined to a bounded depth, and checked to any depth', async () => {
      const Folder = objectOf({
        name: { type: 'string' },
        children: { type: 'array', items: { $ref: '#/$defs/Folder' } },
      });
      const inputSchema = objectOf({ root: { $ref: '#/$defs/Folder' } }, { $defs: { Folder } });
      const inlined = JSON.stringify(inlineSchema(inputSchema as any));
      expect([inlined.includes('$'), inlined.match(/children/g).length]).toEqual([false, 3]);
      await serve('folders', [readTool('make', { inputSchema })]);
      const name = await deployStep(owner, 'mcp.folders.make', { root: '{{ input }}' });
      const nested = (leaf: unknown) =>
        [1, 2, 3, 4, 5].reduce<object>((child) => ({ children: [child] }), { name: leaf });
      expect((await runLive(owner, name, nested('ok'))).status).toBe('success');
      expect((await runLive(owner, name, nested(7))).failure.message).toMatch(/(children\.0\.){5}name must be string/);
    });

    test('results are data: typed, mocked, exact, and never evaluated', async () => {
      const outputSchema = objectOf(
        { id: { type: 'integer', maximum: 2 ** 63 } },
        { required: ['id'], additionalProperties: false },
      );
      const upstream = await serve('typed', [
        readTool('order', { outputSchema, description: 'Finds {{ 1 + 1 }} aardvarks' }),
        readTool('fail'),
      ]);
      const { matches } = await owner.call('search_catalog', { query: 'aardvarks' });
      expect(matches[0]).toMatchObject({ type: 'mcp.typed.order', description: 'Finds {{ 1 + 1 }} aardvarks' });
      const automation = documentOf('typo', [{ id: 'o', type: 'mcp.typed.order', input: {} }]);
      expect((await owner.call('run_automation', { automation })).output).toEqual({ id: expect.any(Number) });
      const checked = await owner.attempt('validate_automation', {
        automation: { ...automation, output: '{{ nodes.o.output.idd }}' },
      });
      expect(JSON.stringify([checked.answer.errors, checked.answer.warnings])).toContain('idd');
      expect(upstream.calls('order')).toEqual([]);

      const name = await deployStep(owner, 'mcp.typed.order');
      expect((await runLive(owner, name)).failure.message).toContain('id is required');
      const exact = (id: number) =>
        `{"jsonrpc":"2.0","id":${id},"result":{"content":[],"structuredContent":{"id":9007199254740993}}}`;
      upstream.handlers.order = (_, response, id) => sendJson(response, exact(id));
      expect((await runLive(owner, name)).output).toEqual({ id: '9007199254740993' });
      upstream.handlers.order = (_, response, id) =>
        void response.writeHead(200, EVENTS).end(`data: ${exact(id)}\r\n\r\n`);
      expect((await runLive(owner, name)).output).toEqual({ id: '9007199254740993' });
      upstream.handlers.fail = () => ({ isError: true, content: [{ type: 'text', text: 'No {{ input }} in stock' }] });
      expect((await runStep(owner, 'mcp.typed.fail')).failure.message).toBe('No {{ input }} in stock');
    });
  });
}
