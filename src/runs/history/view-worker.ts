import { receiveMessageOnPort } from 'node:worker_threads';
import { LRUCache } from 'lru-cache';
import { Refusal } from '../../common/refusal.js';
import { compiling, type Program } from '../../engine/execution/program.js';
import { RunLoader } from './run-loader.js';
import type { Supplies, ViewReply, ViewTask } from './view-thread.js';
import { makeView, type ViewArguments, type ViewName } from './views.js';

export default async function handle({ name, args, port, answers }: ViewTask): Promise<ViewReply> {
  const ask = <Supply extends keyof Supplies>(
    supply: Supply,
    ...given: Parameters<Supplies[Supply]>
  ): Awaited<ReturnType<Supplies[Supply]>> => {
    const before = Atomics.load(answers, 0);
    port.postMessage([supply, ...given]);
    while (Atomics.load(answers, 0) === before) Atomics.wait(answers, 0, before);
    return receiveMessageOnPort(port)?.message as Awaited<ReturnType<Supplies[Supply]>>;
  };
  const programs = new LRUCache<string, Program>({
    max: 4,
    memoMethod: (id) => compiling(ask('document', id)).atOnce(),
  });
  const loader = new RunLoader({
    find: (runIds) => Promise.resolve(ask('find', runIds)),
    program: (documentId) => Promise.resolve(programs.memo(documentId)),
    relatives: (runId) => Promise.resolve(ask('relatives', runId)),
    long: { page: (runId, after) => ask('page', runId, after), text: (runId, id) => ask('text', runId, id) },
  });
  try {
    return { json: JSON.stringify(await makeView(loader, name, args as ViewArguments<ViewName>)) };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { refusal: [error.kind, error.code, error.message, error.details] };
  }
}
