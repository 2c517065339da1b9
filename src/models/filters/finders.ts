import { LRUCache } from 'lru-cache';

export type Span = [start: number, end: number];
export type Finder = (text: string) => Span[];

// A word, some space, or one other character. In a script without spaces each character stands alone.
const TOKEN = new RegExp(
  String.raw`[[\p{L}\p{N}\p{M}]--[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]]+|\s+|.`,
  'gv',
);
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
    const root: Phrases = {};
    for (const spelling of words.flatMap((word) => [word.normalize('NFC'), word.normalize('NFD')])) {
      let node = root;
      for (const token of (spelling.trim().match(TOKEN) ?? []).map(fold)) {
        node.next ??= new Map();
        if (!node.next.has(token)) node.next.set(token, {});
        node = node.next.get(token) as Phrases;
      }
      node.isWhole = true;
    }
    compiled.set(key, (text) => findPhrases(root, text));
  }
  return compiled.get(key) as Finder;
}

/** A trie of tokens, so that a search takes no longer for a longer list. */
interface Phrases {
  isWhole?: true;
  next?: Map<string, Phrases>;
}

const fold = (token: string): string => token.trim().toLowerCase();

function findPhrases(root: Phrases, text: string): Span[] {
  const spans: Span[] = [];
  let begun: { node: Phrases; start: number }[] = [];
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    const folded = fold(token);
    if (begun.length === 0 && !root.next?.has(folded)) continue;
    begun = [...begun, { node: root, start: index }].flatMap(({ node, start }) => {
      const next = node.next?.get(folded);
      return next ? { node: next, start } : [];
    });
    const longest = begun.find(({ node }) => node.isWhole);
    if (longest) spans.push([longest.start, index + token.length]);
  }
  return spans;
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
