import { Injectable } from '@nestjs/common';
import type { AdapterPayload } from 'oidc-provider';
import { HOUR_MS } from '../../common/time.js';
import { Database } from '../../infra/database/database.js';
import type { Transaction } from '../../infra/database/sql.js';
import { Upkeep } from '../../infra/queue/upkeep.js';
import { type SecretAddress, SecretStore } from '../../infra/secrets/secret-store.js';

export const CLIENT_ID_PREFIX = 'client';
const CLIENT_ID = /^client_[0-9a-f]+$/;

const secretOf = (id: string): SecretAddress => ({ ownerId: id, record: 'assistant-client' });

/** Clients that registered themselves. Anyone can, so one that nobody uses is removed. */
@Injectable()
export class AssistantClients {
  constructor(
    private readonly db: Database,
    private readonly secrets: SecretStore,
    upkeep: Upkeep,
  ) {
    upkeep.every(HOUR_MS, 'prune assistant clients', () => this.prune());
  }

  add(id: string, { client_secret: secret, ...metadata }: AdapterPayload): Promise<void> {
    return this.db.transaction(async (tx) => {
      await tx.rows(
        `INSERT INTO assistant_clients (id, metadata, kept_until) VALUES ($1, $2, now() + interval '1 day')`,
        [id, JSON.stringify(metadata)],
      );
      if (secret) await this.secrets.put(tx, secretOf(id), secret);
    });
  }

  async find(id: string): Promise<AdapterPayload | undefined> {
    if (!CLIENT_ID.test(id)) return undefined;
    const found = await this.db.row<{ metadata: AdapterPayload }>(
      'SELECT metadata FROM assistant_clients WHERE id = $1 AND kept_until > now()',
      [id],
    );
    return found && { ...found.metadata, client_secret: await this.secrets.get(this.db, secretOf(id)) };
  }

  /** Well past its connection's end, since a client that signs in again does not register again. */
  async keep(tx: Transaction, id: string): Promise<void> {
    await tx.rows(`UPDATE assistant_clients SET kept_until = now() + interval '180 days' WHERE id = $1`, [id]);
  }

  private prune(): Promise<void> {
    return this.db.transaction(async (tx) => {
      const removed = await tx.rows<{ id: string }>(
        'DELETE FROM assistant_clients WHERE kept_until < now() RETURNING id',
      );
      for (const { id } of removed) await this.secrets.remove(tx, secretOf(id));
    });
  }
}
