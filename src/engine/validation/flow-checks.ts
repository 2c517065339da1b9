import type { AnyNode } from 'acorn';
import { outputMayBeEmpty } from '../analysis/analysis-report.js';
import { constantOf, fixedOutcome } from '../analysis/constant.js';
import { examplePath } from '../analysis/example-path.js';
import { FALSE } from '../analysis/formulas.js';
import { findReaders, repeatsStatically } from '../analysis/readers.js';
import { type PlannedBlock, type PlannedNode, readsOfPrevious } from '../plan/plan.js';
import { parentOf } from '../syntax/parser.js';
import { comparedWith, readsFailure } from '../syntax/reads.js';
import type { Script } from '../syntax/script.js';
import type { Template } from '../syntax/template.js';
import type { Context } from './context.js';
import { quote, quoteAll } from './issues.js';
import { MAX_READS_JUDGED } from './null-checks.js';

const MAX_CAUSES = 6;

/** Conditions, loops, and nodes that never run or that nothing needs. */
export function checkFlow(context: Context): void {
  const { plan, flow, issues } = context;
  for (const planned of plan.all) {
    checkForEach(context, planned);
    checkConditions(context, planned);
    if (planned.block) checkBlockOutput(context, planned, planned.block);
    const isInDeadBlock = planned.parent && !flow.isReachable(planned.parent.id);
    if (!flow.isReachable(planned.id) && !isInDeadBlock) reportUnreachable(context, planned);
  }
  checkEmptyOutput(context, plan);
  // A broken reference or script may be the very reader that seems to be missing.
  if (issues.errors.length === 0) checkUnused(context);
}

function checkEmptyOutput({ plan, flow, issues }: Context, list: PlannedBlock, block?: PlannedNode): void {
  const { sites, reads } = list.output;
  if (!outputMayBeEmpty(list, flow, block) || sites.some(({ script }) => allowsForNoNode(script))) return;
  const { id: path, causes } = examplePath(plan, flow, flow.lacking(reads, flow.inside(block)));
  const occasion = causes.length > 0 ? `If ${causes.slice(0, MAX_CAUSES).join(' and ')},` : 'On some path';
  issues.add('OUTPUT_MAYBE_EMPTY', {
    message: `${occasion} none of the nodes that \`output\` reads gives one: ${quoteAll(reads)}.`,
    at: { pointer: `${block?.pointer ?? ''}/output` },
    nodeId: block?.id,
    params: { reads, path },
  });
}

function checkBlockOutput(context: Context, planned: PlannedNode, block: PlannedBlock): void {
  const { id: nodeId, node, pointer, sites } = planned;
  if (node.output !== undefined) return checkEmptyOutput(context, block, planned);
  const { all, output } = context.plan;
  const isRead =
    readsOfPrevious(planned).length > 0 ||
    sites.some(({ script }) => script.reads.some(({ root }) => root === 'output')) ||
    [...all, output].some((reader) =>
      reader.sites.some(({ script }) =>
        script.reads.some((read) => read.nodeId === nodeId && !readsFailure(read) && read.path.length > 1),
      ),
    );
  if (!isRead) return;
  context.issues.add('OUTPUT_MISSING', {
    message: `The block ${quote(nodeId)} has no \`output\`, so what is read of it is null.`,
    at: { pointer: `${pointer}/output`, subject: 'missing' },
    nodeId,
  });
}

/** Whether an expression over nodes has an answer of its own for when none of them ran, as with `?? []` or `!== null`. */
function allowsForNoNode({ reads }: Script): boolean {
  if (reads.some(readsFailure)) return true;
  const nodeReads = reads.filter(({ nodeId }) => nodeId !== undefined).slice(0, MAX_READS_JUDGED);
  const readsNode = ({ start, end }: AnyNode): boolean =>
    nodeReads.some(({ head }) => head.start >= start && head.end <= end);
  const decides = (node: AnyNode): boolean => {
    const parent = parentOf(node);
    if (!parent) return false;
    if (parent.type === 'UnaryExpression' && parent.operator === '!') return true;
    if (parent.type === 'CallExpression' && 'name' in parent.callee && parent.callee.name === 'Boolean') return true;
    if (comparedWith(node)) return true;
    if (parent.type === 'ConditionalExpression' && parent.test === node) return true;
    if (parent.type === 'LogicalExpression' && parent.operator !== '&&' && !readsNode(parent.right)) return true;
    return decides(parent);
  };
  return nodeReads.some(({ tail }) => decides(tail));
}

function whyNotList({ single, units }: Template): [reason: string, message: string] | undefined {
  if (units.length === 0) return ['not-a-template', '`forEach` is plain text, not a template.'];
  if (units.some(({ error }) => error)) return undefined;
  if (!single) return ['mixed-text', '`forEach` has more than one template or has text around it, so it gives text.'];
  const constant = constantOf(single.tree!);
  return constant && !Array.isArray(constant.value)
    ? ['constant', '`forEach` is a constant, and not a list.']
    : undefined;
}

function checkForEach({ issues }: Context, { id: nodeId, forEach }: PlannedNode): void {
  const [reason, message] = (forEach && whyNotList(forEach.template)) ?? [];
  if (!forEach || !reason || !message) return;
  issues.add('FOREACH_NOT_ARRAY', { message, at: { pointer: forEach.pointer }, nodeId, params: { reason } });
}

function checkConditions({ issues, isStored }: Context, planned: PlannedNode): void {
  const { id: nodeId } = planned;
  for (const field of ['when', 'failWhen', 'repeatUntil'] as const) {
    const condition = planned[field];
    if (!condition || condition.template.units.some(({ error }) => error)) continue;
    const details = { at: { pointer: condition.pointer }, nodeId };
    const value = fixedOutcome(condition.template);
    if (!condition.template.single && !isStored) {
      issues.add('CONDITION_TEXT', {
        ...details,
        message: `\`${field}\` is more than one template, so it gives text, which counts as true.`,
      });
    } else if (value === false && field === 'repeatUntil') {
      issues.add('REPEAT_NEVER_TRUE', { ...details, message: '`repeatUntil` is always false, so every pass runs.' });
    } else if (value !== undefined) {
      const cause = condition.template.single ? '' : ': with text outside `{{ }}` it gives text, which is truthy';
      const message = `\`${field}\` is always ${value}${cause}.`;
      issues.add('CONDITION_CONSTANT', { ...details, message, params: { field, value } });
    } else if (field === 'repeatUntil' && repeatsStatically(planned)) {
      const message = '`repeatUntil` does not read `output`, so it gives the same answer after every pass.';
      issues.add('REPEAT_UNTIL_STATIC', { ...details, message });
    }
  }
}

function reportUnreachable({ flow, issues }: Context, { id: nodeId, pointer, node, data }: PlannedNode): void {
  const { supplied, considered } = flow.of(nodeId);
  const dead = data.filter((id) => !flow.isReachable(id));
  const report = (reason: string, cause: string, hint?: string): void => {
    const message = `${quote(nodeId)} never runs: ${cause}.`;
    issues.add('UNREACHABLE', { message, hint, at: { pointer }, nodeId, params: { reason } });
  };
  if (supplied === FALSE && dead.length > 0) {
    report('upstream', `it reads ${quoteAll(dead)}, which never runs`, 'Fix that node first.');
  } else if (supplied === FALSE) {
    report('upstream', `it reads ${quoteAll(data)}, which never all run together`);
  } else if (considered === FALSE) {
    const cause = `${quote(node.elseOf ?? '')} is never skipped by its own \`when\` while all that this node reads has run`;
    report('else', cause, "Check the partner's condition, and do not read the partner's output here.");
  } else {
    report('when', 'its `when` is never true once it is reached', 'Correct the condition, or remove the node.');
  }
}

function checkUnused({ plan, flow, catalog, issues }: Context): void {
  const readers = findReaders(plan);
  for (const { id: nodeId, node, pointer } of plan.all) {
    const { data, control, output } = readers.get(nodeId)!;
    // A transform that throws, or a `failWhen`, is a check on the run, whether or not anything reads it.
    const inert =
      node.type === 'transform' ? !/\bthrow\b/.test(node.code ?? '') : catalog.action(node.type)?.effect === 'read';
    if (
      !inert ||
      node.failWhen ||
      output ||
      !flow.isReachable(nodeId) ||
      [...data, ...control].some((id) => flow.isReachable(id))
    )
      continue;
    const message = `${quote(nodeId)} has no effect, and nothing that runs reads it.`;
    issues.add('UNUSED_NODE', { message, at: { pointer }, nodeId });
  }
}
