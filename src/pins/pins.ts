import type { JsonObject } from '../common/json.js';

/** What a server or a document lists under a name. With neither a definition nor a rejection, it lists nothing. */
export interface Offer<Definition> {
  hash: string;
  definition?: Definition;
  rejection?: string;
  /** What was rejected, to show how it differs from the pin. */
  unsound?: JsonObject;
}

/** What people have said of a tool or an operation. */
export interface Marks {
  requiresApproval: boolean;
  /** An admin has said that it only reads. */
  readOnly?: boolean;
}

/** A tool of an MCP server, or an operation of an API. */
export interface Pinned<Definition> extends Marks {
  name: string;
  /** What automations are checked against. One that was never sound has none. */
  pin?: { hash: string; definition: Definition };
  /** Present while anything but the pin is listed. It is then not called. */
  offer?: Offer<Definition>;
}

/** How messages and codes speak of a family's actions. */
export interface Wording {
  /** `tool` or `operation`. */
  action: string;
  /** What lists them, as in `server`. */
  source: string;
  /** Starts the codes of refusals, as in `MCP_TOOL`. */
  code: string;
  staleCode: string;
  inUseCode: string;
  connectorOf: (source: string) => string;
  /** Starts the actions of audit rows. */
  audit: string;
  /** The console's page for a source, less its name. */
  page: string;
}

/** The most names that an audit row lists. */
export const MAX_AUDITED = 100;

const NOT_LISTED = { hash: 'removed' };

const byName = new WeakMap<readonly Pinned<unknown>[], Map<string, Pinned<unknown>>>();

export function findPinned<Definition>(
  all: readonly Pinned<Definition>[],
  name: string,
): Pinned<Definition> | undefined {
  if (!byName.has(all)) byName.set(all, new Map(all.map((each) => [each.name, each])));
  return byName.get(all)!.get(name) as Pinned<Definition> | undefined;
}

/** A new one is pinned. One that is gone keeps its pin, so that it cannot come back changed and pass for new. */
export function reconcile<Definition>(
  known: readonly Pinned<Definition>[],
  offers: ReadonlyMap<string, Offer<Definition>>,
): Pinned<Definition>[] {
  const listed = [...offers].map(([name, offer]): Pinned<Definition> => {
    const { offer: _earlier, ...kept } = findPinned(known, name) ?? { name, requiresApproval: false };
    if (kept.pin) return kept.pin.hash === offer.hash ? kept : { ...kept, offer };
    const { hash, definition } = offer;
    return definition ? { ...kept, pin: { hash, definition } } : { ...kept, offer };
  });
  const gone = known.filter(({ name, pin }) => pin && !offers.has(name));
  return [...listed, ...gone.map((each) => ({ ...each, offer: NOT_LISTED }))];
}

export function samePins(a: readonly Pinned<unknown>[], b: readonly Pinned<unknown>[]): boolean {
  const states = (all: readonly Pinned<unknown>[]): string[] =>
    all.map(({ name, pin, offer }) => `${pin?.hash} ${offer?.hash} ${name}`).sort();
  return states(a).join('\n') === states(b).join('\n');
}

export function isHeld({ pin, offer }: Pinned<unknown>): boolean {
  return Boolean(pin && offer);
}

/** The names of those that are held for a change that was not known before. */
export function newlyHeld(before: readonly Pinned<unknown>[], after: readonly Pinned<unknown>[]): string[] {
  const known = new Set(before.map(({ name, offer }) => `${offer?.hash} ${name}`));
  return after.filter((each) => isHeld(each) && !known.has(`${each.offer?.hash} ${each.name}`)).map(({ name }) => name);
}

/** Why steps cannot call it now. */
export function whyHeld({ name, offer }: Pinned<unknown>, { action, source }: Wording): string | undefined {
  if (!offer) return undefined;
  if (offer.rejection) return `The ${action} "${name}" has changed and is now rejected: ${offer.rejection}.`;
  if (!offer.definition) return `The ${source} no longer lists the ${action} "${name}".`;
  return `The ${action} "${name}" is held: its definition has changed since it was pinned.`;
}

/** Whether a call that was let through by the earlier marks might have had to wait by these. */
export function isStricter(now: Marks, earlier: Marks): boolean {
  return (now.requiresApproval && !earlier.requiresApproval) || Boolean(earlier.readOnly && !now.readOnly);
}

/** As a live action says it. */
export function approvalOf({ requiresApproval }: Marks, effect: string): 'always' | 'default' | undefined {
  if (requiresApproval) return 'always';
  return effect === 'write' ? 'default' : undefined;
}

/** What was said of one server or API does not pass to another that takes its name. */
export function withoutReadMarks<Definition>(all: readonly Pinned<Definition>[]): Pinned<Definition>[] {
  return all.map(({ readOnly: _readOnly, ...each }) => each);
}
