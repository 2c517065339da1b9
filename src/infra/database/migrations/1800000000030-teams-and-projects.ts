import { SqlMigration } from '../sql-migration.js';

export class TeamsAndProjects1800000000030 extends SqlMigration {
  protected readonly sql = `
    CREATE TABLE teams (
      id id PRIMARY KEY,
      organization_id id NOT NULL REFERENCES organizations,
      name text NOT NULL,
      created_at timestamptz NOT NULL DEFAULT now()
    );
    CREATE UNIQUE INDEX ON teams (organization_id, lower(name));

    CREATE TABLE team_members (
      team_id id NOT NULL REFERENCES teams ON DELETE CASCADE,
      person_id id NOT NULL REFERENCES people,
      PRIMARY KEY (team_id, person_id)
    );
    CREATE INDEX ON team_members (person_id);

    CREATE TABLE projects (
      id id PRIMARY KEY,
      organization_id id NOT NULL REFERENCES organizations,
      name text NOT NULL,
      instructions text NOT NULL DEFAULT '',
      archived boolean NOT NULL DEFAULT false,
      created_at timestamptz NOT NULL DEFAULT now()
    );
    CREATE INDEX ON projects (organization_id, id);

    -- No cascade from teams: a project that lost its last team would open to everyone.
    CREATE TABLE project_teams (
      project_id id NOT NULL REFERENCES projects,
      team_id id NOT NULL REFERENCES teams,
      PRIMARY KEY (project_id, team_id)
    );
    CREATE INDEX ON project_teams (team_id);`;
}
