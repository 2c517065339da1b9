import { asObject, isJsonObject, type Json, type JsonSchema, valueAtPointer } from '../../common/json.js';
import {
  ANY_LIST,
  ANY_OBJECT,
  BOOLEAN,
  type Listing,
  listOf,
  NEVER,
  NULL,
  NUMBER,
  objectOf,
  STRING,
  type Type,
  UNDEFINED,
  union,
  UNKNOWN,
} from './type.js';

const MAX_NESTING = 40;
const MAX_OPTIONS = 100;
const COMBINING = [
  'allOf',
  'anyOf',
  'oneOf',
  'if',
  'dependencies',
  'dependentSchemas',
  'unevaluatedProperties',
  '$ref',
];

const known = { complete: new WeakMap<JsonSchema, Type>(), likely: new WeakMap<JsonSchema, Type>() };

/**
 * The type of the values that a valid schema admits, or a wider one. `listing` applies to objects that list properties
 * and say nothing of others.
 */
export function typeOfSchema(schema: JsonSchema, listing: keyof typeof known = 'likely'): Type {
  const type = known[listing].get(schema) ?? new SchemaReader(schema, listing).read(schema, 0);
  known[listing].set(schema, type);
  return type;
}

export function typeOfValue(value: Json): Type {
  if (Array.isArray(value)) {
    return value.length > MAX_OPTIONS ? ANY_LIST : listOf(value.map(typeOfValue).reduce(union, NEVER));
  }
  if (!isJsonObject(value)) return outlineOf(value);
  return objectOf(new Map(Object.entries(value).map(([key, member]) => [key, typeOfValue(member)])));
}

/** A value's kind, without what it holds. */
export function outlineOf(value: Json): Type {
  if (value === null) return NULL;
  if (typeof value === 'object') return Array.isArray(value) ? ANY_LIST : ANY_OBJECT;
  if (typeof value === 'string') return STRING;
  return typeof value === 'number' ? NUMBER : BOOLEAN;
}

class SchemaReader {
  private readonly seen = new Map<JsonSchema, Type>();

  constructor(
    private readonly root: JsonSchema,
    private readonly listing: Listing,
  ) {}

  read(schema: Json | undefined, depth: number): Type {
    // An `$id` changes what the references below it mean.
    if (!isJsonObject(schema) || depth > MAX_NESTING || (schema.$id && schema !== this.root)) return UNKNOWN;
    let type = this.seen.get(schema);
    if (type) return type;
    this.seen.set(schema, UNKNOWN);
    type = this.convert(schema, depth + 1);
    if (schema.nullable === true) type = union(type, NULL);
    this.seen.set(schema, type);
    return type;
  }

  private convert(schema: JsonSchema, depth: number): Type {
    if (Array.isArray(schema.enum)) return schema.enum.map(outlineOf).reduce(union, NEVER);
    if (schema.const !== undefined) return outlineOf(schema.const);
    const declared = schema.type ?? (schema.properties ? 'object' : undefined);
    if (declared)
      return [declared].flat().reduce<Type>((all, name) => union(all, this.named(name, schema, depth)), NEVER);
    if (typeof schema.$ref === 'string' && schema.$ref.startsWith('#/')) {
      return this.read(valueAtPointer(this.root, schema.$ref.slice(1)), depth);
    }
    const options = schema.anyOf ?? schema.oneOf;
    if (!Array.isArray(options) || options.length > MAX_OPTIONS) return UNKNOWN;
    return options.map((option) => this.read(option, depth)).reduce(union, NEVER);
  }

  private named(name: Json, schema: JsonSchema, depth: number): Type {
    if (name === 'object') return this.object(schema, depth);
    if (name === 'array') return schema.prefixItems ? ANY_LIST : listOf(this.read(schema.items, depth));
    if (name === 'number' || name === 'integer') return NUMBER;
    if (name === 'string') return STRING;
    return name === 'boolean' ? BOOLEAN : NULL;
  }

  private object(schema: JsonSchema, depth: number): Type {
    const { properties, additionalProperties: others } = schema;
    const required = new Set(Array.isArray(schema.required) ? (schema.required as string[]) : []);
    const fields = new Map<string, Type>();
    for (const [key, property] of Object.entries(asObject(properties))) {
      fields.set(key, union(this.read(property, depth), required.has(key) ? NEVER : UNDEFINED));
    }
    const listsAny = fields.size > 0;
    for (const key of required) if (!fields.has(key)) fields.set(key, UNKNOWN);
    if (schema.patternProperties) return objectOf(fields, UNKNOWN, 'partial');
    if (others === false) return objectOf(fields);
    const open = !listsAny || others !== undefined || COMBINING.some((keyword) => keyword in schema);
    return objectOf(fields, this.read(others, depth), open ? 'partial' : this.listing);
  }
}
