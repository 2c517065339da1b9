import type { Transaction } from '../infra/database/sql.js';
import { IS_UNFINISHED } from '../runs/run.js';
import { BATCH_ROWS, type Expiry, type Pruning } from './pruning.js';

// Pins are read from the text, because PostgreSQL's JSON operators fail on a document that holds a NUL. A document
// that only finished runs still refer to pins nothing.
const DELETE_VERSIONS = `
  WITH pinned AS MATERIALIZED (
    SELECT pin[2]::integer AS version
    FROM automation_documents d, regexp_matches(d.body::text, '"automation":"([^"@]+)@(\\d{1,9})"', 'g') pin
    WHERE d.organization_id = $1 AND 'subautomation' = ANY (d.node_types) AND pin[1] = $3
      AND (EXISTS (SELECT FROM automation_versions WHERE document_id = d.id)
           OR d.id IN (SELECT document_id FROM runs WHERE organization_id = $1 AND ${IS_UNFINISHED}))
  ), kept AS MATERIALIZED (
    SELECT version FROM pinned
    UNION SELECT version FROM runs WHERE organization_id = $1 AND ${IS_UNFINISHED} AND automation_id = $2
    UNION SELECT previous_version FROM automation_deployments WHERE automation_id = $2 AND deployed_at >= $4
    UNION SELECT unnest(ARRAY[latest_version, deployed_version]) FROM automations WHERE id = $2
  )
  DELETE FROM automation_versions WHERE automation_id = $2 AND version IN (
    SELECT version FROM automation_versions v
    WHERE automation_id = $2 AND created_at < $4 AND NOT EXISTS (SELECT FROM kept WHERE version = v.version)
    ORDER BY version LIMIT ${BATCH_ROWS})
  RETURNING version`;

interface Candidate {
  id: string;
  name: string;
}

export async function* pruneVersions(expiry: Expiry): Pruning {
  const { db, organizationId, before } = expiry;
  const automations = await db.rows<Candidate>(
    `SELECT id, name FROM automations a WHERE organization_id = $1 AND EXISTS (
       SELECT FROM automation_versions WHERE automation_id = a.id AND created_at < $2
       AND version <> a.latest_version AND version IS DISTINCT FROM a.deployed_version)`,
    [organizationId, before],
  );
  for (const automation of automations) {
    for (let deleted = BATCH_ROWS; deleted === BATCH_ROWS;) {
      deleted = await db.transaction((tx) => deleteVersions(tx, expiry, automation));
      yield deleted;
    }
  }
}

async function deleteVersions(
  tx: Transaction,
  { organizationId, before }: Expiry,
  { id, name }: Candidate,
): Promise<number> {
  // Deploys and starts wait for this lock, and the new revision makes a start forget the versions that it knew.
  await tx.rows('SELECT FROM automations WHERE id = $1 FOR UPDATE', [id]);
  const deleted = await tx.rows(DELETE_VERSIONS, [organizationId, id, name, before]);
  if (deleted.length > 0) await tx.rows('UPDATE automations SET revision = revision + 1 WHERE id = $1', [id]);
  return deleted.length;
}
