import type { JSValueHandle, QuickJS } from 'quickjs-wasi';
import { Large } from '../../common/large.js';
import {
  addressOf,
  BLOCK,
  DOUBLE_SHIFT,
  IS_WIDE,
  MEMBER_FLAGS,
  OBJECT,
  pointerOf,
  SHAPE,
  TAG,
  tagOf,
  TEXT,
  VALUE_WORDS,
  valueOf,
} from './heap.js';
import { HeapView } from './heap-view.js';

/** The keys of objects, as a tree: the path to a node is an object's keys. */
class Keys {
  /** The engine's shape for these keys, once an object has had them. */
  shape = 0;
  private last?: Keys;
  private others?: Map<string, Keys>;

  constructor(readonly key: string) {}

  followedBy(key: string): Keys {
    if (this.last?.key === key) return this.last;
    if (this.last) (this.others ??= new Map()).set(this.last.key, this.last);
    return (this.last = this.others?.get(key) ?? new Keys(key));
  }
}

/** Up to this length, copying a text's characters is quicker than a call into Node. */
const SHORT_TEXT = 48;
const WIDE_CHARACTER = /[\u0100-\uffff]/;
const UNDEFINED = valueOf(TAG.undefined, 0);

const double = new DataView(new ArrayBuffer(8));

/**
 * Builds plain data straight in a machine's memory, which is several times quicker than the engine's parsing of JSON.
 * Every block comes from the engine's allocator, so code can change and free the result like any other value.
 */
export class HeapWriter extends HeapView {
  /** The last value did not fit, so the machine cannot be used any more. */
  wasCutShort = false;
  /** An empty object and an empty list of the engine's own making. New ones copy them, and join the ring beside them. */
  private readonly model: { object: number; list: number };
  private keys = new Keys('');

  constructor(private readonly vm: QuickJS) {
    super(vm);
    this.model = { object: addressOf(vm, '({})') >>> 2, list: addressOf(vm, '[]') >>> 2 };
  }

  /** What `JSON.parse(JSON.stringify(value))` would give. Throws a `RangeError` if it does not fit. */
  write(value: unknown): JSValueHandle {
    const handle = this.vm.newNumber(0);
    this.followGrowth();
    this.wasCutShort = true;
    this.putValue(handle.ptr >>> 2, value);
    this.wasCutShort = false;
    return handle;
  }

  /** The machine was rewound, so the shapes are gone. */
  forgetShapes(): void {
    this.keys = new Keys('');
  }

  private allocate(bytes: number): number {
    const address = this.engine.js_malloc(this.context, bytes);
    if (address === 0) throw new RangeError('out of memory');
    this.followGrowth();
    return address >>> 2;
  }

  private put(at: number, tag: number, payload: number): void {
    this.words[at] = payload;
    this.words[at + 1] = tag;
  }

  private putValue(at: number, value: unknown): void {
    if (typeof value === 'string') this.put(at, TAG.text, this.newText(value) << 2);
    else if (typeof value === 'number') this.putNumber(at, value);
    else if (typeof value === 'boolean') this.put(at, TAG.boolean, value ? 1 : 0);
    else if (value === null || value === undefined) this.put(at, TAG.null, 0);
    else if (Array.isArray(value)) this.put(at, TAG.object, this.newList(value) << 2);
    else if (value instanceof Large) this.putValue(at, value.open());
    else this.put(at, TAG.object, this.newMembers(value as Record<string, unknown>) << 2);
  }

  private putNumber(at: number, number: number): void {
    if ((number | 0) === number) return this.put(at, TAG.int, number);
    if (!Number.isFinite(number)) return this.put(at, TAG.null, 0);
    double.setFloat64(0, number);
    this.put(at, double.getInt32(0) - DOUBLE_SHIFT, double.getInt32(4));
  }

  private newList(values: unknown[]): number {
    const { length } = values;
    const items = length === 0 ? 0 : this.allocate(4 * VALUE_WORDS * length);
    for (let index = 0; index < length; index++) this.putValue(items + index * VALUE_WORDS, values[index]);
    const shape = this.word(this.model.list + OBJECT.shape) >>> 2;
    const members = this.allocateMembers(shape);
    this.put(members, TAG.int, length);
    const list = this.newObject(this.model.list, shape, members);
    const { words } = this;
    words[list + OBJECT.items] = items << 2;
    words[list + OBJECT.itemRoom] = words[list + OBJECT.itemCount] = length;
    return list;
  }

  private newMembers(values: Record<string, unknown>): number {
    let { keys } = this;
    for (const key in values) if (values[key] !== undefined) keys = keys.followedBy(key);
    const shape = (keys.shape ||= this.newShape(values));
    const members = this.allocateMembers(shape);
    let at = members;
    for (const key in values) {
      const value = values[key];
      if (value === undefined) continue;
      this.putValue(at, value);
      at += VALUE_WORDS;
    }
    return this.newObject(this.model.object, shape, members);
  }

  private allocateMembers(shape: number): number {
    return this.allocate(4 * VALUE_WORDS * this.word(shape + SHAPE.memberRoom));
  }

  /** Its members must be whole: once it is in the ring, the collector may read them. */
  private newObject(model: number, shape: number, members: number): number {
    const object = this.allocate(4 * OBJECT.words);
    const { words } = this;
    const previous = this.word(model + OBJECT.previous);
    words[object + BLOCK.kind] = this.word(object + BLOCK.kind) & 0xffffff;
    words[object + BLOCK.references] = 1;
    words[object + OBJECT.previous] = previous;
    words[object + OBJECT.next] = model << 2;
    words[(previous >>> 2) + OBJECT.next] = words[model + OBJECT.previous] = object << 2;
    words[object + OBJECT.classAndFlags] = this.word(model + OBJECT.classAndFlags);
    words[object + OBJECT.shape] = shape << 2;
    words[object + OBJECT.members] = members << 2;
    words[object + OBJECT.weakReferences] = words[object + OBJECT.itemRoom] = 0;
    words[shape + BLOCK.references] = this.word(shape + BLOCK.references) + 1;
    return object;
  }

  /** The object that it is taken from is never freed, so the engine copies the shape instead of changing it. */
  private newShape(values: Record<string, unknown>): number {
    const { engine, context } = this;
    const object = engine.JS_NewObject(context);
    if (tagOf(object) !== TAG.object) throw new RangeError('out of memory');
    for (const key in values) {
      if (values[key] === undefined) continue;
      const text = valueOf(TAG.text, this.newText(key) << 2);
      const atom = engine.JS_ValueToAtom(context, text);
      if (atom === 0 || engine.JS_DefinePropertyValue(context, object, atom, UNDEFINED, MEMBER_FLAGS.ordinary) !== 1)
        throw new RangeError('out of memory');
      engine.JS_FreeAtom(context, atom);
      engine.JS_FreeValue(context, text);
    }
    this.followGrowth();
    return this.word(pointerOf(object) + OBJECT.shape) >>> 2;
  }

  private newText(characters: string): number {
    const { length } = characters;
    if (length > SHORT_TEXT) return this.newLongText(characters, WIDE_CHARACTER.test(characters));
    const text = this.allocateText(length, length + 1);
    const { buffer } = this;
    const start = 4 * (text + TEXT.characters);
    let bits = 0;
    for (let at = 0; at < length; at++) bits |= buffer[start + at] = characters.charCodeAt(at);
    buffer[start + length] = 0;
    if (bits <= 0xff) return text;
    this.engine.js_free(this.context, text << 2);
    return this.newLongText(characters, true);
  }

  private newLongText(characters: string, isWide: boolean): number {
    const { length } = characters;
    const text = isWide ? this.allocateText(length | IS_WIDE, 2 * length) : this.allocateText(length, length + 1);
    const start = 4 * (text + TEXT.characters);
    const written = this.buffer.write(characters, start, isWide ? 'utf16le' : 'latin1');
    if (!isWide) this.buffer[start + written] = 0;
    return text;
  }

  private allocateText(lengthAndWidth: number, bytes: number): number {
    const text = this.allocate(4 * TEXT.characters + bytes);
    const { words } = this;
    words[text + BLOCK.references] = 1;
    words[text + TEXT.lengthAndWidth] = lengthAndWidth;
    words[text + TEXT.kind] = words[text + TEXT.nextOfHash] = words[text + TEXT.weakReferences] = 0;
    // The ring of texts serves only to report leaks, so this one is a ring by itself.
    words[text + TEXT.previous] = words[text + TEXT.next] = (text + TEXT.previous) << 2;
    return text;
  }
}
