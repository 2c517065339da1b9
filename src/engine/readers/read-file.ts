import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { LIMITS } from '../../common/limits.js';
import { MINUTE_MS } from '../../common/time.js';
import type { FileReadInput } from '../catalog/built-in/file.js';
import { FORMAT_LIMITS } from '../formats/limits.js';
import { type PackedTable, type Page, pageOf } from '../formats/packed-table.js';
import { containerOf } from '../formats/source-file.js';
import { asUnreadable, refusedInput, refusingAs, Unreadable } from '../formats/unreadable.js';
import { type ReadOptions, readAs } from './file-tasks.js';
import { FILE_TASKS, inMemory, type Reading, type Source } from './reader-pool.js';

/** Up to this size, nothing in these formats can take long. A CSV's header is repeated for each row. */
const INLINE_BYTES = { text: 65_536, json: 65_536, xml: 65_536, base64: 65_536, csv: 8192, xlsx: -1 };

const ENTRY_BYTES = 4096;

/** Tables that are being read in pages. A file never changes, and each use has found it first. */
const tables = new LRUCache<string, PackedTable>({
  maxSize: FORMAT_LIMITS.packedTableBytes + ENTRY_BYTES,
  sizeCalculation: ({ bytes }) => bytes + ENTRY_BYTES,
  ttl: 10 * MINUTE_MS,
  ttlAutopurge: true,
  updateAgeOnGet: true,
});

export type IdentifiedSource = Source & { id: string };

/** A page of a table, or the JSON of `{value}`. `file` is what the input's `file` names, if it has one. */
export async function readFile(
  input: FileReadInput,
  file: IdentifiedSource | undefined,
  reading: Reading,
): Promise<string | Page> {
  if ((input.file === undefined) === (input.text === undefined))
    throw refusedInput('Give exactly one of file and text.');
  return refusingAs('FILE', read(input, file ? { ...file, charset: input.charset } : sourceOfText(input), reading));
}

async function read(input: FileReadInput, source: IdentifiedSource, reading: Reading): Promise<string | Page> {
  const { as, sheet, delimiter, headerRow, offset, limit } = input;
  const options = { as, sheet, delimiter, headerRow };
  if (as === 'base64' && source.size > (LIMITS.valueBytes / 4) * 3) {
    throw new Unreadable('TOO_LARGE', 'As base64 the file is larger than a value may be. Pass it on as a file.');
  }
  const key = JSON.stringify([source.id, source.mediaType, source.charset, options]);
  const found = tables.get(key) ?? (await parse(source, options, reading));
  if (typeof found === 'string') return found;
  const page = pageOf(found, offset ?? 0, limit);
  if (offset || page.next !== null) tables.set(key, found);
  return page;
}

async function parse(source: Source, options: ReadOptions, reading: Reading): Promise<string | PackedTable> {
  if (source.size <= INLINE_BYTES[options.as]) {
    const parts: Uint8Array[] = [];
    for await (const part of source.parts()) parts.push(part);
    const file = { ...source, bytes: Buffer.concat(parts) };
    if (!containerOf(file)) return readAs(file, options).catch((error: unknown) => Promise.reject(asUnreadable(error)));
  }
  return reading({ module: FILE_TASKS, name: 'readAs', options }, source);
}

function sourceOfText({ text = '' }: FileReadInput): IdentifiedSource {
  const bytes = Buffer.from(text);
  const source = inMemory({ name: 'text', mediaType: 'text/plain', charset: 'utf-8', bytes });
  return { ...source, id: createHash('sha256').update(bytes).digest('hex') };
}
