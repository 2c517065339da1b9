import { Injectable } from '@nestjs/common';
import { AuthenticationHooks } from '../../auth/authentication-hooks.js';
import { DEFAULT_POLICIES } from './sign-in-policies.js';
import { type SignInRules, strictest } from './sign-in-rules.js';

@Injectable()
export class SignInRulesService {
  constructor(hooks: AuthenticationHooks) {
    hooks.trustedProxies = () => Promise.resolve(DEFAULT_POLICIES.login.trustedProxies);
  }

  ofPerson(_personId: string): Promise<SignInRules> {
    return Promise.resolve(strictest([DEFAULT_POLICIES]));
  }
}
