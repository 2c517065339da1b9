import { cutTo } from '../../common/cut-to.js';
import {
  isJsonObject,
  type Json,
  type JsonObject,
  type JsonSchema,
  setMember,
  valueAtPointer,
} from '../../common/json.js';
import { jsonBytes } from '../values/fit.js';

/** Ever shorter: how many levels of fields, and how much of each description. */
const ATTEMPTS = [
  [4, 160],
  [3, 100],
  [2, 100],
  [2, 50],
  [3, 0],
  [2, 0],
  [1, 100],
  [1, 0],
] as const;
const MAX_LISTED_VALUES = 12;
const LEAST_BYTES_OF_A_SCHEMA = 16;

/** The schema of a field, found through references, lists and options. It keeps the root's definitions. */
export function partOfSchema(root: JsonSchema, path: readonly string[]): JsonSchema | undefined {
  let part: JsonSchema | undefined = root;
  for (const key of path) {
    const holders: Set<JsonSchema> = new Set([resolved(root, part)]);
    for (const { items, anyOf } of holders) {
      for (const inner of [items, anyOf].flat())
        if (isJsonObject(inner) && holders.size < 100) holders.add(resolved(root, inner));
    }
    const fields = [...holders].map(
      ({ properties }) => isJsonObject(properties) && Object.hasOwn(properties, key) && properties[key],
    );
    part = fields.filter(isJsonObject).find((field) => Object.keys(field).length > 0);
    if (!part) return undefined;
  }
  return part === root || !root.definitions ? part : { ...part, definitions: root.definitions };
}

/** As much of a schema as fits, with `abridged: true` where something is left out. It admits all that the whole does. */
export function abridgeSchema(root: JsonSchema, maxBytes: number): JsonSchema {
  if (jsonBytes(root) <= maxBytes) return root;
  for (const [levels, descriptionLength] of ATTEMPTS) {
    let room = maxBytes / LEAST_BYTES_OF_A_SCHEMA;
    const visit = (schema: Json, depth: number): Json => {
      if (!isJsonObject(schema) || --room < 0) return schema;
      const {
        definitions: _all,
        description,
        properties,
        items,
        anyOf,
        additionalProperties,
        enum: listed,
        ...plain
      } = resolved(root, schema);
      const short: JsonObject = plain;
      if (typeof description === 'string' && descriptionLength > 0)
        short.description = cutTo(description, descriptionLength);
      if (Array.isArray(listed))
        Object.assign(
          short,
          listed.length > MAX_LISTED_VALUES ? { examples: listed.slice(0, 3), abridged: true } : { enum: listed },
        );
      if (depth === levels && (properties ?? anyOf)) return { ...short, abridged: true };
      if (isJsonObject(properties)) {
        const fields: JsonObject = (short.properties = {});
        for (const [key, field] of Object.entries(properties)) setMember(fields, key, visit(field, depth + 1));
      }
      if (items) short.items = visit(items, depth);
      if (Array.isArray(anyOf)) short.anyOf = anyOf.map((option) => visit(option, depth));
      if (additionalProperties !== undefined) short.additionalProperties = visit(additionalProperties, depth);
      return short;
    };
    const abridged = visit(root, 0) as JsonSchema;
    if (room >= 0 && jsonBytes(abridged) <= maxBytes) return abridged;
  }
  return { abridged: true };
}

function resolved(root: JsonSchema, { $ref, ...beside }: JsonSchema): JsonSchema {
  return typeof $ref === 'string' ? { ...(valueAtPointer(root, $ref.slice(1)) as JsonSchema), ...beside } : beside;
}
