import { SqlMigration } from '../sql-migration.js';

export class Credentials1800000000090 extends SqlMigration {
  protected readonly sql = `
    CREATE TABLE credentials (
      id id PRIMARY KEY,
      organization_id id NOT NULL REFERENCES organizations,
      name text NOT NULL,
      kind text NOT NULL,
      base_url text NOT NULL,
      api_key_header text,
      has_secret boolean NOT NULL,
      is_default boolean NOT NULL,
      updated_at timestamptz NOT NULL,
      UNIQUE (organization_id, name)
    );
    CREATE UNIQUE INDEX credentials_default ON credentials (organization_id) WHERE is_default;

    CREATE TABLE agent_secrets (
      organization_id id NOT NULL REFERENCES organizations,
      name text NOT NULL,
      description text,
      origin text,
      updated_at timestamptz NOT NULL,
      PRIMARY KEY (organization_id, name)
    );`;
}
