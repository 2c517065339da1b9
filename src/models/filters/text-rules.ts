import type { z } from 'zod';
import type { CHAT_FILTER, Direction, PII_CONFIG } from './filter-policies.js';
import { type Finder, patternFinder, type Span, wordFinder } from './finders.js';
import { PII_PATTERNS } from './pii-patterns.js';

export type PiiConfig = z.infer<typeof PII_CONFIG.schema>;
export type ChatFilterConfig = z.infer<typeof CHAT_FILTER.schema>;

/** Something to look for in a text, and what to do about it. */
export interface TextRule {
  policy: 'pii_config' | 'chat_filter';
  label: string;
  mode: 'block' | 'mask' | 'tokenize' | 'flag';
  replacement: string;
  find: Finder;
}

export const regexOf = (pattern: string | { regex: string }): string =>
  typeof pattern === 'string' ? pattern : pattern.regex;

/** As in CREDIT_CARD. */
export function placeholderName(label: string): string {
  return label.replaceAll(/(?<=[a-z])(?=[A-Z])|\W+/g, '_').toUpperCase();
}

export async function piiRules({
  enabled,
  mode,
  enabledPatterns,
  customPatterns = [],
}: PiiConfig): Promise<TextRule[]> {
  if (!enabled) return [];
  const rule = (label: string, replacement: string, find: Finder): TextRule => ({
    policy: 'pii_config',
    label,
    mode,
    replacement,
    find,
  });
  return [
    ...enabledPatterns.map((name) => rule(name, `[${placeholderName(name)}]`, PII_PATTERNS[name])),
    ...(await Promise.all(
      customPatterns.map(async ({ name, regex, replacement }) => rule(name, replacement, await patternFinder(regex))),
    )),
  ];
}

export async function chatFilterRules(config: ChatFilterConfig, direction: Direction): Promise<TextRule[]> {
  if (!config.enabled || !config.appliesTo.includes(direction)) return [];
  const rules: TextRule[] = [];
  for (const { label, mode, words, patterns } of config.categories.filter(({ enabled }) => enabled)) {
    const finders = await Promise.all(patterns.map((pattern) => patternFinder(regexOf(pattern))));
    if (words.length > 0) finders.push(wordFinder(words));
    rules.push(
      ...finders.map((find): TextRule => ({
        policy: 'chat_filter',
        label,
        mode,
        replacement: config.maskReplacement,
        find,
      })),
    );
  }
  return rules;
}

/**
 * Every rule reads the text as it was given. Matches that overlap are replaced as one, so no part of either is left.
 * `onMatch` hears of each rule that matched.
 */
export function applyRules(
  text: string,
  rules: TextRule[],
  onMatch: (rule: TextRule) => void,
  replace: (rule: TextRule, found: string) => string,
): string {
  const matches = rules.flatMap((rule) => {
    const spans = rule.find(text);
    if (spans.length > 0) onMatch(rule);
    return rule.mode === 'flag' ? [] : spans.map((span) => ({ rule, span }));
  });
  const merged: { rule: TextRule; span: Span }[] = [];
  for (const match of matches.sort((a, b) => a.span[0] - b.span[0] || b.span[1] - a.span[1])) {
    const last = merged.at(-1)?.span;
    if (last && match.span[0] < last[1]) last[1] = Math.max(last[1], match.span[1]);
    else merged.push(match);
  }
  const pieces = merged.map(
    ({ rule, span }, index) =>
      text.slice(merged[index - 1]?.span[1] ?? 0, span[0]) + replace(rule, text.slice(...span)),
  );
  return pieces.join('') + text.slice(merged.at(-1)?.span[1] ?? 0);
}
