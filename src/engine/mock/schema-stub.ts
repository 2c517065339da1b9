import {
  asObject,
  isJsonObject,
  type Json,
  type JsonObject,
  type JsonSchema,
  valueAtPointer,
} from '../../common/json.js';
import { isTimeout, withinCpuLimit } from '../schema/time-limit.js';
import { numberOr, STUB_TEXT, stubNumber, stubString } from './scalar-stubs.js';

const MAX_DEPTH = 32;
const MAX_VALUES = 5000;
const MAX_CHARACTERS = 256 * 1024;
const LOWER_BOUNDS = ['minimum', 'exclusiveMinimum', 'minLength', 'minItems', 'minProperties'];
const UPPER_BOUNDS = ['maximum', 'exclusiveMaximum', 'maxLength', 'maxItems', 'maxProperties'];

/** Makes a stub show what an answer can hold, where a schema requires little. */
export interface Filling {
  /** Objects above this depth also get their optional keys. */
  depth: number;
  /** Such a key is left out, or is null or empty if it is required and may be. */
  isLeftEmpty(key: string): boolean;
}

/**
 * The plainest value that satisfies a schema: the first `enum` value, "mock", 0, false, a list of one item, an object
 * of the required keys, each moved only as far as the schema's bounds demand. `not` and `if` are not considered.
 * Null stands in where no value of bounded size exists.
 */
export function stubForSchema(schema: JsonSchema, filling?: Filling): Json {
  const build = (): Json =>
    (filling && new StubBuilder(schema, filling).build(schema, [], 0)) ??
    new StubBuilder(schema).build(schema, [], 0) ??
    null;
  try {
    // A user's pattern can backtrack for hours.
    return JSON.stringify(schema).includes('"pattern"') ? withinCpuLimit(build) : build();
  } catch (error) {
    if (isTimeout(error) || error instanceof RangeError) return null;
    throw error;
  }
}

function asList(value: Json | undefined): Json[] {
  if (value === undefined) return [];
  return Array.isArray(value) ? value : [value];
}

/** One schema that asks for what both ask for. */
function intersect(left: JsonSchema, right: JsonSchema): JsonSchema {
  const merged = { ...left, ...right };
  const inBoth = (keyword: string): boolean => left[keyword] !== undefined && right[keyword] !== undefined;
  for (const bound of LOWER_BOUNDS.filter(inBoth)) merged[bound] = Math.max(Number(left[bound]), Number(right[bound]));
  for (const bound of UPPER_BOUNDS.filter(inBoth)) merged[bound] = Math.min(Number(left[bound]), Number(right[bound]));
  for (const list of ['required', 'allOf'].filter(inBoth)) {
    merged[list] = [...new Set([...asList(left[list]), ...asList(right[list])])];
  }
  for (const choice of ['type', 'enum'].filter(inBoth)) {
    const offered = new Set(asList(right[choice]));
    const shared = asList(left[choice]).filter((option) => offered.has(option));
    if (shared.length > 0) merged[choice] = shared;
    else if (choice === 'type') merged.type = 'integer';
  }
  if (isJsonObject(left.items) && isJsonObject(right.items)) merged.items = { allOf: [left.items, right.items] };
  if (inBoth('properties')) {
    const properties = new Map(Object.entries(asObject(left.properties)));
    for (const [key, property] of Object.entries(asObject(right.properties))) {
      properties.set(key, { allOf: [properties.get(key) ?? true, property] });
    }
    merged.properties = Object.fromEntries(properties);
  }
  return merged;
}

/** Each method gives undefined for a dead end, such as a reference to itself, so that its caller tries another way. */
class StubBuilder {
  private values = 0;
  private characters = 0;

  constructor(
    private readonly root: JsonSchema,
    private readonly filling?: Filling,
  ) {}

  /** `trail` holds the enclosing schemas' references; `variant` tells the items of a unique list apart. */
  build(schema: Json | undefined, trail: readonly Json[], variant: number): Json | undefined {
    if (schema === false || trail.length > MAX_DEPTH) return undefined;
    if (++this.values > MAX_VALUES || this.characters > MAX_CHARACTERS) return undefined;
    if (!isJsonObject(schema)) return this.text({}, variant);

    if (typeof schema.$ref === 'string') {
      const { $ref, ...rest } = schema;
      if (trail.includes($ref)) return undefined;
      return this.build(intersect(asObject(this.resolve($ref)), rest), [...trail, $ref], variant);
    }
    if (schema.allOf !== undefined) {
      const { allOf, ...rest } = schema;
      const [first, ...others] = asList(allOf);
      const remaining = others.length > 0 ? { ...rest, allOf: others } : rest;
      return this.build(intersect(remaining, asObject(first)), trail, variant);
    }
    for (const keyword of ['anyOf', 'oneOf']) {
      if (schema[keyword] === undefined) continue;
      const { [keyword]: branches, ...rest } = schema;
      return this.firstOf(asList(branches), (branch) => this.build(intersect(rest, asObject(branch)), trail, variant));
    }
    if (schema.const !== undefined) return this.counted(schema.const);
    if (Array.isArray(schema.enum)) return this.counted(schema.enum[variant] ?? schema.enum[0]);
    const types = asList(schema.type ?? 'object');
    return this.firstOf(types, (type) => this.ofType(type, schema, [...trail, null], variant));
  }

  private firstOf(options: Json[], attempt: (option: Json) => Json | undefined): Json | undefined {
    for (const option of options) {
      const value = attempt(option);
      if (value !== undefined) return value;
    }
    return undefined;
  }

  private ofType(type: Json, schema: JsonSchema, trail: readonly Json[], variant: number): Json | undefined {
    switch (type) {
      case 'string':
        return this.text(schema, variant);
      case 'number':
      case 'integer':
        return stubNumber(schema, type === 'integer', variant);
      case 'boolean':
        return variant % 2 === 1;
      case 'null':
        return null;
      case 'array':
        return this.list(schema, trail, variant);
      default:
        return this.object(schema, trail, variant);
    }
  }

  private text(schema: JsonSchema, variant: number): Json | undefined {
    return this.counted(stubString(schema, variant));
  }

  private counted(value: Json | undefined): Json | undefined {
    this.characters += JSON.stringify(value ?? null).length;
    return value;
  }

  private list(schema: JsonSchema, trail: readonly Json[], variant: number): Json[] | undefined {
    const positional = asList(schema.prefixItems ?? (Array.isArray(schema.items) ? schema.items : undefined));
    const further = Array.isArray(schema.items) ? schema.additionalItems : schema.items;
    const least = Math.max(numberOr(schema.minItems, 0), schema.contains === undefined ? 0 : 1);
    const wanted = Math.max(least, positional.length, further === undefined ? 0 : 1);
    const items: Json[] = [];
    while (items.length < Math.min(wanted, numberOr(schema.maxItems, Infinity))) {
      let itemSchema = positional[items.length] ?? further;
      if (items.length === 0 && schema.contains) itemSchema = { allOf: [itemSchema ?? true, schema.contains] };
      const item = this.build(itemSchema, trail, variant + (schema.uniqueItems ? items.length : 0));
      if (item === undefined) return items.length >= least ? items : undefined;
      items.push(item);
    }
    return items;
  }

  private object(schema: JsonSchema, trail: readonly Json[], variant: number): JsonObject | undefined {
    const properties = new Map(Object.entries(asObject(schema.properties)));
    const keys = new Set(asList(schema.required).filter((key) => typeof key === 'string'));
    const least = Math.min(numberOr(schema.minProperties, variant > 0 && properties.size > 0 ? 1 : 0), MAX_VALUES);
    for (const key of properties.keys()) if (keys.size < least) keys.add(key);
    for (let number = 1; keys.size < least; number++) keys.add(`${STUB_TEXT}${number}`);
    const entries: [string, Json][] = [];
    for (const key of keys) {
      const property = properties.get(key) ?? schema.additionalProperties;
      const value = this.filling?.isLeftEmpty(key)
        ? this.empty(property, trail, variant)
        : this.build(property, trail, variant);
      if (value === undefined) return undefined;
      this.characters += key.length;
      entries.push([key, value]);
    }
    const isFilled = trail.filter((step) => step === null).length <= (this.filling?.depth ?? 0);
    for (const [key, property] of isFilled ? properties : []) {
      const isFull = entries.length >= numberOr(schema.maxProperties, Infinity) || this.values > MAX_VALUES / 2;
      const value =
        isFull || keys.has(key) || this.filling!.isLeftEmpty(key) ? undefined : this.build(property, trail, variant);
      if (value !== undefined) entries.push([key, value]);
    }
    return Object.fromEntries(entries);
  }

  private empty(schema: Json | undefined, trail: readonly Json[], variant: number): Json | undefined {
    const { type, enum: listed, minLength, pattern, format } = asObject(schema);
    if (!listed && asList(type).includes('null')) return null;
    return type === 'string' && !(listed ?? minLength ?? pattern ?? format) ? '' : this.build(schema, trail, variant);
  }

  private resolve(reference: string): Json | undefined {
    if (!reference.startsWith('#')) return undefined;
    return valueAtPointer(this.root, decodeURIComponent(reference.slice(1)));
  }
}
