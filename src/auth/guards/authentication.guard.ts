import { type CanActivate, type ExecutionContext, Injectable } from '@nestjs/common';
import type { Request } from 'express';
import { Refusal } from '../../engine/refusal.js';
import { BUDGETS } from '../budgets/budget.js';
import { BudgetsService } from '../budgets/budgets.service.js';
import { IdentitiesService } from '../identities.service.js';
import type { Identity } from '../identity.js';
import { accessRuleOf, requestOf } from './access.js';

const BEARER = /^Bearer +(.+)$/i;

/** Finds out who is calling, and spends their request budget. */
@Injectable()
export class AuthenticationGuard implements CanActivate {
  constructor(
    private readonly identities: IdentitiesService,
    private readonly budgets: BudgetsService,
  ) {}

  async canActivate(context: ExecutionContext): Promise<boolean> {
    const rule = accessRuleOf(context);
    if (rule.who === 'public') return true;
    const request = requestOf(context);
    const identity = (request.identity = await this.identify(request));
    if (rule.only === 'signed-in' && identity.key) {
      throw new Refusal('forbidden', 'SIGN_IN_REQUIRED', 'An API key cannot do this.', {
        hint: 'A person does it, signed in.',
      });
    }
    await this.budgets.spend(BUDGETS.request, identity.person.id);
    return true;
  }

  private async identify(request: Request): Promise<Identity> {
    const key = BEARER.exec(request.headers.authorization ?? '')?.[1];
    const identity = key && (await this.identities.ofKey(key));
    if (identity) return identity;
    await this.budgets.spend(BUDGETS.failedAuthentication, request.ip ?? '');
    throw new Refusal('unauthenticated', 'UNAUTHORIZED', 'The API key is missing, unknown, expired or revoked.', {
      hint: 'Send the header "Authorization: Bearer <key>".',
    });
  }
}
