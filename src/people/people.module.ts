import { Module } from '@nestjs/common';
import { AuditModule } from '../audit/audit.module.js';
import { AuthModule } from '../auth/auth.module.js';
import { AccountsService } from './accounts.service.js';
import { SignInRulesService } from './rules/sign-in-rules.service.js';
import { LockoutService } from './sessions/lockout.service.js';
import { SessionCookie } from './sessions/session-cookie.js';
import { SessionsController } from './sessions/sessions.controller.js';
import { SessionsService } from './sessions/sessions.service.js';
import { SignInService } from './sessions/sign-in.service.js';

@Module({
  imports: [AuditModule, AuthModule],
  controllers: [SessionsController],
  providers: [AccountsService, LockoutService, SessionCookie, SessionsService, SignInRulesService, SignInService],
})
export class PeopleModule {}
