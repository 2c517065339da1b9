import { Injectable } from '@nestjs/common';
import type { Json, JsonObject } from '../../common/json.js';
import { HOUR_MS } from '../../common/time.js';
import { ActionRegistry } from '../../connectors/action-registry.js';
import type { RunScope } from '../../connectors/live-action.js';
import { distinctIds, markSeen, type SeenId, unseen } from '../../engine/catalog/built-in/seen.js';
import { Database } from '../../infra/database/database.js';
import type { Sql } from '../../infra/database/sql.js';
import { sha256 } from '../../infra/ids.js';
import { Upkeep } from '../../infra/queue/upkeep.js';
import { AUTOMATION_ID } from './position-actions.js';

const PRUNE_MS = HOUR_MS;
const PRUNED_AT_ONCE = 5000;

/** Sets of ids that an automation keeps between runs, for each project. */
@Injectable()
export class SeenActions {
  constructor(actions: ActionRegistry, db: Database, upkeep: Upkeep) {
    actions.add({ definition: unseen, read: (sql, input, { run }) => findUnseen(sql, run, input) });
    actions.add({ definition: markSeen, write: (tx, input, { run }) => mark(tx, run, input) });
    upkeep.every(PRUNE_MS, 'forget expired ids', () => prune(db));
  }
}

function valuesOf({ organizationId, automation, projectId }: RunScope, key: string, ids: SeenId[]): unknown[] {
  const hashes = ids.map((id) => sha256(JSON.stringify([projectId, key, String(id)])).slice(0, 32));
  return [organizationId, automation, hashes];
}

async function findUnseen(sql: Sql, run: RunScope, input: JsonObject): Promise<Json> {
  const { key, ids: given } = unseen.readInput(input);
  const ids = distinctIds(given);
  // OFFSET keeps it to one probe for each id, however large the planner takes the set to be.
  const rows = await sql.rows<{ at: number }>(
    `SELECT at::int - 1 AS at FROM unnest($3::text[]) WITH ORDINALITY AS given (hash, at)
     WHERE NOT EXISTS (SELECT FROM automation_seen WHERE automation_id = ${AUTOMATION_ID} AND hash = given.hash
                       AND coalesce(expires_at > now(), true) OFFSET 0)
     ORDER BY 1`,
    valuesOf(run, key, ids),
  );
  return { ids: rows.map(({ at }) => ids[at] as SeenId) };
}

async function mark(tx: Sql, run: RunScope, input: JsonObject): Promise<Json> {
  const { key, ids: given, days = null } = markSeen.readInput(input);
  const ids = distinctIds(given);
  // In one order, so that two runs cannot each hold an id that the other needs.
  await tx.rows(
    `INSERT INTO automation_seen AS known (automation_id, hash, expires_at)
     SELECT ${AUTOMATION_ID}, hash, now() + $4::float8 * interval '24 hours' FROM unnest($3::text[]) hash ORDER BY 2
     ON CONFLICT (automation_id, hash) DO UPDATE SET expires_at = excluded.expires_at
     WHERE known.expires_at IS DISTINCT FROM excluded.expires_at`,
    [...valuesOf(run, key, ids), days],
  );
  return { marked: ids.length };
}

async function prune(sql: Sql): Promise<void> {
  const pruned = await sql.rows(
    `DELETE FROM automation_seen WHERE (automation_id, hash) IN (
       SELECT automation_id, hash FROM automation_seen WHERE expires_at <= now()
       LIMIT ${PRUNED_AT_ONCE} FOR UPDATE SKIP LOCKED) RETURNING 1`,
  );
  if (pruned.length === PRUNED_AT_ONCE) await prune(sql);
}
