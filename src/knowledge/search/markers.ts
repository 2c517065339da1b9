/**
 * Besides its terms, a chunk's tsvector holds markers, so that the index alone can narrow a search. A marker begins
 * with `#`, which no term does, and has no statistics.
 */

/** A chunk is marked for each of these counts that a term reaches in it. */
export const REPEAT_COUNTS = [8, 4, 2] as const;

/** One chunk in this many has the sample marker. */
export const SAMPLE_RATE = 32;
export const SAMPLE_MARKER = '#sample';

export const repeatMarker = (term: string, count: number): string => `#${count}:${term}`;
export const shelfMarker = (shelf: number): string => `#shelf:${shelf}`;
export const folderMarker = (folderId: string): string => `#${folderId}`;

/** As tsvector and tsquery literals spell a term or a marker. */
export function quoted(lexeme: string): string {
  return `'${lexeme.replaceAll(/['\\]/g, '$&$&')}'`;
}

export function anyOf(lexemes: string[]): string {
  return `(${lexemes.map(quoted).join('|')})`;
}
