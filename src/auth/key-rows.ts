import { IsNull } from 'typeorm';
import type { Transaction } from '../infra/database/sql.js';
import { ApiKey } from './api-key.entity.js';

type NewKey = Pick<ApiKey, 'id' | 'personId' | 'name' | 'hash'> &
  Partial<Pick<ApiKey, 'scopes' | 'expiresAt' | 'endedIn' | 'onlyIn'>>;

export async function insertKey(tx: Transaction, key: NewKey): Promise<void> {
  await tx.manager.insert(ApiKey, key);
}

/** False if it was revoked already. */
export async function revokeKey(tx: Transaction, id: string): Promise<boolean> {
  const { affected } = await tx.manager.update(ApiKey, { id, revokedAt: IsNull() }, { revokedAt: new Date() });
  return Boolean(affected);
}

export async function revokeKeysOf(tx: Transaction, personId: string): Promise<void> {
  await tx.manager.update(ApiKey, { personId, revokedAt: IsNull() }, { revokedAt: new Date() });
}

/** Ends one of a person's keys in the organization, or all of them. Gives the ids of those that this ended. */
export async function endKeys(
  tx: Transaction,
  organizationId: string,
  personId: string,
  keyId?: string,
): Promise<string[]> {
  const ended = await tx.rows<{ id: string }>(
    `UPDATE api_keys SET ended_in = array_append(ended_in, $1)
     WHERE person_id = $2 AND ($3::text IS NULL OR id = $3) AND revoked_at IS NULL AND $1 <> ALL(ended_in)
     RETURNING id`,
    [organizationId, personId, keyId ?? null],
  );
  return ended.map(({ id }) => id);
}
