import { Injectable } from '@nestjs/common';
import { BriefCache } from '../../infra/brief-cache.js';
import { Database } from '../../infra/database/database.js';
import type { Sql, Transaction } from '../../infra/database/sql.js';
import { type Policy, unsavedConfig } from './policy.js';

/** Configs by policy key. */
type SavedPolicies = ReadonlyMap<string, object>;

/** An organization's policies, for the code that enforces them. What it gives is shared: never alter it. */
@Injectable()
export class PoliciesService {
  private readonly byOrganization = new BriefCache<SavedPolicies>(10_000);

  constructor(private readonly db: Database) {}

  /** What holds now, saved or not. One query serves all of an organization's policies. Not for use in a transaction. */
  async get<Config extends object>(organizationId: string, policy: Policy<Config>): Promise<Config> {
    const saved = this.byOrganization.of(organizationId, () => this.saved(this.db, organizationId));
    return inForce(await saved, policy);
  }

  /** Like `get`, but uncached and through the given transaction. */
  async getIn<Config extends object>(sql: Sql, organizationId: string, policy: Policy<Config>): Promise<Config> {
    return inForce(await this.saved(sql, organizationId), policy);
  }

  async saved(sql: Sql, organizationId: string): Promise<SavedPolicies> {
    const rows = await sql.rows<{ key: string; config: object }>(
      'SELECT key, config FROM policies WHERE organization_id = $1',
      [organizationId],
    );
    return new Map(rows.map(({ key, config }) => [key, config]));
  }

  /** For the governance kind, which has made the checks. */
  async save(tx: Transaction, organizationId: string, key: string, config: object): Promise<void> {
    await tx.rows(
      `INSERT INTO policies (organization_id, key, config) VALUES ($1, $2, $3)
       ON CONFLICT (organization_id, key) DO UPDATE SET config = excluded.config, updated_at = now()`,
      [organizationId, key, JSON.stringify(config)],
    );
    tx.afterCommit(() => this.byOrganization.delete(organizationId));
  }
}

function inForce<Config extends object>(saved: SavedPolicies, policy: Policy<Config>): Config {
  return (saved.get(policy.key) as Config | undefined) ?? unsavedConfig(policy);
}
