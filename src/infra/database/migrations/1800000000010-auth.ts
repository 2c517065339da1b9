import { SqlMigration } from '../sql-migration.js';

export class Auth1800000000010 extends SqlMigration {
  protected readonly sql = `
    -- Ids sort by time when they are compared byte by byte.
    CREATE DOMAIN id AS text COLLATE "C";

    CREATE TABLE organizations (
      id id PRIMARY KEY,
      slug text NOT NULL UNIQUE CHECK (slug = lower(slug)),
      name text NOT NULL,
      created_at timestamptz NOT NULL DEFAULT now()
    );

    CREATE TABLE people (
      id id PRIMARY KEY,
      email text NOT NULL UNIQUE,
      name text NOT NULL,
      password_hash text NOT NULL,
      password_changed_at timestamptz NOT NULL DEFAULT now(),
      is_first_owner boolean NOT NULL DEFAULT false,
      created_at timestamptz NOT NULL DEFAULT now()
    );

    CREATE TABLE memberships (
      organization_id id NOT NULL REFERENCES organizations,
      person_id id NOT NULL REFERENCES people,
      role text NOT NULL CHECK (role IN ('owner', 'admin', 'developer', 'editor', 'member', 'disabled')),
      created_at timestamptz NOT NULL DEFAULT now(),
      PRIMARY KEY (organization_id, person_id)
    );
    CREATE INDEX ON memberships (person_id);

    CREATE TABLE api_keys (
      id id PRIMARY KEY,
      person_id id NOT NULL REFERENCES people,
      name text NOT NULL,
      hash text NOT NULL UNIQUE,
      expires_at timestamptz,
      revoked_at timestamptz,
      last_used_at timestamptz,
      created_at timestamptz NOT NULL DEFAULT now()
    );
    CREATE INDEX ON api_keys (person_id);

    -- Unlogged: losing it in a crash only refills the budgets.
    CREATE UNLOGGED TABLE budget_buckets (
      key text PRIMARY KEY,
      tokens float8 NOT NULL,
      granted integer NOT NULL,
      updated_at timestamptz NOT NULL
    );`;
}
