import { type CanActivate, type ExecutionContext, Injectable } from '@nestjs/common';
import { type Actor, requireRole } from '../actor.js';
import { accessRuleOf, requestOf } from './access.js';

/** Holds developer and admin routes to their roles. */
@Injectable()
export class RoleGuard implements CanActivate {
  canActivate(context: ExecutionContext): boolean {
    const { who } = accessRuleOf(context);
    if (who !== 'public' && who !== 'person') requireRole(requestOf(context).actor as Actor, who);
    return true;
  }
}
