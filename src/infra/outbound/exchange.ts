import type { IncomingHttpHeaders } from 'node:http';
import { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import { asOutboundError, OutboundError, type Progress } from './outbound-error.js';

export interface Hop {
  url: URL;
  method: string;
  /** Names in lower case. */
  headers: Record<string, string>;
  body?: string | Uint8Array;
}

export interface Patience {
  signal?: AbortSignal | null;
  /** Until the last byte of the last hop, counted from `startedAt`. */
  timeoutMs?: number;
  startedAt: number;
}

export interface OpenResponse {
  url: URL;
  method: string;
  status: number;
  headers: IncomingHttpHeaders;
  /** Fails with an OutboundError. Read it to its end or destroy it. */
  body: Readable;
}

/** One request and its answer. It knows whether the request left, which is what decides if a write is in doubt. */
export function exchange(dispatcher: Dispatcher, hop: Hop, patience: Patience): Promise<OpenResponse> {
  return new Promise((resolve, reject) => {
    const { url, method, headers, body } = hop;
    const path = url.pathname + url.search;
    const handler = new Exchange(url, method, patience, resolve, reject);
    if (patience.signal?.aborted) handler.abort();
    else dispatcher.dispatch({ origin: url.origin, path, method, headers, body, idempotent: false }, handler);
  });
}

class Exchange implements Dispatcher.DispatchHandler {
  private progress: Progress = 'unsent';
  private controller?: Dispatcher.DispatchController;
  private body?: Readable;
  private failure?: OutboundError;
  private isOver = false;
  private readonly timer?: NodeJS.Timeout;

  constructor(
    private readonly url: URL,
    private readonly method: string,
    private readonly patience: Patience,
    private readonly resolve: (response: OpenResponse) => void,
    private readonly reject: (error: OutboundError) => void,
  ) {
    const { signal, timeoutMs, startedAt } = patience;
    signal?.addEventListener('abort', this.abort);
    if (timeoutMs === undefined) return;
    const timeOut = (): void => this.timeOut(`within ${timeoutMs} ms`);
    this.timer = setTimeout(timeOut, Math.max(1, startedAt + timeoutMs - Date.now()));
  }

  readonly abort = (): void => {
    if (this.isOver) return;
    if ((this.patience.signal?.reason as Error | undefined)?.name === 'TimeoutError') return this.timeOut('in time');
    this.fail(new OutboundError('aborted', `The request to ${this.url.host} was stopped.`, this.progress));
  };

  /** Called just before the first byte is written, and again if undici means to repeat the request. */
  onRequestStart(controller: Dispatcher.DispatchController): void {
    if (this.progress !== 'unsent') this.fail(new OutboundError('unreachable', 'The connection was lost.', 'sent'));
    if (this.failure) return controller.abort(this.failure);
    this.controller = controller;
    this.progress = 'sent';
  }

  onResponseStart(controller: Dispatcher.DispatchController, status: number, headers: IncomingHttpHeaders): void {
    if (status < 200) return;
    this.progress = 'answered';
    this.body = new Readable({
      read: () => controller.resume(),
      destroy: (error, done) => {
        this.abort();
        done(error);
      },
    });
    // It can fail before its reader has arrived, who then finds the error on the stream.
    this.body.on('error', () => undefined);
    this.resolve({ url: this.url, method: this.method, status, headers, body: this.body });
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    if (!this.body?.push(chunk)) controller.pause();
  }

  onResponseEnd(): void {
    this.end();
    this.body?.push(null);
  }

  onResponseError(_controller: Dispatcher.DispatchController, error: Error): void {
    this.fail(asOutboundError(error, this.url, this.progress));
  }

  private timeOut(when: string): void {
    const what = this.progress === 'answered' ? 'its answer was not complete' : 'it gave no answer';
    this.fail(
      new OutboundError('timeout', `The request to ${this.url.host} timed out: ${what} ${when}.`, this.progress),
    );
  }

  private fail(error: OutboundError): void {
    if (this.isOver) return;
    this.end();
    this.failure = error;
    this.controller?.abort(error);
    this.body?.destroy(error);
    this.reject(error);
  }

  private end(): void {
    this.isOver = true;
    clearTimeout(this.timer);
    this.patience.signal?.removeEventListener('abort', this.abort);
  }
}
