import type { AnyNode, Expression, Identifier, Program } from 'acorn';
import { analyze } from 'eslint-scope';
import { childrenOf } from './parser.js';

/** A variable that the code declares. */
export interface Binding {
  /** Its declaring identifiers: more than one if `var` repeats it. */
  declarations: Identifier[];
  /** Every mention that reads it. */
  uses: Identifier[];
  /** Whether anything but its declaration gives it a value. */
  reassigned: boolean;
}

export interface Names {
  /** Mentions of names that the code does not declare, in source order. */
  free: Identifier[];
  /** The variable behind each declaring or mentioning identifier. */
  bindings: ReadonlyMap<Identifier, Binding>;
}

const NO_BINDINGS: Names['bindings'] = new Map();

export function resolveNames(tree: Program | Expression): Names {
  const free: Identifier[] = [];
  return collectUnscoped(tree, free) ? { free, bindings: NO_BINDINGS } : resolveScopes(tree);
}

/** Most expressions declare nothing and need no scopes. Gives up, with false, at the first thing that may. */
function collectUnscoped(node: AnyNode, free: Identifier[]): boolean {
  if (/Function|Class|Declaration|Try|Labeled|MetaProperty/.test(node.type)) return false;
  if (node.type === 'Identifier') free.push(node);
  if (node.type === 'MemberExpression' && !node.computed) return collectUnscoped(node.object, free);
  if (node.type === 'Property' && !node.computed) return collectUnscoped(node.value, free);
  return childrenOf(node).every((child) => collectUnscoped(child, free));
}

function resolveScopes(tree: Program | Expression): Names {
  const body = tree.type === 'Program' ? tree.body : [{ type: 'ExpressionStatement', expression: tree }];
  const program = { type: 'Program', sourceType: 'script', body } as Parameters<typeof analyze>[0];
  const manager = analyze(program, { ecmaVersion: 2024, nodejsScope: true, ignoreEval: true, optimistic: true });
  const bindings = new Map<Identifier, Binding>();
  for (const { identifiers, references } of manager.scopes.flatMap((scope) => scope.variables)) {
    const binding: Binding = {
      declarations: identifiers as Identifier[],
      uses: references.filter((reference) => reference.isRead()).map(({ identifier }) => identifier as Identifier),
      reassigned: references.some(
        (reference) => reference.isWrite() && !identifiers.includes(reference.identifier as never),
      ),
    };
    for (const identifier of binding.declarations) bindings.set(identifier, binding);
    for (const { identifier } of references) bindings.set(identifier as Identifier, binding);
  }
  const free = new Set(manager.globalScope?.through.map(({ identifier }) => identifier as Identifier));
  return { free: [...free].sort((a, b) => a.start - b.start), bindings };
}
