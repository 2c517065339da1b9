import type { AnyNode, Identifier, ObjectPattern } from 'acorn';
import { parentOf, type Range } from './parser.js';

const ROOTS = ['nodes', 'input', 'item', 'index', 'output', 'previous', 'vars', 'run'] as const;
export type Root = (typeof ROOTS)[number];

/** One statically named read of something in a template's or a transform's scope. */
export interface Read {
  root: Root;
  /** For the root `nodes`: the node that is read. */
  nodeId?: string;
  /**
   * The members named after the root, or after `nodes.<id>` (so `output` comes first). It ends before a computed key
   * and before a method that is called: the code can reach nothing outside the value at this path.
   */
  path: string[];
  /** The whole read, within the field's string. */
  range: Range;
  /** The syntax of the root, or of `nodes.<id>`; a property of a pattern if `nodes` is destructured. */
  head: AnyNode;
  /** The syntax of the whole read. */
  tail: AnyNode;
}

export interface Reads {
  reads: Read[];
  /** `nodes` is used in a way that names no node, as in `nodes[name]` or `Object.keys(nodes)`. It makes no edge. */
  dynamicNodes: boolean;
}

/** The key of a member access or a property, if the source spells it out. */
export function staticKey(key: AnyNode, computed: boolean): string | undefined {
  if (!computed && key.type === 'Identifier') return key.name;
  if (key.type === 'Literal' && (typeof key.value === 'string' || typeof key.value === 'number')) {
    return String(key.value);
  }
  if (key.type === 'TemplateLiteral' && key.expressions.length === 0) return key.quasis[0]?.value.cooked ?? undefined;
  return undefined;
}

export function isRoot(name: string): name is Root {
  return (ROOTS as readonly string[]).includes(name);
}

/** Whether it reads how a node failed, which is there even if the node has no output. */
export function readsFailure({ nodeId, path: [member] }: Read): boolean {
  return nodeId !== undefined && (member === 'error' || member === 'errors');
}

export function isCallee(node: AnyNode): boolean {
  const parent = parentOf(node);
  if (parent?.type === 'ChainExpression') return isCallee(parent);
  return parent?.type === 'CallExpression' && parent.callee === node;
}

export function findReads(free: readonly Identifier[], offset: number): Reads {
  const found: Reads = { reads: [], dynamicNodes: false };
  const add = (root: Root, head: AnyNode, nodeId?: string): void => {
    const path: string[] = [];
    let tail = head;
    for (let step = nextMember(tail); step; step = nextMember(tail)) {
      path.push(step.key);
      tail = step.member;
    }
    found.reads.push({ root, nodeId, path, range: [offset + head.start, offset + tail.end], head, tail });
  };
  for (const identifier of free) {
    if (!isRoot(identifier.name)) continue;
    if (identifier.name !== 'nodes') {
      add(identifier.name, identifier);
      continue;
    }
    const step = nextMember(identifier);
    const pattern = destructuredBy(identifier);
    if (step) add('nodes', step.member, step.key);
    else if (!pattern) found.dynamicNodes = true;
    for (const property of pattern?.properties ?? []) {
      const nodeId = property.type === 'Property' ? staticKey(property.key, property.computed) : undefined;
      if (nodeId === undefined) found.dynamicNodes = true;
      else add('nodes', property, nodeId);
    }
  }
  return found;
}

/** The syntax that gives a read's value: an optional chain has a node of its own around it. */
export function wholeRead({ tail }: Read): AnyNode {
  const parent = parentOf(tail);
  return parent?.type === 'ChainExpression' ? parent : tail;
}

/** The other side, if `value` is tested for being equal or unequal to it. */
export function comparedWith(value: AnyNode): AnyNode | undefined {
  const user = parentOf(value);
  if (user?.type !== 'BinaryExpression' || !/^[=!]==?$/.test(user.operator)) return undefined;
  return user.left === value ? user.right : user.left;
}

/** Whether the read's value is compared with null or undefined, or is followed by `??`. */
export function isTestedForNull(read: Read): boolean {
  const other = comparedWith(wholeRead(read));
  if (!other) return isFollowedBy('??', read);
  return other.type === 'Literal' ? other.raw === 'null' : other.type === 'Identifier' && other.name === 'undefined';
}

export function isFollowedBy(operator: '??' | '||', read: Read): boolean {
  const value = wholeRead(read);
  const user = parentOf(value);
  return user?.type === 'LogicalExpression' && user.operator === operator && user.left === value;
}

/** Whether it is the operand of `typeof`, which asks after a name without needing it. */
export function isProbed(node: AnyNode): boolean {
  const parent = parentOf(node);
  return parent?.type === 'UnaryExpression' && parent.operator === 'typeof';
}

function nextMember(node: AnyNode): { key: string; member: AnyNode } | undefined {
  const member = parentOf(node);
  if (member?.type !== 'MemberExpression' || member.object !== node || isCallee(member)) return undefined;
  const key = staticKey(member.property, member.computed);
  return key === undefined ? undefined : { key, member };
}

/** The object pattern that takes `node` apart, as in `const { a } = node`. */
export function destructuredBy(node: AnyNode): ObjectPattern | undefined {
  const parent = parentOf(node);
  let target: AnyNode | undefined;
  if (parent?.type === 'VariableDeclarator') target = parent.id;
  if (parent?.type === 'AssignmentExpression' || parent?.type === 'AssignmentPattern') target = parent.left;
  return target?.type === 'ObjectPattern' ? target : undefined;
}
