import type { Database } from '../infra/database/database.js';

/** What of one organization is old enough to go. */
export interface Expiry {
  db: Database;
  organizationId: string;
  before: Date;
}

/** Does one short batch between yields, and yields how many rows it deleted. Safe to run twice at once. */
export type Pruning = AsyncGenerator<number, void>;

export const BATCH_ROWS = 200;
