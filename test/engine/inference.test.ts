import { describe, expect, test } from '@jest/globals';
import { child, codesOf, doc, issuesOf, llm, objectSchema, transform, validate } from './validation-support.ts';

const row = { ...objectSchema({ id: 'string', price: 'number' }), additionalProperties: false };
const inputs = objectSchema({ rows: { type: 'array', items: row }, go: 'boolean', any: {} });
const input = { rows: '{{ input.rows }}', go: '{{ input.go }}', any: '{{ input.any }}' };
const withCode = (code: string, ...later: object[]) => doc([transform('a', code, { input }), ...later], { inputs });

describe("a transform's output", () => {
  // prettier-ignore
  test.each([
    ['const n = input.rows.length; return { n, label: `${n}` };', '{ n: number; label: string }'],
    ['const { rows: [first] } = input; const { id, ...rest } = first; return { ...rest, name: id };', '{ price: number; name: string }'],
    ['return input.go ? { a: 1 } : { a: "x", b: true };', '{ a: string | number; b?: boolean }'],
    ['if (input.go) return [1]; return "none";', 'string | Array<number>'],
    ['return input.rows.filter((r) => r.price > 1).map(({ id }, i) => ({ id, i }));', 'Array<{ id: string; i: number }>'],
    ['return { hit: input.rows.find((r) => r.id)?.price ?? null };', '{ hit: number | null }'],
    ['return input.rows.reduce((sum, r) => sum + r.price, 0);', 'number'],
    ['return input.any.items.map((x) => ({ id: x.id, name: x.name.trim() }));', 'Array<{ id: unknown; name: string }>'],
    ['const out = []; for (const r of input.rows) out.push({ key: r.id }); return out;', 'Array<{ key: string }>'],
    ['const wrap = (x) => ({ x }); function two() { return 2; } return [wrap(1), { x: two() }];', 'Array<{ x: unknown }>'],
    ['return { ...(input.go && { a: 1 }), keys: Object.keys(input), list: [undefined, 1] };', '{ a?: number; keys: Array<string>; list: Array<number | null> }'],
    ['return { by: input.rows.reduce((by, r) => { by[r.id] = r; return by; }, {}), go: input.go };', '{ by: unknown; go: boolean }'],
    ['let total = 0; total += 1; return { total };', '{ total: unknown }'],
    ['const o = { a: 1 }; o.b = 2; return o;', '{ [key: string]: unknown }'],
    ['return { a: 1, [input.any]: 2, b: 3 };', '{ a: unknown; b: number; [key: string]: unknown }'],
  ])('of %s', async (code, ts) => {
    const { types, errors, warnings } = await validate(withCode(code));
    expect([types?.nodes.a?.ts, errors, warnings]).toEqual([ts, [], []]);
  });

  test('shows a misspelt field three nodes later', async () => {
    const document = withCode(
      'const lines = input.rows.map((r) => ({ ...r, gross: r.price * 1.2 })); return { lines };',
      transform('b', 'const { lines } = nodes.a.output; return lines.filter((l) => l.gross > 5);'),
      transform('c', 'return { line: item };', { forEach: '{{ nodes.b.output }}' }),
      llm('d', { prompt: '{{ nodes.c.output.map((c) => c.line.gorss).join() }}' }),
    );
    expect(await issuesOf(document)).toMatchObject([
      { code: 'REF_UNKNOWN_FIELD', nodeId: 'd', params: { key: 'gorss', suggestion: 'gross' } },
    ]);
  });

  test.each([
    'const o = { a: 1 }; const alias = o; alias.extra = 1; return [o];',
    'const o = { a: 1 }; function fill(x) { x.extra = 1; } fill(o); return [o];',
    'const o = { a: 1 }; Object.assign(o, input.any); return [o];',
    'const { assign } = Object; const o = { a: 1 }; assign(o, { extra: 1 }); return [o];',
    'input.rows.forEach((r) => { r.extra = 1; }); return input.rows;',
    'const list = [{ a: 1 }]; const early = list; list.push({ extra: 1 }); return early;',
    'const list = [{ a: 1 }]; [list[0].extra] = [1]; return list;',
    'let o = { a: 1 }; o = input.any; return [o];',
    'return [{ a: 1, ...input.any }];',
    'return input.go ? [{ a: 1 }] : [{ extra: 1 }];',
    'return JSON.parse(input.any);',
    'return Array.isArray(input.rows) ? [input.any] : input.rows.items;',
  ])('is not judged after %s', async (code) => {
    expect(await issuesOf(withCode(code, transform('b', 'return nodes.a.output[0].extra;')))).toEqual([]);
  });
});

describe('types', () => {
  test('come from schemas, actions and children, tagged with their origin', async () => {
    const nodes = [child('two'), llm('b', { outputSchema: row }), llm('c', { forEach: '{{ input.rows }}' })];
    const { types } = await validate(doc(nodes, { inputs }));
    expect(types).toMatchObject({
      inputs: { 'x-origin': 'declared', required: ['rows', 'go', 'any'] },
      nodes: {
        a: { origin: 'child', ts: '{ n: number }' },
        b: { origin: 'declared', output: { ...row, 'x-origin': 'declared' } },
        c: { origin: 'fixed', ts: 'Array<{ text: string }>', item: { required: ['id', 'price'] } },
      },
      output: { type: 'array' },
    });
  });

  test("catch the run's input read in code, a list read as an item, and a wrong type for an action", async () => {
    expect(await codesOf(doc([transform('a', 'return input.go;')], { inputs }))).toEqual(['INPUT_KEY_UNKNOWN']);
    expect(await codesOf(withCode('return input.rows.price;'))).toEqual(['REF_UNKNOWN_FIELD']);
    const get = { id: 'a', type: 'http.get', input: { url: '{{ input.rows }}' } };
    expect(await codesOf(doc([get], { inputs }))).toEqual(['TYPE_MISMATCH']);
  });

  test('stay small along a chain that doubles them', async () => {
    const chain = Array.from({ length: 100 }, (_, n) => {
      const previous = n === 0 ? '1' : `nodes.n${n - 1}.output`;
      return transform(`n${n}`, `return { left: ${previous}, right: [${previous}] };`);
    });
    const { types } = await validate(doc(chain));
    expect(types?.nodes.n12?.ts).toMatch(/^\{ left: .{10,8000}$/);
    expect(JSON.stringify(types).length).toBeLessThan(300_000);
  });
});

describe('analysis', () => {
  const nodes = [
    llm('book', { when: 'input.go' }),
    llm('pay', { prompt: '{{ nodes.book.output.text }}', onError: 'continue' }),
    llm('decline', { elseOf: 'book' }),
    transform('end', 'return [nodes.pay.output, nodes.decline.output];', { join: 'any' }),
  ];

  test('lists paths, skips and halts', async () => {
    const { analysis } = await validate(doc(nodes));
    expect(analysis?.paths).toMatchObject({
      atoms: [{ id: 'when:book' }, { id: 'fail:pay' }],
      count: 3,
      success: [
        {
          id: 'when:book=1|fail:pay=0',
          ran: ['book', 'pay', 'end'],
          skipped: [{ nodeId: 'decline', reason: 'else', via: 'book' }],
        },
        { id: 'when:book=0', ran: ['decline', 'end'] },
        { id: 'when:book=1|fail:pay=1', ran: ['book'], outputReads: [{ nodeId: 'end', ran: false }] },
      ],
      halts: [{ nodeId: 'book' }, { nodeId: 'decline' }, { nodeId: 'end', reasons: ['code'] }],
    });
    expect(analysis?.nodes.pay).toMatchObject({
      alwaysRuns: false,
      failureHandling: 'continues',
      maySkip: [{ reason: 'upstream', via: 'book', root: { atom: 'when:book' } }, { reason: 'error' }],
      readBy: { data: ['end'], output: false },
    });
    expect(analysis?.output).toEqual({ reads: ['end'], maybeEmpty: true });
  });

  test('lists no paths past 12 free atoms, yet still knows what never runs', async () => {
    const gates = Array.from({ length: 13 }, (_, n) => llm(`g${n}`, { when: `input.g${n}` }));
    const { analysis } = await validate(
      doc([...gates, llm('never', { elseOf: 'g0', prompt: '{{ nodes.g0.output.text }}' })]),
    );
    expect(analysis).toMatchObject({ paths: { truncated: true, success: [] }, nodes: { never: { reachable: false } } });
  });

  test('is absent on a cycle', async () => {
    const { analysis, types } = await validate(doc([llm('a', { when: 'nodes.b.output' }), llm('b', { elseOf: 'a' })]));
    expect([analysis, Object.keys(types!.nodes)]).toEqual([undefined, ['a', 'b']]);
  });

  test.each([
    [{ output: '{{ nodes.book.output ? nodes.book.output.text : nodes.decline.output.text }}' }, []],
    [{ output: '{{ nodes.book.output?.text ?? nodes.decline.output.text }}' }, []],
    [{ output: '{{ input.go ? nodes.book.output.text : nodes.decline.output.text }}' }, []],
    [{ output: '{{ nodes.book.output.text ?? nodes.decline.output?.text }}' }, ['MAYBE_NULL']],
  ])('judges the guards of %j', async (output, codes) => {
    expect(await codesOf(doc([nodes[0], nodes[2]], output))).toEqual(codes);
  });

  test('warns of a skipped node that a rejoining node dereferences', async () => {
    const end = transform('end', 'return nodes.book.output.text + nodes.decline.output?.text;', { join: 'any' });
    expect(await codesOf(doc([nodes[0], nodes[2], end]))).toEqual(['MAYBE_NULL']);
  });
});
