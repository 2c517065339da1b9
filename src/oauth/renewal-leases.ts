import { Injectable } from '@nestjs/common';
import { unreachable } from '../connectors/action-error.js';
import { Database } from '../infra/database/database.js';
import { newId } from '../infra/ids.js';

// It lapses only when its holder has died or stalled, and soon enough for the grace that issuers give a used token.
const LEASE_END = "now() + interval '15 seconds'";
const EXTEND_EVERY_MS = 3000;

/** Lets one worker at a time renew a grant, without a lock that is held over the request. */
@Injectable()
export class RenewalLeases {
  constructor(private readonly db: Database) {}

  /** Undefined, and does nothing, while another worker holds the lease. */
  async hold<Result>(grantId: string, work: () => Promise<Result>): Promise<Result | undefined> {
    const lease = [grantId, newId('lse')];
    const row = await this.db.row<{ isTaken: boolean }>(
      `WITH taken AS (
         UPDATE oauth_grants SET lease_id = $2, lease_until = ${LEASE_END}
         WHERE id = $1 AND (lease_until IS NULL OR lease_until < now()) RETURNING id)
       SELECT EXISTS (TABLE taken) AS "isTaken" FROM oauth_grants WHERE id = $1`,
      lease,
    );
    if (!row) throw unreachable('Its authorization has just been changed.');
    if (!row.isTaken) return undefined;
    // A lease that cannot be extended or ended lapses by itself.
    const update = (change: string): Promise<unknown> =>
      this.db.rows(`UPDATE oauth_grants SET ${change} WHERE id = $1 AND lease_id = $2`, lease).catch(() => undefined);
    const timer = setInterval(() => void update(`lease_until = ${LEASE_END}`), EXTEND_EVERY_MS);
    try {
      return await work();
    } finally {
      clearInterval(timer);
      await update('lease_id = NULL, lease_until = NULL');
    }
  }
}
