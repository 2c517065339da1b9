import type { Json } from '../../engine/values/json.js';
import { Prepared } from '../../infra/database/prepared.js';
import { SIGNAL_CHANNEL } from '../../infra/database/signals.js';
import { asColumns, type Sql } from '../../infra/database/sql.js';
import { RUNS_SIGNAL } from '../run-watch.js';
import { type Run, RUN_COLUMNS, type RunStatus, type WaitKind } from '../run.js';

// What a worker writes. Each statement serves many runs at once, and each one but the claim checks the epoch.

/** A worker that has not renewed its lease for this long loses its runs. */
export const LEASE_MS = 8000;
const LEASE_END = `now() + interval '${LEASE_MS} milliseconds'`;
/** Keeps a signal under PostgreSQL's 8000 bytes. */
const IDS_PER_SIGNAL = 150;

export interface Claim extends Run {
  input: Json;
  epoch: number;
  recoveries: number;
  slot: string | null;
  holdsSlot: boolean;
}

export interface Checkpoint {
  runId: string;
  epoch: number;
  /** A repeat of a commit whose answer was lost has the same number, and changes nothing. */
  sequence: number;
  entries: string;
}

export interface Release extends Checkpoint {
  status: RunStatus;
  outputJson?: string;
  errorJson?: string;
  waitingFor?: WaitKind;
  wakeAt?: number;
}

const claimWhere = (condition: string): string => `
  UPDATE runs r SET status = 'running', epoch = epoch + 1, due_at = ${LEASE_END}, woken = false
  WHERE id = ANY (ARRAY(SELECT id FROM runs WHERE status = 'queued' AND ${condition} FOR UPDATE SKIP LOCKED))
  RETURNING ${RUN_COLUMNS}, input, epoch, recoveries, slot, holds_slot AS "holdsSlot"`;

const CLAIM = new Prepared(claimWhere('id = ANY($1::text[])'));
const CLAIM_OLDEST = claimWhere('organization_id = $1 ORDER BY id LIMIT $2');

export function claim(sql: Sql, runIds: string[]): Promise<Claim[]> {
  return sql.rows<Claim>(CLAIM, [runIds]);
}

export function claimOldest(sql: Sql, organizationId: string, count: number): Promise<Claim[]> {
  return sql.rows<Claim>(CLAIM_OLDEST, [organizationId, count]);
}

export async function renewLeases(
  sql: Sql,
  held: Pick<Claim, 'id' | 'epoch'>[],
): Promise<{ id: string; status: RunStatus }[]> {
  return sql.rows(
    `UPDATE runs SET due_at = ${LEASE_END} WHERE id = ANY (ARRAY(
       SELECT r.id FROM runs r JOIN unnest($1::text[], $2::int[]) AS g (id, epoch) USING (id, epoch)
       WHERE r.status IN ('running', 'cancelled') AND r.due_at IS NOT NULL FOR UPDATE OF r SKIP LOCKED))
     RETURNING id, status`,
    asColumns(held.map(({ id, epoch }) => [id, epoch])),
  );
}

const APPEND_JOURNAL = `
  INSERT INTO run_journal SELECT id, epoch, sequence, entries FROM given
  WHERE entries <> '' AND (id, epoch) IN (SELECT id, epoch FROM held) ON CONFLICT DO NOTHING`;

const CHECKPOINT = new Prepared(`
  WITH given AS (
    SELECT * FROM unnest($1::text[], $2::int[], $3::int[], $4::text[]) AS g (id, epoch, sequence, entries)
  ), held AS (
    SELECT r.id, r.epoch, r.status FROM runs r JOIN given USING (id, epoch) WHERE r.id = ANY($1::text[]) FOR NO KEY UPDATE OF r
  ), journalled AS (${APPEND_JOURNAL})
  SELECT * FROM held`);

const keepsGoing = `(g.status = 'queued' OR (g.status = 'waiting' AND r.woken))`;

// A run that was cancelled meanwhile stays so; only its journal is added to.
const RELEASE = new Prepared(`
  WITH given AS (
    SELECT * FROM unnest($1::text[], $2::int[], $3::int[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::float8[])
      AS g (id, epoch, sequence, entries, status, output, error, waiting_for, wake_at)
  ), held AS (
    UPDATE runs r SET
      status = CASE WHEN r.status = 'cancelled' THEN r.status WHEN ${keepsGoing} THEN 'queued' ELSE g.status END,
      due_at = CASE WHEN r.status = 'cancelled' THEN NULL WHEN ${keepsGoing} THEN now() ELSE to_timestamp(g.wake_at / 1000) END,
      waiting_for = CASE WHEN r.status <> 'cancelled' AND NOT ${keepsGoing} THEN g.waiting_for END,
      output = CASE WHEN r.status <> 'cancelled' THEN g.output::json END,
      error = CASE WHEN r.status <> 'cancelled' THEN g.error::json END,
      finished_at = coalesce(r.finished_at, CASE WHEN g.status NOT IN ('queued', 'waiting') THEN now() END),
      recoveries = 0
    FROM given g
    WHERE r.id = ANY($1::text[]) AND r.id = g.id AND r.epoch = g.epoch AND r.status IN ('running', 'queued', 'cancelled')
    RETURNING r.id, r.epoch, r.status
  ), journalled AS (${APPEND_JOURNAL}
  ), signalled AS (
    SELECT pg_notify('${SIGNAL_CHANNEL}', '${RUNS_SIGNAL} ' || string_agg(id, ','))
    FROM (SELECT id, row_number() OVER () / ${IDS_PER_SIGNAL} AS part FROM held) numbered GROUP BY part
  )
  SELECT held.* FROM held, (SELECT count(*) FROM signalled) sent`);

/** Each run's status now; undefined where another worker has claimed it since. */
export function checkpoint(sql: Sql, checkpoints: Checkpoint[]): Promise<(RunStatus | undefined)[]> {
  return write(sql, CHECKPOINT, checkpoints, () => []);
}

export function release(sql: Sql, releases: Release[]): Promise<(RunStatus | undefined)[]> {
  return write(sql, RELEASE, releases, (run) => [
    run.status,
    run.outputJson,
    run.errorJson,
    run.waitingFor,
    run.wakeAt,
  ]);
}

async function write<Item extends Checkpoint>(
  sql: Sql,
  statement: Prepared,
  items: Item[],
  furtherColumns: (item: Item) => unknown[],
): Promise<(RunStatus | undefined)[]> {
  const rows = items.map((item) => [item.runId, item.epoch, item.sequence, item.entries, ...furtherColumns(item)]);
  const held = await sql.rows<{ id: string; epoch: number; status: RunStatus }>(statement, asColumns(rows));
  const byId = new Map(held.map((run) => [run.id, run]));
  return items.map(({ runId, epoch }) => (byId.get(runId)?.epoch === epoch ? byId.get(runId)?.status : undefined));
}
