import { setImmediate as nextTurn } from 'node:timers/promises';
import { isRejectionOfRows } from './database/errors.js';

interface Pending<Item, Result> {
  item: Item;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

const MAX_ITEMS = 256;
const MAX_WEIGHT = 4 * 1024 * 1024;
/** If all went on at once, a burst would stay one, and each in it would wait for all the others at every stage. */
const CALLERS_PER_TURN = 32;

/**
 * Lets concurrent callers share one round trip and one commit. A lone item leaves at once; items that arrive while a
 * batch is under way leave together when it ends. `send` answers in the order of its items, and commits all of
 * them or none. An item that the database rejects fails alone.
 */
export class Batcher<Item, Result> {
  private readonly pending: Pending<Item, Result>[] = [];
  private sending = false;

  constructor(
    private readonly send: (items: Item[]) => Promise<Result[]>,
    private readonly weigh: (item: Item) => number = () => 0,
  ) {}

  add(item: Item): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.pending.push({ item, resolve, reject });
      if (this.sending) return;
      this.sending = true;
      setImmediate(() => void this.drain());
    });
  }

  private async drain(): Promise<void> {
    while (this.pending.length > 0) await this.settle(this.takeBatch());
    this.sending = false;
  }

  private async settle(batch: Pending<Item, Result>[]): Promise<void> {
    try {
      const results = await this.send(batch.map(({ item }) => item));
      for (const [index, caller] of batch.entries()) {
        if (index > 0 && index % CALLERS_PER_TURN === 0) await nextTurn();
        caller.resolve(results[index] as Result);
      }
    } catch (error) {
      // After any other error the batch may have been committed, so none of it is sent again.
      if (batch.length === 1 || !isRejectionOfRows(error)) return batch.forEach((caller) => caller.reject(error));
      const half = Math.ceil(batch.length / 2);
      await this.settle(batch.slice(0, half));
      await this.settle(batch.slice(half));
    }
  }

  private takeBatch(): Pending<Item, Result>[] {
    let count = 0;
    let weight = 0;
    for (const { item } of this.pending) {
      weight += this.weigh(item);
      if (++count === MAX_ITEMS || weight >= MAX_WEIGHT) break;
    }
    return this.pending.splice(0, count);
  }
}
