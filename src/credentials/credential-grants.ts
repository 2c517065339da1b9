import { Injectable } from '@nestjs/common';
import { unreachable } from '../connectors/action-error.js';
import { Database } from '../infra/database/database.js';
import { Outbound } from '../infra/outbound/outbound.js';
import { SecretStore } from '../infra/secrets/secret-store.js';
import type { ConsentHolder } from '../oauth/consents.js';
import type { GrantHolder, GrantKey, TokenSource } from '../oauth/grant.js';
import { Grants } from '../oauth/grants.js';
import { OAuthClient } from '../oauth/oauth-client.js';
import { readServiceAccountKey, ServiceAccount } from '../oauth/service-account.js';
import { type Credential, secretOfCredential } from './credential.entity.js';
import { UsableCredential } from './usable-credential.js';

export function grantKeyOf({ id, organizationId, grantId }: Credential): GrantKey {
  return { kind: 'credential', id, organizationId, grantId: grantId ?? '' };
}

/** Gives a credential's record its secret, and the tokens that this buys. */
@Injectable()
export class CredentialGrants {
  constructor(
    private readonly db: Database,
    private readonly secrets: SecretStore,
    private readonly grants: Grants,
    private readonly outbound: Outbound,
  ) {}

  usable(record: Credential): UsableCredential {
    const holder =
      record.kind === 'oauth2' ? this.consentHolder(record) : this.holder(record, () => this.account(record));
    return new UsableCredential(record, {
      read: () => this.secretOf(record),
      accessToken: (refused) => this.grants.accessToken(holder, refused),
    });
  }

  /** For the kind `oauth2`. */
  consentHolder(record: Credential): ConsentHolder {
    const { oauth2Config } = record.settings;
    return this.holder(record, async () => new OAuthClient(this.outbound, oauth2Config!, await this.secretOf(record)));
  }

  private holder<Source extends TokenSource>(record: Credential, source: () => Promise<Source>): GrantHolder<Source> {
    return { ...grantKeyOf(record), name: record.name, source };
  }

  private async account(record: Credential): Promise<ServiceAccount> {
    const key = readServiceAccountKey((await this.secretOf(record)) ?? '');
    if (!key) throw unreachable('Its key has just been changed.');
    return new ServiceAccount(this.outbound, key, record.settings);
  }

  private secretOf(record: Credential): Promise<string | undefined> {
    return this.secrets.get(this.db, secretOfCredential(record));
  }
}
