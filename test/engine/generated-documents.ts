import fc from 'fast-check';
import { doc, objectSchema } from './validation-support.ts';

const row = { ...objectSchema({ a: 'number', b: 'string' }, ['a']), additionalProperties: false };
const inputs = objectSchema({ p: 'boolean', q: 'boolean', n: 'number', rows: { type: 'array', items: row } });
const mapping = { p: '{{ input.p }}', q: '{{ input.q }}', n: '{{ input.n }}', rows: '{{ input.rows }}' };

export const runInput = fc.record(
  {
    p: fc.boolean(),
    q: fc.boolean(),
    n: fc.integer({ min: 0, max: 2 }),
    rows: fc.array(fc.record({ a: fc.nat(3), b: fc.constant('x') }, { requiredKeys: ['a'], noNullPrototype: true }), {
      maxLength: 2,
    }),
  },
  { noNullPrototype: true },
);

// `#` stands for an expression, `$` for the variable in scope, and `@` for an earlier node's output.
const LEAVES = [
  '1',
  '"s"',
  'null',
  'undefined',
  'input.p',
  'input.n',
  'input.rows',
  'input.rows[0]',
  '$',
  '$',
  '@',
  '@',
  '[]',
  '({ a: 1 })',
];
// prettier-ignore
const FORMS = [
  '({ a: #, b: # })', '({ ...#, a: # })', '({ b: #, ...#, })', '({ a: #, ["b".trim()]: # })', '[#, #]', '[...input.rows, #]',
  '(input.q ? # : #)', '(# ?? #)', '(# || #)', '(# && #)', '(# + #)', '(!#)', '(#)?.a', '(#)?.b', '(#)?.[0]', '(#)?.length',
  'input.rows.map(($) => #)', '[#].flatMap(($) => #)', '[#, #].filter(Boolean)', '[#, #].find(($) => #)', '[#].concat(#)',
  '[#, #].flat()', '[#].at(input.n)', '[#].reduce((t, $) => t + (#), 0)', 'Object.values(# ?? {})', 'JSON.stringify(#)',
  '[#].map(({ a: $ = #, ...rest }) => [$, rest])', 'Array.from([#], ($) => #)', '(() => { if (input.p) return #; })()',
];
// prettier-ignore
const BODIES = [
  'return { a: # };', 'return # ?? 0;', 'return [#];', 'if (input.p) throw new Error("no"); return [#];',
  'const v = #; { const $ = v; return { a: #, b: v }; }',
  'const o = { a: # }; if (input.q) o.b = #; return o;',
  'const o = { a: { a: # } }; const inner = o.a; inner.a = #; return o;',
  'const out = []; for (const $ of [#, #]) out.push(#); return { a: out };',
  'const out = [#]; const early = [out]; out.push(#); return early;',
  'const list = [{ a: # }]; list.forEach((o) => { delete o.a; }); return list;',
  'const list = [{ a: # }]; const { 0: first, length } = list; return { a: first, b: length };',
  'if (input.q) { var late = #; } return { a: late };',
];
// prettier-ignore
const CONDITIONS = [
  'input.p', '!input.p', 'input.q', 'input.n === 1', 'input.n !== 1', 'true', 'false', '@', '!@', '@?.a', '@.a', '@ !== null',
  '@ === null', '@?.a !== null', '@?.a > 0', 'input.p && @', 'input.q || @', '(@ ?? 1) === 1',
];

function buildDocument(choices: number[]) {
  let position = 0;
  const pick = <T>(options: readonly T[]): T => options[choices[position++ % choices.length]! % options.length]!;
  const nodes: any[] = [];
  const fill = (form: string, depth: number): string =>
    form.replaceAll(/[#@]/g, (mark) => {
      if (mark === '#') return fill(pick(depth > 0 && pick([true, true, false]) ? FORMS : LEAVES), depth - 1);
      return nodes.length > 0 ? `nodes.${pick(nodes).id}.output` : 'input.rows';
    });
  for (let count = pick([2, 3, 4, 5, 6]); nodes.length < count;) {
    const gated = nodes.filter(({ when }) => when);
    const node: any = {
      id: `n${nodes.length}`,
      type: 'transform',
      input: mapping,
      code: `const $ = input.rows[1]; ${fill(pick(BODIES), 2)}`,
    };
    if (pick([true, false])) node.when = fill(pick(CONDITIONS), 0);
    if (gated.length > 0 && pick([true, false, false])) node.elseOf = pick(gated).id;
    if (pick([true, false, false])) node.join = 'any';
    if (pick([true, false, false])) node.onError = 'continue';
    if (pick([true, false, false, false]))
      Object.assign(node, { forEach: '{{ input.rows }}', onItemError: pick(['fail', 'continue']) });
    nodes.push(node);
  }
  const output = { a: fill('{{ @?.a }}', 0), b: [fill('{{ @?.b }}', 0), fill('{{ @ }}', 0)] };
  return doc(pick([nodes, nodes.toReversed()]), { inputs, output });
}

/** Valid documents that branch, rejoin, loop, fail and reshape values. */
export const generatedDocument = fc
  .noBias(fc.array(fc.nat(100_000), { minLength: 200, maxLength: 200 }))
  .map(buildDocument);
