import { isJsonObject, type Json, type JsonObject, type JsonSchema } from '../../common/json.js';

// An imported operation's schema spells out thousands of fields, and compiling it would stop the process for a large
// part of a second. A field that a value names nowhere has no say in its check, so it is left out.

interface Excerpt {
  schema: JsonSchema;
  kept: Set<string>;
  leftOut: Set<string>;
}

const DEFINITIONS = '#/definitions/';

/** An excerpt only grows, so that values with different fields soon share one. */
const excerpts = new WeakMap<JsonSchema, Excerpt>();

/** The schema to check this input against: an action's or a tool's own, or the part of it that gives the same verdict. */
export function schemaToCheck(input: Json, schema: JsonSchema, isImported: boolean | undefined): JsonSchema {
  if (!isImported) return schema;
  const keys = [...keysIn(input)];
  let excerpt = excerpts.get(schema);
  if (!excerpt || keys.some((key) => excerpt!.leftOut.has(key)))
    excerpts.set(schema, (excerpt = excerptOf(schema, new Set([...(excerpt?.kept ?? []), ...keys]))));
  return excerpt.schema;
}

function keysIn(value: Json, keys = new Set<string>()): Set<string> {
  if (typeof value !== 'object' || value === null) return keys;
  if (!Array.isArray(value)) for (const key of Object.keys(value)) keys.add(key);
  for (const member of Object.values(value)) keysIn(member, keys);
  return keys;
}

/** It follows the keywords that an import writes. */
function excerptOf({ definitions: all, ...root }: JsonSchema, kept: Set<string>): Excerpt {
  const leftOut = new Set<string>();
  const referred = new Set<string>();
  const narrow = (schema: Json): Json => {
    if (!isJsonObject(schema)) return schema;
    const { $ref, properties, items, additionalProperties, anyOf } = schema;
    const narrowed = { ...schema };
    if (typeof $ref === 'string') referred.add($ref.slice(DEFINITIONS.length));
    if (isJsonObject(properties)) {
      for (const key of Object.keys(properties)) if (!kept.has(key)) leftOut.add(key);
      const named = Object.entries(properties).filter(([key]) => kept.has(key));
      narrowed.properties = Object.fromEntries(named.map(([key, field]) => [key, narrow(field)]));
    }
    if (items) narrowed.items = narrow(items);
    if (additionalProperties) narrowed.additionalProperties = narrow(additionalProperties);
    if (Array.isArray(anyOf)) narrowed.anyOf = anyOf.map(narrow);
    return narrowed;
  };
  const definitions: JsonObject = {};
  const schema = { ...(narrow(root) as JsonSchema), definitions };
  for (const name of referred) definitions[name] = narrow((all as JsonObject | undefined)?.[name] ?? false);
  return { schema, kept, leftOut };
}
