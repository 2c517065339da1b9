import pg from 'pg';
import { LIMITS } from '../common/limits.js';
import {
  ActionError,
  type ActionErrorDetails,
  connectorFailed,
  OUTAGE,
  unreachable,
} from '../connectors/action-error.js';
import { requestFailure } from '../connectors/upstream-failures.js';
import { Redactor } from '../engine/secrets/redactor.js';
import type { ConnectionUrl } from '../infra/outbound/connection-url.js';
import { OutboundError } from '../infra/outbound/outbound-error.js';
import { authorityOf } from '../infra/outbound/server-sockets.js';

/** How far a write got. While it is `open`, the server undoes it if anything goes wrong. */
export type Stage = 'open' | 'committing' | 'outside-transaction';

/** The server wants a way of signing in that the URL does not allow. */
export class LoginRefused extends Error {}

const MAX_MESSAGE = 2000;
/** By SQLSTATE: a lost connection, a lack of resources, a shutdown, a cancel or a time limit. */
const UNAVAILABLE = /^(08(?!P01)|53|57|25P0[34])/;
/** A deadlock, a failure to serialize, or a lock that was not to be had. */
const CONFLICT = /^(40001|40P01|55P03)$/;
const HINTS: Record<string, string> = {
  '25006': 'sql.query only reads, and so does a replica. Use sql.execute, on the primary.',
  '42P18': 'Give the parameter a type, as in `$1::text`.',
};

export function tooLarge(): ActionError {
  const hint = 'Select fewer rows or columns, or read page by page with LIMIT and `repeatUntil`.';
  return connectorFailed(`The result is over the limit of ${LIMITS.valueBytes / 2 ** 20} MiB.`, hint);
}

/** The step failure for whatever went wrong with a database. */
export function sqlFailure(error: Error, target: ConnectionUrl, stage: Stage = 'open'): ActionError {
  const { reason, message, details } = classify(error, authorityOf(target));
  const isLost = reason === 'CONNECTOR_UNREACHABLE';
  // An error in answer to COMMIT, as of a deferred constraint, says that it was undone.
  const outcome: ActionErrorDetails =
    stage === 'open' || (stage === 'committing' && !isLost)
      ? { hadNoEffect: true }
      : { outcomeUnknown: isLost, transient: false };
  const redactor = new Redactor([target.password]);
  const shown = (text: string): string => redactor.text(text).slice(0, MAX_MESSAGE).toWellFormed();
  const params = { ...redactor.value(details.params ?? {}), ...(!outcome.hadNoEffect && { mayHaveArrived: true }) };
  return new ActionError(reason, shown(message), {
    ...details,
    ...outcome,
    params,
    hint: details.hint && shown(details.hint),
  });
}

function classify(error: Error, server: string): ActionError {
  if (error instanceof ActionError) return error;
  if (error instanceof OutboundError) return requestFailure(error, false);
  if (error instanceof LoginRefused)
    return new ActionError('CONNECTOR_AUTH', `${server} was not signed in to: ${error.message}.`);
  if (!(error instanceof pg.DatabaseError)) {
    const message =
      error.name === 'TimeoutError'
        ? `${server} gave no answer in time.`
        : `The connection to ${server} failed: ${error.message}.`;
    return unreachable(message);
  }
  const { code = '', constraint, detail, position } = error;
  const message = `PostgreSQL answered ${code}${position ? ` at character ${position}` : ''}: ${error.message}.${detail ? ` ${detail}` : ''}`;
  const fail = (reason: string, details?: ActionErrorDetails): ActionError =>
    new ActionError(reason, message, {
      hint: HINTS[code] ?? error.hint,
      params: { body: { sqlState: code, constraint: constraint ?? null } },
      ...details,
    });
  if (code.startsWith('28') || code === '42501')
    return fail('CONNECTOR_AUTH', { hint: 'Check the credential and its rights.' });
  if (code === '3D000') return fail('CONNECTOR_NOT_FOUND');
  if (UNAVAILABLE.test(code)) return fail('CONNECTOR_UNREACHABLE', OUTAGE);
  return fail('CONNECTOR_FAILED', { transient: CONFLICT.test(code) });
}
