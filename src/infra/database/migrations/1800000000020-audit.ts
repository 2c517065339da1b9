import { SqlMigration } from '../sql-migration.js';

export class Audit1800000000020 extends SqlMigration {
  protected readonly sql = `
    CREATE TABLE audit_events (
      organization_id id NOT NULL REFERENCES organizations,
      sequence bigint NOT NULL,
      action text NOT NULL,
      person_id id,
      subject_type text NOT NULL,
      subject_id text NOT NULL,
      metadata json NOT NULL,
      -- A copy from the metadata, for filtering.
      via text NOT NULL,
      created_at timestamptz(3) NOT NULL,
      integrity_hash text NOT NULL,
      PRIMARY KEY (organization_id, sequence)
    );
    CREATE INDEX ON audit_events (organization_id, created_at, sequence);
    CREATE INDEX ON audit_events (organization_id, action, created_at, sequence);
    CREATE INDEX ON audit_events (organization_id, person_id, created_at, sequence);
    CREATE INDEX ON audit_events (organization_id, subject_type, created_at, sequence);
    CREATE INDEX ON audit_events (organization_id, subject_id, created_at, sequence);
    CREATE INDEX ON audit_events (organization_id, via, created_at, sequence);

    -- The end of each chain: writers queue on its row, and it shows when the last events are missing.
    CREATE TABLE audit_heads (
      organization_id id PRIMARY KEY REFERENCES organizations,
      sequence bigint NOT NULL,
      integrity_hash text NOT NULL,
      -- The last event that was dropped for its age. Verification starts after it.
      anchor_sequence bigint NOT NULL DEFAULT 0,
      anchor_hash text NOT NULL DEFAULT ''
    );`;
}
