import type { Json } from '../../common/json.js';
import { Prepared } from '../../infra/database/prepared.js';
import { asColumns, type Sql, type Transaction } from '../../infra/database/sql.js';
import { IS_STILL_PENDING } from './request.js';

// A loop has at most one open request, and its undecided calls change only while it has none.

export const VERDICTS = ['approved', 'rejected', 'left_out'] as const;
export type Verdict = (typeof VERDICTS)[number];

export interface LoopAddress {
  runId: string;
  loopKey: string;
}

/** What a person is shown of one call. */
export interface ShownCall {
  item: number;
  input: Json;
  credential?: string;
  baseUrl?: string;
}

export interface PrintedCall {
  call: ShownCall;
  /** A hash of the call and of where it goes. */
  print: string;
}

export interface Standing {
  /** An approval counts only for the same print. A refusal holds for the item, whatever it has become. */
  verdict: Verdict | null;
  /** Whether the same call was shown, and is not decided yet. */
  isUndecided: boolean;
  isAsking: boolean;
  /** The rejection of this item, or else any in the loop. */
  rejection: { reason: Json } | null;
}

const OF_LOOP = 'run_id = $1 AND loop_key = $2';

const STANDING = new Prepared(`
  WITH own AS (
    SELECT verdict, request_id FROM loop_calls WHERE ${OF_LOOP} AND item = $3 AND (print = $4 OR verdict <> 'approved')
    ORDER BY verdict DESC NULLS LAST LIMIT 1)
  SELECT (SELECT verdict FROM own), EXISTS (SELECT FROM own WHERE verdict IS NULL) AS "isUndecided",
    EXISTS (SELECT FROM run_requests WHERE ${OF_LOOP} AND ${IS_STILL_PENDING}) AS "isAsking",
    (SELECT json_build_object('reason', response) FROM run_requests WHERE id = coalesce(
       (SELECT request_id FROM own WHERE verdict = 'rejected'),
       (SELECT id FROM run_requests WHERE ${OF_LOOP} AND status = 'rejected' LIMIT 1))) AS rejection`);

export async function standingOf(sql: Sql, loop: LoopAddress, { call, print }: PrintedCall): Promise<Standing> {
  return (await sql.row<Standing>(STANDING, [loop.runId, loop.loopKey, call.item, print])) as Standing;
}

/** Gives the test of whether a call from this item on has its verdict. */
export async function decidedFrom(sql: Sql, loop: LoopAddress, item: number): Promise<(call: PrintedCall) => boolean> {
  const rows = await sql.rows<{ key: string }>(
    `SELECT CASE verdict WHEN 'approved' THEN print ELSE item::text END AS key FROM loop_calls
     WHERE ${OF_LOOP} AND item >= $3 AND verdict IS NOT NULL`,
    [loop.runId, loop.loopKey, item],
  );
  const keys = new Set(rows.map(({ key }) => key));
  return ({ call, print }) => keys.has(print) || keys.has(String(call.item));
}

export function firstUndecided(sql: Sql, loop: LoopAddress): Promise<{ call: ShownCall; count: number } | undefined> {
  const undecided = `FROM loop_calls WHERE ${OF_LOOP} AND request_id IS NULL`;
  return sql.row(`SELECT call, (SELECT count(*)::int ${undecided}) AS count ${undecided} ORDER BY item LIMIT 1`, [
    loop.runId,
    loop.loopKey,
  ]);
}

export async function replaceUndecided(tx: Transaction, loop: LoopAddress, calls: PrintedCall[]): Promise<void> {
  await tx.rows(`DELETE FROM loop_calls WHERE ${OF_LOOP} AND request_id IS NULL`, [loop.runId, loop.loopKey]);
  await tx.rows(
    `INSERT INTO loop_calls (run_id, loop_key, item, print, call)
     SELECT $1::text, $2::text, item, print, call::json FROM unnest($3::int[], $4::text[], $5::text[]) AS g (item, print, call)`,
    [loop.runId, loop.loopKey, ...asColumns(calls.map(({ call, print }) => [call.item, print, JSON.stringify(call)]))],
  );
}

/** Those that a request decided, or without one those that are undecided. */
export async function callsOf(
  sql: Sql,
  loop: LoopAddress,
  requestId: string | null,
): Promise<(ShownCall & { verdict?: Verdict })[]> {
  const rows = await sql.rows<{ call: ShownCall; verdict: Verdict | null }>(
    `SELECT call, verdict FROM loop_calls WHERE ${OF_LOOP} AND request_id IS NOT DISTINCT FROM $3 ORDER BY item`,
    [loop.runId, loop.loopKey, requestId],
  );
  return rows.map(({ call, verdict }) => ({ ...call, verdict: verdict ?? undefined }));
}

/** Decides the undecided calls, or the `only` one. Gives their items. */
export async function decideCalls(
  tx: Transaction,
  loop: LoopAddress,
  decision: { requestId: string; verdict: Verdict; only?: number; leaveOut: number[] },
): Promise<number[]> {
  const { requestId, verdict, only, leaveOut } = decision;
  const rows = await tx.rows<{ item: number }>(
    `UPDATE loop_calls SET request_id = $3, verdict = CASE WHEN item = ANY($5::int[]) THEN 'left_out' ELSE $4 END
     WHERE ${OF_LOOP} AND request_id IS NULL AND ($6::int IS NULL OR item = $6) RETURNING item`,
    [loop.runId, loop.loopKey, requestId, verdict, leaveOut, only ?? null],
  );
  return rows.map(({ item }) => item);
}
