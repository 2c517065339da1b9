import { SqlMigration } from '../sql-migration.js';

export class Retention1800000000150 extends SqlMigration {
  protected readonly sql = `
    -- Without a row, or with no days in force, everything is kept.
    CREATE TABLE retention_periods (
      organization_id id NOT NULL REFERENCES organizations,
      subject text NOT NULL,
      days integer,
      -- A shorter period, which replaces days once its time has come.
      next_days integer,
      next_at timestamptz,
      PRIMARY KEY (organization_id, subject)
    );`;
}
