import { setImmediate } from 'node:timers/promises';
import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { compiling } from '../../src/engine/execution/program.js';
import { compile } from './execution-support.ts';

const EXPRESSIONS = 200;
const many = <Part>(part: (index: number) => Part) => Array.from({ length: EXPRESSIONS }, (_, index) => part(index));
const expression = (index: number) => `{{ input.a + ${index} }}`;
const transform = (input: object, id = 'a') => ({ id, type: 'transform', code: 'return input;', input });
const withoutSerials = ({ steps, output }) => [steps.map((step) => ({ ...step, serial: 0 })), output];

// Each reading of the clock uses up a slice, so every chance to pause is taken.
beforeEach(() => {
  let now = 0;
  jest.spyOn(performance, 'now').mockImplementation(() => (now += 1000));
});
afterEach(() => void jest.restoreAllMocks());

test.each<[string, any]>([
  ['one text', { nodes: [transform({ text: many(expression).join(' ') })] }],
  ['one list', { nodes: [transform({ list: many(expression) })] }],
  ['many nodes', { nodes: many((index) => transform({ value: expression(index) }, `n${index}`)) }],
  ['the output', { nodes: [transform({})], output: many(expression) }],
])('the event loop can turn between the expressions of %s, and the program is the same', async (_, document) => {
  const work = compiling(document);
  const sliced = work.inSlices();
  let turns = 0;
  for (; !work.result; turns++) await setImmediate();
  expect(turns).toBeGreaterThanOrEqual(2 * EXPRESSIONS);
  expect(withoutSerials(await sliced)).toEqual(withoutSerials(compile(structuredClone(document))));
});

test('those who ask meanwhile get the same program, at once or later', async () => {
  const document: any = { nodes: [transform({ list: many(expression) })] };
  const [first, second] = [compiling(document).inSlices(), compiling(document).inSlices()];
  const program = compile(document);
  for (const other of await Promise.all([first, second])) expect(other).toBe(program);
});
