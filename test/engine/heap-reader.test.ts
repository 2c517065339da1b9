import { beforeAll, expect, jest, test } from '@jest/globals';
import fc from 'fast-check';
import { checkHeapLayout } from '../../src/engine/sandbox/heap-check.js';
import { HeapReader, NOT_PLAIN } from '../../src/engine/sandbox/heap-reader.js';
import type { Machine } from '../../src/engine/sandbox/machine.js';
import { startMachine } from './execution-support.ts';

let machine: Machine;
beforeAll(async () => {
  machine = await startMachine();
});

/** What the reader gives and what the sandbox's encoder gives, as JSON. */
function bothWays(source: string) {
  const { vm, reader, guest } = machine;
  return vm.withScope(() => {
    const handle = vm.evalCode(`(${source})`);
    const value = reader.read(handle.ptr);
    const encoded = JSON.stringify(JSON.parse(vm.callFunction(guest.returned, vm.undefined, handle).toString()));
    return { value, read: value === NOT_PLAIN ? value : JSON.stringify({ value }), encoded };
  });
}

const literal = (value: unknown) => JSON.stringify(value);
const shortText = fc.oneof(fc.string(), fc.string({ unit: 'binary' }), fc.constant('\ud800\0é')).map(literal);
// The engine keeps long joined texts as ropes, and long parts of a text as slices.
const longText = fc.tuple(shortText, fc.nat(1500)).map(([text, times]) => `${text}.repeat(${times})`);
const text = fc.oneof(
  shortText,
  fc.array(fc.oneof(shortText, longText), { minLength: 2, maxLength: 5 }).map((parts) => parts.join('+')),
  fc.tuple(longText, fc.nat(9), fc.nat(9)).map(([whole, a, b]) => `${whole}.slice(${a}).slice(${b}, -1)`),
);
const key = fc.oneof(shortText, fc.nat(2 ** 32).map(String), fc.constantFrom('"__proto__"', '"toJSON"', '"length"'));
const number = fc.oneof(fc.integer(), fc.double({ noNaN: true, noDefaultInfinity: true })).map(String);

function sourcesOf(leaf: fc.Arbitrary<string>) {
  return fc.letrec<Record<'value' | 'list' | 'object', string>>((tie) => ({
    value: fc.oneof({ maxDepth: 3 }, leaf, tie('list'), tie('object')),
    list: fc.array(tie('value'), { maxLength: 5 }).map((items) => `[${items.join()}]`),
    object: fc.array(fc.tuple(key, tie('value'), fc.boolean()), { maxLength: 12 }).map((members) => {
      const deletions = members.filter(([, , isDeleted]) => isDeleted).map(([name]) => `delete o[${name}],`);
      return `((o) => (${deletions.join('')} o))({${members.map(([name, value]) => `[${name}]: ${value}`).join()}})`;
    }),
  })).value;
}

const plain = fc.oneof(
  text,
  number,
  fc.constantFrom('true', 'false', 'null', 'undefined', '-0', 'Object.create(null)'),
);
const NOT_PLAIN_SOURCES = [
  'NaN',
  '-1 / 0',
  '1 / 0',
  '5n',
  '2n ** 80n',
  'Symbol()',
  '() => 1',
  'new Date(0)',
  'new Map()',
  'new Number(1)',
  'new Proxy({}, {})',
  'new (class { toJSON() { return 1 } })()',
  'new (class extends Array {})()',
  '({ get a() { return 1 } })',
  '({ toJSON: () => 1 })',
  '({ [Symbol.toStringTag]: "Mine" })',
  'Object.defineProperty({}, "toJSON", { value: () => 1 })',
  'Object.assign([1], { toJSON: () => 1 })',
  'Object.assign([1], { length: 3 })',
  '[1, , 3]',
  '(function () { return arguments })(1)',
  'Math',
  '((o) => (o.self = o))({})',
  'Array(101).fill().reduce((inner) => [inner], 1)',
];

test('plain data is read as the encoder writes it', () => {
  const isRead = (source: string) => {
    const { read, encoded } = bothWays(source);
    expect(read).toBe(encoded);
  };
  fc.assert(fc.property(sourcesOf(plain), isRead), { seed: 1, numRuns: 400 });
  isRead('Array(100).fill().reduce((inner) => [inner], 1)');
  expect(bothWays('[-0]').value).toEqual([0]);
});

test.each(NOT_PLAIN_SOURCES)('%s is left to the encoder', (source) => {
  expect(bothWays(`{ a: [${source}] }`).read).toBe(NOT_PLAIN);
});

test('a key is not mistaken for one that had its number before a rewind', async () => {
  const fresh = await startMachine();
  for (const name of ['first', 'second']) {
    expect(fresh.reader.read(fresh.vm.evalCode(`({ ${name}Key: 1 })`).ptr)).toEqual({ [`${name}Key`]: 1 });
    expect(fresh.rewind()).toBe(true);
  }
});

test('a part that is repeated past the size limit is not followed to its end', () => {
  const bomb = machine.vm.evalCode('Array(60).fill().reduce((inner) => [inner, inner], "x".repeat(999))');
  expect(machine.reader.read(bomb.ptr)).toBe(NOT_PLAIN);
});

test('a reader that misreads the memory is found out', () => {
  expect(() => checkHeapLayout(machine.vm)).not.toThrow();
  const shifted = jest.spyOn(HeapReader.prototype as any, 'charactersOf').mockReturnValue(4096);
  expect(() => checkHeapLayout(machine.vm)).toThrow('not the build');
  shifted.mockRestore();
});
