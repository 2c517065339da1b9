import type { ResourceLimits } from 'node:worker_threads';
import type { Piscina } from 'piscina';

/** A pool of one thread, which starts with a task and ends after `idleMs` without one. */
export async function occasionalThread<Task, Result>(
  worker: URL,
  idleMs: number,
  resourceLimits: ResourceLimits,
): Promise<Piscina<Task, Result>> {
  const { Piscina } = await import('piscina');
  return new Piscina({
    filename: worker.href,
    minThreads: 0,
    maxThreads: 1,
    idleTimeout: idleMs,
    recordTiming: false,
    atomics: 'disabled',
    env: {},
    resourceLimits,
  });
}
