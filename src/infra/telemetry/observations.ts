import { EventEmitter } from 'node:events';

export const NO_ROUTE = 'other';

export interface RequestObservation {
  requestId: string;
  method: string;
  /** The route's pattern, never the path: a path may hold a token. */
  route: string;
  status: number;
  ms: number;
  /** Of the refusal. */
  code?: string;
  runId?: string;
  /** An event stream, which lasts as long as its reader wants. */
  isStream: boolean;
}

export interface ToolObservation {
  requestId: string;
  organizationId: string;
  tool: string;
  ms: number;
  /** Of the refusal. */
  code?: string;
  runId?: string;
}

export interface RunObservation {
  runId: string;
  organizationId: string;
  automation: string;
  version: number;
  mode: string;
  /** As the worker left it. */
  status: string;
  /** How long the worker held it. */
  ms: number;
  /** From its start until a worker first took it. Absent when it was resumed. */
  queuedMs?: number;
  nodeId?: string;
  /** Why it failed, as a code: a message may quote the run's data. */
  reason?: string;
}

/** What this process did, for the log and the metrics. */
export const observations = new EventEmitter<{
  request: [RequestObservation];
  tool: [ToolObservation];
  run: [RunObservation];
}>();

/** Callers choose what they send as a run's id, so only what has the form of one is kept. */
export function asRunId(value: unknown): string | undefined {
  return typeof value === 'string' && /^run_[0-9a-f]{32}$/.test(value) ? value : undefined;
}
