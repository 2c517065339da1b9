import type { Client } from './client.ts';

export const policyChange = (id: string, config: object) => ({ kind: 'governance', id, op: 'set', config });

/** The arguments of apply_settings for these changes, with the hashes that a plan gives now. */
export async function planned(client: Client, ...changes: object[]) {
  const plan = await client.call('plan_settings', { changes });
  return { changes, expected: Object.fromEntries(plan.changes.map(({ key, currentHash }) => [key, currentHash])) };
}

export async function applySettings(client: Client, ...changes: object[]) {
  return client.call('apply_settings', await planned(client, ...changes));
}

export const setPolicy = (client: Client, id: string, config: object) =>
  applySettings(client, policyChange(id, config));
