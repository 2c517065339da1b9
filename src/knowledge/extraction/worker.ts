import { split } from 'llm-splitter';
import { Refusal } from '../../engine/refusal.js';
import { DEFAULT_LANGUAGE, DICTIONARY_LANGUAGES } from '../search/languages.js';
import { UNSPACED_SCRIPTS } from '../search/words.js';
import type { DocumentFailure } from './failures.js';
import { readText, type SourceFile } from './read-text.js';

export interface SplitDocument {
  title?: string;
  /** As PostgreSQL names their stemmers; the likeliest first. */
  languages: [string, ...string[]];
  chunks: string[];
}

export type Reply<Value> = { value: Value } | { code: DocumentFailure; cause: string };
export type WorkerFile = Omit<SourceFile, 'bytes'> & { bytes: Uint8Array };

const CHUNK_WORDS = 180;
const OVERLAP_WORDS = 20;
const PIECE = new RegExp(`[${UNSPACED_SCRIPTS}]{1,3}|[^\\s${UNSPACED_SCRIPTS}]{1,24}`, 'gu');
const LEAST_ACCURACY = 0.5;
const SAMPLES = 5;
const SAMPLE_CHARACTERS = 400;

export function text(file: WorkerFile): Promise<Reply<string>> {
  return replying(file, async (source) => (await readText(source)).text);
}

export function chunks(file: WorkerFile): Promise<Reply<SplitDocument>> {
  return replying(file, async (source) => {
    const { text: whole, title } = await readText(source);
    const parts = splitText(whole);
    return { title, languages: await languagesOf(parts), chunks: parts };
  });
}

export function splitText(whole: string): string[] {
  return split(whole, {
    chunkSize: CHUNK_WORDS,
    chunkOverlap: OVERLAP_WORDS,
    chunkStrategy: 'paragraph',
    splitter: (paragraph) => paragraph.match(PIECE) ?? [],
  }).map(({ start, end }) => whole.slice(start, end));
}

/** A wrong guess still finds exact words. The guess for a short text is often wrong, so English is added to it. */
async function languagesOf(parts: string[]): Promise<SplitDocument['languages']> {
  const { detectAll } = await import('tinyld');
  const step = Math.ceil(parts.length / SAMPLES);
  const samples = parts.filter((_, index) => index % step === 0).map((part) => part.slice(0, SAMPLE_CHARACTERS));
  const sample = samples.join('\n');
  const [guess] = detectAll(sample);
  const isShort = sample.length < SAMPLE_CHARACTERS;
  const isBaseless = isShort && (guess?.accuracy ?? 0) < LEAST_ACCURACY && !/[^\P{L}a-zA-Z]/u.test(sample);
  const language = (!isBaseless && DICTIONARY_LANGUAGES.get(guess?.lang ?? '')) || DEFAULT_LANGUAGE;
  return isShort && language !== DEFAULT_LANGUAGE ? [language, DEFAULT_LANGUAGE] : [language];
}

/** An error loses its class between threads. */
async function replying<Value>(file: WorkerFile, work: (source: SourceFile) => Promise<Value>): Promise<Reply<Value>> {
  const { buffer, byteOffset, byteLength } = file.bytes;
  try {
    return { value: await work({ ...file, bytes: Buffer.from(buffer, byteOffset, byteLength) }) };
  } catch (error) {
    if (error instanceof Refusal) return { code: error.code as DocumentFailure, cause: error.message };
    throw error;
  }
}
