import { Injectable } from '@nestjs/common';
import type { Sql } from '../infra/database/sql.js';

export interface ProviderUse {
  /** Completes "It is used by …". */
  by: string;
  providerSlug: string;
  /** A credential's id or name. Left out, it is the provider's default. */
  credentialId?: string;
  /** In place of the provider's. */
  baseUrl?: string;
}

export const MOVE_HINT =
  'Another server may serve another model. Add it under a new name, and have an admin point knowledge-embedding there.';

/** What the modules that build on models add to them, in their constructors. */
@Injectable()
export class ModelHooks {
  /** What they name cannot be deleted, disabled or moved to another server: PROVIDER_IN_USE, CREDENTIAL_IN_USE. */
  readonly uses: ((sql: Sql, organizationId: string) => Promise<ProviderUse[]>)[] = [];

  /** The harnesses that run an agent on any chat model, for list_models. */
  readonly harnesses: string[] = [];

  async usesOf(sql: Sql, organizationId: string, providerSlug: string): Promise<ProviderUse[]> {
    const found: ProviderUse[] = [];
    for (const list of this.uses) found.push(...(await list(sql, organizationId)));
    return found.filter((use) => use.providerSlug === providerSlug);
  }
}
