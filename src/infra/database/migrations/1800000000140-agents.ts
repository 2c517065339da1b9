import { SqlMigration } from '../sql-migration.js';

export class Agents1800000000140 extends SqlMigration {
  protected readonly sql = `
    -- A project's standard agent has no row, so the tables below name agents without a foreign key.
    CREATE TABLE project_agents (
      id id PRIMARY KEY,
      organization_id id NOT NULL REFERENCES organizations,
      project_id id NOT NULL REFERENCES projects,
      name text NOT NULL,
      instructions text NOT NULL DEFAULT '',
      model text NOT NULL DEFAULT 'default',
      model_provider text,
      tools text[] NOT NULL DEFAULT '{}',
      skills text[] NOT NULL DEFAULT '{}',
      secrets text[] NOT NULL DEFAULT '{}'
    );
    CREATE INDEX ON project_agents (organization_id, project_id, id);

    CREATE TABLE skills (
      id id PRIMARY KEY,
      organization_id id NOT NULL REFERENCES organizations,
      project_id id REFERENCES projects,
      slug text COLLATE "C" NOT NULL,
      description text NOT NULL,
      body text NOT NULL,
      updated_at timestamptz NOT NULL DEFAULT now(),
      UNIQUE NULLS NOT DISTINCT (organization_id, slug, project_id)
    );

    -- Agent steps at work, and those that wait for room. One counts only while its run is held at that epoch.
    CREATE TABLE agent_sessions (
      run_id id NOT NULL,
      step_key text NOT NULL,
      organization_id id NOT NULL,
      -- Null while it waits.
      epoch integer,
      PRIMARY KEY (run_id, step_key)
    );
    CREATE INDEX ON agent_sessions (organization_id, (epoch IS NULL), run_id);

    CREATE TABLE task_agent_runs (
      run_id id PRIMARY KEY,
      task_id id NOT NULL REFERENCES tasks,
      agent_id id NOT NULL,
      kind text NOT NULL,
      -- Null until the run ends.
      status text,
      verdict text,
      text text,
      started_at timestamptz NOT NULL DEFAULT now(),
      finished_at timestamptz
    );
    CREATE INDEX ON task_agent_runs (task_id, run_id);
    CREATE UNIQUE INDEX ON task_agent_runs (task_id) WHERE status IS NULL;

    CREATE TABLE task_reviewers (
      task_id id PRIMARY KEY REFERENCES tasks,
      agent_id id NOT NULL,
      enabled boolean NOT NULL
    );

    CREATE TABLE conversations (
      id id PRIMARY KEY,
      organization_id id NOT NULL REFERENCES organizations,
      project_id id NOT NULL REFERENCES projects,
      agent_id id NOT NULL,
      person_id id NOT NULL REFERENCES people,
      title text NOT NULL DEFAULT '',
      active_run_id id,
      -- Raised under the row's lock, so events are numbered in the order of their commits.
      last_event_id integer NOT NULL DEFAULT 0,
      created_at timestamptz NOT NULL DEFAULT now()
    );
    CREATE INDEX ON conversations (organization_id, person_id, id);

    CREATE TABLE conversation_events (
      conversation_id id NOT NULL REFERENCES conversations ON DELETE CASCADE,
      id integer NOT NULL,
      run_id id NOT NULL,
      type text NOT NULL,
      event json NOT NULL,
      created_at timestamptz NOT NULL DEFAULT now(),
      PRIMARY KEY (conversation_id, id)
    );
    CREATE INDEX ON conversation_events (conversation_id) WHERE type = 'text';

    CREATE TABLE notice_acknowledgments (
      organization_id id NOT NULL REFERENCES organizations,
      person_id id NOT NULL REFERENCES people,
      version integer NOT NULL,
      PRIMARY KEY (organization_id, person_id, version)
    );`;
}
