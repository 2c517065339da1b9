import type { AnyNode } from 'acorn';
import type { PlannedNode } from '../plan/plan.js';
import type { Script } from '../syntax/script.js';
import { fixedOutcome, truthOf } from './constant.js';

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
}

const MAX_REQUIRED = 20;
const OPPOSITES: Partial<Record<string, string>> = { '!==': '===', '!=': '==' };

/** Whether a script can give another result each time that it runs. */
export function isChangeable({ free, dynamicNodes }: Script): boolean {
  return dynamicNodes || free.some(({ name }) => ['Date', 'Math', 'Intl', 'globalThis'].includes(name));
}

export function gateOf({ id, when, node, control }: PlannedNode): Gate | undefined {
  if (!when) return undefined;
  const script = when.template.single;
  const own: Gate = { fixed: fixedOutcome(when.template), question: `when:${id}`, negated: false, requires: [] };
  // A tolerant node's condition may throw, which is neither yes nor no, and the run goes on.
  if (node.onError === 'continue') return { ...own, fixed: script?.reads.length ? undefined : own.fixed };
  if (!script?.tree || own.fixed !== undefined || isChangeable(script)) return own;

  const sourceOf = ({ start, end }: AnyNode): string => script.source.slice(start, end);
  let test: AnyNode = script.tree;
  let negated = false;
  while (test.type === 'UnaryExpression' && test.operator === '!') [test, negated] = [test.argument, !negated];
  let question = JSON.stringify([sourceOf(test)]);
  let yes = true;
  if (test.type === 'BinaryExpression') {
    const opposite = OPPOSITES[test.operator];
    question = JSON.stringify([sourceOf(test.left), opposite ?? test.operator, sourceOf(test.right)]);
    yes = opposite === undefined;
  }
  const requires = control.slice(0, MAX_REQUIRED).filter((source) => truthOf(test, source) === !yes);
  return { question, negated: negated === yes, requires };
}
