import { SqlMigration } from '../sql-migration.js';

export class Automations1800000000040 extends SqlMigration {
  protected readonly sql = `
    -- Users' values are json, not jsonb, which would reorder keys and refuse NUL.
    -- A document outlives its versions for as long as a run needs it.
    CREATE TABLE automation_documents (
      id id PRIMARY KEY,
      organization_id id NOT NULL REFERENCES organizations,
      name text COLLATE "C" NOT NULL,
      body json NOT NULL,
      description text,
      node_types text[] NOT NULL
    );
    CREATE INDEX ON automation_documents (organization_id, name);

    CREATE TABLE automations (
      id id PRIMARY KEY,
      organization_id id NOT NULL REFERENCES organizations,
      name text COLLATE "C" NOT NULL,
      latest_version integer NOT NULL,
      deployed_version integer,
      presentation json,
      -- Raised by every change, so that a start can tell whether what it remembers still holds.
      revision integer NOT NULL DEFAULT 0,
      updated_at timestamptz NOT NULL DEFAULT now(),
      UNIQUE (organization_id, name)
    );

    CREATE TABLE automation_versions (
      automation_id id NOT NULL REFERENCES automations ON DELETE CASCADE,
      version integer NOT NULL,
      document_id id NOT NULL REFERENCES automation_documents,
      settings json,
      task_contract json,
      presentation json,
      message text,
      changes json NOT NULL,
      tests json,
      based_on_version integer,
      restored_from_version integer,
      created_by id REFERENCES people,
      created_via text NOT NULL,
      client_name text,
      created_at timestamptz NOT NULL DEFAULT now(),
      PRIMARY KEY (automation_id, version)
    );
    CREATE INDEX ON automation_versions (document_id);

    CREATE TABLE automation_deployments (
      id id PRIMARY KEY,
      automation_id id NOT NULL REFERENCES automations ON DELETE CASCADE,
      version integer NOT NULL,
      previous_version integer,
      deployed_by id REFERENCES people,
      deployed_via text NOT NULL,
      client_name text,
      deployed_at timestamptz NOT NULL DEFAULT now()
    );
    CREATE INDEX ON automation_deployments (automation_id, version);

    CREATE TABLE automation_projects (
      automation_id id NOT NULL REFERENCES automations ON DELETE CASCADE,
      project_id id NOT NULL REFERENCES projects,
      PRIMARY KEY (automation_id, project_id)
    );
    CREATE INDEX ON automation_projects (project_id);`;
}
