import type { JsonSchema } from '../../common/json.js';
import { LIMITS } from '../../common/limits.js';
import { isPaging, type Plan, type PlannedBlock, type PlannedNode } from '../plan/plan.js';
import { toSchema } from '../types/describe.js';
import type { PlanTypes } from '../types/infer-plan.js';
import type { Flow } from './flow.js';
import { FALSE, TRUE } from './formulas.js';
import { findPaths, type Paths, type SkipReason } from './paths.js';
import { findReaders, type Readers, repeatsStatically } from './readers.js';

type FailureReason =
  'external' | 'input-contract' | 'code' | 'expression' | 'iteration' | 'subautomation' | 'block' | 'fail-when';

interface Skip {
  reason: SkipReason;
  via?: string;
  /** The condition or failure that it goes back to. */
  root?: { atom: string; nodeId: string };
}

export interface IssueCounts {
  errors: number;
  warnings: number;
}

interface NodeAnalysis {
  id: string;
  /** The block that it stands in. `index` and `order` count within that. */
  parent?: string;
  index: number;
  order: number;
  reachable: boolean;
  alwaysRuns: boolean;
  maySkip: Skip[];
  mayFail: boolean;
  failureReasons: FailureReason[];
  failureHandling: 'halts' | 'continues' | 'fails-block';
  iteration?: { kind: 'forEach'; item: JsonSchema } | { kind: 'repeat'; maxRepeats: number; static: boolean };
  reads: { data: string[]; control: string[]; elseOf?: string };
  readBy: Readers;
  issues: IssueCounts;
}

export interface Analysis {
  version: 1;
  nodes: Record<string, NodeAnalysis>;
  paths: Paths & { halts: { nodeId: string; reasons: FailureReason[] }[] };
  output: { reads: string[]; maybeEmpty: boolean };
}

/** For a plan without a cycle. */
export function reportAnalysis(
  plan: Plan,
  flow: Flow,
  types: PlanTypes,
  issuesOf: (id: string) => IssueCounts,
): Analysis {
  const readers = findReaders(plan);
  const nodes = new Map<string, NodeAnalysis>();
  for (const planned of plan.all) {
    const { id, index, order, node, data, control, parent } = planned;
    const untolerated = parent ? 'fails-block' : 'halts';
    const reachable = flow.isReachable(id);
    nodes.set(id, {
      id,
      ...(parent && { parent: parent.id }),
      index,
      order,
      reachable,
      alwaysRuns: flow.alwaysRuns(id),
      maySkip: skipsOf(planned, flow, nodes),
      mayFail: reachable,
      failureReasons: failureReasonsOf(planned),
      failureHandling: node.onError === 'continue' ? 'continues' : untolerated,
      ...iterationOf(planned, types),
      reads: node.elseOf === undefined ? { data, control } : { data, control, elseOf: node.elseOf },
      readBy: readers.get(id)!,
      issues: issuesOf(id),
    });
  }
  const halts = [...nodes.values()]
    .filter(({ mayFail, failureHandling }) => mayFail && failureHandling === 'halts')
    .map(({ id, failureReasons }) => ({ nodeId: id, reasons: failureReasons }));
  return {
    version: 1,
    nodes: Object.fromEntries(nodes),
    paths: { ...findPaths(plan, flow), halts },
    output: { reads: plan.output.reads, maybeEmpty: outputMayBeEmpty(plan, flow) },
  };
}

/** Whether on some path none of the nodes that `output` reads has run, even if it has a fallback for that. */
export function outputMayBeEmpty({ output: { reads } }: PlannedBlock, flow: Flow, block?: PlannedNode): boolean {
  if (reads.length === 0 || reads.some((id) => flow.alwaysRuns(id))) return false;
  return flow.happens(flow.lacking(reads, flow.inside(block)));
}

function skipsOf(
  { id, node, data, parent }: PlannedNode,
  flow: Flow,
  earlier: ReadonlyMap<string, NodeAnalysis>,
): Skip[] {
  const { supplied, considered, skippedByWhen, started, ran } = flow.of(id);
  const skips: Skip[] = [];
  const reached = flow.inside(parent);
  const sources = supplied === reached ? [] : data.filter((via) => !flow.isThere(via, parent));
  for (const via of parent && reached !== TRUE ? [parent.id, ...sources] : sources) {
    skips.push({ reason: 'upstream', via, root: earlier.get(via)?.maySkip[0]?.root });
  }
  if (node.elseOf !== undefined && considered !== supplied) {
    skips.push({ reason: 'else', via: node.elseOf, root: { atom: `when:${node.elseOf}`, nodeId: node.elseOf } });
  }
  if (skippedByWhen !== FALSE) skips.push({ reason: 'when', root: { atom: `when:${id}`, nodeId: id } });
  if (ran !== started) skips.push({ reason: 'error', root: { atom: `fail:${id}`, nodeId: id } });
  return skips;
}

function failureReasonsOf(planned: PlannedNode): FailureReason[] {
  const { node, sites, forEach, repeatUntil, failWhen } = planned;
  const reasons: FailureReason[] = [];
  if (node.type === 'transform') reasons.push('code');
  else if (node.type === 'subautomation' || node.type === 'block') reasons.push(node.type);
  else reasons.push('external');
  if (node.type.includes('.')) reasons.push('input-contract');
  if (sites.some(({ field }) => field !== 'code')) reasons.push('expression');
  if (forEach || (repeatUntil && isPaging(planned))) reasons.push('iteration');
  if (failWhen) reasons.push('fail-when');
  return reasons;
}

function iterationOf(planned: PlannedNode, types: PlanTypes): Pick<NodeAnalysis, 'iteration'> {
  const item = types.nodes.get(planned.id)?.item;
  if (item) return { iteration: { kind: 'forEach', item: toSchema(item) } };
  if (!planned.repeatUntil) return {};
  const maxRepeats =
    planned.node.maxRepeats ?? (isPaging(planned) ? LIMITS.defaultPagingRepeats : LIMITS.defaultRepeats);
  return { iteration: { kind: 'repeat', maxRepeats, static: repeatsStatically(planned) } };
}
