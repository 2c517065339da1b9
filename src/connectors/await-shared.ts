import { unreachable } from './action-error.js';

/** Waits for work that other calls share, and that goes on when this one gives up. `why` is then its failure. */
export function awaitShared<Result>(
  work: Promise<Result>,
  ms: number,
  why: string,
  signal?: AbortSignal,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(unreachable(why));
    const timer = setTimeout(giveUp, ms);
    signal?.addEventListener('abort', giveUp);
    void work.then(resolve, reject).finally(() => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', giveUp);
    });
  });
}
