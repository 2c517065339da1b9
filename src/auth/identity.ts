import type { Role } from './actor.js';

export interface OrganizationAccess {
  id: string;
  slug: string;
  name: string;
  role: Role;
}

/** Who is calling, before an organization is chosen. */
export interface Identity {
  person: { id: string; email: string; name: string; isFirstOwner: boolean };
  /** Those in which the person is not disabled. */
  organizations: OrganizationAccess[];
  /** Absent for a signed-in person. */
  key?: { id: string; name: string; expiresAt: number | null };
}
