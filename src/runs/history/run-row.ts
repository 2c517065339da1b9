import type { RunError } from '../../engine/execution/execute.js';
import type { WaitKind } from '../../engine/execution/suspension.js';
import { Mask } from '../../engine/record/mask.js';
import { asEpochMs } from '../../infra/database/sql.js';
import { shownLabels } from '../labels/labels.js';
import { type Run, RUN_COLUMNS, type RunStatus } from '../run.js';
import type { RunSummary, StartedView } from '../schemas.js';
import type { Started } from '../start/run-starter.js';
import { MAX_LISTED_REPLAYS, RUNS_AND_DELETED_REPLAYS } from './replay-family.js';

/** A run and where it stands, without its values. */
export interface RunRow extends Run {
  status: RunStatus;
  waitingFor: WaitKind | null;
  wakeAt: number | null;
  error: RunError | null;
  startedAt: number;
  finishedAt: number | null;
  replayedBy: RunSummary['replayedBy'] | null;
}

/** Follows FROM: the live replays of the run `r`. */
export const LIVE_REPLAYS = `${RUNS_AND_DELETED_REPLAYS} replay
  WHERE replay.replay_of = r.id AND replay.replay_of IS NOT NULL AND replay.mode = 'live'`;

export const RUN_ROW_COLUMNS = `${RUN_COLUMNS}, r.status, r.waiting_for AS "waitingFor", r.error,
  ${asEpochMs('r.wake_at')} AS "wakeAt", ${asEpochMs('r.started_at')} AS "startedAt",
  ${asEpochMs('r.finished_at')} AS "finishedAt",
  (SELECT json_strip_nulls(json_agg(json_build_object('runId', id, 'status', status, 'deleted', deleted) ORDER BY id DESC))
   FROM ${LIVE_REPLAYS}) AS "replayedBy"`;

const MAX_DETAIL = 500;
/** A list reads no journal. Errors are stored masked, but older ones were not. */
const BY_LOOKS = new Mask();

const WAIT_DETAILS: Record<WaitKind, string> = {
  restore: 'It is held after a restore. A person must release or cancel it, in the console.',
  approval: 'A person must approve a call, in the console.',
  in_doubt: 'A person must say what became of a write, in the console.',
  ask: 'A person must answer its question.',
  agent: 'An agent is at work.',
  child: 'A child run has not ended.',
  callback: 'It waits for a POST to its callback address.',
  retry: 'A call failed and will be tried again.',
  sleep: 'It sleeps.',
  room: 'It waits for a concurrency slot or an outbound budget.',
};

export function toSummary(run: RunRow): RunSummary {
  const { id, name, version, projectId, status, mode, startedVia, waitingFor, error, startedAt } = run;
  return {
    id,
    runId: id,
    kind: run.kind,
    name,
    version,
    projectId,
    status,
    mode,
    startedBy: run.startedBy ?? `trigger:${run.triggerKind}`,
    startedVia,
    parentRunId: run.ancestors?.at(-1)?.id,
    replayOf: run.replayOf ?? undefined,
    replayedBy: run.replayedBy?.slice(0, MAX_LISTED_REPLAYS),
    labels: shownLabels(run.labels),
    detail: waitingFor ? WAIT_DETAILS[waitingFor] : error?.message && BY_LOOKS.text(error.message).slice(0, MAX_DETAIL),
    failureCode: status === 'failed' ? (error?.failure?.code ?? 'node_error') : undefined,
    waitingFor: waitingFor ?? undefined,
    resumesAt: waitingFor ? (run.wakeAt ?? undefined) : undefined,
    startedAt,
    finishedAt: run.finishedAt ?? undefined,
  };
}

export function toStartedView({ run: { id, name, version, projectId, mode }, duplicate }: Started): StartedView {
  return { runId: id, name, version, projectId, mode, duplicate: duplicate || undefined };
}
