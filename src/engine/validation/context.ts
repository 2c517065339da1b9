import type { AnyNode } from 'acorn';
import type { Flow } from '../analysis/flow.js';
import type { Catalog } from '../catalog/action.js';
import type { Place } from '../document/issue.js';
import type { Plan, PlannedNode, Site } from '../plan/plan.js';
import type { Range } from '../syntax/parser.js';
import type { PlanTypes } from '../types/infer-plan.js';
import type { Children } from './children.js';
import type { Issues } from './issues.js';
import type { SchemaChecks } from './schema-checks.js';

/** What every check of a planned document works with. */
export interface Context {
  plan: Plan;
  flow: Flow;
  types: PlanTypes;
  catalog: Catalog;
  children: Children;
  schemas: SchemaChecks;
  issues: Issues;
  isStored?: boolean;
}

/** Every piece of JavaScript in the document, with its node if it has one. */
export function forEachSite(
  { all, output, concurrencyKey, labels }: Plan,
  visit: (site: Site, reader?: PlannedNode) => void,
): void {
  for (const planned of all) for (const site of planned.sites) visit(site, planned);
  for (const value of [output, concurrencyKey, labels]) for (const site of value?.sites ?? []) visit(site);
}

/** A stored version may be from when `credential` was literal text, in which nothing could be an error. */
export function isExempt({ isStored }: Context, { field }: Site): boolean {
  return isStored === true && field === 'credential';
}

export function placeIn(site: Site, range: Range = site.script.range): Place {
  return { pointer: site.pointer, range };
}

/** Where a piece of a site's syntax lies within its field. */
export function rangeOf({ script }: Site, { start, end }: AnyNode): Range {
  return [script.range[0] + start, script.range[0] + end];
}

/** The source at a range of a site's field. */
export function sourceAt({ script }: Site, [start, end]: Range): string {
  return script.source.slice(start - script.range[0], end - script.range[0]);
}
