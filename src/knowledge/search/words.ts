/** For a character class: scripts that are written without spaces between words. */
export const UNSPACED_SCRIPTS = ['Han', 'Hiragana', 'Katakana', 'Thai', 'Lao', 'Khmer', 'Myanmar']
  .map((script) => `\\p{sc=${script}}`)
  .join('');

const MAX_WORD_LENGTH = 64;
const WORD = /[\p{L}\p{N}][\p{L}\p{N}\p{M}]*/gu;
const HAS_UNSPACED = new RegExp(`[${UNSPACED_SCRIPTS}]`, 'u');
const ACCENT = /(?<=[\p{sc=Latin}\p{sc=Greek}\p{sc=Arabic}\p{sc=Hebrew}])\p{M}+/gu;
let segmenter: Intl.Segmenter | undefined;

/** In lower case. PostgreSQL's own parser is not used: it depends on the locale, and cannot split Chinese or Thai. */
export function wordsOf(text: string): string[] {
  const runs = text.normalize('NFKC').toLowerCase().match(WORD) ?? [];
  const words = HAS_UNSPACED.test(text) ? runs.flatMap(segment) : runs;
  return words.map((word) => (word.length > MAX_WORD_LENGTH ? shorten(word) : word));
}

export function withoutAccents(word: string): string {
  return word.normalize('NFD').replaceAll(ACCENT, '').normalize().replaceAll('ß', 'ss').replaceAll('œ', 'oe');
}

function segment(run: string): string[] {
  if (!HAS_UNSPACED.test(run)) return [run];
  segmenter ??= new Intl.Segmenter('und', { granularity: 'word' });
  return Array.from(segmenter.segment(run), (found) => found.segment);
}

function shorten(word: string): string {
  return word.slice(0, MAX_WORD_LENGTH).replace(/\p{Surrogate}$/u, '');
}
