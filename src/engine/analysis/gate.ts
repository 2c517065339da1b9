import type { AnyNode, BinaryExpression } from 'acorn';
import { loopSeenBy, type PlannedNode } from '../plan/plan.js';
import type { Root } from '../syntax/reads.js';
import type { Script } from '../syntax/script.js';
import { fixedOutcome, joinTruths, truthOf } from './constant.js';

/** A node's `when`, as far as it can be understood without running it. */
export interface Gate {
  /** Its outcome, if that is always the same. */
  fixed?: boolean;
  /** Gates with the same question get the same answer within a run. */
  question: string;
  /** The gate opens when the answer is no. */
  negated: boolean;
  /** Nodes that must have run for the answer to be yes. */
  requires: string[];
  /** The question is whether this node failed, and nothing else. */
  failureOf?: string;
  /** Outcomes that follow, whatever the answer, from a node having no output, or having failed. */
  forced?: { by: string; cause: 'absence' | 'failure'; opens: boolean }[];
}

const MAX_REQUIRED = 20;
const OPPOSITES: Partial<Record<string, string>> = { '!==': '===', '!=': '==' };
const LOOP_GIVING: Partial<Record<Root, 'forEach' | 'repeatUntil'>> = {
  item: 'forEach',
  index: 'forEach',
  previous: 'repeatUntil',
};

/** Whether a script can give another result each time that it runs. */
export function isChangeable({ free, dynamicNodes }: Script): boolean {
  return dynamicNodes || free.some(({ name }) => ['Date', 'Math', 'Intl', 'crypto', 'globalThis'].includes(name));
}

export function gateOf(planned: PlannedNode): Gate | undefined {
  const { id, when, node, control } = planned;
  if (!when) return undefined;
  const script = when.template.single;
  const own: Gate = { fixed: fixedOutcome(when.template), question: `when:${id}`, negated: false, requires: [] };
  const failureTest = script && failureTestOf(script);
  if (failureTest) return { ...own, ...failureTest };
  // A tolerant node's condition may throw, which is neither yes nor no, and the run goes on.
  if (node.onError === 'continue') return { ...own, fixed: script?.reads.length ? undefined : own.fixed };
  if (!script?.tree || own.fixed !== undefined || isChangeable(script)) return own;

  const sourceOf = ({ start, end }: AnyNode): string => script.source.slice(start, end);
  const { test, negated } = withoutNegations(script.tree);
  let question = [sourceOf(test)];
  let yes = true;
  if (test.type === 'BinaryExpression') {
    const opposite = OPPOSITES[test.operator];
    question = [sourceOf(test.left), opposite ?? test.operator, sourceOf(test.right)];
    yes = opposite === undefined;
  }
  // The same words ask something else in another loop.
  const loops = script.reads.map(({ root }) => {
    const kind = LOOP_GIVING[root];
    return kind && loopSeenBy(planned, 'when', kind)?.id;
  });
  const requires = control.slice(0, MAX_REQUIRED).filter((source) => truthOf(test, source) === !yes);
  return {
    question: JSON.stringify([question, loops]),
    negated: negated === yes,
    requires,
    forced: forcedBy(script, control),
  };
}

function forcedBy({ tree, reads }: Script, sources: string[]): Gate['forced'] {
  return sources.slice(0, MAX_REQUIRED).flatMap((by): NonNullable<Gate['forced']> => {
    const onAbsence = truthWithout(tree!, by, []);
    if (onAbsence !== undefined) return [{ by, cause: 'absence', opens: onAbsence }];
    const errors = reads.filter(({ nodeId, path }) => nodeId === by && /^error(,message|,reason)?$/.test(path.join()));
    const opens = truthWithout(
      tree!,
      by,
      errors.map(({ tail }) => tail),
    );
    return opens === undefined ? [] : [{ by, cause: 'failure', opens }];
  });
}

/** Whether a condition holds while the node `id` has no output, and the `present` reads give something. */
function truthWithout(tree: AnyNode, id: string, present: AnyNode[]): boolean | undefined {
  const { test, negated } = withoutNegations(tree);
  const isPresent = (node: AnyNode): boolean =>
    present.includes(node.type === 'ChainExpression' ? node.expression : node);
  let truth: boolean | undefined;
  if (test.type === 'LogicalExpression' && test.operator !== '??') {
    truth = joinTruths(test.operator, truthWithout(test.left, id, present), truthWithout(test.right, id, present));
  } else if (isNullTest(test) && isPresent(test.left)) truth = test.operator.startsWith('!');
  else truth = isPresent(test) || truthOf(test, id);
  return truth === undefined ? undefined : truth !== negated;
}

function isNullTest(node: AnyNode): node is BinaryExpression {
  if (node.type !== 'BinaryExpression' || !/^[=!]==?$/.test(node.operator)) return false;
  return node.right.type === 'Literal' && node.right.raw === 'null';
}

function withoutNegations(tree: AnyNode): { test: AnyNode; negated: boolean } {
  let test = tree;
  let negated = false;
  for (;;) {
    if (test.type === 'UnaryExpression' && test.operator === '!') [test, negated] = [test.argument, !negated];
    else if (
      test.type === 'CallExpression' &&
      'name' in test.callee &&
      test.callee.name === 'Boolean' &&
      test.arguments[0]
    )
      test = test.arguments[0];
    else return { test, negated };
  }
}

/** Understands `nodes.<id>.error`, alone or compared with null. */
function failureTestOf({ tree, reads: [read] }: Script): Pick<Gate, 'failureOf' | 'negated'> | undefined {
  if (!tree || read?.nodeId === undefined || read.path.join() !== 'error') return undefined;
  const { test, negated } = withoutNegations(tree);
  if (test === read.tail) return { failureOf: read.nodeId, negated };
  if (!isNullTest(test) || test.left !== read.tail) return undefined;
  return { failureOf: read.nodeId, negated: negated === test.operator.startsWith('!') };
}
