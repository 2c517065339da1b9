import { Injectable } from '@nestjs/common';
import { Config } from '../../config/config.js';
import { Upkeep } from '../../queue/upkeep.js';
import { Database } from '../database.js';
import { tryLockIn } from './folder-lock.js';
import { CHECKPOINT_LOCK } from './online-copy.js';

const INTERVAL_MS = 10_000;
const CHECKPOINT_AFTER_BYTES = 32 * 1024 * 1024;

/** The embedded database has no background processes, so nothing else vacuums it or bounds its log. */
@Injectable()
export class EmbeddedHousekeeping {
  constructor(
    private readonly db: Database,
    private readonly config: Config,
    upkeep: Upkeep,
  ) {
    if (!config.env.DATABASE_URL) upkeep.every(INTERVAL_MS, 'embedded housekeeping', () => this.tidy());
  }

  private async tidy(): Promise<void> {
    const changed = await this.db.rows<{ name: string }>(
      `SELECT relid::regclass::text AS name FROM pg_stat_user_tables
       WHERE greatest(n_dead_tup, n_mod_since_analyze) > 200 + n_live_tup / 10`,
    );
    for (const { name } of changed) await this.db.rows(`VACUUM (ANALYZE) ${name}`);
    const log = await this.db.row<{ due: boolean }>(
      'SELECT pg_current_wal_lsn() - redo_lsn > $1 AS due FROM pg_control_checkpoint()',
      [CHECKPOINT_AFTER_BYTES],
    );
    const unlock = log?.due && (await tryLockIn(this.config.dataDir, CHECKPOINT_LOCK));
    if (unlock) await this.db.rows('CHECKPOINT').finally(unlock);
  }
}
