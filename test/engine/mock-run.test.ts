import { describe, expect, test } from '@jest/globals';
import { mockRun } from '../../src/engine/mock/mock-run.js';
import { catalog, documentOf, get, sandbox, send, transform } from './execution-support.ts';

const child = (id: string, automation: string, rest = {}) => ({ id, type: 'subautomation', automation, ...rest });
const children = {
  writer: documentOf(
    [
      send('w', '{{ input.n }}'),
      transform('t', 'if (input.n < 0) throw new Error("negative"); return input.n', { input: { n: '{{ input.n }}' } }),
    ],
    undefined,
    {
      inputs: { type: 'object', required: ['n'] },
    },
  ),
  endless: documentOf([child('again', 'endless')]),
  slow: documentOf([
    transform('t', 'for (let i = 0; i < 1e6; i++); return 1', { forEach: '{{ Array(9999).fill(0) }}' }),
  ]),
};
const environment = { catalog, loadChild: async (name: string) => children[name] };
const mock = async (nodes: any[], options = {}) =>
  (await mockRun({ automation: documentOf(nodes), environment, sandbox, ...options })).result;

const sample = [
  get('fetch'),
  transform('rows', 'return nodes.fetch.output.body.rows ?? [1, 2]'),
  send('post', '{{ item }}', { forEach: '{{ nodes.rows.output }}', when: 'input.go !== false' }),
  { id: 'ask', type: 'llm', model: 'm', prompt: '{{ nodes.rows.output }}' },
];

describe('mock runs', () => {
  test('every call gets its default mock, and writes and model calls are effects', async () => {
    const { output, effects } = await mock(sample);
    expect(output).toEqual({ text: expect.stringMatching(/^MOCK_LLM_RESPONSE\[m:\w+\]: \[1,2\]$/) });
    expect(effects).toMatchObject([
      { node: 'post', item: 0 },
      { node: 'post', item: 1 },
      { connector: 'llm', input: { model: 'm', prompt: '[1,2]' } },
    ]);
  });

  test('mocks and failures swap only the answer', async () => {
    const result = await mock(sample, { mocks: { rows: [7], post: ['sent'], ask: {} }, failures: {} });
    expect(result.trace.map((row) => row.bench)).toEqual([undefined, 'mocked', 'mocked', 'mocked']);
    expect([result.trace[2].output, result.effects[0].input]).toMatchObject([['sent'], { body: 7 }]);
    expect((await mock(sample, { mocks: { post: ['one'] } })).error?.nodeId).toBe('post');
    expect(await mock(sample, { failures: { rows: 'down' }, mocks: { ask: {} } })).toMatchObject({
      error: { nodeId: 'rows', message: expect.stringContaining('down'), failure: { reason: 'SIMULATED_FAILURE' } },
      unusedMocks: ['ask'],
    });
  });

  test('upTo runs a node and its ancestors', async () => {
    expect(await mock(sample, { upTo: 'rows' })).toMatchObject({
      output: [1, 2],
      focus: { node: 'rows', kind: 'upTo' },
      trace: [{ status: 'ok' }, { status: 'ok' }, { status: 'not_run', bench: 'left-out' }, { bench: 'left-out' }],
    });
  });

  test('only runs one node, or one item, from pinned outputs', async () => {
    expect(await mock(sample, { only: 'post', item: 1, mocks: { rows: [4, 5] }, input: { go: false } })).toMatchObject({
      output: { body: { body: 5 } },
      trace: [{ bench: 'left-out' }, { bench: 'pinned' }, { status: 'ok', whenWouldSkip: true }, {}],
      effects: [{ item: 1 }],
    });
    const loop = [transform('a', 'return item + index', { forEach: '{{ [10, 20, 30] }}' })];
    expect((await mock(loop, { only: 'a', item: 2 })).output).toBe(32);
  });

  test.each([
    ['UNKNOWN_NODE', { mocks: { constructor: 1 } }],
    ['CONFLICT', { mocks: { ask: 1 }, failures: { ask: 'x' } }],
    ['SCOPE_CONFLICT', { upTo: 'ask', only: 'ask' }],
    ['SCOPE_CONFLICT', { item: 0 }],
    ['PINS_MISSING', { only: 'ask' }],
    ['NOT_ITERATING', { only: 'fetch', item: 0 }],
    ['ITEM_OUT_OF_RANGE', { only: 'post', item: 1, mocks: { rows: [1] } }],
    ['MOCK_TOO_LARGE', { mocks: { ask: 'x'.repeat(70_000) } }],
    ['NOW_INVALID', { now: 'soon' }],
  ])('a bad bench is refused as BENCH_%s', async (code, bench) => {
    await expect(mock(sample, bench)).rejects.toMatchObject({
      code: 'BENCH_INVALID',
      details: { data: { issue: { code: `BENCH_${code}` } } },
    });
  });

  test('the clock is fixed and can be moved', async () => {
    const nodes = [transform('a', 'return new Date()')];
    expect((await mock(nodes)).output).toBe('2026-01-01T12:00:00.000Z');
    expect((await mock(nodes, { now: '2030-05-01T08:00' })).output).toBe('2030-05-01T08:00:00.000Z');
  });

  test('children run inline, and their effects survive their failure', async () => {
    const result = await mock([child('c', 'writer', { forEach: '{{ [1, -1] }}', input: { n: '{{ item }}' } })]);
    expect(result.error).toMatchObject({
      message: expect.stringContaining('negative'),
      failure: { reason: 'SUBAUTOMATION_FAILED' },
    });
    expect(result.effects).toMatchObject([
      { node: 'c/w', item: 0 },
      { node: 'c/w', item: 1 },
    ]);
  });

  test.each([
    ['writer', 'SUBAUTOMATION_INPUT_REFUSED'],
    ['absent', 'SUBAUTOMATION_NOT_FOUND'],
    ['endless', 'SUBAUTOMATION_TOO_DEEP'],
  ])('the child %s fails as %s', async (name, reason) => {
    expect((await mock([child('c', name)])).error?.failure?.reason).toBe(reason);
  });

  test('the time limit stops a child too, and bypasses onError', async () => {
    expect(await mock([child('c', 'slow', { onError: 'continue' })], { timeLimitMs: 100 })).toMatchObject({
      status: 'error',
      stoppedBy: 'time_limit',
    });
  });
});
