import { Body, Controller, Get, Post, Req, Res } from '@nestjs/common';
import type { Request, Response } from 'express';
import { ClientAddresses } from '../../auth/client-addresses.service.js';
import { Access } from '../../auth/guards/access.js';
import { Answers } from '../../infra/http/answers.js';
import { EmailField, SecretField } from '../dto-fields.js';
import { SessionCookie } from './session-cookie.js';
import { type SessionView, sessionViewSchema, toSessionView } from './session-view.js';
import { CurrentSession, DuringSteps, type Session, STEPS } from './session.js';
import { SignInService } from './sign-in.service.js';

class SignInDto {
  @EmailField() email!: string;
  @SecretField() password!: string;
}

@Controller('api/auth')
export class SessionsController {
  constructor(
    private readonly signIns: SignInService,
    private readonly cookie: SessionCookie,
    private readonly addresses: ClientAddresses,
  ) {}

  @Post('sign-in')
  @Access('public')
  @Answers('Sign in and get the session cookie', sessionViewSchema)
  async signIn(
    @Body() { email, password }: SignInDto,
    @Req() request: Request,
    @Res({ passthrough: true }) response: Response,
  ): Promise<SessionView> {
    this.cookie.requireOwnOrigin(request);
    return this.cookie.set(
      response,
      await this.signIns.withPassword(email, password, await this.addresses.of(request)),
    );
  }

  @Get('session')
  @Access('person', 'signed-in')
  @DuringSteps(STEPS)
  @Answers('Who is signed in, and what they must still do', sessionViewSchema)
  session(@CurrentSession() session: Session): SessionView {
    return toSessionView(session);
  }

  @Post('sign-out')
  @Access('person', 'signed-in')
  @DuringSteps(STEPS)
  @Answers('End this session', undefined, 204)
  async signOut(@CurrentSession() session: Session, @Res({ passthrough: true }) response: Response): Promise<void> {
    await this.signIns.signOut(session);
    this.cookie.clear(response);
  }
}
