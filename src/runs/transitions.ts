import type { Json } from '../common/json.js';
import { RUN_FORMAT } from '../engine/execution/journal-entries.js';
import type { WaitKind } from '../engine/execution/suspension.js';
import { Prepared } from '../infra/database/prepared.js';
import { SIGNAL_CHANNEL } from '../infra/database/signals.js';
import { asColumns, asTextList, type Sql } from '../infra/database/sql.js';
import { APPEND_JOURNAL, type CommitPlace } from './journal/journal-rows.js';
import { IDS_PER_SIGNAL } from './run-watch.js';
import { familiesOf, IS_UNFINISHED, type Run, RUN_COLUMNS, RUNS_SIGNAL, type RunStatus } from './run.js';

// Every change of a run's status, which docs/architecture.md draws. A run is inserted as `queued`.
//
//   claim     queued → running
//   release   running → waiting, queued, success, failed or quarantined
//   wake      waiting → queued, since something happened
//   wakeDue   waiting → queued, since its time has come
//   recover   running → queued or waiting, since its worker fell silent
//   cancel    queued, running or waiting → cancelled
//   hold      queued, running or waiting → waiting, after a restore, until `releaseHold` queues it
//
// Rows are locked in the order of their ids, in which a parent comes before its children.

/** A worker that has not renewed its lease for this long loses its runs. */
export const LEASE_MS = 8000;
/** A run that is lost with its worker this often in a row is set aside. */
export const MAX_RECOVERIES = 10;
export const LEASE_END = `now() + interval '${LEASE_MS} milliseconds'`;
/** SQL for the row `run`. A cancelled run may still be held, until its worker has recorded the call under way. */
export const isHeld = (run: string): string => `coalesce(${run}.lease_until > now(), false)`;

const SET_QUEUED = `status = 'queued', queued_at = now(), lease_until = NULL, wake_at = NULL, waiting_for = NULL`;
/** A longer input stays in the database as a large value, but for a project agent's, which its loop reads itself. */
const CLAIMED_INPUT_BYTES = 256 * 1024;
const DUE_AT_ONCE = 1000;

export type QueuedRun = Pick<Run, 'id' | 'organizationId' | 'name'>;
const QUEUED_RUN = 'r.id, r.organization_id AS "organizationId", r.name';

export interface Claim extends Run {
  /** Null also where it is too long. */
  input: Json;
  inputBytes: number;
  isInputApart: boolean;
  epoch: number;
  recoveries: number;
  slot: string | null;
  holdsSlot: boolean;
}

export interface Checkpoint extends CommitPlace {
  runId: string;
  entries: string;
}

export interface Release extends Checkpoint {
  status: RunStatus;
  outputJson?: string;
  errorJson?: string;
  waitingFor?: WaitKind;
  wakeAt?: number;
}

const claimWhere = (condition: string): Prepared =>
  new Prepared(`
    WITH claimed AS (
      UPDATE runs r SET status = 'running', epoch = epoch + 1, lease_until = ${LEASE_END}, queued_at = NULL, woken = false,
        format = ${RUN_FORMAT}
      WHERE id = ANY (ARRAY(
        SELECT id FROM runs WHERE status = 'queued' AND format <= ${RUN_FORMAT} AND ${condition} FOR NO KEY UPDATE SKIP LOCKED))
      RETURNING r.*, octet_length(input::text) AS bytes)
    SELECT ${RUN_COLUMNS}, epoch, recoveries, slot, holds_slot AS "holdsSlot", bytes AS "inputBytes",
      is_apart AS "isInputApart", CASE WHEN NOT is_apart THEN input END AS input
    FROM claimed r, LATERAL (SELECT bytes > ${CLAIMED_INPUT_BYTES} AND kind = 'automation') AS sized (is_apart)`);

const CLAIM = claimWhere('id = ANY($1::text[])');
const CLAIM_OLDEST = claimWhere('organization_id = $1 AND name = $2 ORDER BY id LIMIT $3');

export function claim(sql: Sql, runIds: string[]): Promise<Claim[]> {
  return sql.rows<Claim>(CLAIM, [runIds]);
}

export function claimOldest(sql: Sql, of: Pick<Run, 'organizationId' | 'name'>, count: number): Promise<Claim[]> {
  return sql.rows<Claim>(CLAIM_OLDEST, [of.organizationId, of.name, count]);
}

// A run that was cancelled meanwhile stays so, and only its journal is added to. One that was woken looks again.
const RELEASE = new Prepared(`
  WITH given AS (
    SELECT * FROM unnest($1::text[], $2::int[], $3::int[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::float8[])
      AS g (id, epoch, sequence, entries, output, status, error, waiting_for, wake_at)
  ), held AS (
    UPDATE runs r SET lease_until = NULL, recoveries = 0,
      (status, queued_at, wake_at, waiting_for, output, error, finished_at) = (
        SELECT next,
          CASE next WHEN 'queued' THEN now() END,
          CASE next WHEN 'waiting' THEN to_timestamp(g.wake_at / 1000) END,
          CASE next WHEN 'waiting' THEN g.waiting_for END,
          CASE next WHEN g.status THEN g.output::json END,
          CASE next WHEN g.status THEN g.error::json END,
          coalesce(r.finished_at, CASE WHEN next NOT IN ('queued', 'waiting') THEN now() END)
        FROM (VALUES (CASE WHEN r.status = 'cancelled' THEN r.status WHEN g.status = 'waiting' AND r.woken THEN 'queued'
                           ELSE g.status END)) AS decided (next))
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
export async function release(sql: Sql, releases: Release[]): Promise<(RunStatus | undefined)[]> {
  const outputs = asTextList(releases.map(({ outputJson }) => outputJson));
  const rest = asColumns(releases.map((run) => [run.status, run.errorJson, run.waitingFor, run.wakeAt]));
  return statusesOf(releases, await sql.rows<HeldRow>(RELEASE, [...commitColumns(releases), outputs, ...rest]));
}

export interface HeldRow {
  id: string;
  epoch: number;
  status: RunStatus;
}

export function commitColumns(commits: Checkpoint[]): unknown[] {
  const places = asColumns(commits.map(({ runId, epoch, sequence }) => [runId, epoch, sequence]));
  return [...places, asTextList(commits.map(({ entries }) => entries))];
}

export function statusesOf(commits: Checkpoint[], held: HeldRow[]): (RunStatus | undefined)[] {
  const byId = new Map(held.map((run) => [run.id, run]));
  return commits.map(({ runId, epoch }) => (byId.get(runId)?.epoch === epoch ? byId.get(runId)?.status : undefined));
}

const WAKE = new Prepared(`
  WITH locked AS (
    SELECT id, organization_id, name, status, woken, waiting_for FROM runs WHERE id = ANY($1::text[])
    ORDER BY id FOR NO KEY UPDATE
  ), noted AS (
    UPDATE runs SET woken = true WHERE id = ANY (ARRAY(SELECT id FROM locked WHERE status IN ('running', 'queued') AND NOT woken))
  ), queued AS (
    UPDATE runs r SET ${SET_QUEUED}
    WHERE id = ANY (ARRAY(SELECT id FROM locked WHERE status = 'waiting' AND waiting_for IS DISTINCT FROM 'restore'))
    RETURNING ${QUEUED_RUN}
  )
  SELECT * FROM queued UNION ALL SELECT ${QUEUED_RUN} FROM locked r WHERE status = 'queued'`);

/**
 * Gives those that are queued now. One that was so already needs a new job, since a claim passes over the row while this
 * holds its lock. One that is still on its way to waiting will look again.
 */
export function wake(sql: Sql, runIds: string[]): Promise<QueuedRun[]> {
  return sql.rows<QueuedRun>(WAKE, [runIds]);
}

export function wakeDue(sql: Sql): Promise<QueuedRun[]> {
  return queueWhere(sql, SET_QUEUED, 'wake_at <= now() ORDER BY wake_at');
}

/**
 * Runs that are lost again and again wait, each for a time of its own. If one of them is what ends the worker, the others
 * then get through without it, and only that one is set aside.
 */
export async function recover(sql: Sql): Promise<QueuedRun[]> {
  const isLost = `status = 'running' AND lease_until <= now()`;
  await sql.rows(
    `UPDATE runs SET status = 'waiting', waiting_for = 'retry', lease_until = NULL, recoveries = recoveries + 1,
       wake_at = now() + random() * interval '1 second' * 2 ^ (recoveries + 1)
     WHERE id = ANY (ARRAY(
       SELECT id FROM runs WHERE ${isLost} AND recoveries BETWEEN 2 AND ${MAX_RECOVERIES - 2} FOR NO KEY UPDATE SKIP LOCKED))`,
  );
  return queueWhere(sql, `${SET_QUEUED}, recoveries = recoveries + 1`, isLost);
}

async function queueWhere(sql: Sql, changes: string, condition: string): Promise<QueuedRun[]> {
  const queued = await sql.rows<QueuedRun>(
    `UPDATE runs r SET ${changes}
     WHERE id = ANY (ARRAY(SELECT id FROM runs WHERE ${condition} LIMIT ${DUE_AT_ONCE} FOR NO KEY UPDATE SKIP LOCKED))
     RETURNING ${QUEUED_RUN}`,
  );
  return queued.length < DUE_AT_ONCE ? queued : [...queued, ...(await queueWhere(sql, changes, condition))];
}

export type Cancelled = Run & { isHeld: boolean; slot: string | null };

/** A worker that holds the run keeps its lease and its epoch, so that it can record the call under way. */
export function cancel(sql: Sql, runId: string): Promise<Cancelled | undefined> {
  return sql.row<Cancelled>(
    `UPDATE runs r SET status = 'cancelled', finished_at = now(), waiting_for = NULL, queued_at = NULL, wake_at = NULL
     WHERE id = $1 AND ${IS_UNFINISHED} RETURNING ${RUN_COLUMNS}, lease_until IS NOT NULL AS "isHeld", slot`,
    [runId],
  );
}

/** With all runs below them. No worker holds any: they were just restored, or just started. */
export async function hold(sql: Sql, rootIds: string[]): Promise<void> {
  await sql.rows(
    `UPDATE runs SET status = 'waiting', waiting_for = 'restore', queued_at = NULL, lease_until = NULL, wake_at = NULL
     WHERE id = ANY (${familiesOf('$1')}) AND ${IS_UNFINISHED}`,
    [rootIds],
  );
}

export function releaseHold(sql: Sql, rootId: string): Promise<QueuedRun[]> {
  return sql.rows<QueuedRun>(
    `UPDATE runs r SET ${SET_QUEUED} WHERE id = ANY (${familiesOf('$1')}) AND waiting_for = 'restore' RETURNING ${QUEUED_RUN}`,
    [[rootId]],
  );
}
