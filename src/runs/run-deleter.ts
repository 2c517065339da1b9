import { Injectable } from '@nestjs/common';
import type { Transaction } from '../infra/database/sql.js';
import { takeOutOfTallies } from './history/run-tallies.js';
import { RunHooks } from './run-hooks.js';

/** The one way to delete runs, so that what is worked out from them stays right. */
@Injectable()
export class RunDeleter {
  constructor(private readonly hooks: RunHooks) {}

  async delete(tx: Transaction, ids: string[]): Promise<void> {
    // Runs are locked first, as they are when they end.
    await tx.rows('SELECT FROM runs WHERE id = ANY($1) ORDER BY id FOR UPDATE', [ids]);
    for (const hook of this.hooks.beforeDelete) await hook(tx, ids);
    await takeOutOfTallies(tx, ids);
    await tx.rows('WITH gone AS (DELETE FROM runs WHERE id = ANY($1)) DELETE FROM run_journal WHERE run_id = ANY($1)', [
      ids,
    ]);
  }
}
