import type { Json } from '../../common/json.js';
import type { Mask } from '../../engine/record/mask.js';
import type { Signals } from '../../infra/database/signals.js';
import type { Sql } from '../../infra/database/sql.js';

/**
 * For the requests of a given run. A plan for `status = 'pending'` that was made while few were would go on reading
 * all pending ones, however many there come to be.
 */
export const IS_STILL_PENDING = `status IS NOT DISTINCT FROM 'pending'`;

export const REQUEST_KINDS = ['approval', 'in_doubt', 'ask', 'restore'] as const;
export type RequestKind = (typeof REQUEST_KINDS)[number];

/** A `restore` request is about a whole run. */
export type StepRequestKind = Exclude<RequestKind, 'restore'>;

/**
 * An approval is approved or rejected; a write in doubt happened, is resent or fails; a question is answered; a run that
 * is held after a restore is released or cancelled.
 */
export type RequestStatus =
  | 'pending'
  | 'approved'
  | 'rejected'
  | 'happened'
  | 'resent'
  | 'failed'
  | 'answered'
  | 'released'
  | 'cancelled'
  | 'expired'
  | 'withdrawn';

export interface RequestOutcome {
  status: RequestStatus;
  /** The answer, the output of a write that happened, or the reason for a rejection. */
  response: Json;
  /** The email of the person who settled it. */
  by?: string | null;
}

export interface Question {
  question: string;
  to?: string[];
  choices?: string[];
}

export function maskQuestion(mask: Mask, { question, to, choices }: Question): Question {
  const hide = (text: string): string => mask.text(text);
  return { question: hide(question), to: to?.map(hide), choices: choices?.map(hide) };
}

export interface NewRequest {
  kind: StepRequestKind;
  /** What the person is shown: the exact call, or the question. */
  subject: object;
  /** The ids of people and teams. A team is read anew when someone answers. */
  addressees?: string[];
  expiresAt?: number;
  /** The loop whose undecided calls it is about. */
  loopKey?: string;
}

/** What one request holds of a loop's calls, and of their inputs as JSON. */
export const MAX_LOOP_CALLS = 5000;
export const MAX_LOOP_BYTES = 4 * 2 ** 20;

/** Its payload is the organization whose pending requests changed. */
export const REQUESTS_SIGNAL = 'requests';

export function announceRequests(signals: Signals, sql: Sql, organizationId: string): Promise<void> {
  return signals.send(sql, REQUESTS_SIGNAL, organizationId);
}

/** The console's page for a request. */
export function requestPath(id: string): string {
  return `/inbox/${id}`;
}

export function requestUrl(publicUrl: string, { id, organizationId }: { id: string; organizationId: string }): string {
  return `${publicUrl}${requestPath(id)}?org=${organizationId}`;
}
