import { SqlMigration } from '../sql-migration.js';

export class SignOnConnections1800000000741 extends SqlMigration {
  protected readonly sql = `
    -- Whether a session from single sign-on made it. Of an older one, that it may have.
    ALTER TABLE assistant_connections ADD is_by_sign_on boolean NOT NULL DEFAULT false;
    UPDATE assistant_connections SET is_by_sign_on = true
    WHERE (organization_id, person_id) IN (SELECT organization_id, person_id FROM single_sign_on_links);`;
}
