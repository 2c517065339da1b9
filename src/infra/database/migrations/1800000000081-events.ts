import { SqlMigration } from '../sql-migration.js';

export class Events1800000000081 extends SqlMigration {
  protected readonly sql = `
    -- A row lives from the commit of its change to the commit of what it starts.
    CREATE TABLE event_outbox (
      id id PRIMARY KEY,
      event json NOT NULL,
      due_at timestamptz NOT NULL DEFAULT now()
    );
    CREATE INDEX ON event_outbox (due_at, id);`;
}
