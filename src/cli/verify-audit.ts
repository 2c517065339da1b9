import { AuditVerifier } from '../audit/audit-verifier.js';
import { Organization } from '../auth/organization.entity.js';
import { Refusal } from '../engine/refusal.js';
import { Database } from '../infra/database/database.js';
import { withApplication } from './with-application.js';

export function verifyAudit(slug: string | undefined): Promise<void> {
  return withApplication(async (app) => {
    const where = slug === undefined ? {} : { slug: slug.toLowerCase() };
    const organizations = await app.get(Database).manager.find(Organization, { where, order: { slug: 'ASC' } });
    if (organizations.length === 0) {
      const message = slug ? `No organization has the slug ${slug}.` : 'This database has no organization to verify.';
      throw new Refusal('absent', 'ORG_SLUG_INVALID', message);
    }
    for (const organization of organizations) {
      const { checked, head, problem } = await app.get(AuditVerifier).verify(organization.id);
      const intact = `${checked} events are intact; the chain ends at event ${head.sequence} ${head.integrityHash}`;
      console.log(`${organization.slug}: ${problem?.message ?? intact}`);
      if (problem) process.exitCode = 1;
    }
  });
}
