import { SqlMigration } from '../sql-migration.js';

export class Settings1800000000060 extends SqlMigration {
  protected readonly sql = `
    CREATE TABLE policies (
      organization_id id NOT NULL REFERENCES organizations,
      key text NOT NULL,
      config json NOT NULL,
      updated_at timestamptz NOT NULL DEFAULT now(),
      PRIMARY KEY (organization_id, key)
    );

    CREATE TABLE deployment_settings (
      only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
      config json NOT NULL
    );

    -- The size of every stored upload, whichever table holds its bytes, for the limit on a person's volume.
    CREATE TABLE uploads (
      organization_id id NOT NULL REFERENCES organizations,
      id text NOT NULL,
      person_id id,
      size_bytes bigint NOT NULL,
      PRIMARY KEY (organization_id, id)
    );
    CREATE INDEX ON uploads (organization_id, person_id);

    CREATE TABLE branding (
      organization_id id PRIMARY KEY REFERENCES organizations,
      config json NOT NULL
    );

    CREATE TABLE branding_images (
      id id PRIMARY KEY,
      organization_id id NOT NULL REFERENCES organizations,
      filename text NOT NULL,
      media_type text NOT NULL,
      size_bytes integer NOT NULL,
      bytes bytea NOT NULL,
      UNIQUE (organization_id, filename)
    );`;
}
