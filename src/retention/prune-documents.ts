import { BATCH_ROWS, type Expiry, type Pruning } from './pruning.js';

const RUNS_READ_AT_ONCE = 5000;

/** A document goes once no version and no stored run refers to it. */
export async function* pruneDocuments(expiry: Expiry): Pruning {
  const { db, organizationId } = expiry;
  const automations = await db.rows<{ name: string; ids: string[]; writers: string[] }>(
    `SELECT name, array_agg(id::text) AS ids, array_agg(DISTINCT xmin::text) AS writers FROM automation_documents d
     WHERE organization_id = $1 AND NOT EXISTS (SELECT FROM automation_versions WHERE document_id = d.id) GROUP BY name`,
    [organizationId],
  );
  for (const { name, ids, writers } of automations) {
    const unused = new Set(ids);
    yield* strikeUsed(expiry, name, unused);
    for (const remaining = [...unused]; remaining.length > 0;) {
      // Whatever takes a document into use again stores it again, which changes its xmin.
      const deleted = await db.rows(
        'DELETE FROM automation_documents WHERE id = ANY($1) AND xmin::text = ANY($2) RETURNING 1',
        [remaining.splice(0, BATCH_ROWS), writers],
      );
      yield deleted.length;
    }
  }
}

/** An index of runs by document would cost every start, so the automation's runs are read instead, oldest first. */
async function* strikeUsed({ db, organizationId }: Expiry, name: string, unused: Set<string>): Pruning {
  for (let after = ''; unused.size > 0;) {
    const page = await db.row<{ used: string[]; last: string | null }>(
      `SELECT array_agg(DISTINCT document_id::text) AS used, max(id) AS last FROM (
         SELECT id, document_id FROM runs WHERE organization_id = $1 AND name = $2 AND id > $3 ORDER BY id LIMIT $4) page`,
      [organizationId, name, after, RUNS_READ_AT_ONCE],
    );
    if (!page?.last) return;
    for (const id of page.used) unused.delete(id);
    after = page.last;
    yield 0;
  }
}
