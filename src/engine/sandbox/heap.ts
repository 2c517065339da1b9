import type { QuickJS } from 'quickjs-wasi';

// How the pinned quickjs-wasi lays out its values, in 32-bit words. Each thread checks this when it starts.

/** A value is a payload and a tag. Any tag outside `first` to `last` is the shifted upper half of a double. */
export const TAG = {
  first: -9,
  text: -7,
  rope: -6,
  object: -1,
  int: 0,
  boolean: 1,
  null: 2,
  undefined: 3,
  last: 8,
} as const;
export const DOUBLE_SHIFT = 0x7ff8000a;
export const VALUE_WORDS = 2;
/** These come before each block that the engine allocates. The highest byte of `kind` is zero for an object. */
export const BLOCK = { kind: -2, references: -1 } as const;
/** Objects stand in a ring, which the collector of cycles walks. */
export const OBJECT = {
  previous: 0,
  next: 1,
  classAndFlags: 2,
  shape: 3,
  members: 4,
  weakReferences: 5,
  itemRoom: 6,
  items: 7,
  itemCount: 8,
  words: 10,
} as const;
export const CLASS = { object: 1, array: 2 } as const;
export const IS_DENSE = 0x10;
/** A hash table follows these fields, and after it come the flags and the key of each member. */
export const SHAPE = { hashMask: 4, memberRoom: 5, memberCount: 6, prototype: 9, hashTable: 10 } as const;
export const MEMBER_FLAGS = { shift: 26, ordinary: 0x07, enumerable: 0x04, accessorOrLazy: 0x30 } as const;
export const TEXT = {
  lengthAndWidth: 0,
  kind: 1,
  nextOfHash: 2,
  weakReferences: 3,
  previous: 4,
  next: 5,
  characters: 6,
  sliceParent: 6,
  sliceStart: 7,
} as const;
export const IS_WIDE = 1 << 31;
export const TEXT_KIND = { shift: 28, mask: 3, flat: 0, slice: 1 } as const;
export const ROPE = { left: 2, right: 4 } as const;

/** The engine's own C functions, which quickjs-wasi exports without types. A `bigint` is a value. */
export interface Engine {
  memory: { buffer: ArrayBuffer };
  qjs_get_context_ptr(): number;
  qjs_is_exception(address: number): number;
  qjs_free_value(address: number): void;
  js_malloc(context: number, bytes: number): number;
  js_free(context: number, address: number): void;
  JS_AtomToValue(context: number, atom: number): bigint;
  JS_ValueToAtom(context: number, value: bigint): number;
  JS_FreeAtom(context: number, atom: number): void;
  JS_NewObject(context: number): bigint;
  JS_DefinePropertyValue(context: number, object: bigint, atom: number, value: bigint, flags: number): number;
  JS_FreeValue(context: number, value: bigint): void;
}

/** The functions without the library's wrappers, which cost more than they do. None of these calls the host. */
export function engineOf(vm: QuickJS): Engine {
  return (Reflect.get(vm, 'instance') as { exports: Engine }).exports;
}

/** Where an object that lives as long as the machine is, in bytes. */
export function addressOf(vm: QuickJS, source: string): number {
  return vm.evalCode(source).identity;
}

export function valueOf(tag: number, address: number): bigint {
  return (BigInt(tag) << 32n) | BigInt(address >>> 0);
}

export function tagOf(value: bigint): number {
  return Number(value >> 32n);
}

/** In words. */
export function pointerOf(value: bigint): number {
  return Number(BigInt.asUintN(32, value)) >>> 2;
}
