import { Injectable } from '@nestjs/common';
import { AuditService } from '../audit/audit.service.js';
import type { Actor } from '../auth/actor.js';
import type { Identity } from '../auth/identity.js';
import { Refusal } from '../common/refusal.js';
import { Database } from '../infra/database/database.js';
import { Signals } from '../infra/database/signals.js';
import type { Sql, Transaction } from '../infra/database/sql.js';
import { hashValue, newId } from '../infra/ids.js';
import { invalidField } from '../infra/input-issues.js';
import { OrganizationCache } from '../infra/organization-cache.js';
import { Outbound } from '../infra/outbound/outbound.js';
import { SecretStore } from '../infra/secrets/secret-store.js';
import type { BegunConsent, Callback } from '../oauth/consent-routes.js';
import { consentFailed, Consents, unknownConsent } from '../oauth/consents.js';
import { type GrantState, GrantStore } from '../oauth/grant-store.js';
import { CredentialGrants, grantKeyOf } from './credential-grants.js';
import { CredentialHooks } from './credential-hooks.js';
import { type CredentialKind, TOKEN_KINDS } from './credential-kinds.js';
import type { CredentialChange, CredentialView, NewCredential } from './credential-schemas.js';
import { Credential, lackOf, reachOf, secretOfCredential } from './credential.entity.js';
import { findCredential } from './find-credential.js';
import { readChange } from './read-change.js';
import type { UsableCredential } from './usable-credential.js';

const BLANK = {
  baseUrl: '',
  apiKeyHeader: null,
  settings: {},
  hasSecret: false,
  grantId: null,
  hasConsent: false,
  isDefault: false,
  callsPerMinute: null,
};

@Injectable()
export class CredentialsService {
  private readonly cache: OrganizationCache<UsableCredential[]>;

  constructor(
    private readonly db: Database,
    private readonly secrets: SecretStore,
    private readonly grants: CredentialGrants,
    private readonly grantStore: GrantStore,
    private readonly consents: Consents,
    private readonly outbound: Outbound,
    private readonly audit: AuditService,
    private readonly hooks: CredentialHooks,
    signals: Signals,
  ) {
    this.cache = new OrganizationCache(signals, 'credentials', async (organizationId) =>
      (await this.all(organizationId)).map((credential) => grants.usable(credential)),
    );
  }

  /** For steps and validation. */
  usableBy(organizationId: string): Promise<UsableCredential[]> {
    return this.cache.of(organizationId);
  }

  /** For a step or a trigger. Throws an ActionError if there is none of this name and kind. */
  async named(organizationId: string, name: string | undefined, kind: CredentialKind): Promise<UsableCredential> {
    return findCredential(await this.usableBy(organizationId), name, [kind]);
  }

  /** As it is now, whatever is cached. */
  async require({ organizationId }: Actor, name: string, sql: Sql = this.db): Promise<Credential> {
    const credential = await sql.manager.findOneBy(Credential, { organizationId, name });
    if (!credential) throw new Refusal('absent', 'CREDENTIAL_NOT_FOUND', 'No credential has this name.');
    return credential;
  }

  async list({ organizationId }: Actor): Promise<CredentialView[]> {
    const states = await this.grantStore.statesOf(this.db, organizationId);
    return (await this.all(organizationId)).map((credential) => toView(credential, states));
  }

  create(actor: Actor, { name, kind, ...given }: NewCredential): Promise<CredentialView> {
    const { organizationId } = actor;
    if (given.secret === undefined && kind !== 'oauth2') {
      throw invalidField('secret', 'Required', 'invalid_type');
    }
    return this.change(actor, async (tx) => {
      if (await tx.manager.existsBy(Credential, { organizationId, name })) {
        throw new Refusal('conflict', 'CREDENTIAL_EXISTS', `A credential is already named ${name}.`);
      }
      const blank = { ...BLANK, id: newId('crd'), organizationId, name, kind, updatedAt: new Date() };
      return this.save(tx, actor, blank, given, 'created');
    });
  }

  update(actor: Actor, name: string, change: CredentialChange): Promise<CredentialView> {
    return this.change(actor, async (tx) =>
      this.save(tx, actor, await this.require(actor, name, tx), change, 'updated'),
    );
  }

  remove(actor: Actor, name: string): Promise<void> {
    return this.change(actor, async (tx) => {
      const credential = await this.require(actor, name, tx);
      await this.secrets.remove(tx, secretOfCredential(credential));
      if (credential.grantId) await this.grantStore.remove(tx, grantKeyOf(credential));
      await tx.manager.delete(Credential, { id: credential.id });
      await this.audit.record(tx, actor, 'credential.deleted', name);
    });
  }

  async authorize(actor: Actor, name: string): Promise<BegunConsent> {
    const credential = await this.require(actor, name);
    if (credential.settings.oauth2Config?.grantType !== 'authorization_code') {
      throw consentFailed('credential', 'Only an oauth2 credential with the grant authorization_code is authorized.');
    }
    return this.consents.begin(actor, this.grants.consentHolder(credential));
  }

  async finishAuthorizing(identity: Identity, callback: Callback): Promise<void> {
    const { actor, holder, grant } = await this.consents.finish('credential', identity, callback, async (id) => {
      const credential = await this.db.manager.findOneBy(Credential, { id, kind: 'oauth2' });
      return credential && this.grants.consentHolder(credential);
    });
    await this.change(actor, async (tx) => {
      if (!(await this.grantStore.lock(tx, holder))) throw unknownConsent('credential');
      const grantId = await this.grantStore.replace(tx, holder, grant);
      await tx.manager.update(Credential, { id: holder.id }, { grantId, hasConsent: true, updatedAt: new Date() });
      await this.audit.record(tx, actor, 'credential.authorized', holder.name);
    });
  }

  /** An organization's changes go one at a time, since they share its names and its default. */
  private change<Result>({ organizationId }: Actor, work: (tx: Transaction) => Promise<Result>): Promise<Result> {
    return this.db.transaction(async (tx) => {
      await tx.lock(`credentials ${organizationId}`);
      const result = await work(tx);
      await this.cache.changed(tx, organizationId);
      return result;
    });
  }

  private async save(
    tx: Transaction,
    actor: Actor,
    before: Credential,
    change: CredentialChange,
    what: 'created' | 'updated',
  ): Promise<CredentialView> {
    const { organizationId } = actor;
    const stored = before.hasSecret ? await this.secrets.get(tx, secretOfCredential(before)) : undefined;
    const rules = { outbound: this.outbound, connections: this.hooks.connections };
    const { credential, secret } = readChange(before, stored, change, rules);
    if (before.hasSecret) await this.secrets.remove(tx, secretOfCredential(before));
    if (secret !== undefined) await this.secrets.put(tx, secretOfCredential(credential), secret);
    if (TOKEN_KINDS.some((kind) => kind === credential.kind) && !keepsGrant(before, credential, secret === stored)) {
      credential.grantId = await this.grantStore.replace(tx, grantKeyOf(before));
      credential.hasConsent = false;
    }
    if (change.isDefault) await tx.manager.update(Credential, { organizationId }, { isDefault: false });
    await tx.manager.save(Credential, credential);
    const { name, kind, isDefault, callsPerMinute } = credential;
    const secretEntered = change.secret !== undefined || Boolean(change.oauth2Config?.clientSecret);
    const details = { kind, origin: reachOf(credential), isDefault, callsPerMinute, secretEntered };
    await this.audit.record(tx, actor, `credential.${what}`, name, details);
    return toView(credential, await this.grantStore.statesOf(tx, organizationId));
  }

  private all(organizationId: string): Promise<Credential[]> {
    return this.db.manager.find(Credential, { where: { organizationId }, order: { name: 'ASC' } });
  }
}

/** Tokens were issued to one client, with these scopes, for these origins. A new client secret does not end a consent. */
function keepsGrant(before: Credential, after: Credential, isSameSecret: boolean): boolean {
  if (before.grantId === null || reachOf(before) !== reachOf(after)) return false;
  const asked = ({ settings }: Credential): string => hashValue({ ...settings, otherBaseUrls: [] });
  return asked(before) === asked(after) && (isSameSecret || before.hasConsent);
}

function toView(credential: Credential, grants: Map<string, GrantState>): CredentialView {
  const { name, kind, baseUrl, apiKeyHeader, settings, hasSecret, isDefault, callsPerMinute, grantId } = credential;
  const { refusal = null, endsAt = null } = grants.get(grantId ?? '') ?? {};
  return {
    name,
    kind,
    baseUrl,
    apiKeyHeader,
    ...settings,
    hasSecret,
    lacks: lackOf(credential),
    lastError: refusal,
    accessEndsAt: endsAt,
    isDefault,
    callsPerMinute,
    updatedAt: credential.updatedAt.getTime(),
  };
}
