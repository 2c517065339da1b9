import { SqlMigration } from '../sql-migration.js';

export class Secrets1800000000065 extends SqlMigration {
  protected readonly sql = `
    -- One row: the key that seals every secret, itself sealed with the operator's key.
    CREATE TABLE data_key (
      only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
      sealed bytea NOT NULL
    );

    CREATE TABLE secrets (
      owner_id id NOT NULL,
      record text NOT NULL,
      sealed bytea NOT NULL,
      PRIMARY KEY (owner_id, record)
    );`;
}
