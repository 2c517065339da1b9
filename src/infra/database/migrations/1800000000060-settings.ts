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
    );`;
}
