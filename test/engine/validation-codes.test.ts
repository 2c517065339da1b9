import { describe, expect, test } from '@jest/globals';
import { type CodeDefinition, CODES } from '../../src/engine/validation/codes.js';
import { ADVICE, follow, HINTED } from './hint-advice.ts';
import { block, child, codesOf, doc, issuesOf, llm, objectSchema, transform, validate } from './validation-support.ts';

const a = transform('a');
const top = (more: object) => doc([a], more);
const node = (more: object, rest: object = {}) => doc([{ ...a, ...more }], rest);
const code = (source: string) => node({ code: source });
const on = (trigger: object, rest: object = {}) => top({ triggers: { t: trigger }, ...rest });
const prompt = (text: string, rest: object = {}) => doc([llm('a', { prompt: text })], rest);
const action = (type: string, input: object, more: object = {}) => doc([{ id: 'a', type, input, ...more }]);
const calledBack = (key: string, input: object, more: object = {}) =>
  doc([
    llm('tell', { prompt: `{{ run.callbackUrl(${key}) }}`, ...more }),
    { id: 'a', type: 'wait.callback', input, ...more },
  ]);
const get = (more: object) => action('http.get', { url: 'https://example.com' }, more);
const tests = (test: object, base = top({})) => ({ ...base, tests: [{ name: 't', input: {}, ...test }] });
const many = (count: number) => Array.from({ length: count }, (_, index) => llm(`n${index}`));
const manyTests = (count: number) => top({ tests: many(count).map(({ id }) => ({ name: id, input: {} })) });
const nested = (depth: number): unknown => (depth === 0 ? 1 : [nested(depth - 1)]);
const branches = [transform('yes', undefined, { when: 'input.go' }), transform('no', undefined, { elseOf: 'yes' })];
const either = { output: '{{ nodes.yes.output ?? nodes.no.output }}' };
const afterBranches = (more: object) =>
  doc([...branches, transform('c', 'return [nodes.yes.output, nodes.no.output];', more)]);
const withB = (first: object, output: string) =>
  doc([{ ...a, ...first }, llm('b')], { output: [output, '{{ nodes.b.output }}'] });
const probed = (more: object) =>
  doc(
    [
      { ...a, onError: 'continue' },
      transform('b'),
      transform('c', 'return [nodes.a.output !== null, nodes.b.output];', more),
    ],
    { output: '{{ nodes.c.output ?? [] }}' },
  );
const inBlocks = (depth: number): any => (depth === 0 ? a : block(`b${depth}`, [inBlocks(depth - 1)]));
const labels = (count: number) =>
  top({ labels: Object.fromEntries(many(count).map(({ id }) => [id, '{{ input.id }}'])) });
const asked = (test: string, choices: unknown = ['Approve', 'Decline']) =>
  doc([{ id: 'a', type: 'human.ask', input: { question: 'Pay?', choices } }], { output: `{{ ${test} }}` });
const each = { forEach: '{{ input.rows }}' };
const inputs = { inputs: objectSchema({ name: 'string', note: 'string', rows: 'array' }, ['name', 'rows']) };

/** For each code: a document that raises it, the pointer it gives, and a near miss that raises nothing at all. */
// prettier-ignore
const CASES: Record<string, [raises: unknown, pointer: string, nearMiss: unknown]> = {
  DOCUMENT_SYNTAX: ['name: [a', '', JSON.stringify(top({}))],
  DOCUMENT_TOO_LARGE: [top({ ui: 'x'.repeat(1 << 20) }), '', top({ ui: nested(99) })],
  AUTOMATION_NOT_OBJECT: [[top({})], '', top({})],
  UNKNOWN_TOP_FIELD: [top({ edges: [] }), '/edges', top({ ui: { edges: [] } })],
  TOP_FIELD_TYPE: [top({ concurrency: { limit: 0 } }), '/concurrency/limit', top({ concurrency: { limit: 1 } })],
  VERSION_UNSUPPORTED: [top({ version: 2 }), '/version', top({ version: 1 })],
  NAME_INVALID: [top({ name: 'My Flow' }), '/name', top({ name: 'team/my-flow_2' })],
  AUTOMATION_NAME_RESERVED: [top({ name: 'system/x' }), '/name', top({ name: 'system-check/tale' })],
  INPUTS_SCHEMA_INVALID: [top({ inputs: { type: 'text' } }), '/inputs/type', top({ inputs: { type: 'object', id: 1, widget: 2 } })],
  OUTPUT_SCHEMA_INVALID: [doc([llm('a', { outputSchema: { $ref: '#/no' } })]), '/nodes/0/outputSchema', doc([llm('a', { outputSchema: {} })])],
  TRIGGER_INVALID: [on({ kind: 'schedule', cron: '0 0 30 2 *' }), '/triggers/t/cron', on({ kind: 'schedule', cron: '0 0 28 2 *' })],
  TRIGGER_INPUT_MISMATCH: [on({ kind: 'webhook' }, inputs), '/triggers/t', on({ kind: 'form' }, inputs)],
  EVENT_UNKNOWN: [on({ kind: 'event', event: 'run.faild' }), '/triggers/t/event', on({ kind: 'event', event: 'run.failed' })],
  TRIGGER_INPUT_NOT_TEMPLATED: [on({ kind: 'form', input: { a: '{{ 1 }}' } }), '/triggers/t/input/a', on({ kind: 'form', input: { a: '}} {{' } })],
  TRIGGER_CRON_DAY_FIELDS: [on({ kind: 'schedule', cron: '0 9 1 * MON' }), '/triggers/t/cron', on({ kind: 'schedule', cron: '0 9 * * MON' })],
  SECRET_IN_DOCUMENT: [node({ input: { apiKey: 'f00dfeedf00dfeed42' } }), '/nodes/0/input/apiKey', node({ input: { key: 'f00dfeedf00dfeed42', token: '{{input.some_long_token}}' } })],
  NODES_MISSING: [top({ nodes: { a } }), '/nodes', top({})],
  NODES_TOO_MANY: [doc(many(501)), '/nodes', doc(many(500))],
  BLOCK_TOO_DEEP: [doc([inBlocks(9)]), '/nodes/0'.repeat(9), doc([inBlocks(8)])],
  RUN_BY_INVALID: [top({ runBy: 'Sales' }), '/runBy', top({ runBy: ['Sales'] })],
  LABELS_INVALID: [labels(11), '/labels', labels(10)],
  REF_INNER_NODE: [doc([inBlocks(1)], { output: '{{ nodes.a.output }}' }), '/output', doc([a, block('b', [transform('c', 'return nodes.a.output;')])])],
  REF_ERROR_UNAVAILABLE: [top({ output: '{{ nodes.a.error }}' }), '/output', node({ onError: 'continue' }, { output: '{{ nodes.a.error }}' })],
  PREVIOUS_WITHOUT_REPEAT: [code('return [previous];'), '/nodes/0/code', node({ code: 'return { n: (previous?.n ?? 0) + 1 };', repeatUntil: 'output.n > 2' })],
  RUN_MEMBER_UNKNOWN: [prompt('{{ run.link }}'), '/nodes/0/prompt', prompt('{{ run.url }} {{ run.callbackUrl("a") }} {{ vars.x }}')],
  CREDENTIAL_PREFIX_MISSING: [get({ credential: ' {{ input.shop }}' }), '/nodes/0/credential', get({ credential: 'shop-{{ input.shop }}' })],
  SQL_NOT_LITERAL: [action('sql.query', { sql: 'SELECT {{ input.id }}' }), '/nodes/0/input/sql', action('sql.query', { sql: 'SELECT $1', params: ['{{ input.id }}'] })],
  CALLBACK_KEY_MISSING: [action('wait.callback', {}, each), '/nodes/0/input/key', calledBack('item.id', { key: '{{ item.id }}' }, each)],
  CALLBACK_NOT_GIVEN_OUT: [calledBack('"job"', { key: 'jobs' }), '/nodes/1/input/key', calledBack('7', { key: '7' })],
  NODE_NOT_OBJECT: [doc(['b', a]), '/nodes/0', doc([llm('b'), a])],
  NODE_ID_INVALID: [node({ id: 'myNode' }), '/nodes/0/id', node({ id: 'constructor' })],
  NODE_ID_DUPLICATE: [doc([a, a]), '/nodes/1/id', doc([llm('a2'), a])],
  UNKNOWN_NODE_TYPE: [action('http.post', {}), '/nodes/0/type', get({})],
  NODE_MISSING_FIELD: [doc([{ id: 'a', type: 'llm', model: 'm' }]), '/nodes/0/prompt', prompt('x')],
  NODE_UNKNOWN_FIELD: [node({ retry: { attempts: 2 } }), '/nodes/0/retry', get({ retry: { attempts: 2 }, timeoutMs: 5, credential: 'c' })],
  NODE_FIELD_TYPE: [node({ concurrency: 2 }), '/nodes/0/concurrency', node({ concurrency: 2, ...each })],
  REPEAT_MAX_INVALID: [node({ repeatUntil: 'output.n', maxRepeats: 10_001 }), '/nodes/0/maxRepeats', node({ repeatUntil: 'output.n', maxRepeats: 10_000 })],
  ONERROR_INVALID: [node({ onError: 'skip' }), '/nodes/0/onError', node({ onError: 'fail' })],
  ONITEMERROR_INVALID: [node({ ...each, onItemError: 'skip' }), '/nodes/0/onItemError', node({ ...each, onItemError: 'continue' })],
  JOIN_INVALID: [node({ join: 'one' }), '/nodes/0/join', node({ join: 'any' })],
  RETRY_INVALID: [get({ retry: { attempts: 2, delay: 5 } }), '/nodes/0/retry/delay', get({ retry: { attempts: 2, delayMs: 5 } })],
  ELSEOF_TARGET_INVALID: [doc([llm('b'), { ...a, elseOf: 'b' }]), '/nodes/1/elseOf', doc(branches, either)],
  CODE_SYNTAX: [code('return await 1;'), '/nodes/0/code', code('const input = 1; return input; // done')],
  EXPR_SYNTAX: [prompt('{{ input.a // why }}'), '/nodes/0/prompt', prompt('{{ {seat:{row:4}} }} {{ "a}}b" }}')],
  CODE_NO_IO: [code('return fetch("x");'), '/nodes/0/code', code('const fetch = (x) => x; return fetch("require()");')],
  REF_UNKNOWN_NODE: [code('return nodes.b.output;'), '/nodes/0/code', code('// nodes.b.output\nreturn "nodes.b.output";')],
  REF_SELF: [code('return nodes.a.output;'), '/nodes/0/code', node({ repeatUntil: 'nodes.a.output.n > 1' })],
  REF_CYCLE: [doc([transform('b', 'return nodes.a.output;'), transform('a', 'return nodes.b.output;')]), '/nodes/0/code', doc([transform('b', 'return nodes.a.output;'), a], { output: '{{ nodes.b.output }}' })],
  REF_NOT_OUTPUT: [top({ output: '{{ nodes.a.n }}' }), '/output', top({ output: '{{ nodes["a"]["output"].n }}' })],
  REF_UNSTRUCTURED_PATH: [prompt('x', { output: '{{ nodes.a.output.label }}' }), '/output', prompt('x', { output: '{{ nodes.a.output.text.length }}' })],
  REF_OUT_OF_SCOPE: [top({ concurrency: { limit: 1, key: '{{ nodes.a.output }}' } }), '/concurrency/key', top({ concurrency: { limit: 1, key: '{{ input.id }}' } })],
  ITEM_WITHOUT_FOREACH: [prompt('{{ item }}'), '/nodes/0/prompt', prompt('{{ input.rows.map((item, index) => item + index) }}')],
  ITEM_OUT_OF_SCOPE: [node({ ...each, when: 'item.ok' }), '/nodes/0/when', node({ ...each, repeatUntil: 'output.n > index' })],
  FOREACH_NOT_ARRAY: [node({ forEach: 'input.rows' }), '/nodes/0/forEach', node({ forEach: ' {{ [1, 2] }} ' })],
  SUBAUTOMATION_REF_INVALID: [doc([child('leaf@latest')]), '/nodes/0/automation', doc([child('leaf@1')])],
  SUBAUTOMATION_NOT_FOUND: [doc([child('leaf@2')]), '/nodes/0/automation', doc([child('leaf')])],
  SUBAUTOMATION_CYCLE: [doc([child('back')]), '/nodes/0/automation', doc([child('leaf@1')], { name: 'leaf' })],
  SUBAUTOMATION_TOO_DEEP: [doc([child('four')]), '/nodes/0/automation', doc([child('three')])],
  CONNECTOR_INPUT_INVALID: [action('http.get', { url: 'x', header: '{{ input.h }}' }), '/nodes/0/input/header', action('http.send', { url: 'x', method: '{{ input.m }}', timeoutMs: '{{ input.t }}' })],
  HEADER_REFUSED: [action('http.get', { url: '/a', headers: { Authorization: '{{ input.key }}' } }), '/nodes/0/input/headers/Authorization', action('http.get', { url: '/a', headers: { Accept: 'text/csv' } })],
  TESTS_INVALID: [tests({ scenarios: { a: 'x' } }), '/tests/0/scenarios', tests({ expect: { output: { n: 1 } } })],
  TESTS_TOO_MANY: [manyTests(51), '/tests', manyTests(50)],
  VERSION_MISSING: [top({ version: undefined }), '/version', top({})],
  OUTPUT_MISSING: [prompt('x', { output: undefined }), '/output', prompt('x', { output: null })],
  CODE_NO_RETURN: [code('[1].map((x) => { return x; });'), '/nodes/0/code', code('try { return 1; } catch { return 2; }')],
  UNUSED_NODE: [doc([transform('b'), a]), '/nodes/0', doc([transform('b', 'if (Date.now() < 0) throw new Error("no"); return 1;'), a])],
  REF_BARE: [top({ output: '{{ nodes.a }}' }), '/output', doc([a, transform('b', 'const { a } = nodes; const { output } = nodes.a; return [a.output, output];')])],
  REF_DYNAMIC: [prompt('{{ nodes[input.which] }}'), '/nodes/0/prompt', prompt('{{ input.list.map((nodes) => nodes[input.which]) }}')],
  TEMPLATE_UNTERMINATED: [prompt('Hi {{ input.name }'), '/nodes/0/prompt', prompt('Hi { input.name }}')],
  TEMPLATE_NOT_EVALUATED: [doc([llm('a', { model: '{{ input.model }}' })]), '/nodes/0/model', doc([llm('a', { system: '{{ input.model }}' })])],
  INPUT_KEY_UNKNOWN: [prompt('{{ input.nmae }}', inputs), '/nodes/0/prompt', prompt('{{ input.nmae }}', { inputs: { ...inputs.inputs, additionalProperties: true } })],
  EXPR_UNKNOWN_NAME: [prompt('{{ name }}'), '/nodes/0/prompt', prompt('{{ Math.max(1, Number(input.name)) }}')],
  REF_UNKNOWN_FIELD: [top({ output: '{{ nodes.a.output.m }}' }), '/output', top({ output: '{{ nodes.a.output.n.toFixed(1) }}' })],
  TYPE_MISMATCH: [node({ forEach: '{{ input.name }}' }, inputs), '/nodes/0/forEach', node(each, inputs)],
  TEMPLATE_NULL_INTERPOLATION: [prompt('Hi {{ input.note }}', inputs), '/nodes/0/prompt', prompt('{{ input.name }} {{ input.note ?? "" }} {{ input.note ? input.note : "-" }}', inputs)],
  MAYBE_NULL: [withB({ when: 'input.go' }, '{{ nodes.a.output.n ?? 0 }}'), '/output/0', withB({ when: 'input.go' }, '{{ nodes.a.output && nodes.a.output.n }}')],
  NULL_TEST_UNREACHED: [probed({}), '/nodes/2/code', probed({ join: 'any' })],
  UNCAUGHT_FAILURE: [withB({ onError: 'continue' }, 'n={{ nodes.a.output?.n }}'), '/output/0', withB({ onError: 'continue' }, 'n={{ nodes.a.output?.n ?? 0 }}')],
  UNREACHABLE: [afterBranches({}), '/nodes/2', afterBranches({ join: 'any' })],
  CONDITION_CONSTANT: [withB({ when: 'input.n || true' }, '{{ nodes.a.output }}'), '/nodes/0/when', withB({ when: 'input.n' }, '{{ nodes.a.output }}')],
  CONDITION_TEXT: [withB({ when: '{{ input.n }} > 3' }, '{{ nodes.a.output }}'), '/nodes/0/when', withB({ when: '{{ input.n > 3 }}' }, '{{ nodes.a.output }}')],
  CHOICE_UNKNOWN: [asked('nodes.a.output.answer === "approve"'), '/output', asked('nodes.a.output.answer === "Approve"')],
  REPEAT_NEVER_TRUE: [node({ repeatUntil: 'output.n && false' }), '/nodes/0/repeatUntil', node({ repeatUntil: 'output.n || false' })],
  REPEAT_UNTIL_STATIC: [node({ repeatUntil: 'input.done' }), '/nodes/0/repeatUntil', node({ repeatUntil: 'Date.now() > input.deadline' })],
  OUTPUT_MAYBE_EMPTY: [node({ when: 'input.go' }), '/output', doc([branches[0], transform('no', undefined, { when: '!input.go' })], either)],
  SUBAUTOMATION_INPUT_INVALID: [doc([child('typed')]), '/nodes/0/input/seats', doc([child('typed', { input: { seats: '{{ input.n }}' } })])],
  TESTS_INPUT_INVALID: [tests({}, top(inputs)), '/tests/0/input/name', tests({ expect: { failure: {} } }, top(inputs))],
  TESTS_UNKNOWN_FIELD: [tests({ expected: {} }), '/tests/0/expected', tests({ description: 'x', now: '2027-01-01' })],
  TESTS_NAME_DUPLICATE: [top({ tests: [{ name: 't', input: {} }, { name: 't', input: {} }] }), '/tests/1/name', manyTests(2)],
  TESTS_MOCK_UNKNOWN_NODE: [tests({ mocks: { b: 1 } }), '/tests/0/mocks/b', tests({ mocks: { a: { n: 2 } } })],
  TESTS_EXPECT_NODE_UNKNOWN: [tests({ expect: { nodes: { b: 'ran' } } }), '/tests/0/expect/nodes/b', tests({ expect: { nodes: { a: 'ran' } } })],
  TESTS_EFFECT_UNKNOWN: [tests({ expect: { effects: [{ connector: 'http.get' }] } }, get({})), '/tests/0/expect/effects/0/connector', tests({ expect: { effects: [{ connector: 'llm', node: 'a' }] } }, prompt('x'))],
  TESTS_MOCK_CONFLICT: [tests({ mocks: { a: {} }, failures: { a: 'x' } }), '/tests/0/failures/a', tests({ failures: { a: 'x' } })],
  TESTS_MOCK_NOT_LIST: [tests({ mocks: { a: { n: 1 } } }, node(each)), '/tests/0/mocks/a', tests({ mocks: { a: [{ n: 1 }] } }, node(each))],
  TESTS_MOCK_TYPE: [tests({ mocks: { a: { n: 'one' } } }), '/tests/0/mocks/a/n', tests({ mocks: { a: { other: 1 } } })],
  TESTS_EXPECT_TYPE: [tests({ expect: { output: { n: '1' } } }), '/tests/0/expect/output/n', tests({ expect: { outputIncludes: {} } })],
  TESTS_EXPECT_PATH_IMPOSSIBLE: [tests({ expect: { nodes: { yes: 'ran', no: 'ran' } } }, doc(branches, either)), '/tests/0/expect/nodes', tests({ expect: { nodes: { yes: 'skipped', no: 'ran' } } }, doc(branches, either))],
  TESTS_EXPECT_FAILURE_IMPOSSIBLE: [tests({ expect: { failure: { node: 'a' } } }, withB({ onError: 'continue' }, '{{ nodes.a.output }}')), '/tests/0/expect/failure/node', tests({ expect: { failure: { node: 'a' }, nodes: { a: 'failed' } } })],
};

describe.each(Object.entries<CodeDefinition>(CODES).filter(([, { needsServer }]) => !needsServer))(
  '%s',
  (name, { level }) => {
    test('is raised at its place, with a hint', async () => {
      const [document, pointer] = CASES[name]!;
      const { valid, errors, warnings } = await validate(document);
      const issue = [...errors, ...warnings].find((found) => found.code === name);
      expect(issue).toMatchObject({
        level,
        at: { pointer },
        message: expect.stringMatching(/\.$/),
        hint: expect.stringMatching(/\w/),
      });
      expect(errors.map((error) => error.code)).toEqual(level === 'error' ? [name] : []);
      expect(valid).toBe(level === 'warning');
    });

    test('goes away for whoever follows its hint', async () => {
      expect(await follow(CASES[name]![0], name, ADVICE[name]!)).toEqual([]);
    });

    test('is not raised for a near miss', async () => {
      expect(await issuesOf(CASES[name]![2])).toEqual([]);
    });
  },
);

describe('an answer', () => {
  test.each(HINTED)('has a hint that mends %s', async (_mistake, document, name, advice) => {
    expect(await follow(document, name, advice)).toEqual([]);
  });

  test.each([
    ['if (input.n) throw new Error("a"); else { throw new Error("b"); }', []],
    ['try { JSON.parse("x"); throw new Error("a"); } catch (error) { throw error; }', []],
    ['switch (input.n) { case 1: case 2: throw new Error("a"); default: throw new Error("b"); }', []],
    ['try { throw new Error("a"); } catch { }', ['CODE_NO_RETURN']],
  ])('the code %s raises %j', async (source, codes) => {
    expect(await codesOf(node({ code: source, input: { n: '{{ input.n }}' } }))).toEqual(codes);
  });

  test.each([
    'nodes.a.error',
    'nodes.a.error !== null',
    '!nodes.a.output',
    '!nodes.a.output?.n',
    'nodes.a.output === null',
    'nodes.a.output == undefined',
    'Boolean(nodes.a.error)',
    'nodes.a.error?.message',
    'nodes.a.error || nodes.a.output?.n > 5',
    '!nodes.a.output || nodes.a.output.n > 5',
  ])('a fallback under `when: %s` leaves no path without an output', async (when) => {
    const nodes = [{ ...a, onError: 'continue' }, transform('b', undefined, { when })];
    expect(await codesOf(doc(nodes, { output: '{{ nodes.a.output ?? nodes.b.output }}' }))).toEqual([]);
  });

  const sized = objectSchema({ size: { enum: ['small', 'large', null] } });
  // prettier-ignore
  test.each<[unknown, string[]]>([
    [asked('"Aprove" != nodes.a.output?.answer'), ['Aprove']],
    [asked('["Approve", "Declined"].includes(nodes.a.output.answer)'), ['Declined']],
    [asked('nodes.a.output.by === "x" || nodes.a.output.answer.toLowerCase() === "approve"'), []],
    [asked('nodes.a.output.answer === "Later"', ['Approve', '{{ input.other }}']), []],
    [asked('nodes.a.output.answer === "Later"', '{{ input.choices }}'), []],
    [prompt('{{ input.size === "big" }}', { inputs: sized }), ['big']],
    [node({ code: 'return input.size === "big";', input: { size: 'big' } }, { inputs: sized }), []],
    [doc([llm('a', { outputSchema: sized, failWhen: 'output.size === "big"' })]), ['big']],
    [doc([llm('b', { outputSchema: sized }), transform('a', 'switch (nodes.b.output.size) { case "small": case "big": return 1; default: return 2; }')]), ['big']],
    [{ ...action('task.get', { taskId: 't' }), output: '{{ nodes.a.output.status === "closed" }}' }, ['closed']],
  ])('names the texts that a value can never be (%#)', async (document, texts) => {
    expect((await issuesOf(document)).map(({ code, params }) => [code, params.value])).toEqual(
      texts.map((text) => ['CHOICE_UNKNOWN', text]),
    );
  });

  test('names the path on which the output is empty', async () => {
    const nodes = [
      llm('x', { when: 'input.x' }),
      { ...a, onError: 'continue' },
      transform('b', undefined, { when: 'input.go' }),
    ];
    expect(await issuesOf(doc(nodes, { output: '{{ nodes.a.output ?? nodes.b.output }}' }))).toMatchObject([
      {
        message: expect.stringContaining('If `a` fails and the `when` of `b` is false,'),
        params: { path: 'when:x=1|fail:a=1|when:b=0' },
      },
    ]);
  });

  test.each([
    ['return total + 1;', 'error'],
    ['total += 1; return 1;', 'error'],
    ['total = 1; return total;', 'warning'],
    ['try { return total; } catch { return 0; }', 'warning'],
    ['return typeof total === "number" ? total : 0;', undefined],
  ])('an unknown name in `%s` is at the level %s', async (source, level) => {
    expect((await issuesOf(code(source)))[0]?.level).toBe(level);
  });

  test.each([
    [top({ ouput: 1 }), 'output'],
    [node({ foreach: '{{ input.rows }}' }), 'forEach'],
    [node({ type: 'tranform' }), 'transform'],
    [node({ onError: 'contine' }), 'continue'],
    [doc([transform('fetch'), transform('b', 'return nodes.fecth.output;')]), 'fetch'],
    [action('http.get', { url: 'x', header: {} }), 'headers'],
    [prompt('{{ input.nmae }}', inputs), 'name'],
    [prompt('{{ inputs.name }}'), 'input'],
    [tests({ expect: { outputInclude: {} } }), 'outputIncludes'],
  ])('suggests the nearest name (%#)', async (document, suggestion) => {
    const [issue] = await issuesOf(document);
    expect(issue).toMatchObject({ params: { suggestion }, hint: expect.stringContaining(suggestion) });
  });

  test.each<[any, string]>([
    [action('http.post', {}), '`http.send`, with `method: POST`'],
    [top({ trigger: { cron: '0 9 * * *' } }), '`triggers: {<key>'],
    [tests({ mocks: { a: { invoices: [] } } }, get({})), 'under `body`'],
  ])('names the fix of a mistake that is no typo (%#)', async (document, fix) => {
    expect(await issuesOf(document)).toMatchObject([{ hint: expect.stringContaining(fix) }]);
  });

  test.each([
    ['nodes.a.output ?? []', []],
    ['nodes.a.output?.n || 0', []],
    ['nodes.a.output !== null', []],
    ['!!nodes.a.output', []],
    ['Boolean(nodes.a.output)', []],
    ['nodes.a.output ? "done" : "idle"', []],
    ['nodes.a.output?.n', ['OUTPUT_MAYBE_EMPTY']],
    ['input.n ?? nodes.a.output', ['OUTPUT_MAYBE_EMPTY']],
  ])('an output of %s, from a node that may be skipped, raises %j', async (expression, codes) => {
    expect(await codesOf(node({ when: 'input.go' }, { output: `{{ ${expression} }}` }))).toEqual(codes);
  });

  test('a condition on one field does not excuse a missing other in a node that always runs', async () => {
    const customer = {
      inputs: {
        type: 'object',
        required: ['who'],
        properties: { who: objectSchema({ age: 'number', email: 'string' }, ['age']) },
      },
    };
    const after = (when: string) =>
      doc([llm('b', { when }), llm('a', { prompt: 'To {{ input.who.email }}' })], customer);
    expect(await codesOf(after('input.who.age > 3'))).toEqual(['TEMPLATE_NULL_INTERPOLATION']);
    expect(await codesOf(after('!input.who.email'))).toEqual([]);
  });

  test('holds structural and deeper errors together', async () => {
    const document = doc([llm('a', { onError: 'skip', prompt: '{{ nodes.c.output }}' }), transform('b', 'return (')], {
      name: 5,
    });
    expect(await codesOf(document)).toEqual(['NAME_INVALID', 'ONERROR_INVALID', 'CODE_SYNTAX', 'REF_UNKNOWN_NODE']);
  });

  test('gives the range, and for text the line and column', async () => {
    const text =
      'version: 1\nname: x\nnodes:\n  - id: a\n    type: transform\n    code: |\n      const n = 1;\n      return nodes.b.output;\noutput: 1\n';
    expect(await issuesOf(text)).toMatchObject([{ nodeId: 'a', at: { range: [20, 34] }, line: 8, column: 14 }]);
  });

  test('follows an edit to the same object', async () => {
    const document = top({});
    expect(await codesOf(document)).toEqual([]);
    document.output = '{{ nodes.b.output }}';
    expect(await codesOf(document)).toEqual(['REF_UNKNOWN_NODE']);
  });

  test('is capped, and says how much is left out', async () => {
    const { errors, omitted } = await validate(prompt('{{ nodes.b.output }}'.repeat(80)));
    expect([errors.length, omitted]).toEqual([50, { errors: 30, warnings: 0 }]);
  });

  test('never repeats a secret', async () => {
    const secret = `sk-${'A1b2'.repeat(8)}`;
    const answer = await validate(
      doc([llm('a', { prompt: `Use ${secret}`, system: `x {{ input.note && "${secret}" }}` })], inputs),
    );
    expect(answer.errors.map(({ code }) => code)).toEqual(['SECRET_IN_DOCUMENT', 'SECRET_IN_DOCUMENT']);
    expect(JSON.stringify(answer)).not.toContain('A1b2');
  });

  test('lets code end in `throw`, but warns if it may pass it by', async () => {
    expect(await codesOf(code('const why = "No"; throw new Error(why);'))).toEqual([]);
    expect(await codesOf(code('if (Date.now()) throw new Error("No");'))).toEqual(['CODE_NO_RETURN']);
  });

  test('warns of a wait whose address is made nowhere, unless only a run can tell', async () => {
    const wait = { id: 'wait', type: 'wait.callback' };
    const after = (source: string) => codesOf(doc([transform('a', source), wait], { output: '{{ nodes.a.output }}' }));
    for (const source of ['return run.url;', 'return { url: run.callbackUrl };', 'return run.callbackUrl("job");'])
      expect(await after(source)).toEqual(['CALLBACK_NOT_GIVEN_OUT']);
    for (const source of [
      'return run.callbackUrl();',
      'return [""].map(run.callbackUrl);',
      'return run.callbackUrl(`${Date.now()}`);',
      'const { callbackUrl } = run; return callbackUrl();',
    ])
      expect(await after(source)).toEqual([]);
  });

  test('only warns of `item` in code without forEach', async () => {
    expect(await issuesOf(code('return item;'))).toMatchObject([{ code: 'ITEM_WITHOUT_FOREACH', level: 'warning' }]);
  });

  test('refuses a test without input, and one that expects both a failure and an output', async () => {
    expect(await codesOf(top({ tests: [{ name: 't' }] }))).toEqual(['TESTS_INVALID']);
    expect(await codesOf(tests({ expect: { failure: {}, output: { n: 1 } } }))).toEqual(['TESTS_INVALID']);
  });
});

describe('triggers in a document', () => {
  const hook = (fields: object) => on({ kind: 'webhook', ...fields });
  test.each<[object, string, string]>([
    [top({ triggers: [{ kind: 'webhook' }] }), '/triggers', 'must be an object'],
    [top({ triggers: { 'a b': { kind: 'webhook' } } }), '/triggers/a b', 'characters'],
    [on({ kind: 'webhok' }), '/triggers/t/kind', 'Did you mean `webhook`'],
    [on({ cron: '* * * * *' }), '/triggers/t/kind', 'missing'],
    [hook({ method: ['GET'] }), '/triggers/t/method', 'Did you mean `methods`'],
    [hook({ rotateToken: true }), '/triggers/t/rotateToken', 'not a key'],
    [hook({ verify: { scheme: 'hmac-sha256', credential: 'c' } }), '/triggers/t/verify/header', 'Required'],
    [hook({ verify: { scheme: 'stripe', credential: 'whsec_1' } }), '/triggers/t/verify/credential', 'secret itself'],
    [hook({ deliveryId: 'id' }), '/triggers/t/deliveryId', 'JSON Pointer'],
    [hook({ respond: { waitMs: 1, contentType: 'text/javascript' } }), '/triggers/t/respond/contentType', 'script'],
    [hook({ request: true, input: { query: 1 } }), '/triggers/t/input/query', 'gives this key'],
    [on({ kind: 'schedule', cron: '0 9 * * *', timezone: 'Zurich' }), '/triggers/t/timezone', 'Europe/Zurich'],
  ])('mistake %# is named at its place', async (document, pointer, words) => {
    const issues = await issuesOf(document);
    expect(issues).toMatchObject([{ code: 'TRIGGER_INVALID', at: { pointer } }]);
    expect(`${issues[0].message} ${issues[0].hint}`).toContain(words);
  });

  test('the run input has the types that they give it', async () => {
    const triggers = { failed: { kind: 'event', event: 'run.failed' }, daily: { kind: 'schedule', cron: '0 9 * * *' } };
    const reading = (text: string, rest = {}) => codesOf(prompt(text, { triggers, ...rest }));
    const inputs = objectSchema({ note: 'string' }, []);
    expect(await reading('{{ input.triggerKey }} {{ input.firedAt }} {{ input.payload.url }}', { inputs })).toEqual([]);
    expect(await reading('{{ input.payload.runID }}')).toEqual(['REF_UNKNOWN_FIELD']);
    expect(await reading('{{ input.firedat }} {{ input.other }}')).toEqual(['INPUT_KEY_UNKNOWN']);
  });
});
