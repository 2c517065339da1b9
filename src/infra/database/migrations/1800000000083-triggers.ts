import { SqlMigration } from '../sql-migration.js';

export class Triggers1800000000083 extends SqlMigration {
  protected readonly sql = `
    CREATE TABLE triggers (
      id id PRIMARY KEY,
      organization_id id NOT NULL REFERENCES organizations,
      automation_id id NOT NULL UNIQUE REFERENCES automations ON DELETE CASCADE,
      enabled boolean NOT NULL,
      definition json NOT NULL,
      event text,
      token_hash text UNIQUE,
      next_run_at timestamptz,
      set_at timestamptz NOT NULL DEFAULT now(),
      created_at timestamptz NOT NULL DEFAULT now(),
      last_skipped_at timestamptz,
      last_skip_reason text,
      last_skip_detail text,
      -- Permanent failures in a row, as of the last one. A later run that succeeded makes it void.
      failures integer NOT NULL DEFAULT 0,
      last_failed_at timestamptz,
      last_failure_code text,
      last_failed_run_id id,
      -- Of the latest of its runs that have been deleted.
      deleted_run_started_at timestamptz,
      deleted_run_project_id id
    );
    CREATE INDEX ON triggers (organization_id, event);
    CREATE INDEX ON triggers (next_run_at) WHERE next_run_at IS NOT NULL;

    -- A trigger's last run is read from here, so that deliveries do not queue on the trigger's row.
    CREATE INDEX ON runs (automation_id, id) WHERE started_via IN ('schedule', 'webhook', 'event');`;
}
