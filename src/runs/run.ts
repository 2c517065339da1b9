import type { Door } from '../auth/actor.js';
import type { Json } from '../common/json.js';
import type { RunScope, TriggerKind } from '../connectors/live-action.js';
import type { RunError } from '../engine/execution/execute.js';
import type { TraceHeaders } from '../infra/telemetry/tracing.js';
import type { Labels } from './labels/labels.js';

export const RUN_STATUSES = ['queued', 'running', 'waiting', 'success', 'failed', 'cancelled', 'quarantined'] as const;
export type RunStatus = (typeof RUN_STATUSES)[number];

export const RUN_MODES = ['live', 'mock'] as const;
export type RunMode = (typeof RUN_MODES)[number];

export type StartedVia = Door | TriggerKind | 'parent';

/** Its payload is the ids, joined by commas, of runs that have ended or come to wait. */
export const RUNS_SIGNAL = 'runs';

const UNFINISHED: readonly RunStatus[] = ['queued', 'running', 'waiting'];
export const IS_UNFINISHED = `status IN ('queued', 'running', 'waiting')`;

export function isFinished(status: RunStatus): boolean {
  return !UNFINISHED.includes(status);
}

/** What runs: a version of an automation, or a project agent through a built-in document. */
export const RUN_KINDS = ['automation', 'agent'] as const;
export type RunKind = (typeof RUN_KINDS)[number];

/** What is settled when a run starts. */
export interface Run {
  id: string;
  organizationId: string;
  kind: RunKind;
  /** In an agent's run, the agent's id. */
  automationId: string;
  name: string;
  version: number;
  documentId: string;
  projectId: string | null;
  /** For a child named as `name@N`: the automation whose pins lead to it, and whose installations count for it. */
  pinnedBy: string | null;
  mode: RunMode;
  startedBy: string | null;
  /** The key that started it, or its outermost ancestor. Its model calls count towards that key's budget. */
  apiKeyId: string | null;
  /** Of the assistant that started it. Only the start has it. */
  connectionId?: string;
  startedVia: StartedVia;
  triggerKind: TriggerKind | null;
  /** Outermost first. `byModel` marks one whose agent chose to start the next. */
  ancestors: { id: string; name: string; byModel?: true }[] | null;
  replayOf: string | null;
  /** The run whose callback addresses it has, if they are not its own. That run has its own. */
  callbacksOf?: string | null;
  /** Null until a worker has first held it, and if its document has none. */
  labels?: Labels | null;
  /** The only person who sees the run and decides what it asks, admins included. A child has its parent's. */
  privateTo: string | null;
  /** Of the span that started it. */
  trace?: TraceHeaders | null;
}

/** The columns of a Run, for a query that has `runs` as `r`. */
export const RUN_COLUMNS = `r.id, r.organization_id AS "organizationId", r.automation_id AS "automationId", r.name,
  r.version, r.document_id AS "documentId", r.project_id AS "projectId", r.mode, r.started_by AS "startedBy",
  r.started_via AS "startedVia", r.trigger_kind AS "triggerKind", r.ancestors, r.replay_of AS "replayOf",
  r.api_key_id AS "apiKeyId", r.kind, r.pinned_by AS "pinnedBy",
  r.private_to AS "privateTo", r.callbacks_of AS "callbacksOf", r.labels, r.trace`;

export interface RunEnding {
  status: Exclude<RunStatus, 'queued' | 'running' | 'waiting'>;
  output?: Json;
  error?: RunError;
}

export function hasFailed({ status }: { status: RunStatus }): boolean {
  return status === 'failed' || status === 'quarantined';
}

export function unfinishedId({ runId, status }: { runId: string; status: RunStatus }): string | undefined {
  return isFinished(status) ? undefined : runId;
}

/** Its page in the console. */
export function runUrl(publicUrl: string, { id, organizationId }: Pick<Run, 'id' | 'organizationId'>): string {
  return `${publicUrl}/runs/${id}?org=${organizationId}`;
}

export function scopeOf(run: Run): RunScope {
  return {
    organizationId: run.organizationId,
    runId: run.id,
    automation: run.name,
    agentId: run.kind === 'agent' ? run.automationId : undefined,
    admittedAs: run.pinnedBy ?? run.automationId,
    projectId: run.projectId,
    startedBy: run.startedBy,
    apiKeyId: run.apiKeyId,
    trigger: run.triggerKind,
    ancestors: run.ancestors?.map(({ name }) => name) ?? [],
  };
}

/** SQL for an array of the ids in the array `ids`, and of all runs below them. */
export function familiesOf(ids: string): string {
  return `ARRAY(WITH RECURSIVE family AS (
    SELECT id FROM runs WHERE id = ANY(${ids}) UNION SELECT child.id FROM runs child JOIN family ON child.parent_id = family.id
  ) SELECT id FROM family)`;
}

/** The run and the runs that wait for it. */
export function withAncestors(run: Pick<Run, 'id' | 'ancestors'>): string[] {
  return [run.id, ...(run.ancestors?.map(({ id }) => id) ?? [])];
}
