import { afterAll, describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { stringify } from 'yaml';
import { nodeSchema } from '../../src/engine/document/automation.js';
import { mockRun } from '../../src/engine/mock/mock-run.js';
import { Sandbox } from '../../src/engine/sandbox/sandbox.js';
import { checkValue } from '../../src/engine/schema/check-value.js';
import { generatedBlockDocument, generatedDocument, runInput } from './generated-documents.ts';
import { codesOf, doc, environment, llm, transform, validate } from './validation-support.ts';

const sandbox = new Sandbox({ threads: 1 });
afterAll(() => sandbox.close());

const run = async (automation: any, input: any = {}) =>
  (await mockRun({ automation, environment, sandbox, input })).result;

/** Each output that a node, and each inside it, gave in any pass. Null is none. */
function outputsOf(node: any, output: any): [id: string, output: unknown][] {
  const items = node.forEach ? (output ?? []) : [output];
  const passes = node.collect ? items.flatMap((item: any) => item ?? []) : items;
  const inner = (node.nodes ?? []).flatMap((each: any) =>
    passes.flatMap((pass: any) => (pass ? outputsOf(each, pass.inner[each.id]) : [])),
  );
  return [[node.id, output], ...inner];
}

test.each([
  ['flat documents', generatedDocument, 0],
  ['documents with blocks', generatedBlockDocument, 200],
])(
  'runs of %s agree with the analysis and fit the inferred types',
  async (_name, documents, leastInner) => {
    const seen = { unreachable: 0, succeeded: 0, inner: 0 };
    await fc.assert(
      fc.asyncProperty(documents, fc.array(runInput, { minLength: 3, maxLength: 3 }), async (document, inputs) => {
        const { errors, analysis, types } = await validate(document);
        expect(errors).toEqual([]);
        for (const input of inputs) {
          const { status, trace, output } = await run(document, input);
          const outputs = trace.flatMap((row) => {
            const node = document.nodes.find(({ id }: any) => id === row.node);
            return node && row.status !== 'not_run' && (row.status !== 'error' || status === 'success')
              ? outputsOf(node, row.output ?? null)
              : [];
          });
          for (const [id, value] of outputs) {
            const { reachable, alwaysRuns, parent } = analysis!.nodes[id]!;
            if (parent) seen.inner++;
            if (!reachable) seen.unreachable++;
            if (value === null) expect([id, alwaysRuns]).toEqual([id, false]);
            else expect([id, reachable, checkValue(types!.nodes[id]!.output, value)]).toEqual([id, true, []]);
          }
          if (status !== 'success') continue;
          seen.succeeded++;
          expect(checkValue(types!.output, output)).toEqual([]);
          const { count, truncated, success } = analysis!.paths;
          if (count > 32 || truncated) continue;
          const isTaken = ({ ran, varies = [] }: (typeof success)[number]) =>
            ran.every((id) => outputs.some(([other]) => other === id)) &&
            outputs.every(([id, value]) => varies.includes(id) || ran.includes(id) === (value !== null));
          expect(success.some(isTaken)).toBe(true);
        }
      }),
      { seed: 3, numRuns: Number(process.env.RUNS ?? 200), endOnFailure: true },
    );
    expect(Math.min(seen.unreachable, seen.succeeded)).toBeGreaterThan(50);
    expect(seen.inner).toBeGreaterThanOrEqual(leastInner);
  },
  300_000,
);

test("the names that validation knows are the sandbox's globals, but for the `eval` that only throws", async () => {
  const { output } = await run(doc([transform('a', 'return Object.getOwnPropertyNames(globalThis);')]));
  const unknown = (await validate(doc([transform('a', `return [${(output as string[]).join()}];`)]))).warnings;
  expect(unknown.map(({ params }) => params.ref)).toEqual(['eval']);
});

test('a name that is cut inside an emoji stays well-formed text', async () => {
  const { errors } = await validate(doc([transform('a')], { [`x${'😀'.repeat(50)}`]: 1 }));
  expect(errors.map(({ params }) => params.key)).toEqual([`x${'😀'.repeat(39)}\uFFFD…`]);
});

describe('a mangled document gets an answer', () => {
  async function expectAnswer(document: unknown) {
    const { valid, errors, warnings } = await validate(document);
    expect(valid).toBe(errors.length === 0);
    for (const { message } of [...errors, ...warnings]) expect(message).not.toMatch(/\[object |`undefined`/);
  }

  test('as a value', async () => {
    const keys = fc.constantFrom(
      ...Object.keys(nodeSchema.shape),
      'nodes',
      'tests',
      'inputs',
      'name',
      'expect',
      'mocks',
      'properties',
      '__proto__',
      'constructor',
      '0',
    );
    const words = fc.constantFrom<unknown>(
      'n0',
      'llm',
      'agent',
      'subautomation',
      'block',
      'n1',
      '{{ previous.a ?? nodes.n1.error.a }}',
      'http.get',
      'leaf',
      '',
      '{{',
      '{{ nodes.n1.output.a.b }}',
      '{{ item }}',
      [],
      {},
      null,
    );
    const edits = fc.array(fc.tuple(fc.nat(), fc.option(keys), fc.oneof(words, fc.jsonValue({ maxDepth: 2 }))), {
      minLength: 1,
      maxLength: 5,
    });
    const expectation = { output: {}, nodes: { n0: 'ran' }, effects: [{ connector: 'llm', node: 'n0' }] };
    await fc.assert(
      fc.asyncProperty(fc.oneof(generatedDocument, generatedBlockDocument), edits, async (original, changes) => {
        const holders: object[] = [];
        const text = JSON.stringify({
          ...original,
          tests: [{ name: 't', input: {}, mocks: { n0: {} }, expect: expectation }],
        });
        const document = JSON.parse(text, (_key, value) => (value instanceof Object && holders.push(value), value));
        for (const [position, key, value] of changes) {
          const holder = holders[position % holders.length]!;
          const own = Object.keys(holder);
          Object.defineProperty(holder, key ?? own[position % own.length] ?? '0', {
            value,
            enumerable: true,
            configurable: true,
          });
        }
        await expectAnswer(JSON.parse(JSON.stringify(document)));
      }),
      { seed: 4, numRuns: Number(process.env.RUNS ?? 500), endOnFailure: true },
    );
  }, 300_000);

  test('as text', async () => {
    const junk = fc.constantFrom(
      '',
      '\n',
      '\t',
      '"',
      '{{',
      '}}',
      ': ',
      '&a ',
      '*a ',
      '- ',
      '? ',
      '<<: ',
      '[',
      '(',
      '---\n',
      '!',
      '.',
      '...',
      '=',
      'new ',
    );
    await fc.assert(
      fc.asyncProperty(
        generatedDocument,
        fc.array(fc.tuple(fc.nat(), fc.nat(5), junk), { maxLength: 3 }),
        async (document, edits) => {
          let text = stringify(document);
          for (const [at, length, piece] of edits)
            text = text.slice(0, at % text.length) + piece + text.slice((at % text.length) + length);
          await expectAnswer(text);
        },
      ),
      { seed: 5, numRuns: Number(process.env.RUNS ?? 200), endOnFailure: true },
    );
  }, 300_000);
});

const numbered = (count: number, write: (n: number) => string) =>
  Array.from({ length: count }, (_, n) => write(n)).join('');

test.each([
  ['wrong values', llm('a', { skills: Array.from({ length: 300_000 }, () => 1) }), 'DOCUMENT_TOO_LARGE'],
  ['letters in a key', transform('a', undefined, { input: { ['k'.repeat(5000)]: '{{ x }}' } }), 'DOCUMENT_TOO_LARGE'],
  ['openers', llm('a', { prompt: `${'{{'.repeat(400_000)}}}` }), 'EXPR_SYNTAX'],
  ['open comments', llm('a', { prompt: '{{ [/*}}'.repeat(100_000) }), 'EXPR_SYNTAX'],
  ['brackets', transform('a', `return ${'['.repeat(400_000)}`), 'CODE_SYNTAX'],
  ['members', transform('a', `return input${'.a'.repeat(100_000)}`), 'CODE_SYNTAX'],
  ['variables', transform('a', `let z${numbered(100_000, (n) => `,v${n}`)};`), 'CODE_SYNTAX'],
  ['names', transform('a', `return [${numbered(20_000, (n) => `v${n},`)}];`), 'EXPR_UNKNOWN_NAME'],
])('a flood of %s gets an answer', async (_name, node, code) => {
  expect(await codesOf(doc([node]))).toContain(code);
});
