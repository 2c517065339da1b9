import { Injectable } from '@nestjs/common';
import { In, MoreThan } from 'typeorm';
import { z } from 'zod';
import { AuditService } from '../../audit/audit.service.js';
import { type Actor, type Role, ROLES } from '../../auth/actor.js';
import { deploymentEditorsOnly } from '../../auth/deployment-editors.js';
import { IdentitiesService } from '../../auth/identities.service.js';
import { Person } from '../../auth/person.entity.js';
import { Refusal } from '../../common/refusal.js';
import { DAY_MS } from '../../common/time.js';
import { Database } from '../../infra/database/database.js';
import type { Sql, Transaction } from '../../infra/database/sql.js';
import { epochMs } from '../../infra/fields.js';
import type { PageQuery } from '../../infra/http/page-query.js';
import { newId, newToken, sha256 } from '../../infra/ids.js';
import { type Listing, readCursor, toListing } from '../../infra/paging.js';
import { lockAsAdmin, mayGrant, requireMayGrant, roleOf } from '../members/member-rules.js';
import { Invitation } from './invitation.entity.js';

const INVITATION_LIFE_MS = 7 * DAY_MS;

export const invitationSchema = z.object({
  id: z.string(),
  email: z.string(),
  role: z.enum(ROLES),
  invitedBy: z.string(),
  expiresAt: epochMs,
  isOpen: z.boolean().describe('Whether its token can still be accepted.'),
});
export type InvitationView = z.infer<typeof invitationSchema>;

export const issuedInvitationSchema = invitationSchema.extend({ token: z.string().describe('Shown only this once.') });
export type IssuedInvitation = z.infer<typeof issuedInvitationSchema>;

function toView(
  { id, email, role, invitedBy, expiresAt }: Omit<Invitation, 'createdAt'>,
  isOpen: boolean,
): InvitationView {
  return { id, email, role, invitedBy, expiresAt: expiresAt.getTime(), isOpen };
}

function invitationNotFound(): Refusal {
  return new Refusal('absent', 'INVITATION_NOT_FOUND', 'The invitation is unknown, used, expired or withdrawn.', {
    hint: 'An admin can make a new one.',
  });
}

@Injectable()
export class InvitationsService {
  constructor(
    private readonly db: Database,
    private readonly audit: AuditService,
    private readonly identities: IdentitiesService,
  ) {}

  async list({ organizationId }: Actor, { limit, cursor }: PageQuery): Promise<Listing<'invitations', InvitationView>> {
    const invitations = await this.db.manager.find(Invitation, {
      where: { organizationId, id: MoreThan(readCursor('invitations', cursor) ?? '') },
      order: { id: 'ASC' },
      take: limit + 1,
    });
    const views: InvitationView[] = [];
    for (const invitation of invitations) views.push(toView(invitation, await this.isOpen(this.db, invitation)));
    return toListing('invitations', views, limit);
  }

  /** It replaces an earlier invitation of the same address. */
  create(actor: Actor, email: string, role: Role): Promise<IssuedInvitation> {
    const { organizationId, personId: invitedBy } = actor;
    const token = newToken('tale_invitation');
    const expiresAt = new Date(Date.now() + INVITATION_LIFE_MS);
    const invitation = { id: newId('inv'), organizationId, email, role, hash: sha256(token), invitedBy, expiresAt };
    return this.db.transaction(async (tx) => {
      requireMayGrant(await lockAsAdmin(tx, actor), role);
      if (!(await this.mayInviteAddress(tx, invitedBy, email))) throw deploymentEditorsOnly('invite this address');
      const person = await tx.manager.findOneBy(Person, { email });
      if (person && (await roleOf(tx, organizationId, person.id))) {
        throw new Refusal('conflict', 'ALREADY_MEMBER', 'This person is already a member.', {
          hint: 'Change their role instead.',
        });
      }
      await tx.manager.delete(Invitation, { organizationId, email });
      await tx.manager.insert(Invitation, invitation);
      await this.audit.record(tx, actor, 'invitation.created', invitation.id, { email, role });
      return { ...toView(invitation, true), token };
    });
  }

  revoke(actor: Actor, id: string): Promise<void> {
    return this.db.transaction(async (tx) => {
      await lockAsAdmin(tx, actor);
      const invitation = await tx.manager.findOneBy(Invitation, { id, organizationId: actor.organizationId });
      if (!invitation) throw invitationNotFound();
      await tx.manager.delete(Invitation, id);
      await this.audit.record(tx, actor, 'invitation.revoked', id, { email: invitation.email });
    });
  }

  /** Deletes what an author could no longer make in this role, or giving their role back would revive it. */
  async withdrawAbove(tx: Transaction, organizationId: string, invitedBy: string, role: Role): Promise<string[]> {
    const made = await tx.manager.findBy(Invitation, { organizationId, invitedBy });
    const ids = made.filter((invitation) => !mayGrant({ role }, invitation.role)).map(({ id }) => id);
    await tx.manager.delete(Invitation, { id: In(ids) });
    return ids;
  }

  async requireOpen(sql: Sql, token: string): Promise<Invitation> {
    const invitation = await sql.manager.findOneBy(Invitation, { hash: sha256(token.trim()) });
    if (!invitation || !(await this.isOpen(sql, invitation))) throw invitationNotFound();
    return invitation;
  }

  /** An invitation holds only while its author could still make it, so a lowered admin cannot come back by one. */
  private async isOpen(sql: Sql, { organizationId, invitedBy, email, role, expiresAt }: Invitation): Promise<boolean> {
    if (expiresAt.getTime() <= Date.now()) return false;
    const inviter = { role: (await roleOf(sql, organizationId, invitedBy)) ?? 'disabled' };
    return mayGrant(inviter, role) && this.mayInviteAddress(sql, invitedBy, email);
  }

  /** Nothing proves that an address is the acceptor's, so inviting a listed one hands out its rights. */
  private async mayInviteAddress(sql: Sql, inviterId: string, email: string): Promise<boolean> {
    if (!this.identities.isDeploymentEditor({ email, isFirstOwner: false })) return true;
    return this.identities.isDeploymentEditor(await sql.manager.findOneByOrFail(Person, { id: inviterId }));
  }
}
