import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { AuditService } from '../../audit/audit.service.js';
import type { Actor } from '../../auth/actor.js';
import { deploymentEditorsOnly } from '../../auth/deployment-editors.js';
import { IdentitiesService } from '../../auth/identities.service.js';
import { Organization } from '../../auth/organization.entity.js';
import { Person } from '../../auth/person.entity.js';
import { Refusal } from '../../common/refusal.js';
import { Config } from '../../infra/config/config.js';
import { Database } from '../../infra/database/database.js';
import type { Sql } from '../../infra/database/sql.js';
import { invalidInput } from '../../infra/input-issues.js';
import { Outbound } from '../../infra/outbound/outbound.js';
import { type SecretAddress, SecretStore } from '../../infra/secrets/secret-store.js';
import { lockAsAdmin } from '../members/member-rules.js';
import { SessionsService } from '../sessions/sessions.service.js';
import { causeOf, Issuers, type Registration } from './issuers.js';
import { SingleSignOn } from './single-sign-on.entity.js';

const line = z
  .string()
  .trim()
  .regex(/^[ -~]{1,2000}$/, 'Expected one line of ASCII text');

const fields = {
  issuer: line.pipe(z.url({ protocol: /^https?$/, error: 'Expected a URL such as https://accounts.example.com' })),
  clientId: line,
  domains: z
    .array(z.string().trim().toLowerCase().regex(z.regexes.domain, 'Expected a domain such as example.com'))
    .min(1)
    .max(100),
  defaultRole: z.enum(['admin', 'developer', 'editor', 'member']),
  allowsPasswords: z.boolean(),
};

export const signOnChangeSchema = z.strictObject({
  ...fields,
  clientSecret: line.optional().describe('Left out, it is kept, unless the issuer changes.'),
  defaultRole: fields.defaultRole.default('member'),
  allowsPasswords: fields.allowsPasswords.default(true),
});
export type SignOnChange = z.output<typeof signOnChangeSchema>;

export const signOnViewSchema = z.object({
  redirectUri: z.string().describe('Register it with the identity provider.'),
  settings: z
    .object({ ...fields, admitsOwners: z.boolean().describe('Once an owner has saved these settings.') })
    .nullable(),
});
export type SignOnView = z.infer<typeof signOnViewSchema>;

const secretOf = (ownerId: string): SecretAddress => ({ ownerId, record: 'single-sign-on' });

@Injectable()
export class SignOnSettingsService {
  constructor(
    private readonly db: Database,
    private readonly config: Config,
    private readonly audit: AuditService,
    private readonly secrets: SecretStore,
    private readonly outbound: Outbound,
    private readonly issuers: Issuers,
    private readonly sessions: SessionsService,
    private readonly identities: IdentitiesService,
  ) {}

  /** Each organization has its own, so that one issuer's code is never sent to another. */
  redirectUri(slug: string): string {
    return `${this.config.publicUrl}/api/auth/sso/${slug}/callback`;
  }

  /** The lock keeps a secret from being read with the issuer that it replaces. */
  registration(organizationId: string): Promise<Registration | undefined> {
    return this.db.transaction(async (tx) => {
      const settings = await tx.manager.findOne(SingleSignOn, {
        where: { organizationId },
        lock: { mode: 'pessimistic_read' },
      });
      const clientSecret = await this.secrets.get(tx, secretOf(organizationId));
      return settings && clientSecret
        ? { issuer: settings.issuer, clientId: settings.clientId, clientSecret }
        : undefined;
    });
  }

  async view({ organizationId }: Actor): Promise<SignOnView> {
    const { slug } = await this.db.manager.findOneByOrFail(Organization, { id: organizationId });
    const stored = await this.db.manager.findOneBy(SingleSignOn, { organizationId });
    return signOnViewSchema.parse({ redirectUri: this.redirectUri(slug), settings: stored });
  }

  async save(actor: Actor, { clientSecret: given, ...change }: SignOnChange): Promise<SignOnView> {
    const { organizationId } = actor;
    const clientSecret = await this.check(organizationId, change, given);
    await this.db.transaction(async (tx) => {
      const admin = await lockAsAdmin(tx, actor);
      const before = await tx.manager.findOneBy(SingleSignOn, { organizationId });
      const kept = before?.issuer === change.issuer ? before : undefined;
      if (before && !kept) {
        await tx.manager.delete(SingleSignOn, organizationId);
        await this.sessions.endSignOns(tx, organizationId);
      }
      const person = await tx.manager.findOneByOrFail(Person, { id: actor.personId });
      const isDeploymentEditor = this.identities.isDeploymentEditor(person);
      const added = change.domains.filter((domain) => !before?.domains.includes(domain));
      if (!isDeploymentEditor) await requireUnshared(tx, organizationId, added);
      const admitsOwners = kept?.admitsOwners || admin.role === 'owner';
      const admitsDeploymentEditors = kept?.admitsDeploymentEditors || isDeploymentEditor;
      await tx.manager.upsert(SingleSignOn, { ...change, organizationId, admitsOwners, admitsDeploymentEditors }, [
        'organizationId',
      ]);
      await this.secrets.put(tx, secretOf(organizationId), clientSecret);
      await this.sessions.endBarredPasswords(tx, organizationId);
      await this.audit.record(tx, actor, 'single_sign_on.saved', organizationId, {
        ...change,
        hasNewSecret: Boolean(given),
      });
    });
    return this.view(actor);
  }

  remove(actor: Actor): Promise<void> {
    const { organizationId } = actor;
    return this.db.transaction(async (tx) => {
      await lockAsAdmin(tx, actor);
      if (!(await tx.manager.delete(SingleSignOn, organizationId)).affected) return;
      await this.secrets.remove(tx, secretOf(organizationId));
      await this.sessions.endSignOns(tx, organizationId);
      await this.audit.record(tx, actor, 'single_sign_on.removed', organizationId);
    });
  }

  /** Gives the secret to store. A stored one never goes to another issuer. */
  private async check(
    organizationId: string,
    { issuer, clientId }: SignOnChange,
    given: string | undefined,
  ): Promise<string> {
    this.outbound.requireAllowed('issuer', issuer);
    const before = await this.registration(organizationId);
    const clientSecret = given ?? (before?.issuer === issuer ? before.clientSecret : undefined);
    if (!clientSecret) {
      throw invalidInput('INVALID_BODY', [
        { path: 'clientSecret', code: 'required', message: 'Required for a new issuer' },
      ]);
    }
    // An issuer that is down must not keep an admin from allowing passwords again.
    if (before?.issuer === issuer) return clientSecret;
    await this.issuers.discover({ issuer, clientId, clientSecret }).catch((error: unknown) => {
      throw new Refusal(
        'invalid',
        'SSO_ISSUER_UNUSABLE',
        `The issuer's metadata could not be read: ${causeOf(error)}.`,
        {
          hint: 'Give the address that /.well-known/openid-configuration is added to.',
        },
      );
    });
    return clientSecret;
  }
}

/** Nothing proves a domain, yet its people are sent to the issuer, which can then speak for their accounts. */
async function requireUnshared(sql: Sql, organizationId: string, domains: string[]): Promise<void> {
  const shared = await sql.row<{ domain: string }>(
    `SELECT domain FROM unnest($2::text[]) AS domain WHERE domain IN (
       SELECT unnest(domains) FROM single_sign_ons WHERE organization_id <> $1
       UNION SELECT split_part(email, '@', 2) FROM people p JOIN memberships m ON m.person_id = p.id
             WHERE p.id NOT IN (SELECT person_id FROM memberships WHERE organization_id = $1))`,
    [organizationId, domains],
  );
  if (shared) throw deploymentEditorsOnly(`add the domain ${shared.domain}, which another organization uses`);
}
