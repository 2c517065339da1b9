import type { AnyNode, CallExpression, MemberExpression } from 'acorn';
import { COMPARISONS, operate, reachesRight } from '../syntax/operators.js';
import { staticKey } from '../syntax/reads.js';
import type { Template } from '../syntax/template.js';

/** The value that an expression has whenever it does not throw. Lists and objects are empty stand-ins. */
export interface Constant {
  value: unknown;
}

/** The rest of a member chain after a null: it is skipped, or it throws. */
const CUT_SHORT: Constant = { value: undefined };

/** Works out an expression that depends on nothing, or on nothing but the node `skipped` having been skipped. */
export function constantOf(node: AnyNode, skipped?: string): Constant | undefined {
  switch (node.type) {
    case 'Literal':
      return { value: node.value };
    case 'Identifier':
      return node.name === 'undefined' ? { value: undefined } : undefined;
    case 'TemplateLiteral':
      return node.expressions.length === 0 ? { value: node.quasis[0]?.value.cooked } : undefined;
    case 'ArrayExpression':
      return { value: [] };
    case 'ObjectExpression':
    case 'ArrowFunctionExpression':
      return { value: {} };
    case 'ChainExpression':
      return constantOf(node.expression, skipped);
    case 'MemberExpression':
    case 'CallExpression':
      return memberOfSkipped(node, skipped);
    case 'UnaryExpression': {
      const operand = constantOf(node.argument, skipped);
      if (operand && node.operator === '!') return { value: !operand.value };
      return typeof operand?.value === 'number' && node.operator === '-' ? { value: -operand.value } : undefined;
    }
    case 'LogicalExpression': {
      const left = constantOf(node.left, skipped);
      return left && reachesRight(node.operator, left.value) ? constantOf(node.right, skipped) : left;
    }
    case 'ConditionalExpression': {
      const test = constantOf(node.test, skipped);
      return test && constantOf(test.value ? node.consequent : node.alternate, skipped);
    }
    case 'BinaryExpression': {
      const comparison = COMPARISONS[node.operator];
      return comparison && operate(comparison, constantOf(node.left, skipped), constantOf(node.right, skipped));
    }
    default:
      return undefined;
  }
}

/** Whether an expression is always truthy or always falsy. */
export function truthOf(node: AnyNode, skipped?: string): boolean | undefined {
  if (node.type === 'LogicalExpression' && node.operator !== '??')
    return joinTruths(node.operator, truthOf(node.left, skipped), truthOf(node.right, skipped));
  const constant = constantOf(node, skipped);
  return constant && Boolean(constant.value);
}

/** Undefined stands for "either". */
export function joinTruths(operator: '&&' | '||', left?: boolean, right?: boolean): boolean | undefined {
  const decisive = operator === '||';
  if (left === decisive || right === decisive) return decisive;
  return left === right ? left : undefined;
}

/** The fixed outcome of a condition, if it has one. Text around an expression makes it always true. */
export function fixedOutcome({ single, parts }: Template): boolean | undefined {
  if (single) return single.tree && truthOf(single.tree);
  return parts.some((part) => typeof part === 'string') ? true : undefined;
}

function memberOfSkipped(node: MemberExpression | CallExpression, skipped?: string): Constant | undefined {
  if (skipped === undefined) return undefined;
  if (node.type === 'MemberExpression' && isMember(node, 'output') && isMember(node.object, skipped)) {
    const { object: root } = node.object;
    if (root.type === 'Identifier' && root.name === 'nodes') return { value: null };
  }
  const holder = constantOf(node.type === 'MemberExpression' ? node.object : node.callee, skipped);
  return holder && holder.value == null ? CUT_SHORT : undefined;
}

function isMember(node: AnyNode, key: string): node is MemberExpression {
  return node.type === 'MemberExpression' && staticKey(node.property, node.computed) === key;
}
