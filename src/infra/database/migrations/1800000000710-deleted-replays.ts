import { SqlMigration } from '../sql-migration.js';

export class DeletedReplays1800000000710 extends SqlMigration {
  protected readonly sql = `
    -- What a replay wrote stays written. The row holds none of its values, and goes with the last run of its family.
    CREATE TABLE deleted_replays (
      id id PRIMARY KEY,
      replay_of id NOT NULL,
      original_id id NOT NULL,
      mode text NOT NULL,
      status text NOT NULL
    );
    CREATE INDEX ON deleted_replays (replay_of);
    CREATE INDEX ON deleted_replays (original_id);`;
}
