import { Injectable } from '@nestjs/common';
import { releaseFiles } from '../files/run-files.js';
import type { Transaction } from '../infra/database/sql.js';
import { deleteCallbacksOf } from './callbacks/callback-rows.js';
import { rememberingReplays } from './history/replay-family.js';
import { takeOutOfTallies } from './history/run-tallies.js';
import { RunHooks } from './run-hooks.js';
import { familiesOf, IS_UNFINISHED } from './run.js';
import { keepKeysOf } from './start/start-keys.js';
import { isHeld } from './transitions.js';

export const IS_IN_USE = `(${IS_UNFINISHED} OR ${isHeld('runs')})`;

const DELETE = 'WITH gone AS (DELETE FROM runs WHERE id = ANY($1)) DELETE FROM run_journal WHERE run_id = ANY($1)';

export interface LockedRun {
  id: string;
  slot: string | null;
  isInUse: boolean;
}

/** The one way to delete runs, so that what is worked out from them stays right. */
@Injectable()
export class RunDeleter {
  constructor(private readonly hooks: RunHooks) {}

  /** Locks the runs and all below them, as they are locked when they end. */
  lockFamilies(tx: Transaction, ids: string[]): Promise<LockedRun[]> {
    return tx.rows<LockedRun>(
      `SELECT id, slot, ${IS_IN_USE} AS "isInUse" FROM runs WHERE id = ANY (${familiesOf('$1')}) ORDER BY id FOR UPDATE`,
      [ids],
    );
  }

  /** Deletes them with what they said that is kept elsewhere. */
  async erase(tx: Transaction, runs: LockedRun[]): Promise<void> {
    const ids = runs.map(({ id }) => id);
    for (const hook of this.hooks.beforeErase) await hook(tx, ids);
    await this.delete(tx, runs);
  }

  /** Takes what `lockFamilies` gave, so that no child is left behind. */
  async delete(tx: Transaction, runs: LockedRun[]): Promise<void> {
    const ids = runs.map(({ id }) => id);
    for (const hook of this.hooks.beforeDelete) await hook(tx, ids);
    await takeOutOfTallies(tx, ids);
    await keepKeysOf(tx, ids);
    await deleteCallbacksOf(tx, ids);
    await releaseFiles(tx, ids);
    await rememberingReplays(tx, ids, () => tx.rows(DELETE, [ids]));
  }
}
