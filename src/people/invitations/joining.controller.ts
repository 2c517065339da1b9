import { Body, Controller, Post, Req, Res } from '@nestjs/common';
import type { Request, Response } from 'express';
import { ClientAddresses } from '../../auth/client-addresses.service.js';
import { Access } from '../../auth/guards/access.js';
import { Answers } from '../../infra/http/answers.js';
import { MayBeAbsent } from '../../infra/http/dto-fields.js';
import { NameField, SecretField } from '../dto-fields.js';
import { SessionCookie } from '../sessions/session-cookie.js';
import { type SessionView, sessionViewSchema, toSessionView } from '../sessions/session-view.js';
import { type InvitationPreview, invitationPreviewSchema, JoiningService } from './joining.service.js';

class InvitationTokenDto {
  @SecretField() token!: string;
}

class AcceptInvitationDto extends InvitationTokenDto {
  @MayBeAbsent() @NameField() name?: string;
  @MayBeAbsent() @SecretField() password?: string;
}

@Controller('api/auth')
export class JoiningController {
  constructor(
    private readonly joining: JoiningService,
    private readonly cookie: SessionCookie,
    private readonly addresses: ClientAddresses,
  ) {}

  @Post('preview-invitation')
  @Access('public')
  @Answers('What an invitation offers', invitationPreviewSchema)
  async preview(@Body() { token }: InvitationTokenDto, @Req() request: Request): Promise<InvitationPreview> {
    this.cookie.requireOwnOrigin(request);
    return this.joining.preview(token, await this.addresses.of(request));
  }

  @Post('accept-invitation')
  @Access('public')
  @Answers('Join an organization, with a new account or as the signed-in person', sessionViewSchema)
  async accept(
    @Body() body: AcceptInvitationDto,
    @Req() request: Request,
    @Res({ passthrough: true }) response: Response,
  ): Promise<SessionView> {
    this.cookie.requireOwnOrigin(request);
    const token = await this.joining.accept(body, await this.cookie.read(request), await this.addresses.of(request));
    // The session is read again, since the new organization's rules now hold too.
    return token ? this.cookie.set(response, token) : toSessionView(await this.cookie.read(request));
  }
}
