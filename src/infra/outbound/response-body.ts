import { pipeline, type Readable, type Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import type { OpenResponse } from './exchange.js';
import { OutboundError } from './outbound-error.js';

const DECODERS = new Map<string, () => Transform>([
  ['gzip', createUnzip],
  ['x-gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);

export function tooLarge(sender: string, maxBytes: number): OutboundError {
  return new OutboundError(
    'too-large',
    `The answer of ${sender} is larger than ${maxBytes / 2 ** 20} MiB.`,
    'answered',
  );
}

/** The body, decompressed. The limit counts what comes out, so a small archive cannot unfold into a huge one. */
export async function* bodyChunks(response: OpenResponse, maxBytes: number): AsyncGenerator<Buffer> {
  let bytes = 0;
  try {
    for await (const chunk of decoded(response) as AsyncIterable<Buffer>) {
      bytes += chunk.length;
      if (bytes > maxBytes) throw tooLarge(response.url.host, maxBytes);
      yield chunk;
    }
  } catch (error) {
    if (error instanceof OutboundError) throw error;
    // An empty answer may still name an encoding.
    if (response.body.readableEnded && !response.body.readableDidRead) return;
    throw new OutboundError('broken', `The answer of ${response.url.host} could not be decompressed.`, 'answered');
  } finally {
    response.body.destroy();
  }
}

export async function readBody(response: OpenResponse, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for await (const chunk of bodyChunks(response, maxBytes)) chunks.push(chunk);
  return Buffer.concat(chunks);
}

function decoded({ headers, body }: OpenResponse): Readable {
  const encoding = String(headers['content-encoding'] ?? '').toLowerCase();
  const decoder = DECODERS.get(encoding);
  if (!decoder && /zstd|compress|gzip|br\b|deflate/.test(encoding)) throw new Error('Unsupported encoding');
  return decoder ? pipeline(body, decoder(), () => undefined) : body;
}
