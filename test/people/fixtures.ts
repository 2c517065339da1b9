import { randomUUID } from 'node:crypto';
import type { Answer, Client } from '../support/client.ts';
import type { Installation } from '../support/installation.ts';
import { signIn } from '../support/sign-in.ts';

export const outcome = ({ status, body }: Answer) => [status, body?.code];

/** A seeded member with a key, and `app` for their session. */
export async function signedInMember(tale: Installation, role: string, slug?: string) {
  const member = await tale.addMember(role, slug);
  return Object.assign(member, { app: await signIn(tale, member.email) });
}

/** An organization of its own, so that a test's policies and members touch no other test. */
export async function newOrganization(tale: Installation) {
  const slug = `org-${randomUUID().slice(0, 8)}`;
  return { slug, owner: await signedInMember(tale, 'owner', slug) };
}

export async function planPolicy(admin: Client, id: string, config: object) {
  const { changes } = await admin.call('plan_settings', { changes: [{ kind: 'governance', id, op: 'set', config }] });
  return changes[0];
}

export async function auditedActions(tale: Installation, slug: string) {
  const rows = await tale.sql(
    'SELECT action FROM audit_events e JOIN organizations o ON o.id = e.organization_id WHERE slug = $1 ORDER BY sequence',
    [slug],
  );
  return rows.map(({ action }) => action);
}
