import { SqlMigration } from '../sql-migration.js';

export class McpServers1800000000091 extends SqlMigration {
  protected readonly sql = `
    CREATE TABLE mcp_servers (
      id id PRIMARY KEY,
      organization_id id NOT NULL REFERENCES organizations,
      name text COLLATE "C" NOT NULL,
      settings json NOT NULL,
      stored json NOT NULL,
      enabled boolean NOT NULL,
      revision int NOT NULL,
      grant_id id NOT NULL,
      renewing_until timestamptz,
      health text NOT NULL,
      last_error text,
      last_connected_at timestamptz,
      discoveries_asked int NOT NULL,
      discoveries_done int NOT NULL,
      offers json,
      tools json NOT NULL,
      tools_version int NOT NULL,
      created_at timestamptz NOT NULL,
      UNIQUE (organization_id, name)
    );
    CREATE INDEX ON mcp_servers (id) WHERE discoveries_asked > discoveries_done;`;
}
