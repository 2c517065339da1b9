import { Injectable } from '@nestjs/common';
import { Database } from '../infra/database/database.js';
import { Signals } from '../infra/database/signals.js';
import { asEpochMs, type Sql, type Transaction } from '../infra/database/sql.js';
import { newId } from '../infra/ids.js';
import { type SecretAddress, SecretStore } from '../infra/secrets/secret-store.js';
import { NotificationsService } from '../notifications/notifications.service.js';
import { CONSENT_PATHS } from './consent-page.js';
import type { Grant, GrantHolder, GrantKey, GrantRefused } from './grant.js';

export interface GrantState {
  /** Why the issuer last refused it, until it gives a token again. */
  refusal: string | null;
  /** Set for a consent that came without a refresh token. */
  endsAt: number | null;
}

/** Its payload is the id of a grant that has new tokens. */
export const RENEWAL_SIGNAL = 'renewal';

const HOLDER_NAMES = { mcp: 'MCP server', credential: 'credential' };

function grantAddress({ kind, organizationId, grantId }: GrantKey): SecretAddress {
  return { ownerId: organizationId, record: `${kind}-grant/${grantId}` };
}

export function authorizationAddress({ kind, organizationId, id }: GrantKey): SecretAddress {
  return { ownerId: organizationId, record: `${kind}-authorization/${id}` };
}

/** Grants' rows, and their encrypted tokens. */
@Injectable()
export class GrantStore {
  constructor(
    private readonly db: Database,
    private readonly secrets: SecretStore,
    private readonly notifications: NotificationsService,
    private readonly signals: Signals,
  ) {}

  async read(key: GrantKey, sql: Sql = this.db): Promise<Grant | undefined> {
    const stored = await this.secrets.get(sql, grantAddress(key));
    return stored === undefined ? undefined : (JSON.parse(stored) as Grant);
  }

  async statesOf(sql: Sql, organizationId: string): Promise<Map<string, GrantState>> {
    const rows = await sql.rows<GrantState & { id: string }>(
      `SELECT id, refusal, ${asEpochMs('ends_at')} AS "endsAt" FROM oauth_grants WHERE organization_id = $1`,
      [organizationId],
    );
    return new Map(rows.map(({ id, ...state }) => [id, state]));
  }

  /** Ends the holder's grant and begins another, perhaps from a consent. The holder stores the id that this answers. */
  async replace(tx: Transaction, key: GrantKey, consented?: Grant): Promise<string> {
    await this.remove(tx, key);
    const grantId = newId('grt');
    const { refresh, expiresAt } = consented?.tokens ?? {};
    await tx.rows('INSERT INTO oauth_grants (id, organization_id, ends_at) VALUES ($1, $2, $3)', [
      grantId,
      key.organizationId,
      expiresAt && !refresh ? new Date(expiresAt) : null,
    ]);
    if (consented) await this.secrets.put(tx, grantAddress({ ...key, grantId }), JSON.stringify(consented));
    return grantId;
  }

  async remove(tx: Transaction, key: GrantKey): Promise<void> {
    await tx.rows('DELETE FROM oauth_grants WHERE id = $1', [key.grantId]);
    await this.secrets.remove(tx, grantAddress(key));
    await this.secrets.remove(tx, authorizationAddress(key));
  }

  /** Undefined once the grant has been replaced or removed. */
  lock(tx: Transaction, { grantId }: GrantKey): Promise<Pick<GrantState, 'refusal'> | undefined> {
    return tx.row('SELECT refusal FROM oauth_grants WHERE id = $1 FOR UPDATE', [grantId]);
  }

  saveRenewal(key: GrantKey, grant: Grant): Promise<void> {
    return this.db.transaction(async (tx) => {
      if (!(await this.clearRefusal(tx, key))) return;
      await this.secrets.put(tx, grantAddress(key), JSON.stringify(grant));
      await this.signals.send(tx, RENEWAL_SIGNAL, key.grantId);
    });
  }

  async clearRefusal(sql: Sql, { grantId }: GrantKey): Promise<boolean> {
    return Boolean(await sql.row('UPDATE oauth_grants SET refusal = NULL WHERE id = $1 RETURNING id', [grantId]));
  }

  /** Admins hear once of a grant that has worked and now does not. */
  saveRefusal(holder: GrantHolder, tried: Grant, { message, details, isFinal }: GrantRefused): Promise<void> {
    return this.db.transaction(async (tx) => {
      const row = await this.lock(tx, holder);
      // A worker that outlived its lease may have stored newer tokens meanwhile.
      if (!row || (await this.read(holder, tx))?.tokens?.access !== tried.tokens?.access) return;
      if (isFinal && tried.tokens) {
        await this.secrets.put(tx, grantAddress(holder), JSON.stringify({ ...tried, tokens: undefined }));
      }
      if (row.refusal !== null) return;
      const { kind, name, grantId, organizationId } = holder;
      const refusal = `${message} ${details.hint}`;
      await tx.rows('UPDATE oauth_grants SET refusal = $2 WHERE id = $1', [grantId, refusal]);
      if (!tried.tokens) return;
      await this.notifications.notifyAdmins(tx, organizationId, {
        kind: 'oauth.grant_ended',
        title: `The ${HOLDER_NAMES[kind]} ${name} has lost its access`,
        message: refusal,
        link: CONSENT_PATHS[kind].page,
      });
    });
  }
}
