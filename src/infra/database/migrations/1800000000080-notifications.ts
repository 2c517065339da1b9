import { SqlMigration } from '../sql-migration.js';

export class Notifications1800000000080 extends SqlMigration {
  protected readonly sql = `
    CREATE TABLE notifications (
      id id PRIMARY KEY,
      organization_id id NOT NULL REFERENCES organizations,
      person_id id NOT NULL REFERENCES people,
      kind text NOT NULL,
      title text NOT NULL,
      message text,
      link text,
      sent_by_run_id id,
      read_at timestamptz,
      created_at timestamptz NOT NULL DEFAULT now()
    );
    CREATE INDEX ON notifications (organization_id, person_id, id);
    CREATE INDEX ON notifications (organization_id, person_id, id) WHERE read_at IS NULL;
    CREATE INDEX ON notifications (sent_by_run_id) WHERE sent_by_run_id IS NOT NULL;

    -- Emails still to be sent. A worker moves due_at ahead before it tries, which is both its lease and the back-off.
    CREATE TABLE pending_emails (
      notification_id id PRIMARY KEY REFERENCES notifications ON DELETE CASCADE,
      attempts integer NOT NULL DEFAULT 0,
      due_at timestamptz NOT NULL DEFAULT now()
    );
    CREATE INDEX ON pending_emails (due_at);`;
}
