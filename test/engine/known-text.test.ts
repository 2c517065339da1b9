import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { answerText } from '../../src/engine/record/answer-budget.js';
import { bytesUpTo } from '../../src/engine/record/cut-value.js';
import { knownText, noteOutputText } from '../../src/engine/values/known-text.js';

const key = fc.oneof(fc.constantFrom('output', 'apart', '"output":0', '__proto__', '1'), fc.string());
const { value } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, fc.constantFrom(0, 0.5, null), key, fc.string({ unit: 'binary' }), tie('holder')),
  holder: fc.oneof(fc.array(tie('value')), fc.array(fc.tuple(key, tie('value'))).map(Object.fromEntries)),
}));

test('an answer is the same, and as long, whether or not the texts of its outputs are known', () => {
  let known = 0;
  fc.assert(
    fc.property(value, value, value, (before, inside, after) => {
      const text = JSON.stringify({ before, output: [inside, 'é'.repeat(2000)], after });
      const entry = JSON.parse(text);
      noteOutputText(entry, text);
      if (knownText(entry.output)) known++;
      const answer = { trace: [{ output: entry.output }, { input: { rows: entry.output }, output: after }] };
      expect(answerText(answer)).toBe(JSON.stringify(answer));
      expect(bytesUpTo(answer, Infinity)).toBe(Buffer.byteLength(JSON.stringify(answer)));
    }),
    { seed: 1, numRuns: 500 },
  );
  expect(known).toBeGreaterThan(250);
});
