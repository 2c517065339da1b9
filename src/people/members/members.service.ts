import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { AuditService } from '../../audit/audit.service.js';
import { type Actor, type Role, ROLES } from '../../auth/actor.js';
import { IdentitiesService } from '../../auth/identities.service.js';
import { userSchema } from '../../auth/me.controller.js';
import { Membership } from '../../auth/membership.entity.js';
import { Person } from '../../auth/person.entity.js';
import { memberReads } from '../../auth/project-teams.js';
import { Refusal } from '../../common/refusal.js';
import { Database } from '../../infra/database/database.js';
import { asEpochMs, type Transaction } from '../../infra/database/sql.js';
import { epochMs } from '../../infra/fields.js';
import type { PageQuery } from '../../infra/http/page-query.js';
import { type Listing, readCursor, toListing } from '../../infra/paging.js';
import { requireReadableProject } from '../../projects/project-access.js';
import { ConnectionsService } from '../assistants/connections.service.js';
import { InvitationsService } from '../invitations/invitations.service.js';
import { MemberKeysService } from '../keys/member-keys.service.js';
import { SessionsService } from '../sessions/sessions.service.js';
import { SingleSignOn } from '../single-sign-on/single-sign-on.entity.js';
import { lockAsAdmin, memberNotFound, requireMayGrant, roleOf } from './member-rules.js';

export const memberSchema = userSchema.extend({ role: z.enum(ROLES), joinedAt: epochMs });
export type Member = z.infer<typeof memberSchema>;

/** What a change of membership ended, for the audit log. */
interface Ended {
  endedInvitationIds?: string[];
  endedKeyIds?: string[];
  endedConnectionIds?: string[];
}

@Injectable()
export class MembersService {
  constructor(
    private readonly db: Database,
    private readonly audit: AuditService,
    private readonly identities: IdentitiesService,
    private readonly sessions: SessionsService,
    private readonly keys: MemberKeysService,
    private readonly invitations: InvitationsService,
    private readonly connections: ConnectionsService,
  ) {}

  async list(
    actor: Actor,
    { limit, cursor, projectId }: PageQuery & { projectId?: string },
    teamId: string | null = null,
  ): Promise<Listing<'members', Member>> {
    if (projectId) await requireReadableProject(this.db, actor, projectId);
    const rows = await this.db.rows<Member>(
      `SELECT p.id, p.email, p.name, m.role, ${asEpochMs('m.created_at')} AS "joinedAt"
       FROM memberships m JOIN people p ON p.id = m.person_id
       WHERE m.organization_id = $1 AND m.person_id > $2 AND p.id > $2
         AND ($3::text IS NULL OR m.person_id IN (SELECT person_id FROM team_members WHERE team_id = $3))
         AND ($5::text IS NULL OR ${memberReads('$5', 'm')})
       ORDER BY m.person_id LIMIT $4`,
      [actor.organizationId, readCursor('members', cursor) ?? '', teamId, limit + 1, projectId ?? null],
    );
    return toListing('members', rows, limit);
  }

  setRole(actor: Actor, personId: string, role: Role): Promise<void> {
    return this.db.transaction(async (tx) => {
      const before = await this.authorize(tx, actor, personId, role);
      if (before === role) return;
      await tx.manager.update(Membership, { organizationId: actor.organizationId, personId }, { role });
      const ended = await this.endWhatOutlives(tx, actor, personId, role);
      await this.audit.record(tx, actor, 'member.role_changed', personId, { before, after: role, ...ended });
    });
  }

  remove(actor: Actor, personId: string): Promise<void> {
    const { organizationId } = actor;
    return this.db.transaction(async (tx) => {
      const role = await this.authorize(tx, actor, personId, 'disabled');
      await tx.manager.delete(Membership, { organizationId, personId });
      await tx.rows(
        'DELETE FROM team_members WHERE person_id = $2 AND team_id IN (SELECT id FROM teams WHERE organization_id = $1)',
        [organizationId, personId],
      );
      const ended = await this.endWhatOutlives(tx, actor, personId, 'disabled');
      await this.audit.record(tx, actor, 'member.removed', personId, { role, ...ended });
    });
  }

  /** Ends for good what a member in this role no longer has. */
  private async endWhatOutlives(
    tx: Transaction,
    { organizationId }: Actor,
    personId: string,
    role: Role,
  ): Promise<Ended> {
    const endedInvitationIds = await this.invitations.withdrawAbove(tx, organizationId, personId, role);
    if (role === 'owner') return { endedInvitationIds, ...(await this.endSignOns(tx, organizationId, personId)) };
    if (role !== 'disabled') return { endedInvitationIds };
    // Sessions first: that waits for a key or a connection which one of them is making.
    await this.sessions.endIn(tx, organizationId, personId);
    return {
      endedInvitationIds,
      endedKeyIds: await this.keys.endIn(tx, organizationId, personId),
      endedConnectionIds: await this.connections.endIn(tx, organizationId, personId),
    };
  }

  /** An issuer that no owner saved may have posed as the person, and must not rise with them. */
  private async endSignOns(tx: Transaction, organizationId: string, personId: string): Promise<Ended> {
    if (await tx.manager.existsBy(SingleSignOn, { organizationId, admitsOwners: true })) return {};
    if ((await tx.manager.findOneByOrFail(Person, { id: personId })).passwordHash === null) {
      throw new Refusal(
        'conflict',
        'SSO_NOT_TRUSTED',
        'This person has no password, and could not sign in as an owner.',
        {
          hint: 'As an owner, check and save the settings of single sign-on first.',
        },
      );
    }
    await this.sessions.endSignOns(tx, organizationId, personId);
    const keyIds = await this.keys.endSignOnKeys(tx, organizationId, personId);
    const connectionIds = await this.connections.endIn(tx, organizationId, personId, { onlyBySignOn: true });
    return keyIds.length + connectionIds.length > 0 ? { endedKeyIds: keyIds, endedConnectionIds: connectionIds } : {};
  }

  /** Takes the lock, checks that the member may be given the role, and gives the one that they have. */
  private async authorize(tx: Transaction, actor: Actor, personId: string, after: Role): Promise<Role> {
    const { organizationId } = actor;
    const admin = await lockAsAdmin(tx, actor);
    const before = await roleOf(tx, organizationId, personId);
    if (!before) throw memberNotFound();
    requireMayGrant(admin, before);
    requireMayGrant(admin, after);
    const losesOwner = before === 'owner' && after !== 'owner';
    if (losesOwner && (await tx.manager.countBy(Membership, { organizationId, role: 'owner' })) === 1) {
      throw new Refusal('conflict', 'LAST_OWNER', 'The last owner cannot be removed or given a lower role.', {
        hint: 'Make someone else an owner first.',
      });
    }
    tx.afterCommit(() => this.identities.forgetAll());
    return before;
  }
}
