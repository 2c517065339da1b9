import { AuditVerifier } from '../audit/audit-verifier.js';
import { Organization } from '../auth/organization.entity.js';
import { Config } from '../infra/config/config.js';
import { withInstalledDatabase } from '../infra/database/open-database.js';
import { StartError } from '../infra/start-error.js';

export function verifyAudit(slug: string | undefined): Promise<void> {
  return withInstalledDatabase(new Config('operator'), async (db) => {
    const where = slug === undefined ? {} : { slug: slug.toLowerCase() };
    const organizations = await db.manager.find(Organization, { where, order: { slug: 'ASC' } });
    if (organizations.length === 0) {
      throw new StartError(
        slug ? `No organization has the slug ${slug}.` : 'This database has no organization to verify.',
      );
    }
    for (const organization of organizations) {
      const { checked, head, problem } = await new AuditVerifier(db).verify(organization.id);
      const intact = `${checked} events are intact; the chain ends at event ${head.sequence} ${head.integrityHash}`;
      console.log(`${organization.slug}: ${problem?.message ?? intact}`);
      if (problem) process.exitCode = 1;
    }
  });
}
