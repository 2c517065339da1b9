import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import pLimit from 'p-limit';
import { Config } from '../../infra/config/config.js';
import { Database } from '../../infra/database/database.js';
import type { Transaction } from '../../infra/database/sql.js';
import { Lifecycle } from '../../infra/lifecycle.js';

/** The time of rest after each transaction, as a multiple of the time that it took. */
const REST = { embedded: 2, server: 1 };
const LEASE_SECONDS = 10;
const RENEW_MS = 3000;

export const LEASE_END = `now() + interval '${LEASE_SECONDS} seconds'`;

/** The row was claimed by another worker, changed or deleted, so this worker has nothing more to do for it. */
class LeaseLost extends Error {}

/** A claim raises the row's `turn`, and so does any change that makes the work under way useless. */
export interface Lease {
  table: 'knowledge_documents' | 'knowledge_spaces';
  id: string | number;
  turn: number;
}

/** Runs the small transactions of indexing one at a time and rests between them, so that requests come first. */
@Injectable()
export class BackgroundWrites {
  private readonly inTurn = pLimit(1);
  private readonly rest: number;
  private rested: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly db: Database,
    private readonly lifecycle: Lifecycle,
    config: Config,
  ) {
    this.rest = config.env.DATABASE_URL ? REST.server : REST.embedded;
  }

  /** Throws once the process is stopping. */
  write<Result>(work: (tx: Transaction) => Promise<Result>): Promise<Result> {
    return this.inTurn(async () => {
      await this.rested;
      this.lifecycle.stopping.throwIfAborted();
      const startedAt = performance.now();
      const result = await this.db.transaction(work);
      this.rested = sleep(Math.min((performance.now() - startedAt) * this.rest, 1000));
      return result;
    });
  }

  /** Commits only while the lease is still held. */
  writeUnder<Result>({ table, id, turn }: Lease, work: (tx: Transaction) => Promise<Result>): Promise<Result> {
    return this.write(async (tx) => {
      const held = await tx.row(`SELECT FROM ${table} WHERE id = $1 AND turn = $2 FOR NO KEY UPDATE`, [id, turn]);
      if (!held) throw new LeaseLost();
      return work(tx);
    });
  }

  /** Renews the lease while `work` runs. */
  async holding({ table, id, turn }: Lease, work: () => Promise<void>): Promise<void> {
    const renewal = `UPDATE ${table} SET lease_until = ${LEASE_END} WHERE id = $1 AND turn = $2`;
    // A renewal that fails only lets the lease end, which the next write notices.
    const timer = setInterval(() => void this.db.rows(renewal, [id, turn]).catch(() => undefined), RENEW_MS);
    try {
      await work();
    } catch (error) {
      if (!(error instanceof LeaseLost)) throw error;
    } finally {
      clearInterval(timer);
    }
  }
}
