import type { QuickJS } from 'quickjs-wasi';
import { type Json, type JsonObject, setMember } from '../../common/json.js';
import { LIMITS } from '../../common/limits.js';
import {
  addressOf,
  CLASS,
  DOUBLE_SHIFT,
  IS_DENSE,
  MEMBER_FLAGS,
  OBJECT,
  pointerOf,
  ROPE,
  SHAPE,
  TAG,
  tagOf,
  TEXT,
  TEXT_KIND,
  VALUE_WORDS,
} from './heap.js';
import { HeapView } from './heap-view.js';

/** The value is more than plain data within the limits. Only the sandbox's encoder can convert or refuse it. */
export const NOT_PLAIN = Symbol('not plain');
type Read = Json | undefined | typeof NOT_PLAIN;

/** Up to this length, copying a text's characters is quicker than a call into Node. */
const SHORT_TEXT = 32;
const codesByLength = Array.from({ length: SHORT_TEXT + 1 }, (_, length) => Array.from({ length }, () => 0));

const double = new DataView(new ArrayBuffer(8));

/** Copies plain data straight out of a machine's memory: no code runs, and no JSON text is written or parsed. */
export class HeapReader extends HeapView {
  /** About the least size as JSON of what was last read. */
  bytes = 0;

  private readonly objectPrototype: number;
  private readonly arrayPrototype: number;
  private readonly keys = new Map<number, string>();

  constructor(vm: QuickJS) {
    super(vm);
    this.objectPrototype = addressOf(vm, 'Object.prototype');
    this.arrayPrototype = addressOf(vm, 'Array.prototype');
  }

  /** What `JSON.parse(JSON.stringify(value))` would give for the value at an address. */
  read(address: number): Read {
    this.bytes = 0;
    this.followGrowth();
    return this.valueAt(address >>> 2, 0);
  }

  /** The value at an address, if it is a text of a size that can be read. */
  readText(address: number): string | undefined {
    const read = this.read(address);
    return typeof read === 'string' ? read : undefined;
  }

  /** The machine was rewound, so the numbers of keys mean something else now. */
  forgetKeys(): void {
    this.keys.clear();
  }

  private pointer(at: number): number {
    return this.word(at) >>> 2;
  }

  private valueAt(at: number, depth: number): Read {
    if ((this.bytes += 2) > LIMITS.valueBytes) return NOT_PLAIN;
    const tag = this.word(at + 1);
    switch (tag) {
      case TAG.int:
        return this.word(at);
      case TAG.object:
        return depth < LIMITS.nesting ? this.containerAt(this.pointer(at), depth + 1) : NOT_PLAIN;
      case TAG.text:
      case TAG.rope:
        return this.textOf(tag, this.pointer(at));
      case TAG.boolean:
        return this.word(at) !== 0;
      case TAG.null:
        return null;
      case TAG.undefined:
        return undefined;
    }
    if (tag >= TAG.first && tag <= TAG.last) return NOT_PLAIN;
    double.setInt32(0, tag + DOUBLE_SHIFT);
    double.setInt32(4, this.word(at));
    const number = double.getFloat64(0);
    // Adding zero turns -0 into 0.
    return Number.isFinite(number) ? number + 0 : NOT_PLAIN;
  }

  private containerAt(object: number, depth: number): Read {
    const classAndFlags = this.word(object + OBJECT.classAndFlags);
    const shape = this.pointer(object + OBJECT.shape);
    const prototype = this.word(shape + SHAPE.prototype);
    const kind = classAndFlags >>> 16;
    if (kind === CLASS.object && (prototype === this.objectPrototype || prototype === 0)) {
      return this.membersOf(object, shape, depth);
    }
    const isList = kind === CLASS.array && prototype === this.arrayPrototype && (classAndFlags & IS_DENSE) !== 0;
    // A list's only named member is its length.
    return isList && this.word(shape + SHAPE.memberCount) === 1 ? this.itemsOf(object, depth) : NOT_PLAIN;
  }

  private itemsOf(object: number, depth: number): Read {
    const count = this.word(object + OBJECT.itemCount);
    const length = this.pointer(object + OBJECT.members);
    if (this.word(length + 1) !== TAG.int || this.word(length) !== count) return NOT_PLAIN;
    const first = this.pointer(object + OBJECT.items);
    const items: Json[] = [];
    for (let index = 0; index < count; index++) {
      const item = this.valueAt(first + index * VALUE_WORDS, depth);
      if (item === NOT_PLAIN) return NOT_PLAIN;
      items.push(item ?? null);
    }
    return items;
  }

  private membersOf(object: number, shape: number, depth: number): Read {
    const count = this.word(shape + SHAPE.memberCount);
    const descriptions = shape + SHAPE.hashTable + this.word(shape + SHAPE.hashMask) + 1;
    const first = this.pointer(object + OBJECT.members);
    const members: JsonObject = {};
    for (let index = 0; index < count; index++) {
      const flags = this.word(descriptions + 2 * index) >>> MEMBER_FLAGS.shift;
      const atom = this.word(descriptions + 2 * index + 1);
      const isDeleted = atom === 0;
      if (isDeleted) continue;
      if (!(flags & MEMBER_FLAGS.enumerable) || flags & MEMBER_FLAGS.accessorOrLazy) return NOT_PLAIN;
      const key = this.keys.get(atom) ?? this.keyOf(atom);
      if (key === undefined) return NOT_PLAIN;
      const member = this.valueAt(first + index * VALUE_WORDS, depth);
      if (member === NOT_PLAIN) return NOT_PLAIN;
      this.bytes += key.length + 2;
      if (member !== undefined) setMember(members, key, member);
    }
    return members;
  }

  /** Nothing for a symbol. */
  private keyOf(atom: number): string | undefined {
    // The highest bit marks an index.
    if (atom < 0) return String(atom & 0x7fffffff);
    // This reference is never given back, so that no other key gets the number before the machine is rewound.
    const held = this.engine.JS_AtomToValue(this.context, atom);
    if (tagOf(held) !== TAG.text) return undefined;
    const key = this.textOf(TAG.text, pointerOf(held));
    if (key === NOT_PLAIN) return undefined;
    this.keys.set(atom, key);
    return key;
  }

  private textOf(tag: number, text: number): string | typeof NOT_PLAIN {
    if (tag === TAG.rope) {
      const left = this.textOf(this.word(text + ROPE.left + 1), this.pointer(text + ROPE.left));
      if (left === NOT_PLAIN) return NOT_PLAIN;
      const right = this.textOf(this.word(text + ROPE.right + 1), this.pointer(text + ROPE.right));
      return right === NOT_PLAIN ? NOT_PLAIN : left + right;
    }
    const lengthAndWidth = this.word(text + TEXT.lengthAndWidth);
    const length = lengthAndWidth & 0x7fffffff;
    const start = this.charactersOf(text);
    if ((this.bytes += length) > LIMITS.valueBytes || start === undefined) return NOT_PLAIN;
    const isWide = lengthAndWidth < 0;
    if (!isWide && length <= SHORT_TEXT) return this.shortText(start, length);
    return this.buffer.toString(isWide ? 'utf16le' : 'latin1', start, start + (isWide ? 2 * length : length));
  }

  private shortText(start: number, length: number): string {
    const codes = codesByLength[length] as number[];
    for (let at = 0; at < length; at++) codes[at] = this.buffer[start + at] as number;
    return String.fromCharCode(...codes);
  }

  /** The address of a text's first character. */
  private charactersOf(text: number): number | undefined {
    const kind = (this.word(text + TEXT.kind) >>> TEXT_KIND.shift) & TEXT_KIND.mask;
    if (kind === TEXT_KIND.flat) return 4 * (text + TEXT.characters);
    const parent = kind === TEXT_KIND.slice ? this.charactersOf(this.pointer(text + TEXT.sliceParent)) : undefined;
    return parent === undefined ? undefined : parent + this.word(text + TEXT.sliceStart);
  }
}
