import { SqlMigration } from '../sql-migration.js';

export class Tasks1800000000082 extends SqlMigration {
  protected readonly sql = `
    ALTER TABLE projects ADD last_task_number integer NOT NULL DEFAULT 0;
    CREATE INDEX ON projects (organization_id, lower(name), id);

    -- A number is taken under the project's row lock, so numbers follow the order of commits and lists page by them.
    CREATE TABLE tasks (
      id id PRIMARY KEY,
      organization_id id NOT NULL REFERENCES organizations,
      project_id id NOT NULL REFERENCES projects,
      number integer NOT NULL,
      parent_id id REFERENCES tasks,
      title text NOT NULL,
      description text NOT NULL DEFAULT '',
      status text NOT NULL DEFAULT 'backlog',
      priority text,
      assignee_id id REFERENCES people,
      due_date date,
      -- A hash of the next two, which together can be too long for an index.
      external_key text,
      external_system text,
      external_id text,
      external_url text,
      external_issue json,
      created_at timestamptz NOT NULL DEFAULT date_trunc('milliseconds', clock_timestamp()),
      updated_at timestamptz NOT NULL DEFAULT clock_timestamp(),
      UNIQUE (project_id, number)
    );
    CREATE UNIQUE INDEX ON tasks (project_id, external_key) WHERE external_key IS NOT NULL;
    CREATE INDEX ON tasks (project_id, status, number);
    CREATE INDEX ON tasks (project_id, created_at);
    CREATE INDEX ON tasks (project_id, assignee_id, number) WHERE assignee_id IS NOT NULL;
    CREATE INDEX ON tasks (parent_id, number) WHERE parent_id IS NOT NULL;

    CREATE TABLE task_comments (
      id id PRIMARY KEY,
      task_id id NOT NULL REFERENCES tasks,
      author_type text NOT NULL,
      author_id id NOT NULL,
      body text NOT NULL,
      body_text text NOT NULL,
      body_by_locale json,
      mentions json NOT NULL,
      created_at timestamptz NOT NULL DEFAULT now()
    );
    CREATE INDEX ON task_comments (task_id, id);`;
}
