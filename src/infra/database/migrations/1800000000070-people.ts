import { SqlMigration } from '../sql-migration.js';

export class People1800000000070 extends SqlMigration {
  protected readonly sql = `
    ALTER TABLE people
      ADD failed_sign_ins integer NOT NULL DEFAULT 0,
      ADD last_failed_sign_in_at timestamptz,
      ADD second_factor_asked_at timestamptz;

    CREATE TABLE sessions (
      hash text PRIMARY KEY,
      person_id id NOT NULL REFERENCES people,
      awaits_second_factor boolean NOT NULL,
      last_seen_at timestamptz NOT NULL DEFAULT now(),
      expires_at timestamptz NOT NULL
    );
    CREATE INDEX ON sessions (person_id);

    -- The TOTP secret itself is in the secret store.
    CREATE TABLE second_factors (
      person_id id PRIMARY KEY REFERENCES people,
      last_used_step bigint NOT NULL,
      recovery_code_hashes text[] NOT NULL
    );

    -- A row goes when it is accepted or revoked; the audit log keeps the history.
    CREATE TABLE invitations (
      id id PRIMARY KEY,
      organization_id id NOT NULL REFERENCES organizations,
      email text NOT NULL,
      role text NOT NULL,
      hash text NOT NULL UNIQUE,
      invited_by id NOT NULL REFERENCES people,
      expires_at timestamptz NOT NULL,
      created_at timestamptz NOT NULL DEFAULT now(),
      UNIQUE (organization_id, email)
    );
    CREATE INDEX ON invitations (organization_id, id);
    CREATE INDEX ON teams (organization_id, id);`;
}
