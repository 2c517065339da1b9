import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { MASK, maskSecrets, unmask } from '../../src/settings/masks.js';

const [A, B] = [`ghp_${'a'.repeat(30)}`, `ghp_${'b'.repeat(30)}`];

function placesOf(given: any, stored?: object) {
  try {
    return unmask('config', given, stored);
  } catch (error) {
    return error.details.data.places.map(({ pointer }) => pointer);
  }
}

test('whatever is read holds no secret and can be written back unchanged', () => {
  const { object } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(A, `use ${B}`, 'plain', 1, null),
      fc.array(tie('value'), { maxLength: 4 }),
      tie('object'),
    ),
    object: fc.dictionary(fc.constantFrom('a', 'b', 'headers', '__proto__'), tie('value')),
  }));
  fc.assert(
    fc.property(object, (stored: object) => {
      const read = JSON.stringify(maskSecrets(stored));
      expect(read).not.toContain('ghp_');
      expect(JSON.stringify(unmask('config', JSON.parse(read), stored))).toBe(JSON.stringify(stored));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('a secret-named header and a password in a URL are masked, and a reference to the secret is not', () => {
  const headers = { 'X-Api-Key': 'short', Authorization: 'Bearer {{secret}}', Accept: 'text/plain' };
  expect(maskSecrets({ url: 'https://me:hunter2@example.com', headers })).toEqual({
    url: MASK,
    headers: { ...headers, 'X-Api-Key': MASK },
  });
});

test('an item keeps its own secret when the list is reordered, shortened or edited', () => {
  const rules = [
    { name: 'a', word: A },
    { name: 'b', word: B },
  ];
  const read = (name: string) => ({ name, word: MASK });
  expect(placesOf({ rules: [read('b'), read('a')] }, { rules })).toEqual({ rules: rules.toReversed() });
  expect(placesOf({ rules: [read('b')] }, { rules })).toEqual({ rules: [rules[1]] });
  expect(placesOf({ rules: [read('c'), read('b')] }, { rules })).toEqual({ rules: [{ name: 'c', word: A }, rules[1]] });
  expect(placesOf({ rules: [read('c'), read('a')] }, { rules })).toEqual(['/config/rules/0/word']);
});

test('a secret is refused by place, also as a name, and at most 20 places are listed', () => {
  expect(placesOf({ list: ['fine', A], inner: { [B]: 1 }, note: MASK }, { note: 'plain' })).toEqual([
    '/config/list/1',
    '/config/inner',
    '/config/note',
  ]);
  expect(placesOf({ list: Array(50).fill(A) })).toHaveLength(20);
});
