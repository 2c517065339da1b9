import type { AuditService } from '../audit/audit.service.js';
import { BATCH_ROWS, type Expiry, type Pruning } from './pruning.js';

/** Only from the start of the chain, so that the rest still verifies. */
export async function* pruneAudit({ db, organizationId, before }: Expiry, audit: AuditService): Pruning {
  for (;;) {
    const oldest = await db.rows<{ sequence: number; isOld: boolean }>(
      `SELECT sequence, created_at < $2 AS "isOld" FROM audit_events WHERE organization_id = $1
       AND sequence > (SELECT anchor_sequence FROM audit_heads WHERE organization_id = $1) ORDER BY sequence LIMIT $3`,
      [organizationId, before, BATCH_ROWS],
    );
    const firstKept = oldest.findIndex(({ isOld }) => !isOld);
    const expired = firstKept < 0 ? oldest : oldest.slice(0, firstKept);
    const last = expired.at(-1);
    if (!last) return;
    await db.transaction((tx) => audit.dropThrough(tx, organizationId, last.sequence));
    yield expired.length;
  }
}
