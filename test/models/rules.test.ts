import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { firstDayOf } from '../../src/models/budgets/budget-policy.js';
import { wordFinder } from '../../src/models/filters/finders.js';
import { PII_PATTERNS } from '../../src/models/filters/pii-patterns.js';
import { applyRules, piiRules } from '../../src/models/filters/text-rules.js';
import { priceOf } from '../../src/models/prices.js';
import { StructuredOutput } from '../../src/models/structured-output.js';
import { dialectOf } from '../../src/models/wire/dialects.js';

const maskWith = (rules: any[], text: string) =>
  applyRules(
    text,
    rules,
    () => {},
    ({ replacement }) => replacement,
  );
const maskPii = async (text: string) =>
  maskWith(await piiRules({ enabled: true, mode: 'mask', enabledPatterns: Object.keys(PII_PATTERNS) as any }), text);

describe('personal data', () => {
  test.each([
    ["Ask ann.o'neil+x@mail.example.org.", 'Ask [EMAIL].'],
    ["'jürgen@bücher.example'", "'[EMAIL]'"],
    ['+41 44 668 18 00, (202) 555-0143 or 044 668 18 00', '[PHONE], [PHONE] or [PHONE]'],
    ['01\u00A023\u00A045\u00A067\u00A089', '[PHONE]'],
    ['4111 1111 1111 1111 123', '[CREDIT_CARD] 123'],
    ['4111 1111 1111 1111 5555-5555-5555-4444, 378282246310005', '[CREDIT_CARD] [CREDIT_CARD], [CREDIT_CARD]'],
    ['BE68 5390 0754 7034 from de89370400440532013000', '[IBAN] from [IBAN]'],
    ['123-45-6789', '[SSN]'],
    ['192.0.2.1:80, 2001:db8::1 and 00:1A:2B:3C:4D:5E.', '[IP_ADDRESS]:80, [IP_ADDRESS] and [MAC_ADDRESS].'],
  ])('is masked in %s', async (text, masked) => {
    expect(await maskPii(text)).toBe(masked);
  });

  test.each([
    '2027-01-02 06:30:00',
    '02.01.2027 10:30',
    'order 4111111111111112',
    '1798871646332',
    'v1.2.3.4.5',
    'std::cafe',
    '0.123456789',
    '1 000 000 000',
  ])('is not seen in %s', async (text) => expect(await maskPii(text)).toBe(text));
});

describe('masking', () => {
  test('finds whole words in any case, spacing and encoding', () => {
    const rules = [{ mode: 'mask', replacement: '#', find: wordFinder(['ass', 'top secret', 'café', 'c++', '机密']) }];
    expect(maskWith(rules, 'A class ASS, Top\n secret cafe\u0301 c++ 这是机密文件')).toBe('A class #, # # # 这是#文件');
  });

  test('leaves exactly the characters that no rule matched', () => {
    const text = 'abcdefghijklmnopqrstuvwxyz';
    const span = fc.tuple(fc.nat(20), fc.integer({ min: 1, max: 6 })).map(([start, length]) => [start, start + length]);
    const leavesTheRest = (spans: number[][]) => {
      const rules = spans.map((found) => ({ mode: 'mask', replacement: '', find: () => [[...found]] }));
      const rest = text.split('').filter((_, index) => !spans.some(([start, end]) => index >= start && index < end));
      expect(maskWith(rules, text)).toBe(rest.join(''));
    };
    fc.assert(fc.property(fc.array(span), leavesTheRest), { seed: 1 });
  });
});

test('a schema is sent as strict only if closing it loses nothing', () => {
  const isStrict = (schema: any) => StructuredOutput.of(schema).format.isStrict;
  const properties = { a: { type: 'string' } };
  expect(isStrict({ type: 'object', properties, required: ['a'] })).toBe(true);
  expect(isStrict({ type: 'array', items: { type: 'object' } })).toBe(false);
  expect(isStrict({ type: 'object', properties })).toBe(false);
  expect(isStrict({ type: 'object', properties, required: ['a'], additionalProperties: { type: 'number' } })).toBe(
    false,
  );
});

test("list prices hold only for the vendor's own host and the models that it lists", async () => {
  const price = await priceOf({ id: 'gpt-4o-mini' }, 'https://api.openai.com/v1');
  expect(price({ input: 1e6, output: 0 })).toBeCloseTo(15);
  expect(await priceOf({ id: 'gpt-4o-mini' }, 'https://proxy.example/v1')).toBeUndefined();
  expect(await priceOf({ id: 'unheard-of' }, 'https://api.openai.com/v1')).toBeUndefined();
});

test.each([
  ['https://api.openai.com/v1', {}, 'openai-responses'],
  ['https://api.openai.com/v1', { wireDialect: 'openai-modern' }, 'openai-modern'],
  ['https://generativelanguage.googleapis.com/v1beta/openai', {}, 'google'],
  ['https://openrouter.ai/api/v1', {}, 'openrouter'],
  ['https://api.anthropic.com/v1', {}, 'compatible'],
  ['https://proxy.example/v1', { catalog: { source: 'openrouter-api' } }, 'openrouter'],
])('a provider in the OpenAI format at %s with %j speaks %s', (baseUrl, config, dialect) => {
  expect(dialectOf({ apiFormat: 'openai', catalog: { source: 'none' }, ...config } as any, baseUrl)).toBe(dialect);
});

test('a week begins on Monday and a month on its first day', () => {
  const day = (date: string) => Date.parse(date) / 86_400_000;
  expect(firstDayOf('weekly', day('2027-01-03'))).toBe(day('2026-12-28'));
  expect(firstDayOf('weekly', day('2027-01-04'))).toBe(day('2027-01-04'));
  expect(firstDayOf('monthly', day('2027-01-31'))).toBe(day('2027-01-01'));
});
