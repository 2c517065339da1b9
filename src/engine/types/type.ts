export const Kind = { null: 1, undefined: 2, boolean: 4, number: 8, string: 16, list: 32, object: 64 } as const;
export const NULLISH = Kind.null | Kind.undefined;
export const CONTAINER = Kind.list | Kind.object;

/** When a read of a key that is not listed is a mistake: always, only if it resembles a listed key, or never. */
export type Listing = 'complete' | 'likely' | 'partial';

export interface Shape {
  /** A field that may be absent has the kind `undefined`. */
  fields: ReadonlyMap<string, Type>;
  /** The type of all other keys, if there can be any. */
  rest?: Type;
  listing: Listing;
}

/** A set of values. Its lists are merged into one `items`, and its objects into one `shape`. */
export interface Type {
  /** A bit set of `Kind`. */
  kinds: number;
  items?: Type;
  shape?: Shape;
  /** It is null or undefined only in cases that the author has probably ruled out, so nothing warns of that. */
  quiet?: boolean;
  /** Parts and levels when written out in full. Both are bounded, so types cannot grow along a chain of nodes. */
  size: number;
  depth: number;
}

const MAX_SIZE = 400;
const MAX_FIELDS = 200;
const MAX_DEPTH = 8;

function primitive(kinds: number, quiet?: boolean): Type {
  return { kinds, items: undefined, shape: undefined, quiet, size: 1, depth: 0 };
}

/** Compared by identity. */
export const UNKNOWN = primitive(127, true);
export const NEVER = primitive(0);
export const NULL = primitive(Kind.null);
export const UNDEFINED = primitive(Kind.undefined);
export const RARELY_NULL = primitive(Kind.null, true);
export const RARELY_UNDEFINED = primitive(Kind.undefined, true);
export const BOOLEAN = primitive(Kind.boolean);
export const NUMBER = primitive(Kind.number);
export const STRING = primitive(Kind.string);
export const ANY_LIST = listOf(UNKNOWN);
export const ANY_OBJECT = objectOf(new Map(), UNKNOWN, 'partial');

export function listOf(itemType: Type): Type {
  const items = cutBelow(itemType, MAX_DEPTH - 1);
  return { kinds: Kind.list, items, shape: undefined, quiet: undefined, size: items.size + 1, depth: items.depth + 1 };
}

/** Keeps `fields`, which must not be changed afterwards. */
export function objectOf(fields: ReadonlyMap<string, Type>, rest?: Type, listing: Listing = 'complete'): Type {
  if (fields.size > MAX_FIELDS) return objectOf(new Map([...fields].slice(0, MAX_FIELDS)), UNKNOWN, 'partial');
  let size = 1 + (rest?.size ?? 0);
  let depth = 1 + (rest?.depth ?? 0);
  for (const field of fields.values()) {
    size += field.size;
    depth = Math.max(depth, field.depth + 1);
  }
  const object = {
    kinds: Kind.object,
    items: undefined,
    shape: { fields, rest, listing },
    quiet: undefined,
    size,
    depth,
  };
  return size <= MAX_SIZE && depth <= MAX_DEPTH ? object : cutBelow(object, depth - 1);
}

export function record(fields: Record<string, Type>): Type {
  return objectOf(new Map(Object.entries(fields)));
}

/** Forgets what lies more than `levels` deep. */
function cutBelow(type: Type, levels: number): Type {
  if (type.depth <= levels) return type;
  return levels <= 0 ? UNKNOWN : mapParts(type, (part) => cutBelow(part, levels - 1));
}

function mapParts(type: Type, change: (part: Type, isItem: boolean) => Type): Type {
  const { items, shape } = type;
  const fields = new Map<string, Type>();
  for (const [key, field] of shape?.fields ?? []) fields.set(key, change(field, false));
  const object = shape && objectOf(fields, shape.rest && change(shape.rest, false), shape.listing);
  return assemble(type.kinds, type.quiet, items && listOf(change(items, true)), object);
}

function assemble(kinds: number, quiet: boolean | undefined, list?: Type, object?: Type): Type {
  const size = Math.max(1, (list?.size ?? 0) + (object && object !== list ? object.size : 0));
  const depth = Math.max(list?.depth ?? 0, object?.depth ?? 0);
  return { kinds, items: list?.items, shape: object?.shape, quiet, size, depth };
}

export function union(a: Type, b: Type): Type {
  if (a === b || b.kinds === 0) return a;
  if (a.kinds === 0) return b;
  if (a === UNKNOWN || b === UNKNOWN) return UNKNOWN;
  const items = a.items && b.items ? union(a.items, b.items) : (a.items ?? b.items);
  const object = a.shape && b.shape ? mergeShapes(a.shape, b.shape) : (objectPart(a) ?? objectPart(b));
  return assemble(a.kinds | b.kinds, !mayBeMissing(a) && !mayBeMissing(b), items && listOf(items), object);
}

function objectPart(type: Type): Type | undefined {
  const { shape, items } = type;
  return shape && (items ? objectOf(shape.fields, shape.rest, shape.listing) : type);
}

function mergeShapes(a: Shape, b: Shape): Type {
  const fields = new Map<string, Type>();
  for (const key of [...a.fields.keys(), ...b.fields.keys()]) {
    if (!fields.has(key)) fields.set(key, union(fieldOf(a, key), fieldOf(b, key)));
  }
  const rest = a.rest && b.rest ? union(a.rest, b.rest) : (a.rest ?? b.rest);
  return objectOf(fields, rest, looser(a.listing, b.listing));
}

export function looser(a: Listing, b: Listing): Listing {
  return a === 'complete' || b === 'partial' ? b : a;
}

export function fieldOf(shape: Shape, key: string): Type {
  return shape.fields.get(key) ?? union(shape.rest ?? NEVER, RARELY_UNDEFINED);
}

/** The part of a type that is of none of `kinds`. */
export function without(type: Type, kinds: number): Type {
  if (type === UNKNOWN || !(type.kinds & kinds)) return type;
  const list = type.items && !(kinds & Kind.list) ? listOf(type.items) : undefined;
  return assemble(type.kinds & ~kinds, type.quiet, list, kinds & Kind.object ? undefined : objectPart(type));
}

export function present(type: Type): Type {
  return without(type, NULLISH);
}

/** Whether null or undefined is likely enough to warn of. */
export function mayBeMissing(type: Type): boolean {
  return (type.kinds & NULLISH) !== 0 && !type.quiet;
}

export function quieten(type: Type): Type {
  return mayBeMissing(type) ? { ...type, quiet: true } : type;
}

/** What iterating over a value gives. */
export function itemsOf(type: Type): Type {
  const { kinds, items } = present(type);
  if (kinds === Kind.string) return STRING;
  return kinds === Kind.list && items ? items : UNKNOWN;
}

/** What remains known of a value that code may have changed. */
export function blur(type: Type): Type {
  if (type === UNKNOWN || !(type.kinds & CONTAINER)) return type;
  return assemble(type.kinds, type.quiet, type.items && ANY_LIST, type.shape && ANY_OBJECT);
}

export function undefinedAsNull(type: Type): Type {
  if (type === UNKNOWN || !(type.kinds & Kind.undefined)) return type;
  return { ...type, kinds: (type.kinds & ~Kind.undefined) | Kind.null };
}

/** The type of a JSON copy, in whose lists undefined has become null. */
export function asJson(type: Type): Type {
  return hasUndefinedItems(type)
    ? mapParts(type, (part, isItem) => asJson(isItem ? undefinedAsNull(part) : part))
    : type;
}

function hasUndefinedItems({ items, shape, depth }: Type): boolean {
  if (depth === 0) return false;
  if (items && (undefinedAsNull(items) !== items || hasUndefinedItems(items))) return true;
  for (const field of shape?.fields.values() ?? []) if (hasUndefinedItems(field)) return true;
  return shape?.rest !== undefined && hasUndefinedItems(shape.rest);
}
