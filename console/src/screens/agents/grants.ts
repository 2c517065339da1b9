import type { Got } from '../../api/client';

export type ToolGroup = Got<'/api/v1/projects/{projectId}/agent-tools'>['groups'][number];

/** A group's own grant gives all its tools, also those that it gains later, unless some of them are named. */
export function isWhole(grants: string[], { id }: ToolGroup): boolean {
  return id !== null && grants.includes(id) && !grants.some((grant) => grant.startsWith(`${id}.`));
}

export function enabledIn(grants: string[], group: ToolGroup): string[] {
  const ids = group.tools.map(({ id }) => id);
  return isWhole(grants, group) ? ids : ids.filter((id) => grants.includes(id));
}

/** The grants, with those of one group replaced. */
export function withGroup(grants: string[], group: ToolGroup, chosen: string[]): string[] {
  const own = new Set([group.id, ...group.tools.map(({ id }) => id)]);
  return [...grants.filter((grant) => !own.has(grant) && !(group.id && grant.startsWith(`${group.id}.`))), ...chosen];
}

/** The grants of tools that are gone. */
export function unknownGrants(grants: string[], groups: ToolGroup[]): string[] {
  const known = new Set(groups.flatMap((group) => [group.id, ...group.tools.map(({ id }) => id)]));
  return grants.filter((grant) => !known.has(grant));
}
