import { Prepared } from '../../infra/database/prepared.js';
import type { Sql, Transaction } from '../../infra/database/sql.js';
import { type Run, withAncestors } from '../run.js';
import type { RunSummary } from '../schemas.js';

/** A family is a run that is no replay, its original, with all replays of that and of one another. */

export type Replay = NonNullable<RunSummary['replayedBy']>[number];

export interface Relative extends Replay {
  /** The run itself, or one that it is a replay of. */
  isInLine: boolean;
}

export const MAX_LISTED_REPLAYS = 10;

/** Follows FROM: every run, and what is kept of the replays that were deleted. */
export const RUNS_AND_DELETED_REPLAYS = `(
  SELECT id, replay_of, mode, status, NULL::boolean AS deleted FROM runs
  UNION ALL SELECT id, replay_of, mode, status, true FROM deleted_replays)`;

/** Each run of `$1` and those that it is a replay of. Its original is the deepest, and may have been deleted. */
const LINES = `line (run_id, id, depth) AS (
  SELECT id COLLATE "C", id COLLATE "C", 0 FROM unnest($1::text[]) id
  UNION ALL SELECT run_id, source::text COLLATE "C", depth + 1
  FROM line, LATERAL (SELECT replay_of AS source FROM ${RUNS_AND_DELETED_REPLAYS} r WHERE r.id = line.id LIMIT 1) r
  WHERE source IS NOT NULL)`;

const ENDS_OF_LINES = 'SELECT DISTINCT ON (run_id) run_id, id AS original_id FROM line ORDER BY run_id, depth DESC';
const ORIGINALS = `WITH RECURSIVE ${LINES} ${ENDS_OF_LINES}`;

const ORIGINAL_IDS = new Prepared(`SELECT original_id AS id FROM (${ORIGINALS}) o ORDER BY 1`);

/** Until the commit, no other replay of these runs' families starts. */
export async function lockReplaysOf(tx: Transaction, runIds: string[]): Promise<void> {
  const originals = await tx.rows<{ id: string }>(ORIGINAL_IDS, [runIds]);
  for (const { id } of originals) await tx.lock(`replay ${id}`);
}

// Down from the originals, no run is met twice. A UNION would first set up a table for the million that the planner expects.
const LIVE_RELATIVES = new Prepared(`
  WITH RECURSIVE ${LINES}, family (id) AS (
    SELECT original_id FROM (${ENDS_OF_LINES}) o
    UNION ALL SELECT unnest(ARRAY(SELECT id::text FROM ${RUNS_AND_DELETED_REPLAYS} r WHERE replay_of = family.id)) COLLATE "C" FROM family)
  SELECT id AS "runId", status, deleted, id IN (SELECT id FROM line) AS "isInLine" FROM ${RUNS_AND_DELETED_REPLAYS} r
  WHERE id = ANY (ARRAY(SELECT id FROM family)) AND mode = 'live' ORDER BY id DESC`);

/** The live runs of these runs' families, newest first. */
export async function liveRelativesOf(sql: Sql, runIds: string[]): Promise<Relative[]> {
  const relatives = await sql.rows<Relative>(LIVE_RELATIVES, [runIds]);
  return relatives.map((relative) => ({ ...relative, deleted: relative.deleted ?? undefined }));
}

/** The live replays that may have done a run's work: those of its family, and of a child's callers, that did not lead to it. */
export async function otherReplays(sql: Sql, run: Pick<Run, 'id' | 'ancestors'>): Promise<Replay[]> {
  const relatives = await liveRelativesOf(sql, withAncestors(run));
  return relatives.flatMap(({ isInLine, ...replay }) => (isInLine ? [] : replay));
}

/** Has `remove` delete the runs. Those that are replays are remembered for as long as a run of their family is stored. */
export async function rememberingReplays(
  tx: Transaction,
  ids: string[],
  remove: () => Promise<unknown>,
): Promise<void> {
  const remembered = await tx.rows<{ originalId: string }>(
    `INSERT INTO deleted_replays (id, replay_of, original_id, mode, status)
     SELECT id, replay_of, original_id, mode, status FROM runs JOIN (${ORIGINALS}) o ON run_id = id
     WHERE id = ANY($1) AND replay_of IS NOT NULL RETURNING original_id AS "originalId"`,
    [ids],
  );
  await remove();
  await tx.rows(
    `DELETE FROM deleted_replays WHERE original_id = ANY (ARRAY(
       SELECT original_id FROM deleted_replays WHERE original_id = ANY($1) GROUP BY original_id
       HAVING NOT EXISTS (SELECT FROM runs WHERE id = original_id OR replay_of = original_id)
         AND NOT bool_or((SELECT true FROM runs WHERE replay_of = deleted_replays.id LIMIT 1) IS NOT NULL)))`,
    [[...ids, ...remembered.map(({ originalId }) => originalId)]],
  );
}
