import { Body, Controller, Patch, Post } from '@nestjs/common';
import { Access } from '../auth/guards/access.js';
import { Answers } from '../infra/http/answers.js';
import { AccountsService } from './accounts.service.js';
import { NameField, SecretField } from './dto-fields.js';
import { PasswordsService } from './passwords/passwords.service.js';
import { CurrentSession, DuringSteps, type Session } from './sessions/session.js';

class ChangePasswordDto {
  @SecretField() currentPassword!: string;
  @SecretField() newPassword!: string;
}

class ProfileDto {
  @NameField() name!: string;
}

@Controller('api/auth')
export class AccountController {
  constructor(
    private readonly passwords: PasswordsService,
    private readonly accounts: AccountsService,
  ) {}

  @Post('change-password')
  @Access('person', 'signed-in')
  @DuringSteps(['password-change'])
  @Answers('Change your password and end your other sessions', undefined, 204)
  changePassword(@CurrentSession() session: Session, @Body() body: ChangePasswordDto): Promise<void> {
    return this.passwords.change(session, body.currentPassword, body.newPassword);
  }

  @Patch('profile')
  @Access('person', 'signed-in')
  @Answers('Change your name', undefined, 204)
  rename(@CurrentSession() { identity }: Session, @Body() { name }: ProfileDto): Promise<void> {
    return this.accounts.rename(identity, name);
  }
}
