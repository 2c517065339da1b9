import { afterAll, expect, jest, test } from '@jest/globals';
import { validateAutomation } from '../../src/engine/validation/validate.js';
import { ValidationThread } from '../../src/engine/validation/validation-thread.js';
import { child, doc, environment, transform, validate } from './validation-support.ts';

const thread = new ValidationThread();
const sent = jest.spyOn(thread, 'validate');
afterAll(() => thread.close());

const padding = transform('pad', 'return input', { input: { ['__proto__']: 'words '.repeat(10_000) } });
const send = { id: 'b', type: 'http.send', input: { url: 1 } };
const aliased = `version: 1
name: sample
nodes:
  - { id: a, type: transform, code: return input, input: { one: &a "${'{{ input.n }} '.repeat(100)}", all: [${'*a,'.repeat(50)}] } }
output: "{{ nodes.b.output }}"`;
const deep = Array(20_000)
  .fill(0)
  .reduce((inner) => [inner], 1);

test.each<[string, unknown, number]>([
  ['a large value with children', doc([padding, child('two')]), 1],
  ['a large text with mistakes', JSON.stringify(doc([padding, child('missing'), send]), null, 1), 1],
  ['a short text that aliases make large', aliased, 1],
  ['a small document', doc([child('two')]), 0],
  ['a large value that nests too deeply', doc([padding], { output: deep }), 0],
])('%s gets the same answer with a thread at hand', async (_name, document, timesSent) => {
  sent.mockClear();
  const validation = await validateAutomation(document, environment, { detail: ['analysis', 'types'], thread });
  expect(JSON.stringify(validation)).toBe(JSON.stringify(await validate(document)));
  expect(sent).toHaveBeenCalledTimes(timesSent);
});

test('a small document with a large child is validated in the thread', async () => {
  const withLargeChild = { ...environment, loadChild: async (): Promise<any> => doc([padding], { name: 'large' }) };
  sent.mockClear();
  expect((await validateAutomation(doc([child('large')]), withLargeChild, { thread })).valid).toBe(true);
  expect(sent).toHaveBeenCalledTimes(1);
});

test('a failure to load a child reaches the caller, and the next document is validated', async () => {
  const document = doc([padding, child('leaf')]);
  const lost = { ...environment, loadChild: () => Promise.reject(new Error('The database is gone.')) };
  const [failed, next] = [lost, environment].map((given) => validateAutomation(document, given, { thread }));
  await expect(failed).rejects.toThrow('The database is gone.');
  expect((await next!).valid).toBe(true);
});
