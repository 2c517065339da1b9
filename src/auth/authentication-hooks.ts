import { type ExecutionContext, Injectable } from '@nestjs/common';
import type { Identity } from './identity.js';

/** The parts of authentication that depend on settings. PeopleModule sets them, since AuthModule cannot read those. */
@Injectable()
export class AuthenticationHooks {
  /** Undefined without a live session. It refuses a session that may not call this route. */
  identifySession!: (context: ExecutionContext) => Promise<Identity | undefined>;
  trustedProxies!: () => Promise<string[]>;
}
