import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import type { Actor } from '../auth/actor.js';
import { DEPLOYED_DOCUMENTS, visibleTo } from '../automations/automation-lookup.js';
import { allNodes, type Automation, type AutomationNode } from '../engine/document/automation.js';
import { credentialPrefix } from '../engine/document/node-types.js';
import { Database } from '../infra/database/database.js';
import { CredentialHooks, USER_KINDS } from './credential-hooks.js';
import { baseUrlsOf, type Credential } from './credential.entity.js';
import { CredentialsService } from './credentials.service.js';

const PAGE_SIZE = 100;

export const credentialUsersSchema = z.object({
  users: z.array(z.object({ kind: z.enum(USER_KINDS), name: z.string() })),
  hidden: z.int().describe('How many more there are in projects that you cannot see.'),
});

export type CredentialUsersView = z.infer<typeof credentialUsersSchema>;

interface Deployed {
  name: string;
  isVisible: boolean;
  body: Automation;
}

/** Finds what would stop working without a credential. */
@Injectable()
export class CredentialUsers {
  constructor(
    private readonly db: Database,
    private readonly credentials: CredentialsService,
    private readonly hooks: CredentialHooks,
  ) {}

  async of(actor: Actor, name: string): Promise<CredentialUsersView> {
    const credential = await this.credentials.require(actor, name);
    const view: CredentialUsersView = { users: [], hidden: 0 };
    for await (const { body, ...automation } of this.deployed(actor)) {
      if (!isUsedBy(body, credential)) continue;
      if (automation.isVisible) view.users.push({ kind: 'automation', name: automation.name });
      else view.hidden++;
    }
    for (const find of this.hooks.users) view.users.push(...(await find(actor, name)));
    return view;
  }

  private async *deployed(actor: Actor): AsyncGenerator<Deployed> {
    for (let after: string | undefined = ''; after !== undefined;) {
      const page: Deployed[] = await this.db.rows<Deployed>(
        `SELECT a.name, ${visibleTo(actor, 'a.id')} AS "isVisible", d.body FROM ${DEPLOYED_DOCUMENTS}
         WHERE a.organization_id = $1 AND a.name > $2 ORDER BY a.name LIMIT $3`,
        [actor.organizationId, after, PAGE_SIZE],
      );
      yield* page;
      after = page[PAGE_SIZE - 1]?.name;
    }
  }
}

function isUsedBy({ nodes, triggers = {} }: Automation, credential: Credential): boolean {
  const verifies = Object.values(triggers).some(
    (trigger) => trigger.kind === 'webhook' && trigger.verify?.credential === credential.name,
  );
  return verifies || allNodes(nodes).some((node) => mayUse(node, credential));
}

/** A name or a URL that is only known at run time counts if it could lead to the credential. */
function mayUse({ type, credential: named, input }: AutomationNode, stored: Credential): boolean {
  const { name, isDefault } = stored;
  if (named !== undefined) return named === name || name.startsWith(credentialPrefix(named) ?? '\0');
  if (!isDefault || !type.startsWith('http.') || typeof input?.url !== 'string') return false;
  const [start = '', template] = input.url.split('{{');
  const mayLieBelow = (base: string): boolean =>
    start.startsWith(base) || (template !== undefined && base.startsWith(start));
  return start.startsWith('/') || baseUrlsOf(stored).some(mayLieBelow);
}
