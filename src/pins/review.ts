import { z } from 'zod';
import { type Actor, hasRole, isSignedIn, requireRole } from '../auth/actor.js';
import { Refusal } from '../common/refusal.js';
import type { Transaction } from '../infra/database/sql.js';
import { findPinned, type Pinned, type Wording } from './pins.js';
import { requireUnused, usersOf } from './users.js';

export const marksChangeSchema = z
  .strictObject({
    requiresApproval: z.boolean().optional().describe('Whatever a policy says. Only a signed-in admin clears it.'),
    readOnly: z.boolean().optional().describe('Makes a write a read. Only a signed-in admin sets it.'),
  })
  .refine((change) => Object.keys(change).length > 0, 'Give requiresApproval or readOnly');

/** Of a server or an API. */
export const sourceName = z
  .string()
  .max(64)
  .regex(/^[a-z0-9]+(-+[a-z0-9]+)*$/, 'Expected lowercase letters, digits and inner hyphens');

export const removalSchema = z.strictObject({ force: z.stringbool().default(false) });

export type MarksChange = z.infer<typeof marksChangeSchema>;

export function requirePinned<Definition>(
  all: readonly Pinned<Definition>[],
  name: string,
  wording: Wording,
): Pinned<Definition> {
  const found = findPinned(all, name);
  if (found) return found;
  throw new Refusal(
    'absent',
    `${wording.code}_NOT_FOUND`,
    `The ${wording.source} has no ${wording.action} of this name.`,
  );
}

/** The list after a change, and the marks that differ. Undefined if none does. Throws if the actor may not make it. */
export function applyMarks<Definition>(
  actor: Actor,
  all: readonly Pinned<Definition>[],
  name: string,
  change: MarksChange,
  wording: Wording,
): { all: Pinned<Definition>[]; marks: MarksChange } | undefined {
  const pinned = requirePinned(all, name, wording);
  if (!pinned.pin) throw rejected(pinned, wording);
  const differs = ([mark, value]: [string, unknown]): boolean => value !== Boolean(pinned[mark as keyof MarksChange]);
  const marks: MarksChange = Object.fromEntries(Object.entries(change).filter(differs));
  if (marks.requiresApproval === false) requireSignedInAdmin(actor);
  if (marks.readOnly) requireSignedInAdmin(actor, 'say that a write only reads');
  if (Object.keys(marks).length === 0) return undefined;
  return { all: all.map((each) => (each === pinned ? { ...each, ...marks } : each)), marks };
}

/** Pins what is listed now, if that is the change that the person saw. Undefined for one that is gone. */
export function acceptOffer<Definition>(
  actor: Actor,
  pinned: Pinned<Definition>,
  hash: string,
  wording: Wording,
): Pinned<Definition> | undefined {
  const { name, offer, requiresApproval, readOnly } = pinned;
  if (offer?.rejection) throw rejected(pinned, wording);
  if (offer?.hash !== hash) {
    throw new Refusal('conflict', wording.staleCode, `This is not the change that the ${wording.action} is held for.`, {
      hint: `Read the ${wording.source} again and review its drift.`,
    });
  }
  const { definition } = offer;
  // Forgetting one forgets that it needs approval, should it come back.
  if (!definition && requiresApproval) requireSignedInAdmin(actor);
  // An admin called the old definition a read, and only an admin says so of the new one.
  const staysRead = readOnly && hasRole(actor, 'admin');
  return definition && { name, requiresApproval, ...(staysRead && { readOnly }), pin: { hash, definition } };
}

/** Throws unless the actor may remove this server or API. Gives the names of what uses it. */
export async function requireRemovable(
  tx: Transaction,
  actor: Actor,
  { name, pinned, force }: { name: string; pinned: readonly Pinned<unknown>[]; force: boolean },
  wording: Wording,
): Promise<string[]> {
  // Added anew, they would no longer ask.
  if (pinned.some(({ requiresApproval }) => requiresApproval)) requireSignedInAdmin(actor);
  const users = await usersOf(tx, actor, wording.connectorOf(name));
  if (!force) requireUnused(users, name, wording.inUseCode);
  return users.map((user) => user.name);
}

function requireSignedInAdmin(actor: Actor, deed = 'clear requiresApproval, or remove a tool that has it'): void {
  if (!isSignedIn(actor)) {
    throw new Refusal('forbidden', 'SIGN_IN_REQUIRED', `An API key cannot ${deed}.`, {
      hint: 'An admin does it, signed in.',
    });
  }
  requireRole(actor, 'admin');
}

function rejected({ offer }: Pinned<unknown>, { action, code }: Wording): Refusal {
  return new Refusal('conflict', `${code}_REJECTED`, `The ${action} is rejected: ${offer?.rejection}.`);
}
