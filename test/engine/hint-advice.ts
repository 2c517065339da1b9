import { expect } from '@jest/globals';
import jsonPatch from 'fast-json-patch';
import { parse } from 'yaml';
import { block, doc, issuesOf, llm, transform } from './validation-support.ts';

/** Changes a document as one issue's hint says. Each step fails unless the hint really says so. */
class Reader {
  constructor(
    public document: any,
    readonly issue: any,
  ) {}

  /** For advice in words, whose change the caller spells out. */
  told(words: string) {
    expect(this.issue.hint).toContain(words);
    return this;
  }

  /** The hint's first quotation that matches. */
  quoted(pattern = /./): string {
    const found = [...this.issue.hint.matchAll(/`([^`]+)`/g)]
      .map(([, text]) => text)
      .find((text) => pattern.test(text));
    if (found === undefined) throw new Error(`Nothing like ${pattern} in: ${this.issue.hint}`);
    return found;
  }

  set(value: unknown, path: string = this.issue.at.pointer) {
    const op = jsonPatch.getValueByPointer(this.document, path) === undefined ? 'add' : 'replace';
    this.document = jsonPatch.applyOperation(this.document, { op, path, value }).newDocument;
    return this;
  }

  remove(path: string = this.issue.at.pointer) {
    jsonPatch.applyOperation(this.document, { op: 'remove', path });
    return this;
  }

  /** Replaces the marked text, or else some other within the same value. */
  write(text: string, old?: string) {
    const value = jsonPatch.getValueByPointer(this.document, this.issue.at.pointer);
    const [start, end] = this.issue.at.range ?? [];
    return this.set(old ? value.replace(old, text) : value.slice(0, start) + text + value.slice(end));
  }

  /** Adds a quoted `key: value` to a mapping. */
  merge(pattern: RegExp, path: string) {
    for (const [key, value] of Object.entries(parse(this.quoted(pattern)))) this.set(value, `${path}/${key}`);
    return this;
  }

  renameKey(key: string = this.issue.params.suggestion) {
    const { pointer } = this.issue.at;
    const value = jsonPatch.getValueByPointer(this.document, pointer);
    return this.told(key)
      .remove()
      .set(value, pointer.replace(/[^/]+$/, key));
  }
}

type Advice = (reader: Reader) => unknown;

/** The errors, and the issues of the same code, that remain. */
export async function follow(document: unknown, code: string, advice: Advice) {
  const issue = (await issuesOf(document)).find((found) => found.code === code);
  const reader = new Reader(JSON.parse(JSON.stringify(document)), issue);
  advice(reader);
  return (await issuesOf(reader.document)).filter((left) => left.level === 'error' || left.code === code);
}

const NODE = '/nodes/0';
const a = transform('a');
const asQuoted =
  (pattern?: RegExp): Advice =>
  (r) =>
    r.set(parse(r.quoted(pattern)));
const written =
  (pattern?: RegExp): Advice =>
  (r) =>
    r.write(r.quoted(pattern));
const removed =
  (words: string): Advice =>
  (r) =>
    r.told(words).remove();
const changed =
  (words: string, value: unknown, path?: string): Advice =>
  (r) =>
    r.told(words).set(value, path);
const merged =
  (pattern: RegExp, path: string): Advice =>
  (r) =>
    r.merge(pattern, path);

// prettier-ignore
export const ADVICE: Record<string, Advice> = {
  DOCUMENT_SYNTAX: (r) => (r.told('brackets').document = 'name: a\nnodes: [{ id: a, type: transform, code: return 1 }]'),
  DOCUMENT_TOO_LARGE: (r) => r.told('Move data').remove('/ui'),
  AUTOMATION_NOT_OBJECT: (r) => (r.told('Write a mapping').document = r.document[0]),
  UNKNOWN_TOP_FIELD: (r) => r.remove(),
  TOP_FIELD_TYPE: (r) => r.set(1),
  VERSION_UNSUPPORTED: merged(/version/, ''),
  NAME_INVALID: asQuoted(/\w\/\w/),
  AUTOMATION_NAME_RESERVED: (r) => r.told('another word').write('shop'),
  INPUTS_SCHEMA_INVALID: (r) => r.set(parse(r.quoted()), '/inputs'),
  OUTPUT_SCHEMA_INVALID: asQuoted(),
  LABELS_INVALID: (r) => r.set(parse(r.quoted())),
  RUN_BY_INVALID: merged(/runBy/, ''),
  TRIGGER_INVALID: changed('explains each field', '0 0 28 2 *'),
  TRIGGER_INPUT_MISMATCH: (r) => r.told('add fixed values').set({ name: 'Ann', rows: [] }, '/triggers/t/input'),
  EVENT_UNKNOWN: asQuoted(),
  TRIGGER_INPUT_NOT_TEMPLATED: removed('in a node instead'),
  TRIGGER_CRON_DAY_FIELDS: changed('* and 1#1', '0 9 * * 1#1'),
  SECRET_IN_DOCUMENT: removed('Remove it'),
  NODES_MISSING: changed('as a list', [a]),
  NODES_TOO_MANY: (r) => r.told('move some').remove(NODE),
  BLOCK_TOO_DEEP: changed('in the block around them', block('b9', [a]), NODE),
  NODE_NOT_OBJECT: changed('{id, type', llm('b')),
  NODE_ID_INVALID: (r) => r.told('where it is read').set('a').set('{{ nodes.a.output }}', '/output'),
  NODE_ID_DUPLICATE: changed('Rename', 'b'),
  UNKNOWN_NODE_TYPE: (r) => r.set(r.quoted()).merge(/method/, `${NODE}/input`).set('/orders', `${NODE}/input/url`),
  NODE_MISSING_FIELD: (r) => r.set('Hi', `${NODE}/${r.quoted()}`),
  NODE_UNKNOWN_FIELD: removed('Remove it'),
  NODE_FIELD_TYPE: removed('or remove'),
  REPEAT_MAX_INVALID: changed('to 10000', 10_000),
  ONERROR_INVALID: asQuoted(),
  ONITEMERROR_INVALID: asQuoted(),
  JOIN_INVALID: asQuoted(),
  RETRY_INVALID: (r) => r.renameKey(r.quoted(/delay/)),
  ELSEOF_TARGET_INVALID: changed('has a `when`', 'input.go', `${NODE}/when`),
  CODE_SYNTAX: (r) => r.write('', `${r.quoted(/await/)} `),
  EXPR_SYNTAX: changed('one JavaScript expression', '{{ input.a }}'),
  CODE_NO_IO: (r) => r.set({ id: 'a', type: r.quoted(), input: { url: '/x' } }, NODE),
  EXPR_UNKNOWN_NAME: (r) => r.write(`${r.quoted(/input/)}.name`),
  REF_UNKNOWN_NODE: (r) => r.told('a node of this document').set(llm('b'), '/nodes/1'),
  REF_SELF: (r) => r.told('Read another node').write('nodes.b.output').set(llm('b'), '/nodes/1'),
  REF_INNER_NODE: written(/^nodes/),
  REF_CYCLE: (r) => r.told('Remove one').write('1'),
  REF_NOT_OUTPUT: written(),
  REF_ERROR_UNAVAILABLE: merged(/onError/, NODE),
  REF_UNSTRUCTURED_PATH: (r) => r.write(`nodes.a${r.quoted(/^\./)}`),
  REF_OUT_OF_SCOPE: (r) => r.write(`${r.quoted()}.id`),
  ITEM_WITHOUT_FOREACH: (r) => r.set('{{ input.rows }}', `${NODE}/${r.quoted()}`),
  ITEM_OUT_OF_SCOPE: (r) => r.told('.filter').remove().set('{{ input.rows.filter((row) => row.ok) }}', `${NODE}/forEach`),
  PREVIOUS_WITHOUT_REPEAT: (r) => r.set('output.length > 0', `${NODE}/${r.quoted()}`),
  RUN_MEMBER_UNKNOWN: written(/^run\./),
  CREDENTIAL_PREFIX_MISSING: (r) => r.set(r.quoted()),
  CALLBACK_KEY_MISSING: changed('of its own', '{{ item.id }}'),
  CONDITION_TEXT: (r) => r.set(r.quoted()),
  FOREACH_NOT_ARRAY: merged(/forEach:/, NODE),
  SUBAUTOMATION_REF_INVALID: (r) => r.set(r.quoted().replace('name', 'leaf')),
  SUBAUTOMATION_NOT_FOUND: changed('its name or version', 'leaf@1'),
  SUBAUTOMATION_CYCLE: changed('Remove one of the calls', a, NODE),
  SUBAUTOMATION_TOO_DEEP: changed('further up', 'leaf'),
  CONNECTOR_INPUT_INVALID: (r) => r.renameKey(),
  SQL_NOT_LITERAL: (r) => r.told('params').set('SELECT $1').set(['{{ input.id }}'], `${NODE}/input/params`),
  HEADER_REFUSED: (r) => r.told('Remove it').remove().set('shop', `${NODE}/${r.quoted()}`),
  TESTS_INVALID: (r) => r.remove(),
  TESTS_TOO_MANY: (r) => r.told('Remove').remove('/tests/0'),

  VERSION_MISSING: merged(/version/, ''),
  OUTPUT_MISSING: (r) => r.set(parse(r.quoted()).output.replace('<id>', 'a')),
  CODE_NO_RETURN: (r) => r.set(`${r.document.nodes[0].code} ${r.quoted()} 1;`),
  UNUSED_NODE: removed('remove it'),
  REF_BARE: (r) => r.write(`nodes.a${r.quoted()}`),
  REF_DYNAMIC: (r) => r.set(`{{ ${r.quoted()} }}`).set(llm('fetch'), '/nodes/1'),
  TEMPLATE_UNTERMINATED: (r) => r.write(r.quoted(), '}'),
  TEMPLATE_NOT_EVALUATED: changed('the value itself', 'm'),
  INPUT_KEY_UNKNOWN: (r) => r.write(r.quoted(), 'nmae'),
  REF_UNKNOWN_FIELD: (r) => r.write(`.${r.quoted()} `, '.m '),
  TYPE_MISMATCH: changed('the right field', '{{ input.rows }}'),
  TEMPLATE_NULL_INTERPOLATION: (r) => r.set(`Hi ${r.quoted()}`),
  MAYBE_NULL: written(),
  NULL_TEST_UNREACHED: merged(/join/, '/nodes/2'),
  UNCAUGHT_FAILURE: (r) => r.told('?? fallback').write(`${r.quoted()} ?? 0`),
  UNREACHABLE: merged(/join/, '/nodes/2'),
  CONDITION_CONSTANT: changed('depend on `input`', 'input.n'),
  CHOICE_UNKNOWN: (r) => r.write(JSON.stringify(r.quoted())),
  REPEAT_NEVER_TRUE: (r) => r.set(r.quoted()),
  REPEAT_UNTIL_STATIC: (r) => r.set(r.quoted()),
  CALLBACK_NOT_GIVEN_OUT: (r) => r.set(`{{ ${r.quoted().replace('key', '"jobs"')} }}`, `${NODE}/prompt`),
  OUTPUT_MAYBE_EMPTY: (r) => r.set(`{{ ${r.quoted().replace('<id>', 'a')} }}`),
  SUBAUTOMATION_INPUT_INVALID: (r) => r.set({ [r.quoted()]: 2 }, `${NODE}/input`),
  TESTS_INPUT_INVALID: changed('expect a `failure`', { failure: {} }, '/tests/0/expect'),
  TESTS_UNKNOWN_FIELD: (r) => r.renameKey(),
  TESTS_NAME_DUPLICATE: changed('Rename', 'u'),
  TESTS_MOCK_UNKNOWN_NODE: changed('a node of this document', { a: { n: 1 } }, '/tests/0/mocks'),
  TESTS_EXPECT_NODE_UNKNOWN: changed('a node of this document', { a: 'ran' }, '/tests/0/expect/nodes'),
  TESTS_EFFECT_UNKNOWN: (r) => r.told('Reads have no effects').remove('/tests/0/expect/effects'),
  TESTS_MOCK_CONFLICT: removed('Keep one'),
  TESTS_MOCK_NOT_LIST: changed('a list', [{ n: 1 }]),
  TESTS_MOCK_TYPE: changed('shape of the real output', 1),
  TESTS_EXPECT_TYPE: changed('Correct the expectation', 1),
  TESTS_EXPECT_PATH_IMPOSSIBLE: changed('Correct `expect.nodes`', { yes: 'ran', no: 'skipped' }),
  TESTS_EXPECT_FAILURE_IMPOSSIBLE: (r) => r.set(parse(r.quoted(/^nodes/).replace('<id>', 'a')), '/tests/0/expect'),
};

const get = (more: object = {}, url = '/orders') => ({ id: 'get', type: 'http.get', input: { url }, ...more });
const paged = { repeatUntil: '!output.body.next' };
const fromPrevious: Advice = (r) => r.write(r.quoted(/^previous/), r.quoted(/^output/));
const maybe = { when: 'input.go' };

/** Mistakes whose hint is worked out from the document. */
// prettier-ignore
export const HINTED: [mistake: string, document: unknown, code: string, advice: Advice][] = [
  ['`output` in a repeated input', doc([get(paged, '{{ output.body.next ?? "/orders" }}')]), 'EXPR_UNKNOWN_NAME', fromPrevious],
  ['`output` in a repeated block', doc([block('pages', [get({}, '{{ output.body.next ?? "/orders" }}')], paged)]), 'EXPR_UNKNOWN_NAME', fromPrevious],
  ['`output` in a later node', doc([a, llm('b', { prompt: '{{ output.n }}' })]), 'EXPR_UNKNOWN_NAME', written(/^nodes/)],
  ['`output` in the only node', doc([llm('b', { prompt: '{{ output.n }}' })]), 'EXPR_UNKNOWN_NAME', written(/^input/)],
  ["a node's id alone", doc([a, llm('b', { prompt: '{{ a }}' })]), 'EXPR_UNKNOWN_NAME', written()],
  ['a repeated node that reads itself', doc([get(paged, '{{ nodes.get.output ?? "/orders" }}')]), 'REF_SELF', written()],
  ['the error of a node that is not tolerant', doc([get()], { output: '{{ nodes.get.error }}' }), 'REF_ERROR_UNAVAILABLE', merged(/onError/, NODE)],
  ['the errors of a node without items', doc([get()], { output: '{{ nodes.get.errors }}' }), 'REF_ERROR_UNAVAILABLE', (r) => r.merge(/onError/, NODE).write(r.quoted(/^nodes/))],
  ['a field that the output lacks', doc([get()], { output: '{{ nodes.get.data }}' }), 'REF_NOT_OUTPUT', (r) => r.write(`${r.quoted()}.${r.quoted(/^body/)}`)],
  ['a misspelt field beside the output', doc([get()], { output: '{{ nodes.get.stauts }}' }), 'REF_NOT_OUTPUT', (r) => r.write(r.quoted(/status$/))],
  ['a position beside the output', doc([get({ forEach: '{{ input.ids }}' })], { output: '{{ nodes.get[0].body }}' }), 'REF_NOT_OUTPUT', written()],
  ['a whole output that may be null, in text', doc([transform('a', 'return 1;', maybe)], { output: 'n={{ nodes.a.output }}' }), 'MAYBE_NULL', written()],
  ['an item of an output that may be null', doc([transform('a', 'return [1];', maybe)], { output: '{{ nodes.a.output[0] }}' }), 'MAYBE_NULL', written()],
];
