import { setImmediate as letQueryLeave } from 'node:timers/promises';

const BATCH = 1000;

/**
 * All the rows of a long read, in batches. The database prepares the next batch while the caller works on one, and no
 * transaction is held between them.
 */
export async function* readAhead<Row>(
  fetch: (after: Row | undefined, limit: number) => Promise<Row[]>,
): AsyncGenerator<Row[]> {
  let batch = await fetch(undefined, BATCH);
  while (batch.length === BATCH) {
    const next = fetch(batch.at(-1), BATCH);
    // A caller that stops early never awaits it.
    next.catch(() => undefined);
    await letQueryLeave();
    yield batch;
    batch = await next;
  }
  yield batch;
}
