import { createRequire } from 'node:module';
import type { Ajv, Options } from 'ajv';
import type { RE2JS } from 're2js';
import { stringify } from 'safe-stable-stringify';

export type Dialect = 'draft-07' | '2019-09' | '2020-12';

// Loaded at first use, and by `require` so that checking a value stays synchronous.
const load = createRequire(import.meta.url);
const MODULES: Record<Dialect, string> = {
  'draft-07': 'ajv',
  '2019-09': 'ajv/dist/2019.js',
  '2020-12': 'ajv/dist/2020.js',
};

// RE2 and JavaScript disagree on whether `\s` and `.` match these.
const DISPUTED_SPACE = /[^\S \t\n\f]/;

/** An Ajv of its own, so that one caller's `$id` never meets another's. It can load nothing. */
export function createAjv(dialect: Dialect, allErrors: boolean): Ajv {
  const { default: AjvOfDialect } = load(MODULES[dialect]) as { default: new (options: Options) => Ajv };
  const ajv = new AjvOfDialect({
    strict: false,
    logger: false,
    allErrors,
    ownProperties: true,
    validateSchema: false,
    inlineRefs: false,
    code: { optimize: false, regExp: Object.assign(compilePattern, { code: 'compilePattern' }) },
  });
  (load('ajv-formats') as (ajv: Ajv, options: object) => void)(ajv, { keywords: false });
  // Ajv refuses `id`, which is an unknown keyword like any other, and compares the items of a list pair by pair.
  ajv.removeKeyword('id').removeKeyword('uniqueItems');
  return ajv.addKeyword({
    keyword: 'uniqueItems',
    type: 'array',
    errors: false,
    error: { message: 'must not have duplicate items' },
    validate: (unique: boolean, items: unknown[]) =>
      !unique || new Set(items.map((item) => stringify(item))).size === items.length,
  });
}

/** Matches in linear time. What RE2 cannot express, such as lookaround, runs natively under the check's time limit. */
function compilePattern(pattern: string): { test(text: string): boolean; toString(): string } {
  const native = compileNative(pattern);
  const linear = compileLinear(pattern);
  const spaceMatters = /\\s|\./i.test(pattern);
  return {
    test: (text) => (linear && !(spaceMatters && DISPUTED_SPACE.test(text)) ? linear : native).test(text),
    toString: () => `/${pattern}/`,
  };
}

function compileNative(pattern: string): RegExp {
  try {
    return new RegExp(pattern, 'u');
  } catch {
    // Patterns in the wild often escape characters, as in `\-`, that Unicode mode forbids to escape.
    return new RegExp(pattern);
  }
}

function compileLinear(pattern: string): RE2JS | undefined {
  const { RE2JS: Linear } = load('re2js') as { RE2JS: typeof RE2JS };
  if (/\[\^?\]|\[:|\\[AzQk]/.test(pattern)) return undefined;
  try {
    return Linear.compile(Linear.translateRegExp(pattern));
  } catch {
    return undefined;
  }
}
