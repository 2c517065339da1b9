import { HEADER_NAME, isConnectionHeader } from '../../common/header-names.js';
import { asObject, type Json, type JsonObject, setMember } from '../../common/json.js';
import type { OperationParameter, ParameterStyle, Serialization } from '../../engine/catalog/api-operation.js';
import type { Shapes } from './shapes.js';
import { asList, asProse, type Source, Unusable } from './source.js';

/** A parameter as the document has it. */
export type Declared = JsonObject & { name: string; in: string };

export interface Parameters {
  parameters: OperationParameter[];
  /** The schemas of `path`, `query` and `headers`, in the document's own dialect. */
  groups: Record<string, JsonObject>;
}

const GROUPS = new Map<string, OperationParameter['in']>([
  ['path', 'path'],
  ['query', 'query'],
  ['header', 'headers'],
]);
const STYLES: Record<OperationParameter['in'], ParameterStyle[]> = {
  path: ['simple', 'label', 'matrix'],
  query: ['form', 'spaceDelimited', 'pipeDelimited', 'deepObject'],
  headers: ['simple'],
};
const COLLECTION_STYLES = new Map<Json | undefined, ParameterStyle>([
  ['ssv', 'spaceDelimited'],
  ['tsv', 'tabDelimited'],
  ['pipes', 'pipeDelimited'],
]);
/** The request's own, or a credential's. */
const OWNED_HEADER = /^(accept|content-type|authorization|cookie|(x-)?api[-_]?key)$/i;
/** Some documents list the token as a parameter, beside the scheme that carries it. */
const TOKEN = /^(access_|oauth_)?token$/;
const LARGE_INTEGER = { type: 'string', minLength: 16 };
const DECIMAL = { type: 'string', pattern: '^-?\\d+(\\.\\d+)?$' };

export const PLACEHOLDER = /\{([^{}]+)\}/g;

/** An operation's parameters replace those of its path. What a credential supplies is left out, or made optional. */
export function declaredParameters(source: Source, item: JsonObject, operation: JsonObject): Declared[] {
  const { components, securityDefinitions } = source.root;
  const schemes = Object.values(asObject(securityDefinitions ?? asObject(components).securitySchemes)).map(asObject);
  const keyOf = ({ name, in: place }: JsonObject): string =>
    JSON.stringify([place, place === 'header' && typeof name === 'string' ? name.toLowerCase() : name]);
  const byKey = new Map<string, Declared>();
  for (const entry of [...asList(item.parameters), ...asList(operation.parameters)]) {
    const parameter = source.follow(entry);
    if (typeof parameter.name !== 'string' || typeof parameter.in !== 'string') {
      throw new Unusable('one of its parameters lacks `name` or `in`');
    }
    const isToken = schemes.length > 0 && parameter.in !== 'path' && TOKEN.test(parameter.name);
    byKey.set(keyOf(parameter), { ...parameter, ...(isToken && { required: false }) } as Declared);
  }
  for (const scheme of schemes)
    if (scheme.type === 'apiKey' && typeof scheme.in === 'string') byKey.delete(keyOf(scheme));
  return [...byKey.values()];
}

export function readParameters(source: Source, shapes: Shapes, path: string, declared: Declared[]): Parameters {
  const inPath = [...new Set([...path.matchAll(PLACEHOLDER)].map(([, name]) => name!))].map((name): Declared => ({
    ...(declared.find((each) => each.in === 'path' && each.name === name) ?? { name, in: 'path' }),
    required: true,
  }));
  const parameters: OperationParameter[] = [];
  const groups: Record<string, { type: string; properties: JsonObject; required: string[] }> = {};
  for (const parameter of [...inPath, ...declared.filter((each) => each.in !== 'path')]) {
    const { name, required } = parameter;
    const place = GROUPS.get(parameter.in);
    if (parameter.in === 'cookie' && required === true) throw new Unusable(`it needs the cookie ${asProse(name, 100)}`);
    if (!place || (place === 'headers' && !isSettable(name))) continue;
    const schema = schemaOfParameter(source, parameter);
    const { default: preset, enum: listed } = shapes.of(schema).shape.keywords;
    // A header's default is most often a version, which its API wants to be told.
    const only = required === true && asList(listed).length === 1 ? asList(listed)[0] : undefined;
    const fallback = required === true || place === 'headers' ? (preset ?? only) : undefined;
    parameters.push({ name, in: place, ...serializationOf(source, parameter, place), fallback });
    const group = (groups[place] ??= { type: 'object', properties: {}, required: [] });
    const isRequired = required === true && fallback === undefined;
    const description = parameter.description ?? null;
    setMember(group.properties, name, {
      description,
      nullable: !isRequired,
      readOnly: false,
      allOf: [withDigits(source, schema)],
    });
    if (isRequired) group.required.push(name);
  }
  return { parameters, groups };
}

/** A number that a double would change, such as a large id or the timestamp "1512085950.000210", may be given as text. */
export function withDigits(source: Source, schema: Json): Json {
  const { type, format, description = null } = source.follow(schema);
  const digits = type === 'number' ? DECIMAL : type === 'integer' && format === 'int64' && LARGE_INTEGER;
  return digits ? { description, anyOf: [schema, digits] } : schema;
}

/** Swagger 2 writes a schema's keywords on the parameter itself. */
export function schemaOfParameter(source: Source, parameter: JsonObject): Json {
  const { schema, content, required: _required, ...keywords } = parameter;
  if (schema !== undefined) return schema;
  if (content !== undefined) return asObject(Object.values(asObject(content))[0]).schema ?? {};
  return source.isSwagger && keywords.type ? keywords : { type: ['string', 'number'] };
}

export function serializationOf(source: Source, parameter: JsonObject, place: OperationParameter['in']): Serialization {
  const { style: given, explode, allowReserved, collectionFormat, content } = parameter;
  const [usual] = STYLES[place] as [ParameterStyle];
  if (source.isSwagger) {
    return { style: COLLECTION_STYLES.get(collectionFormat) ?? usual, explode: collectionFormat === 'multi' };
  }
  if (/json/i.test(Object.keys(asObject(content))[0] ?? '')) return { style: 'json', explode: false };
  const style = STYLES[place].find((known) => known === given) ?? usual;
  return {
    style,
    explode: typeof explode === 'boolean' ? explode : style === 'form',
    ...(allowReserved === true && place === 'query' && { allowReserved }),
  };
}

function isSettable(header: string): boolean {
  return HEADER_NAME.test(header) && !isConnectionHeader(header) && !OWNED_HEADER.test(header);
}
