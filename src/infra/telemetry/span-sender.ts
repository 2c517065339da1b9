import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import type { SpanKind } from '@opentelemetry/api';
import { log } from './log.js';
import type { SpanAttributes } from './tracing.js';

/** An ended span, as it crosses to the thread in JSON. A row spares each one the names of its fields. */
export type SpanRow = [
  traceId: string,
  traceState: string,
  spanId: string,
  parentId: string,
  name: string,
  kind: SpanKind,
  startMs: number,
  ms: number,
  errorType: string | undefined,
  ...attributes: (SpanAttributes | undefined)[],
];

const ROWS_AT_ONCE = 512;
const HAND_OVER_MS = 50;
const CLOSE_PATIENCE_MS = 3000;

/** Hands spans to a thread, so that encoding a batch holds up no run. */
export class SpanSender {
  private readonly thread: Worker;
  private readonly ended: Promise<unknown>;
  private rows: SpanRow[] = [];
  private timer?: NodeJS.Timeout;

  constructor(protocol: string) {
    this.thread = new Worker(new URL('span-thread.js', import.meta.url), { workerData: protocol });
    this.thread.on('message', (code: unknown) => log.warn({ code }, 'Spans could not be sent'));
    this.thread.on('error', (err) => log.error({ err }, 'No more spans can be sent'));
    this.ended = new Promise((resolve) => this.thread.once('exit', resolve));
    this.thread.unref();
  }

  add(row: SpanRow): void {
    if (this.rows.push(row) >= ROWS_AT_ONCE) this.handOver();
    else this.timer ??= setTimeout(() => this.handOver(), HAND_OVER_MS).unref();
  }

  async close(): Promise<void> {
    this.handOver();
    this.thread.postMessage(null);
    await Promise.race([this.ended, sleep(CLOSE_PATIENCE_MS)]);
  }

  private handOver(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.thread.postMessage(JSON.stringify(this.rows));
    this.rows = [];
  }
}
