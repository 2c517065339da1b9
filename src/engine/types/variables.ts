import type { Identifier } from 'acorn';
import type { Binding } from '../syntax/scope.js';
import type { Script } from '../syntax/script.js';
import { findMutations, type Mutations } from './mutation.js';
import { blur, itemsOf, listOf, quieten, type Type, union, UNKNOWN } from './type.js';

/** What is known of a script's variables, as far as a single pass from top to bottom has come. */
export class Variables {
  private readonly mutations: Mutations;
  private readonly types = new Map<Binding, Type>();
  private readonly results = new Map<Binding, Type>();

  constructor(private readonly script: Script) {
    this.mutations = findMutations(script);
  }

  isGlobal(name: Identifier): boolean {
    return !this.script.bindings.has(name);
  }

  declare(name: Identifier, type: Type): void {
    const binding = this.constant(name);
    if (binding) this.types.set(binding, type);
  }

  declareFunction(name: Identifier, result: Type): void {
    const binding = this.constant(name);
    if (binding) this.results.set(binding, result);
  }

  typeOf(name: Identifier): Type {
    const binding = this.script.bindings.get(name);
    const type = binding && this.types.get(binding);
    if (!type) return UNKNOWN;
    // A list's items are known once every push has been seen, in whatever order they run.
    const unsettled = this.mutations.changed.has(binding) || this.mutations.pushes.get(binding);
    return this.reached(unsettled ? blur(type) : type);
  }

  resultOf(name: Identifier): Type {
    const binding = this.script.bindings.get(name);
    return (binding && this.results.get(binding)) ?? UNKNOWN;
  }

  push(name: Identifier, item: Type): void {
    const binding = this.script.bindings.get(name);
    const left = binding && this.mutations.pushes.get(binding);
    const list = binding && this.types.get(binding);
    if (!left || !list?.items) return;
    this.mutations.pushes.set(binding, left - 1);
    this.types.set(binding, listOf(union(itemsOf(list), item)));
  }

  /** What can be trusted of a value that the script reaches by a name, a member or a call. */
  reached(type: Type): Type {
    const trusted = this.mutations.anywhere ? blur(type) : type;
    return this.mutations.branches ? quieten(trusted) : trusted;
  }

  private constant(name: Identifier): Binding | undefined {
    const binding = this.script.bindings.get(name);
    return binding && !binding.reassigned && binding.declarations.length === 1 ? binding : undefined;
  }
}
