import { MessageChannel, type MessagePort } from 'node:worker_threads';
import type { Piscina } from 'piscina';
import { Refusal } from '../../common/refusal.js';
import type { Automation } from '../../engine/document/automation.js';
import { occasionalThread } from '../../engine/occasional-thread.js';
import type { CommitPlace, JournalPage } from '../journal/journal-rows.js';
import { type RunStore, tooHeavyToView } from './run-store.js';
import type { ViewName } from './views.js';

/** What the thread, which has no database, may ask for. */
export interface Supplies extends Pick<RunStore, 'find' | 'relatives'> {
  document(documentId: string): Promise<Automation>;
  page(runId: string, after: CommitPlace): Promise<JournalPage | undefined>;
  text(runId: string, id: string): Promise<string>;
}

export interface ViewTask {
  name: ViewName;
  args: unknown[];
  /** Takes the name and the arguments of a supply, and answers with its result. */
  port: MessagePort;
  /** Raised with each answer. A value is opened in the middle of a view, so the thread blocks until then. */
  answers: Int32Array;
}

/** As text, which is read far faster than objects are copied. */
export type ViewReply = { json: string } | { refusal: ConstructorParameters<typeof Refusal> };

const HEAP_MIB = 512;
const VIEW_MS = 120_000;
const IDLE_THREAD_MS = 10_000;

/** Makes the views of heavy runs one at a time, in a thread that exists only while there are any. */
export class ViewThread {
  private pool?: Promise<Piscina<ViewTask, ViewReply>>;
  /** By organization. They take turns, in this order. */
  private readonly waiting = new Map<string, (() => void)[]>();
  private isBusy = false;

  constructor(private readonly supplies: Supplies) {}

  async view(organizationId: string, name: ViewName, args: unknown[]): Promise<unknown> {
    if (this.isBusy) {
      const queue = this.waiting.get(organizationId) ?? [];
      this.waiting.set(organizationId, queue);
      await new Promise<void>((begin) => queue.push(begin));
    }
    this.isBusy = true;
    const reply = await this.run(name, args).finally(() => this.passTurn(organizationId));
    if ('refusal' in reply) throw new Refusal(...reply.refusal);
    return JSON.parse(reply.json);
  }

  async close(): Promise<void> {
    await (await this.pool)?.destroy();
  }

  private passTurn(from: string): void {
    const own = this.waiting.get(from);
    this.waiting.delete(from);
    if (own?.length) this.waiting.set(from, own);
    const [next] = this.waiting.values();
    this.isBusy = next !== undefined;
    next?.shift()?.();
  }

  private async run(name: ViewName, args: unknown[]): Promise<ViewReply> {
    const worker = new URL('./view-worker.js', import.meta.url);
    const pool = await (this.pool ??= occasionalThread(worker, IDLE_THREAD_MS, { maxOldGenerationSizeMb: HEAP_MIB }));
    const { port1: requests, port2: port } = new MessageChannel();
    const answers = new Int32Array(new SharedArrayBuffer(4));
    const stop = new AbortController();
    const timer = setTimeout(() => stop.abort(tooHeavyToView('time')), VIEW_MS);
    requests.on('message', ([supply, ...given]: [keyof Supplies, ...unknown[]]) => {
      (this.supplies[supply] as (...all: unknown[]) => Promise<unknown>)(...given)
        .then((answer) => {
          requests.postMessage(answer);
          Atomics.add(answers, 0, 1);
          Atomics.notify(answers, 0);
        })
        .catch((error: unknown) => stop.abort(error));
    });
    try {
      return await pool.run({ name, args, port, answers }, { transferList: [port], signal: stop.signal });
    } catch (error) {
      stop.signal.throwIfAborted();
      throw (error as NodeJS.ErrnoException).code === 'ERR_WORKER_OUT_OF_MEMORY' ? tooHeavyToView('memory') : error;
    } finally {
      clearTimeout(timer);
      requests.close();
    }
  }
}
