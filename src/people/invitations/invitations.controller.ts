import { Body, Controller, Delete, Get, Param, Post, Query } from '@nestjs/common';
import { type Actor, type Role, ROLES } from '../../auth/actor.js';
import { Access, CurrentActor } from '../../auth/guards/access.js';
import { Answers } from '../../infra/http/answers.js';
import { PageQuery } from '../../infra/http/page-query.js';
import { type Listing, listingSchema } from '../../infra/paging.js';
import { EmailField, RoleField } from '../dto-fields.js';
import {
  invitationSchema,
  InvitationsService,
  type InvitationView,
  type IssuedInvitation,
  issuedInvitationSchema,
} from './invitations.service.js';

class NewInvitationDto {
  @EmailField() email!: string;
  @RoleField(ROLES.filter((role) => role !== 'disabled')) role!: Role;
}

@Controller('api/v1/invitations')
export class InvitationsController {
  constructor(private readonly invitations: InvitationsService) {}

  @Get()
  @Access('admin')
  @Answers('Invitations that were neither accepted nor revoked', listingSchema('invitations', invitationSchema))
  list(@CurrentActor() actor: Actor, @Query() query: PageQuery): Promise<Listing<'invitations', InvitationView>> {
    return this.invitations.list(actor, query);
  }

  @Post()
  @Access('admin', 'signed-in')
  @Answers('Invite a person', issuedInvitationSchema, 201)
  create(@CurrentActor() actor: Actor, @Body() { email, role }: NewInvitationDto): Promise<IssuedInvitation> {
    return this.invitations.create(actor, email, role);
  }

  @Delete(':invitationId')
  @Access('admin')
  @Answers('Revoke an invitation', undefined, 204)
  revoke(@CurrentActor() actor: Actor, @Param('invitationId') invitationId: string): Promise<void> {
    return this.invitations.revoke(actor, invitationId);
  }
}
