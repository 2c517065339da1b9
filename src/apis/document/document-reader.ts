import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import pLimit from 'p-limit';
import type { Piscina } from 'piscina';
import { Refusal } from '../../common/refusal.js';
import { occasionalThread } from '../../engine/occasional-thread.js';
import { OutboundError } from '../../infra/outbound/outbound-error.js';
import { Outbound } from '../../infra/outbound/outbound.js';
import type { ReadDocument } from './read-document.js';
import type { ReadOptions } from './read-operations.js';
import type { DocumentBytes, Reading, ReadingTask, SplitBody } from './reading-worker.js';

export const MAX_DOCUMENT_BYTES = 32 * 2 ** 20;
const FETCH_MS = 60_000;
const READ_MS = 60_000;
const THREAD_HEAP_MB = 1024;
const IDLE_THREAD_MS = 1000;

/** Fetches documents, and reads them in turn in a thread that exists only meanwhile. */
@Injectable()
export class DocumentReader implements OnApplicationShutdown {
  private pool?: Promise<Piscina<ReadingTask, Reading<unknown>>>;
  private readonly inTurn = pLimit(1);

  constructor(private readonly outbound: Outbound) {}

  async fetch(documentUrl: string): Promise<DocumentBytes> {
    this.outbound.requireAllowed('documentUrl', documentUrl);
    const unfetched = (why: string): Refusal =>
      new Refusal('invalid', 'API_DOCUMENT_UNREACHABLE', `The document could not be fetched: ${why}`, {
        hint: 'No credential is sent for it. You can download it yourself and send its text as `document`.',
      });
    const request = {
      url: new URL(documentUrl),
      method: 'GET',
      headers: { 'accept-encoding': 'gzip, br' },
      timeoutMs: FETCH_MS,
    };
    const answer = await this.outbound.request(request, MAX_DOCUMENT_BYTES).catch((error: unknown) => {
      throw error instanceof OutboundError ? unfetched(error.message) : error;
    });
    if (answer.status !== 200) throw unfetched(`${answer.url.host} answered ${answer.status}.`);
    return { bytes: answer.body, contentType: answer.headers['content-type'] };
  }

  async read(document: DocumentBytes, options: ReadOptions): Promise<ReadDocument> {
    if (document.bytes.length > MAX_DOCUMENT_BYTES) {
      throw new Refusal('too-large', 'API_DOCUMENT_TOO_LARGE', 'The document is larger than 32 MiB.');
    }
    const reading = await this.run<ReadDocument>({ ...document, ...options });
    if ('fault' in reading)
      throw new Refusal('invalid', 'API_DOCUMENT_INVALID', `The document cannot be imported. ${reading.fault}`);
    return reading.result;
  }

  /** Parses a request that may carry a document. */
  async splitBody(bytes: Buffer): Promise<SplitBody> {
    const reading = await this.run<SplitBody>({ bytes, isBody: true });
    if ('fault' in reading) throw new Refusal('invalid', 'INVALID_BODY', reading.fault);
    return reading.result;
  }

  async onApplicationShutdown(): Promise<void> {
    await (await this.pool)?.destroy();
  }

  private run<Result>(task: ReadingTask): Promise<Reading<Result>> {
    return this.inTurn(async () => {
      const worker = new URL('./reading-worker.js', import.meta.url);
      const pool = await (this.pool ??= occasionalThread(worker, IDLE_THREAD_MS, {
        maxOldGenerationSizeMb: THREAD_HEAP_MB,
      }));
      const signal = AbortSignal.timeout(READ_MS);
      // Bytes that are handed over are freed with the thread.
      const { buffer, length } = task.bytes;
      const transferList = length === buffer.byteLength && length > Buffer.poolSize ? [buffer as ArrayBuffer] : [];
      try {
        return (await pool.run(task, { signal, transferList })) as Reading<Result>;
      } catch (error) {
        if (signal.aborted) return { fault: `Reading it takes more than ${READ_MS / 1000} seconds.` };
        if ((error as { code?: string }).code !== 'ERR_WORKER_OUT_OF_MEMORY') throw error;
        return { fault: `Reading it takes more than ${THREAD_HEAP_MB} MB of memory.` };
      }
    });
  }
}
