import { z } from 'zod';
import { Refusal } from '../../engine/refusal.js';
import type { Sql } from '../../infra/database/sql.js';
import { hashValue } from '../../infra/ids.js';
import { type Run, RUN_COLUMNS } from '../run.js';
import type { StartKey } from './insert-runs.js';

const DAY_MS = 86_400_000;

export const idempotencyKey = z
  .string()
  .regex(/^(?! +$)[ -~]{1,255}$/, 'Must be 1 to 255 printable ASCII characters')
  .describe('For 24 hours, a repeat with this key answers with the first run instead of starting another.');

/** A caller's own key. MCP and REST share these. */
export function callerKey(value: string | undefined, request: object): StartKey | undefined {
  return value === undefined
    ? undefined
    : { value: `caller:${value}`, requestHash: hashValue(request), keepMs: DAY_MS };
}

/** The run that this key already started, if it still counts. */
export async function runOfKey(sql: Sql, organizationId: string, key: StartKey): Promise<Run | undefined> {
  const found = await sql.row<Run & { requestHash: string }>(
    `WITH lapsed AS (
       DELETE FROM run_keys k WHERE organization_id = $1 AND key = $2
       AND (expires_at <= now() OR NOT EXISTS (SELECT FROM runs WHERE id = k.run_id)))
     SELECT ${RUN_COLUMNS}, k.request_hash AS "requestHash" FROM run_keys k JOIN runs r ON r.id = k.run_id
     WHERE k.organization_id = $1 AND k.key = $2 AND k.expires_at > now()`,
    [organizationId, key.value],
  );
  if (!found || found.requestHash === key.requestHash) return found;
  throw new Refusal('conflict', 'IDEMPOTENCY_KEY_REUSED', 'This idempotency key was used with other arguments.', {
    hint: 'Repeat the first call exactly, or use a new key for a new run.',
  });
}
