import { Injectable } from '@nestjs/common';
import { AuditService } from '../../audit/audit.service.js';
import { deploymentEditorsOnly } from '../../auth/deployment-editors.js';
import { IdentitiesService } from '../../auth/identities.service.js';
import { authorOf, type Identity, type OrganizationAccess } from '../../auth/identity.js';
import { Membership } from '../../auth/membership.entity.js';
import { Organization } from '../../auth/organization.entity.js';
import { Refusal } from '../../common/refusal.js';
import { Database } from '../../infra/database/database.js';
import { isUniqueViolation } from '../../infra/database/errors.js';
import { newId } from '../../infra/ids.js';
import { requireActiveMember } from '../accounts.service.js';

@Injectable()
export class OrganizationsService {
  constructor(
    private readonly db: Database,
    private readonly audit: AuditService,
    private readonly identities: IdentitiesService,
  ) {}

  /** Its creator becomes its owner. */
  async create(identity: Identity, slug: string, name: string): Promise<OrganizationAccess> {
    requireActiveMember(identity);
    if (!this.identities.isDeploymentEditor(identity.person)) throw deploymentEditorsOnly('create an organization');
    const id = newId('org');
    try {
      await this.db.transaction(async (tx) => {
        await tx.manager.insert(Organization, { id, slug, name });
        await tx.manager.insert(Membership, { organizationId: id, personId: identity.person.id, role: 'owner' });
        await this.audit.record(tx, { ...authorOf(identity), organizationId: id }, 'organization.created', id, {
          slug,
        });
      });
    } catch (error) {
      throw isUniqueViolation(error)
        ? new Refusal('conflict', 'ORG_SLUG_TAKEN', 'Another organization has this slug.')
        : error;
    }
    this.identities.forgetAll();
    return { id, slug, name, role: 'owner' };
  }
}
