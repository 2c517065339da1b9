import { asObject, isJsonObject, type Json, type JsonSchema } from '../../common/json.js';
import { inlineCode, table } from './markdown.js';

function fieldsOf({ properties, required }: JsonSchema): { name: string; schema: JsonSchema; required: boolean }[] {
  return Object.entries(asObject(properties)).map(([name, schema]) => ({
    name,
    schema: schema as JsonSchema,
    required: Array.isArray(required) && required.includes(name),
  }));
}

/** One of our own schemas in a line, with its `enum` values. Objects below `depth` are only named. */
export function signature(schema: Json | undefined, depth: number = Infinity): string {
  if (!isJsonObject(schema)) return 'any';
  const { anyOf, type } = schema;
  if (schema.$ref !== undefined) return 'object';
  if (schema.const !== undefined) return JSON.stringify(schema.const);
  if (Array.isArray(schema.enum)) return schema.enum.map((option) => JSON.stringify(option)).join(' | ');
  if (Array.isArray(anyOf)) return anyOf.map((option) => signature(option, depth)).join(' | ');
  if (Array.isArray(type)) return (type as string[]).join(' | ');
  if (type === 'array') return `[${signature(schema.items, depth - 1)}]`;
  if (type !== 'object') return typeof type === 'string' ? type : 'any';

  const fields = fieldsOf(schema).map(
    (field) => `${field.name}${field.required ? '' : '?'}: ${signature(field.schema, depth - 1)}`,
  );
  const others = signature(schema.additionalProperties, depth - 1);
  if (others !== 'any') fields.push(`<key>: ${others}`);
  return depth <= 0 || fields.length === 0 ? 'object' : `{${fields.join(', ')}}`;
}

function range(min: Json | undefined, max: Json | undefined, unit: string): string[] {
  if (typeof max !== 'number') return [];
  return [`${typeof min === 'number' ? `${min} to ${max}` : `At most ${max}`}${unit}.`];
}

function meaning(schema: JsonSchema): string {
  return [
    ...(typeof schema.description === 'string' ? [schema.description] : []),
    ...range(schema.minimum, schema.maximum, ''),
    ...range(schema.minLength, schema.maxLength, ' characters'),
    ...range(schema.minItems, schema.maxItems, ' items'),
    ...(schema.default === undefined ? [] : [`Default ${JSON.stringify(schema.default)}.`]),
  ].join(' ');
}

/** A table of an object schema's fields. An optional one ends in `?`. */
export function propertiesTable(schema: JsonSchema): string {
  const rows = fieldsOf(schema).map((field) => [
    inlineCode(field.required ? field.name : `${field.name}?`),
    inlineCode(signature(field.schema, 1)),
    meaning(field.schema),
  ]);
  return table(['Field', 'Type', 'Meaning'], rows);
}

/** The keys of an object schema, with the keys or choices that each holds, but with no other types. */
export function outline(schema: JsonSchema, depth: number = 2): string {
  const options = schema.anyOf ?? schema.oneOf;
  if (Array.isArray(options)) return options.map((option) => outline(option as JsonSchema, depth)).join(' or ');
  const fields = fieldsOf(schema).map(({ name, schema: field, required }) => {
    const inner = depth > 1 ? innerOutline(field, depth - 1) : '';
    return `${name}${required ? '' : '?'}${inner && `: ${inner}`}`;
  });
  return `{${fields.join(', ')}}`;
}

function innerOutline(schema: JsonSchema, depth: number): string {
  if (Array.isArray(schema.enum)) return (schema.enum as string[]).join('|');
  if (schema.type === 'array') return `[${isJsonObject(schema.items) ? innerOutline(schema.items, depth) : ''}]`;
  return fieldsOf(schema).length > 0 ? outline(schema, depth) : '';
}
