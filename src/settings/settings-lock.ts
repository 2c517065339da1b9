import type { Transaction } from '../infra/database/sql.js';
import type { SettingKind } from './setting-kind.js';

/**
 * Lets one transaction at a time, in any process, change an organization's settings of one kind. A row lock would not
 * do: a resource that is being created has no row, and a kind's rules may span its resources.
 */
export async function lockKind(
  tx: Transaction,
  organizationId: string,
  { name, scope }: Pick<SettingKind, 'name' | 'scope'>,
): Promise<void> {
  await tx.lock(`settings/${name}/${scope === 'deployment' ? '' : organizationId}`);
}
