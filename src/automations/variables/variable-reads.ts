import type { Automation } from '../../engine/document/automation.js';
import { type Plan, planning, type Site } from '../../engine/plan/plan.js';
import { isFollowedBy, isTestedForNull, type Read } from '../../engine/syntax/reads.js';

/** Stands for the name in a read such as `vars[key]`. */
export const ANY_VARIABLE = '*';
export const VARIABLE_NAME = /^[A-Za-z_]\w{0,63}$/;

export interface VariableRead {
  name: string;
  nodeId?: string;
  pointer: string;
  range: Read['range'];
  /** The document allows for its absence, as with `??` or `||`. */
  hasFallback: boolean;
}

export async function variableReadsOf(automation: Automation): Promise<VariableRead[]> {
  // Spares most documents from being parsed here.
  if (!JSON.stringify(automation).includes('vars')) return [];
  const plan: Plan = await planning(automation).inSlices();
  return [...plan.all.flatMap(({ id, sites }) => readsIn(sites, id)), ...readsIn(plan.output.sites)];
}

function readsIn(sites: readonly Site[], nodeId?: string): VariableRead[] {
  return sites.flatMap(({ pointer, script }) =>
    script.reads
      .filter(({ root }) => root === 'vars')
      .map((read) => ({
        name: read.path[0] ?? ANY_VARIABLE,
        nodeId,
        pointer,
        range: read.range,
        hasFallback: isTestedForNull(read) || isFollowedBy('||', read),
      })),
  );
}
