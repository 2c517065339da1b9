import { SqlMigration } from '../sql-migration.js';

export class Models1800000000120 extends SqlMigration {
  protected readonly sql = `
    CREATE TABLE providers (
      organization_id id NOT NULL REFERENCES organizations,
      name text COLLATE "C" NOT NULL,
      config json NOT NULL,
      PRIMARY KEY (organization_id, name)
    );

    CREATE TABLE provider_credentials (
      organization_id id NOT NULL REFERENCES organizations,
      id text COLLATE "C" NOT NULL,
      provider text NOT NULL,
      config jsonb NOT NULL,
      -- The origin that its stored key was entered for. Null if it has no stored key.
      key_origin text,
      PRIMARY KEY (organization_id, id)
    );
    CREATE UNIQUE INDEX ON provider_credentials (organization_id, provider) WHERE (config -> 'isDefault')::boolean;

    CREATE TABLE provider_catalogs (
      organization_id id NOT NULL REFERENCES organizations,
      provider text NOT NULL,
      created_at timestamptz NOT NULL DEFAULT now(),
      -- Raised when the provider or a credential changes, so that a fetch which began earlier is not stored.
      revision integer NOT NULL DEFAULT 0,
      models json,
      -- Null while a fetch is due.
      tried_at timestamptz,
      error text,
      PRIMARY KEY (organization_id, provider)
    );

    -- One row for each day, in days since the epoch, and each combination of payers.
    CREATE TABLE model_usage (
      organization_id id NOT NULL,
      day integer NOT NULL,
      person_id id,
      api_key_id id,
      project_id id,
      automation_id id,
      provider text NOT NULL,
      model text NOT NULL,
      calls bigint NOT NULL,
      unpriced_calls bigint NOT NULL,
      input_tokens bigint NOT NULL,
      output_tokens bigint NOT NULL,
      cost_cents numeric NOT NULL,
      UNIQUE NULLS NOT DISTINCT (organization_id, day, person_id, api_key_id, project_id, automation_id, provider, model)
    );

    -- The most that each call under way can use of a budget.
    CREATE TABLE model_reservations (
      id id PRIMARY KEY,
      organization_id id NOT NULL,
      day integer NOT NULL,
      person_id id,
      api_key_id id,
      project_id id,
      tokens bigint NOT NULL,
      cost_cents numeric NOT NULL,
      expires_at timestamptz NOT NULL
    );
    CREATE INDEX ON model_reservations (organization_id);

    CREATE TABLE model_budget_warnings (
      organization_id id NOT NULL,
      first_day integer NOT NULL,
      limit_hash text NOT NULL,
      PRIMARY KEY (organization_id, first_day, limit_hash)
    );`;
}
