import { RUN_FORMAT } from '../../engine/execution/journal-entries.js';
import { Prepared } from '../../infra/database/prepared.js';
import { asColumns, asTextList, type Sql } from '../../infra/database/sql.js';
import type { Run } from '../run.js';
import { isAdmitted } from './run-authority.js';

/** Makes a repeat of a start answer with the first run. */
export interface StartKey {
  /** Unique in the organization, so each door prefixes its own. */
  value: string;
  /** Of what was asked: the same key with another request is refused. */
  requestHash: string;
  keepMs: number;
}

export interface NewRun {
  run: Run;
  /** Of the automation, as it was when the run was planned. An agent's run has none. */
  revision?: number;
  inputJson: string;
  key?: StartKey;
  triggerKey?: string | null;
}

const INPUT_COLUMN = 14;

const INSERT_RUNS = new Prepared(`
  WITH current AS (
    SELECT id, revision FROM automations WHERE id = ANY($3::text[]) ORDER BY id FOR KEY SHARE
  ), given AS (
    SELECT g.* FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::int[], $6::text[], $7::text[], $8::text[],
                           $9::text[], $10::text[], $11::text[], $12::text[], $13::text[], $14::text[], $15::text[],
                           $16::int[], $17::text[], $18::text[], $19::int[], $20::text[], $21::text[], $22::text[], $23::text[],
                           $24::text[], $25::text[], $26::text[], $27::text[])
      AS g (id, organization_id, automation_id, name, version, document_id, project_id, mode, started_by, started_via,
            trigger_kind, parent_id, ancestors, replay_of, input, revision, key, request_hash, keep_ms, api_key_id, private_to,
            kind, pinned_by, callbacks_of, trace, trigger_key, connection_id)
    LEFT JOIN current ON current.id = g.automation_id
    WHERE (g.kind = 'agent' OR current.revision = g.revision) AND (g.project_id IS NULL OR ${isAdmitted('g')})
  ), keyed AS (
    INSERT INTO run_keys (organization_id, key, request_hash, run_id, expires_at)
    SELECT organization_id, key, request_hash, id, now() + keep_ms * interval '1 millisecond'
    FROM given WHERE key IS NOT NULL ORDER BY organization_id, key
    ON CONFLICT DO NOTHING RETURNING run_id
  )
  INSERT INTO runs (id, organization_id, automation_id, name, version, document_id, project_id, mode, started_by,
                    started_via, trigger_kind, parent_id, ancestors, replay_of, input, api_key_id, private_to, kind, pinned_by,
                    callbacks_of, trace, trigger_key, connection_id, format)
  SELECT id, organization_id, automation_id, name, version, document_id, project_id, mode, started_by, started_via,
         trigger_kind, parent_id, ancestors::json, replay_of, input::json, api_key_id, private_to, kind, pinned_by,
         callbacks_of, trace::json, trigger_key, connection_id, ${RUN_FORMAT}
  FROM given WHERE key IS NULL OR id IN (SELECT run_id FROM keyed)
  RETURNING id`);

/** For each, whether it was stored. It is not if its automation has changed, its project bars it or its key is taken. */
export async function insertRuns(sql: Sql, runs: NewRun[]): Promise<boolean[]> {
  const rows = runs.map(({ run, revision, inputJson, key, triggerKey }) => [
    run.id,
    run.organizationId,
    run.automationId,
    run.name,
    run.version,
    run.documentId,
    run.projectId,
    run.mode,
    run.startedBy,
    run.startedVia,
    run.triggerKind,
    run.ancestors?.at(-1)?.id,
    run.ancestors && JSON.stringify(run.ancestors),
    run.replayOf,
    inputJson,
    revision,
    key?.value,
    key?.requestHash,
    key?.keepMs,
    run.apiKeyId,
    run.privateTo,
    run.kind,
    run.pinnedBy,
    run.callbacksOf,
    run.trace && JSON.stringify(run.trace),
    triggerKey,
    run.connectionId,
  ]);
  const columns = asColumns(rows).map((column, at) => (at === INPUT_COLUMN ? asTextList(column as string[]) : column));
  const stored = new Set((await sql.rows<{ id: string }>(INSERT_RUNS, columns)).map(({ id }) => id));
  return runs.map(({ run }) => stored.has(run.id));
}
