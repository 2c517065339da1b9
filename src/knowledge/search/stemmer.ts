import { LRUCache } from 'lru-cache';
import type { Sql } from '../../infra/database/sql.js';
import { withoutAccents } from './words.js';

export interface Stemmed {
  /** What the index holds for the word: one term, or two when its accents change its stem. */
  terms: string[];
  /** A word such as "the". It is indexed too, for a query that has no others. */
  isStopWord: boolean;
}

const known = new LRUCache<string, Stemmed>({ maxSize: 50_000, sizeCalculation: () => 1 });

/** Stems with PostgreSQL's dictionaries, so that a word is found whether or not its accents are typed. */
export async function stem(sql: Sql, language: string, words: Iterable<string>): Promise<Map<string, Stemmed>> {
  const stemmed = new Map<string, Stemmed>();
  const unknown: string[] = [];
  for (const word of new Set(words)) {
    const cached = known.get(`${language} ${word}`);
    if (cached) stemmed.set(word, cached);
    else unknown.push(word);
  }
  if (unknown.length === 0) return stemmed;
  const rows = await sql.rows<{ word: string; plain: string; stem: string | null; plainStem: string | null }>(
    `SELECT word, plain, (ts_lexize($1::regdictionary, word))[1] AS stem,
            (ts_lexize($1::regdictionary, plain))[1] AS "plainStem"
     FROM unnest($2::text[], $3::text[]) AS given(word, plain)`,
    [`pg_catalog.${language}_stem`, unknown, unknown.map(withoutAccents)],
  );
  for (const { word, plain, stem: ownStem, plainStem } of rows) {
    const terms = [...new Set([withoutAccents(ownStem || word), plainStem || plain])];
    const entry = { terms, isStopWord: ownStem === null };
    stemmed.set(word, entry);
    known.set(`${language} ${word}`, entry);
  }
  return stemmed;
}

/** A word's terms in all the languages that it was stemmed in. */
export function termsOf(word: string, readings: Map<string, Stemmed>[]): string[] {
  if (readings.length === 1) return readings[0]?.get(word)?.terms ?? [];
  return [...new Set(readings.flatMap((reading) => reading.get(word)?.terms ?? []))];
}
