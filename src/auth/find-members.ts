import type { Sql } from '../infra/database/sql.js';

export interface FoundMember {
  id: string;
  email: string;
  name: string;
}

/** Looks up active members by id or by email in any letter case, and gives the function that answers for each key. */
export async function findMembers(
  sql: Sql,
  organizationId: string,
  keys: readonly string[],
): Promise<(key: string) => FoundMember | undefined> {
  const members = await sql.rows<FoundMember>(
    `SELECT p.id, p.email, p.name FROM people p JOIN memberships m ON m.person_id = p.id
     WHERE m.organization_id = $1 AND m.role <> 'disabled' AND (p.id = ANY($2) OR p.email = ANY($2))`,
    [organizationId, keys.flatMap((key) => (key.includes('\0') ? [] : [key, key.toLowerCase()]))],
  );
  return (key) => members.find(({ id, email }) => id === key || email === key.toLowerCase());
}
