import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import pLimit from 'p-limit';
import type { Piscina } from 'piscina';
import { occasionalThread } from '../../engine/occasional-thread.js';
import type { Refusal } from '../../engine/refusal.js';
import { Lifecycle } from '../../infra/lifecycle.js';
import { KNOWLEDGE_LIMITS } from '../limits.js';
import { unreadable } from './failures.js';
import type { SourceFile } from './read-text.js';
import type { Reply, SplitDocument, WorkerFile } from './worker.js';

const { extractionMs, extractionMemoryMiB } = KNOWLEDGE_LIMITS;
const MAX_GROWTH_BYTES = extractionMemoryMiB * 1024 * 1024;
/** The rest is for buffers. */
const HEAP_MIB = extractionMemoryMiB * 0.7;
const WATCH_INTERVAL_MS = 50;
const IDLE_THREAD_MS = 5000;

/** Reads files in a thread that exists only while there are files to read. A file that cannot be read is a Refusal. */
@Injectable()
export class Extractor implements OnApplicationShutdown {
  private pool?: Promise<Piscina<WorkerFile>>;
  /** One at a time, so that the memory and the time that are spent are that file's. */
  private readonly inTurn = pLimit(1);

  constructor(private readonly lifecycle: Lifecycle) {}

  text(file: SourceFile): Promise<string> {
    return this.inTurn(() => this.run<string>('text', file));
  }

  chunks(file: SourceFile): Promise<SplitDocument> {
    return this.inTurn(() => this.run<SplitDocument>('chunks', file));
  }

  async onApplicationShutdown(): Promise<void> {
    await (await this.pool)?.destroy();
  }

  private async run<Value>(task: 'text' | 'chunks', { name, mediaType, bytes }: SourceFile): Promise<Value> {
    const pool = await (this.pool ??= startPool());
    const watchdog = new AbortController();
    const timer = this.watch(watchdog);
    let threadGone: Promise<void> | undefined;
    watchdog.signal.addEventListener('abort', () => {
      this.pool = undefined;
      threadGone = pool.destroy();
    });
    try {
      const reply = (await pool.run({ name, mediaType, bytes }, { name: task })) as Reply<Value>;
      if ('value' in reply) return reply.value;
      throw unreadable(reply.code, reply.cause);
    } catch (error) {
      watchdog.signal.throwIfAborted();
      throw (error as NodeJS.ErrnoException).code === 'ERR_WORKER_OUT_OF_MEMORY' ? outOfMemory() : error;
    } finally {
      clearInterval(timer);
      // A thread may still grow while it is being ended, which would count against the next file.
      await threadGone;
    }
  }

  /** A thread's limits cover its heap alone, and compressed data is inflated into buffers outside it. */
  private watch(watchdog: AbortController): NodeJS.Timeout {
    const ceiling = process.memoryUsage.rss() + MAX_GROWTH_BYTES;
    const deadline = Date.now() + extractionMs;
    return setInterval(() => {
      if (this.lifecycle.stopping.aborted) watchdog.abort();
      else if (process.memoryUsage.rss() > ceiling) watchdog.abort(outOfMemory());
      else if (Date.now() > deadline) watchdog.abort(tooCostly(`${extractionMs / 1000} seconds`));
    }, WATCH_INTERVAL_MS);
  }
}

function startPool(): Promise<Piscina<WorkerFile>> {
  const limits = { maxOldGenerationSizeMb: HEAP_MIB };
  return occasionalThread(new URL('./worker.js', import.meta.url), IDLE_THREAD_MS, limits);
}

function outOfMemory(): Refusal {
  return tooCostly(`${extractionMemoryMiB} MiB of memory`);
}

function tooCostly(limit: string): Refusal {
  return unreadable('DOCUMENT_TOO_LARGE', `Reading the file takes more than ${limit}. Split it into smaller ones.`);
}
