// A backup is gzipped JSON Lines: a header, batches of rows, and the SHA-256 of all that came before.
import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { pipeline as pipelineDone } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { StartError } from '../infra/start-error.js';
import type { Catalogue } from './catalogue.js';

export const FORMAT = 1;
const KIND = 'tale-mcp backup';
const OPENING = `{"kind":"${KIND}"`;
const NEWLINE = 0x0a;
const CHUNK_BYTES = 256 * 1024;

export interface Header extends Catalogue {
  format: number;
  release: string;
  createdAt: string;
  /** The schema that the rows fit. */
  migrations: string[];
  /** Base64. It shows whether the encryption key at hand is the right one. */
  sealedDataKey: string;
}

/** Each value is PostgreSQL's text for it, in the order of the header's columns. */
export interface Batch {
  table: string;
  rows: (string | null)[][];
}

export async function writeBackupFile(path: string, header: Header, batches: AsyncIterable<Batch>): Promise<void> {
  async function* lines(): AsyncGenerator<Buffer> {
    const hash = createHash('sha256');
    const lineOf = (record: object): Buffer => {
      const line = Buffer.from(`${JSON.stringify(record)}\n`);
      hash.update(line);
      return line;
    };
    yield lineOf({ kind: KIND, ...header });
    for await (const batch of batches) yield lineOf(batch);
    yield checksumLine(hash.digest('hex'));
  }
  const file = createWriteStream(path, { mode: 0o600, flush: true });
  await pipelineDone(lines, createGzip({ level: 3, chunkSize: CHUNK_BYTES }), file);
}

/** Reads the whole file, so that nothing in it is used before all of it is known to be intact. */
export async function verifyBackupFile(path: string): Promise<Header> {
  const hash = createHash('sha256');
  let first: Buffer | undefined;
  let last: Buffer = Buffer.alloc(0);
  try {
    for await (const line of linesOf(path)) {
      first ??= line;
      if (first.toString('utf8', 0, OPENING.length) !== OPENING) break;
      hash.update(last);
      last = line;
    }
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    if (!code.startsWith('Z_')) throw new StartError(`${path} cannot be read: ${message}.`);
    if (message !== 'incorrect header check') throw damaged(path);
  }
  if (!first || last.length === 0) throw new StartError(`${path} is not a tale-mcp backup.`);
  if (!last.equals(checksumLine(hash.digest('hex')))) throw damaged(path);
  return JSON.parse(first.toString()) as Header;
}

export async function* batchesOf(path: string): AsyncGenerator<Batch> {
  for await (const line of linesOf(path)) {
    const record = JSON.parse(line.toString()) as Batch | { kind: string } | { sha256: string };
    if ('rows' in record) yield record;
  }
}

function checksumLine(sha256: string): Buffer {
  return Buffer.from(`${JSON.stringify({ sha256 })}\n`);
}

function damaged(path: string): StartError {
  return new StartError(`${path} is cut short or was altered; nothing was restored. Use another copy of it.`);
}

/** Not readline, which reads a thousand lines ahead, and here one line can be megabytes. */
async function* linesOf(path: string): AsyncGenerator<Buffer> {
  // A failure of either stream ends the loop below with its error.
  const bytes = pipeline(createReadStream(path), createGunzip({ chunkSize: CHUNK_BYTES }), () => undefined);
  let parts: Buffer[] = [];
  for await (let chunk of bytes as AsyncIterable<Buffer>) {
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE)) {
      yield Buffer.concat([...parts, chunk.subarray(0, end + 1)]);
      parts = [];
      chunk = chunk.subarray(end + 1);
    }
    if (chunk.length > 0) parts.push(chunk);
  }
  if (parts.length > 0) yield Buffer.concat(parts);
}
