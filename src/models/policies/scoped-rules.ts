import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { ROLES } from '../../auth/actor.js';
import { BriefCache } from '../../infra/brief-cache.js';
import { Database } from '../../infra/database/database.js';
import { id } from '../../infra/fields.js';
import type { SettingContext } from '../../settings/setting-kind.js';
import type { ModelCaller } from '../model-call.js';
import { invalidSetting } from '../providers/setting-issues.js';

export const MAX_RULES = 200;

export interface ScopedRule {
  scope: string;
  scopeId?: string;
  apiKeyId?: string;
}

/** Where a caller stands in the organization. A call without a person has only the default scope. */
export interface Standing {
  personId?: string;
  role?: string;
  teamIds: string[];
}

export const scopeId: z.ZodOptional<z.ZodString> = id
  .optional()
  .describe('The id of what the scope names, or the role.');

const WITHOUT_ID = ['default', 'org'];
const KNOWN_IDS: Record<string, string> = {
  user: 'SELECT person_id AS id FROM memberships WHERE organization_id = $1',
  team: 'SELECT id FROM teams WHERE organization_id = $1',
  project: 'SELECT id FROM projects WHERE organization_id = $1',
  apiKey: 'SELECT k.id FROM api_keys k JOIN memberships m USING (person_id) WHERE m.organization_id = $1',
};

export const subjectOf = (rule: ScopedRule): string | undefined => rule.apiKeyId ?? rule.scopeId;

/** Refuses a new rule that would never apply. A rule that was saved before may outlive its team or person. */
export async function checkScopes(
  { sql, actor }: SettingContext,
  before: { rules: ScopedRule[] },
  after: { rules: ScopedRule[] },
): Promise<void> {
  for (const [index, rule] of after.rules.entries()) {
    const { scope } = rule;
    const subject = subjectOf(rule);
    const refuse = (message: string): Error =>
      invalidSetting(`/config/rules/${index}/${rule.apiKeyId ? 'apiKeyId' : 'scopeId'}`, message);
    if (rule.apiKeyId && scope !== 'apiKey') throw refuse('Only the scope apiKey takes it');
    if (WITHOUT_ID.includes(scope) !== (subject === undefined))
      throw refuse(`The scope ${scope} ${subject ? 'takes no' : 'needs an'} id`);
    if (!subject || before.rules.some((saved) => saved.scope === scope && subjectOf(saved) === subject)) continue;
    const exists =
      scope === 'role'
        ? ROLES.some((role) => role === subject)
        : await sql.row(`SELECT FROM (${KNOWN_IDS[scope]}) known WHERE id = $2`, [actor.organizationId, subject]);
    if (!exists) throw refuse(`The organization has no such ${scope}`);
  }
}

/** The rules of the narrowest scope that has any for the caller: user, then team, role and default. */
export function narrowest<Rule extends ScopedRule>(rules: Rule[], { personId, role, teamIds }: Standing): Rule[] {
  const held = Object.entries({ user: [personId], team: teamIds, role: [role], default: [undefined] });
  const tiers = held.map(([scope, ids]) =>
    rules.filter((rule) => rule.scope === scope && (ids as unknown[]).includes(rule.scopeId)),
  );
  return tiers.find((tier) => tier.length > 0) ?? [];
}

@Injectable()
export class Standings {
  private readonly known = new BriefCache<Standing>(10_000);

  constructor(private readonly db: Database) {}

  of({ organizationId, personId }: ModelCaller): Promise<Standing> {
    if (!personId) return Promise.resolve({ teamIds: [] });
    const key = `${organizationId}/${personId}`;
    return this.known.of(key, () => this.load(organizationId, personId));
  }

  private async load(organizationId: string, personId: string): Promise<Standing> {
    const member = await this.db.row<{ role: string; teamIds: string[] }>(
      `SELECT role, ARRAY(SELECT t.id::text FROM teams t JOIN team_members tm ON tm.team_id = t.id
                          WHERE t.organization_id = $1 AND tm.person_id = $2) AS "teamIds"
       FROM memberships WHERE organization_id = $1 AND person_id = $2`,
      [organizationId, personId],
    );
    return { personId, teamIds: [], ...member };
  }
}
