import type { Sql } from '../../infra/database/sql.js';
import { inverseFrequency, planCandidates, type QueryWord, RARE_CHUNKS } from './candidate-queries.js';
import { anyOf, folderMarker, shelfMarker } from './markers.js';
import type { SearchScope } from './scope.js';
import { stem, termsOf } from './stemmer.js';
import { wordsOf } from './words.js';

interface Candidate {
  id: number;
  words: number;
  /** Its tsvector, cut down to the query's terms: `'refund':3A,17A 'day':9A`. */
  found: string;
}

const MAX_QUERY_WORDS = 32;
const RUNG_CHUNKS = 200;
const ENOUGH_CHUNKS = 50;
/** BM25's constants: how fast repeats stop counting, and how much a long chunk is marked down. */
const SATURATION = 1.2;
const LENGTH_EFFECT = 0.75;
/** Two words of the query count as a phrase when one follows the other this closely. */
const PHRASE_DISTANCE = 3;
const PHRASE_BONUS = 0.5;

/** The ids of the chunks that best match the query by BM25, best first. */
export async function searchText(sql: Sql, scope: SearchScope, query: string, limit: number): Promise<number[]> {
  const words = await readQuery(sql, scope, query);
  const candidates = await findCandidates(sql, scope, words);
  return candidates
    .map((candidate) => ({ id: candidate.id, score: scoreOf(candidate, words, scope) }))
    .sort((a, b) => b.score - a.score || a.id - b.id)
    .slice(0, limit)
    .map(({ id }) => id);
}

/** The query's words that are worth looking for, in its order. */
async function readQuery(sql: Sql, scope: SearchScope, query: string): Promise<QueryWord[]> {
  const typed = [...new Set(wordsOf(query))];
  const readings = await Promise.all(scope.languages.map((language) => stem(sql, language, typed)));
  // The language that knows most of the query's stop words is taken for the query's.
  const [meaningful = []] = readings
    .map((reading) => typed.filter((word) => !reading.get(word)?.isStopWord))
    .sort((a, b) => a.length - b.length);
  const spellings = (meaningful.length > 0 ? meaningful : typed).map((word) => termsOf(word, readings));
  const counts = await countChunks(sql, scope, spellings.flat());
  const words: QueryWord[] = [];
  for (const spelling of spellings) {
    const terms = spelling.filter((term) => counts.has(term) && !words.some((word) => word.terms.includes(term)));
    const chunks = terms.reduce((sum, term) => sum + (counts.get(term) as number), 0);
    if (chunks > 0) words.push({ terms, chunks: Math.min(chunks, scope.chunks) });
  }
  const rarest = words.toSorted((a, b) => a.chunks - b.chunks).slice(0, MAX_QUERY_WORDS);
  return words.filter((word) => rarest.includes(word));
}

async function countChunks(sql: Sql, { shelves }: SearchScope, terms: string[]): Promise<Map<string, number>> {
  const rows = await sql.rows<{ term: string; chunks: number }>(
    `SELECT term, sum(chunks) AS chunks FROM knowledge_terms
     WHERE term = ANY ($1::text[]) AND shelf = ANY ($2::integer[]) GROUP BY term`,
    [terms, shelves],
  );
  return new Map(rows.map(({ term, chunks }) => [term, chunks]));
}

async function findCandidates(sql: Sql, scope: SearchScope, words: QueryWord[]): Promise<Candidate[]> {
  const { rare, ladder } = planCandidates(words, scope.chunks);
  const filters = [
    // The shelves are checked on each row in any case. Their markers only save reading rows, when most are not ours.
    ...(scope.shareOfIndex < 0.5 ? [anyOf(scope.shelves.map(shelfMarker))] : []),
    ...(scope.folderIds ? [anyOf(scope.folderIds.map(folderMarker))] : []),
  ];
  const candidates: Candidate[] = [];
  const add = async (tsquery: string, most: number): Promise<void> => {
    const matches = await sql.rows<Candidate>(
      `SELECT id, words, ts_filter(setweight(terms, 'A', $5::text[]), '{a}')::text AS found
       FROM knowledge_matches($1::tsquery, $2::integer[], $3::bigint[], $4)`,
      [
        [tsquery, ...filters].join('&'),
        scope.shelves,
        candidates.map(({ id }) => id),
        most,
        words.flatMap(({ terms }) => terms),
      ],
    );
    candidates.push(...matches);
  };
  if (rare) await add(rare, RARE_CHUNKS);
  const enough = candidates.length + ENOUGH_CHUNKS;
  for (const rung of ladder) if (candidates.length < enough) await add(rung, RUNG_CHUNKS);
  return candidates;
}

function scoreOf(candidate: Candidate, words: QueryWord[], scope: SearchScope): number {
  const positionsOf = new Map<string, number[]>();
  for (const [, term, positions] of candidate.found.matchAll(/'([^']+)':(\S+)/g)) {
    positionsOf.set(
      term as string,
      (positions as string).split(',').map((position) => Number.parseInt(position, 10)),
    );
  }
  const damping = SATURATION * (1 - LENGTH_EFFECT + (LENGTH_EFFECT * candidate.words) / scope.averageWords);
  let score = 0;
  let previous = { positions: [] as number[], weight: 0 };
  for (const word of words) {
    const positions = [...new Set(word.terms.flatMap((term) => positionsOf.get(term) ?? []))];
    const weight = inverseFrequency(word, scope.chunks);
    score += (weight * positions.length * (SATURATION + 1)) / (positions.length + damping);
    if (follows(positions, previous.positions)) score += PHRASE_BONUS * Math.min(weight, previous.weight);
    previous = { positions, weight };
  }
  return score;
}

function follows(positions: number[], earlier: number[]): boolean {
  return positions.some((position) => earlier.some((other) => position > other && position - other <= PHRASE_DISTANCE));
}
