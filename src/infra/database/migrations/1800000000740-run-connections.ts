import { SqlMigration } from '../sql-migration.js';

export class RunConnections1800000000740 extends SqlMigration {
  protected readonly sql = `
    -- Of the assistant that started it. The run outlasts the connection.
    ALTER TABLE runs ADD connection_id id;`;
}
