import { beforeAll, expect, jest, test } from '@jest/globals';
import fc from 'fast-check';
import { compileEngine } from '../../src/engine/sandbox/engine-module.js';
import { checkHeapLayout } from '../../src/engine/sandbox/heap-check.js';
import { HeapWriter } from '../../src/engine/sandbox/heap-writer.js';
import { JobRunner } from '../../src/engine/sandbox/job-runner.js';
import { createTemplate } from '../../src/engine/sandbox/machine.js';
import type { Machine } from '../../src/engine/sandbox/machine.js';
import { startMachine } from './execution-support.ts';

let machine: Machine;
beforeAll(async () => {
  machine = await startMachine();
});

function given(value: unknown, code: string, { vm, writer } = machine) {
  return vm.withScope(() => vm.callFunction(vm.evalCode(code), vm.undefined, writer.write(value)).toString());
}

const shortText = fc.oneof(fc.string(), fc.string({ unit: 'binary' }), fc.constantFrom('\ud800\0é', 'ÿ', 'Ā'));
const text = fc.oneof(
  shortText,
  fc.tuple(shortText, fc.nat(200), shortText).map(([part, times, end]) => part.repeat(times) + end),
);
// Few keys, so that objects share their shapes and the starts of them.
const key = fc.oneof(
  fc.constantFrom('a', 'b', 'c', '__proto__', 'length', '0', '7'),
  text,
  fc.nat(2 ** 32).map(String),
);
const leaf = fc.oneof(text, fc.integer(), fc.double(), fc.constantFrom(true, false, null, undefined, 2 ** 31));
const { value } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, leaf, tie('list'), tie('object')),
  list: fc.array(tie('value'), { maxLength: 8 }),
  object: fc.array(fc.tuple(key, tie('value')), { maxLength: 12 }).map(Object.fromEntries),
}));

/** Changes every other container, so that a change which leaked into an object of the same shape would show. */
const CHANGE = `(root) => {
  let turn = 0;
  const change = (value) => {
    if (typeof value === 'string') return [value + value, value.slice(1), { [value]: 1 }, new Set([value]).has(value.split('').join(''))];
    if (typeof value !== 'object' || value === null) return value;
    const keys = Object.keys(value);
    for (const key of keys) value[key] = change(value[key]);
    if (turn++ % 2) return value;
    if (Array.isArray(value)) value.unshift(value.pop(), 1, 2, 3);
    else if (turn % 3) Object.assign(value, { c: 1, added: 2, more: 3 });
    else delete value[keys[0]];
    return turn % 5 ? value : Object.freeze(value);
  };
  return JSON.stringify(change(root));
}`;

test('a written value reads and changes like its JSON', () => {
  const behavesAlike = (values: unknown[]) => {
    const json = JSON.stringify(values);
    expect(JSON.parse(given(values, 'JSON.stringify'))).toEqual(JSON.parse(json));
    expect(given(values, CHANGE)).toBe(given(json, `(text) => (${CHANGE})(JSON.parse(text))`));
  };
  fc.assert(fc.property(fc.array(value), behavesAlike), { seed: 1, numRuns: 300 });
});

test('written values are freed, also as parts of a cycle', () => {
  const rows = Array.from({ length: 5000 }, (_, id) => ({ id, name: `row ${id} €`, tags: ['a', { b: 0.5 }] }));
  const leaveCycles = () => {
    given(rows, '(rows) => { for (const row of rows) row.tags.push(rows, new WeakRef(row)); }');
    machine.vm.runGC();
    return machine.vm.getAllocatedSize();
  };
  leaveCycles();
  const settled = leaveCycles();
  for (let round = 0; round < 5; round++) expect(leaveCycles()).toBeLessThan(settled + 50_000);
});

test('a shape is not taken from before a rewind', async () => {
  const fresh = await startMachine();
  for (const filler of ['0', '({ other: 1, keys: 2 })']) {
    fresh.vm.evalCode(filler);
    expect(given({ firstKey: 1, second: 2 }, 'JSON.stringify', fresh)).toBe('{"firstKey":1,"second":2}');
    expect(fresh.rewind()).toBe(true);
  }
});

test('a value that is larger than the machine is refused', async () => {
  const { writer } = await startMachine();
  expect(() => writer.write(Array(100).fill('x'.repeat(1 << 20)))).toThrow('out of memory');
});

test.each([
  ['twice', 24_000, [{ value: 1 }, { value: 1 }, { value: 1 }, { value: 1 }]],
  ['once', 52_000, [{ value: 1 }, { fault: { kind: 'memory' } }]],
])('rows that change an input which fits %s keep no copy of it', async (_, length, expected) => {
  const jobs = new JobRunner(await createTemplate(16, await compileEngine()));
  const input = { list: Array.from({ length }, (__, id) => ({ id, name: `row ${id}` })) };
  const code = (id: number, body: string) => ({ id, body, limitMs: 30_000 }) as any;
  // A job with a long text is not asked to give way between its rows.
  const settings = { pulse: new Int32Array(new SharedArrayBuffer(64)), kind: 1, text: 'x'.repeat(1e8) };
  const [rows, next] = await jobs.runJob(settings as any, (runner) => {
    const results: unknown[] = [];
    while (results.length < expected.length) {
      const rest = { first: results.length, count: expected.length - results.length, keepGoing: true };
      results.push(...runner.run(code(1, 'input.list[0].id = 5; return 1'), { input }, rest));
    }
    return [results, runner.run(code(2, 'return "x".repeat(14e6).length'), {})];
  });
  expect(rows).toEqual(expected);
  expect(next).toEqual([{ value: 14e6 }]);
});

test('a writer that builds wrong values is found out', () => {
  const wrong = jest.spyOn(HeapWriter.prototype as any, 'putNumber').mockImplementation(function (this: any, at) {
    this.put(at, 0, 0);
  });
  expect(() => checkHeapLayout(machine.vm)).toThrow('not the build');
  wrong.mockRestore();
});
