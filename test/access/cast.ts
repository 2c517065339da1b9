import { Client } from '../support/client.ts';
import type { Installation } from '../support/installation.ts';
import { signIn } from '../support/sign-in.ts';
import type { Caller } from './calls.ts';

/** A member by key and signed in, both naming the organization. */
export async function callersOf(tale: Installation, role: string, slug: string, member?: Caller): Promise<Caller[]> {
  const person = member ?? (await tale.addMember(role, slug));
  const [byKey, app] = [person, await signIn(tale, person.email)].map((client) => naming(client, slug));
  const facts = { id: person.id, email: person.email, role, byKey };
  return [Object.assign(byKey, facts, { door: 'key' }), Object.assign(app, facts, { door: 'signed-in' })];
}

export const naming = (client: Client, slug: string): Client => client.with({ 'x-organization-slug': slug });

export const nobody = (tale: Installation): Caller => new Client(tale.server.url);

/** These change with every request, or by themselves. */
const RESTLESS_TABLES = ['budget_buckets', 'sessions'];

/** Every stored row, as text. */
export async function storedRows(tale: Installation): Promise<Set<string>> {
  const tables = await tale.sql(
    `SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename <> ALL($1)`,
    [RESTLESS_TABLES],
  );
  const selects = tables.map(
    ({ tablename }) => `SELECT '${tablename} ' || (to_jsonb(t) - 'last_used_at')::text AS row FROM "${tablename}" t`,
  );
  return new Set((await tale.sql(selects.join(' UNION ALL '))).map(({ row }) => row));
}
