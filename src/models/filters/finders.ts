import { LRUCache } from 'lru-cache';

export type Span = [start: number, end: number];
export type Finder = (text: string) => Span[];

const UNSPACED_SCRIPT = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
const WORD_CHARACTER = '[\\p{L}\\p{N}]';
const LAST_GROUP = /[\p{Zs}-][^\p{Zs}-]*$/u;

const compiled = new LRUCache<string, Finder>({ max: 2000 });

/** For our own expressions. A match that `isValid` rejects may have run on into the next word, so it is shortened. */
export function nativeFinder(pattern: RegExp, isValid?: (match: string) => boolean): Finder {
  return (text) => {
    const spans: Span[] = [];
    pattern.lastIndex = 0;
    for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
      let [found] = match;
      while (found && isValid?.(found) === false) found = found.slice(0, Math.max(0, found.search(LAST_GROUP)));
      if (found) spans.push([match.index, match.index + found.length]);
      pattern.lastIndex = match.index + (found.length || 1);
    }
    return spans;
  };
}

/** Whole words and phrases, in any letter case, with any spacing and either way of encoding an accent. */
export function wordFinder(words: string[]): Finder {
  const key = `words ${JSON.stringify(words)}`;
  if (!compiled.has(key)) {
    const spellings = [
      ...new Set(words.flatMap((word) => [word.trim().normalize('NFC'), word.trim().normalize('NFD')])),
    ];
    const anyOf = (isUnspaced: boolean): string =>
      spellings
        .filter((word) => UNSPACED_SCRIPT.test(word) === isUnspaced)
        .sort((a, b) => b.length - a.length)
        .map((word) => word.replaceAll(/[\\^$.*+?()[\]{}|/]/g, '\\$&').replaceAll(/\s+/g, '\\s+'))
        .join('|') || '(?!)';
    compiled.set(
      key,
      nativeFinder(new RegExp(`(?<!${WORD_CHARACTER})(?:${anyOf(false)})(?!${WORD_CHARACTER})|${anyOf(true)}`, 'giu')),
    );
  }
  return compiled.get(key) as Finder;
}

/** A user's expression, on an engine that never backtracks. Throws for one that is broken or would need to. */
export async function patternFinder(pattern: string): Promise<Finder> {
  const key = `pattern ${pattern}`;
  if (!compiled.has(key)) {
    const { RE2JS } = await import('re2js');
    const expression = RE2JS.compile(RE2JS.translateRegExp(pattern));
    compiled.set(key, (text) => {
      const spans: Span[] = [];
      for (const matcher = expression.matcher(text); matcher.find();) {
        if (matcher.end() > matcher.start()) spans.push([matcher.start(), matcher.end()]);
      }
      return spans;
    });
  }
  return compiled.get(key) as Finder;
}

/** A search that was cut short may have left its engine's state half written. */
export function forgetCompiled(): void {
  compiled.clear();
}
