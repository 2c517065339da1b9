import { anyOf, quoted, REPEAT_COUNTS, repeatMarker, SAMPLE_MARKER, SAMPLE_RATE } from './markers.js';

/** A word of the query that some chunk holds. */
export interface QueryWord {
  /** Its stems in the languages that are searched. */
  terms: string[];
  /** How many chunks hold it. */
  chunks: number;
}

export interface CandidateQueries {
  /** Matches every chunk that holds one of the rarest words. They are few, so all of them are scored. */
  rare?: string;
  /** For the other words, from the chunks that should score best to those that hold any one word. */
  ladder: string[];
}

export const RARE_CHUNKS = 300;
const MAX_COMBINED_WORDS = 7;
/** How many matches the middle rungs aim at. */
const RUNG_SIZES = { narrow: 4, broad: 100 };

export function inverseFrequency({ chunks }: QueryWord, total: number): number {
  return Math.log(1 + (total - chunks + 0.5) / (chunks + 0.5));
}

/** Plans tsqueries that find the best chunks for these words among `total`, without reading all that match. */
export function planCandidates(words: QueryWord[], total: number): CandidateQueries {
  const byRarity = words.toSorted((a, b) => a.chunks - b.chunks);
  let held = 0;
  const rare = byRarity.filter(({ chunks }) => (held += chunks) <= RARE_CHUNKS);
  const others = byRarity.slice(rare.length, rare.length + MAX_COMBINED_WORDS);
  return {
    rare: rare.length > 0 ? anyOf(rare.flatMap(({ terms }) => terms)) : undefined,
    ladder: others.length > 0 ? [...new Set(ladderOf(others, total))] : [],
  };
}

function ladderOf(words: QueryWord[], total: number): string[] {
  const outcomes = outcomesOf(words, total);
  const weights = words.map((word) => inverseFrequency(word, total));
  const [withAll] = outcomes as [Outcome];
  const repeated = (count: number): string =>
    words.map(({ terms }) => anyOf(terms.map((term) => repeatMarker(term, count)))).join('&');
  const repeats = withAll.expected > RUNG_SIZES.broad ? REPEAT_COUNTS.map(repeated) : [];
  const within = (size: number): number => outcomes.findLastIndex(({ expected }) => expected <= size);
  const steps = [0, within(RUNG_SIZES.narrow), within(RUNG_SIZES.broad), within(RUNG_SIZES.broad) + 1];
  const rungs = [...steps.flatMap((step) => outcomes[step] ?? []), outcomes.at(-1) as Outcome];
  return [
    ...repeats.flatMap((query) => sampledFirst(query, withAll.expected)),
    ...rungs.flatMap(({ weight, expected }) =>
      sampledFirst(atLeast(words, weights, weight - 1e-9) as string, expected),
    ),
  ];
}

/** The index collects all of a query's matches before it gives any. Where they may be many, a sample is tried first. */
function sampledFirst(query: string, expected: number): string[] {
  return expected > RUNG_SIZES.broad * SAMPLE_RATE ? [`${query}&${quoted(SAMPLE_MARKER)}`, query] : [query];
}

/** A set of the words that a chunk may hold: their weight, and how many chunks should have that weight or more. */
interface Outcome {
  weight: number;
  expected: number;
}

/** Heaviest first, as if words occurred independently. */
function outcomesOf(words: QueryWord[], total: number): Outcome[] {
  let sets = [{ weight: 0, chance: 1 }];
  for (const word of words) {
    const share = word.chunks / total;
    sets = sets.flatMap(({ weight, chance }) => [
      { weight: weight + inverseFrequency(word, total), chance: chance * share },
      { weight, chance: chance * (1 - share) },
    ]);
  }
  let expected = 0;
  return sets
    .toSorted((a, b) => b.weight - a.weight)
    .map(({ weight, chance }) => ({ weight, expected: (expected += chance * total) }))
    .filter(({ weight }) => weight > 0);
}

/** A tsquery for chunks whose words weigh `needed` or more together; a boolean when that is always or never so. */
function atLeast(words: QueryWord[], weights: number[], needed: number, from = 0): string | boolean {
  if (needed <= 0) return true;
  if (weights.slice(from).reduce((sum, weight) => sum + weight, 0) < needed) return false;
  const word = anyOf((words[from] as QueryWord).terms);
  const rest = atLeast(words, weights, needed - (weights[from] as number), from + 1);
  const without = atLeast(words, weights, needed, from + 1);
  const withWord = typeof rest === 'string' ? `${word}&${rest}` : rest && word;
  const ways = [withWord, without].filter((way) => typeof way === 'string');
  return ways.length > 0 && `(${ways.join('|')})`;
}
