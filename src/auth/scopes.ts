import { Refusal } from '../common/refusal.js';
import type { Scope } from './scope-names.js';

/** Every scope of a list is needed. */
export type ScopeNeed = Scope | readonly Scope[] | { anyOf: readonly [Scope, ...Scope[]] };

/** Without `scopes`, the caller has all the rights of their role. */
export interface ScopeHolder {
  scopes?: readonly Scope[];
}

export interface ScopeShortfall {
  tools?: string[];
  requiredScopes: Scope[];
  grantedScopes: readonly Scope[];
}

/** For what every credential may ask, and what a service decides with `requireScope`. */
export const ANY_SCOPE: ScopeNeed = [];
export const TO_READ_OR_RUN: ScopeNeed = { anyOf: ['tale:mcp', 'tale:automations.run'] };

const INCLUDED_IN: Partial<Record<Scope, Scope>> = {
  'tale:automations.run': 'tale:automations.deploy',
  'tale:settings.read': 'tale:settings.write',
};

export function hasScope({ scopes }: ScopeHolder, scope: Scope): boolean {
  return !scopes || scopes.some((held) => held === scope || held === INCLUDED_IN[scope]);
}

/** What the holder lacks. It is undefined if they are admitted, and empty if no scope would admit them. */
function missingScopes(holder: ScopeHolder, need: ScopeNeed | undefined): Scope[] | undefined {
  if (!holder.scopes) return undefined;
  if (need === undefined) return [];
  if (typeof need === 'string') return hasScope(holder, need) ? undefined : [need];
  if ('anyOf' in need) return need.anyOf.some((scope) => hasScope(holder, scope)) ? undefined : [need.anyOf[0]];
  const missing = need.filter((scope) => !hasScope(holder, scope));
  return missing.length > 0 ? missing : undefined;
}

/** It comes after the check of the role. What declares no need is closed to every scoped key and token. */
export function requireScope(holder: ScopeHolder & { tool?: string }, need: ScopeNeed | undefined): void {
  const requiredScopes = missingScopes(holder, need);
  if (!requiredScopes) return;
  const tools = holder.tool ? [holder.tool] : undefined;
  throw new InsufficientScope({ tools, requiredScopes, grantedScopes: holder.scopes ?? [] });
}

/** Over MCP too it refuses the HTTP request, which tells a client to ask its person for more. */
export class InsufficientScope extends Refusal {
  constructor(readonly shortfall: ScopeShortfall) {
    const missing = shortfall.requiredScopes.join(' and ');
    const message = missing ? `This key or token lacks ${missing}.` : 'No scope allows this.';
    const hint = missing
      ? 'Sign in again and allow data.requiredScopes, or make a key that has them.'
      : 'Do it in the console, or with a key that has no scopes.';
    super('forbidden', 'INSUFFICIENT_SCOPE', message, { hint, data: { ...shortfall } });
  }
}
