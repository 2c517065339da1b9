import { asObject, type Json, type JsonObject, setMember } from '../../common/json.js';
import type { OperationAnswer, OperationBody, Serialization } from '../../engine/catalog/api-operation.js';
import { FILE_SCHEMA } from '../../engine/values/file-schema.js';
import { type Declared, schemaOfParameter, serializationOf, withDigits } from './read-parameters.js';
import type { Shapes } from './shapes.js';
import { asList, type Source, Unusable } from './source.js';
import { writeSchema } from './write-schema.js';

export interface Body {
  body: OperationBody;
  /** In the document's own dialect. */
  schema: Json;
  isRequired: boolean;
}

const JSON_TYPE = 'application/json';
const FORM_TYPE = 'application/x-www-form-urlencoded';
const MULTIPART_TYPE = 'multipart/form-data';
const MEDIA_TYPE = /^[\w.+*-]+\/[\w.+*-]+(;[ -~]{1,100})?$/;
const ANY_JSON = /^[^;*]*[/+]json\b/i;
/** Not `image/svg+xml` or `message/imdn+xml`, which stand among an upload's types where a wildcard was spelled out. */
const TEXT = /^text\/|^application\/([^;]*\+)?(xml|yaml|x-ndjson|jsonl|graphql)\b/i;
const BINARY = /^(image|audio|video|font)\/|^application\/(octet-stream|pdf|(x-)?g?zip|x-tar|vnd\.(openxml|ms-))/i;
const PREFERRED = [
  /^application\/json\b(?!-)/i,
  ANY_JSON,
  /^application\/x-www-form/i,
  /^multipart\/form-data/i,
  TEXT,
  /./,
];

const FILE = { ...FILE_SCHEMA, description: 'A file.', required: ['storageId'], additionalProperties: true };

/** Of the media types that the document offers, the one that is easiest to work with. */
function choose(content: JsonObject): [mediaType: string, media: JsonObject] | undefined {
  const offered = Object.keys(content).filter((type) => MEDIA_TYPE.test(type));
  const [chosen] = PREFERRED.flatMap((pattern) => offered.filter((type) => pattern.test(type)));
  return chosen === undefined ? undefined : [chosen, asObject(content[chosen])];
}

/** Swagger 2 lists media types apart from the one schema that they share. */
function swaggerContent(types: Json | undefined, schema: Json): JsonObject {
  const named = asList(types).filter((type) => typeof type === 'string');
  return Object.fromEntries((named.length > 0 ? named : [JSON_TYPE]).map((type) => [type, { schema }]));
}

export function readBody(
  source: Source,
  shapes: Shapes,
  operation: JsonObject,
  declared: Declared[],
): Body | undefined {
  const consumes = operation.consumes ?? source.root.consumes;
  const fields = declared.filter((parameter) => parameter.in === 'formData');
  if (fields.length > 0) return swaggerForm(source, fields, asList(consumes));
  const whole = declared.find((parameter) => parameter.in === 'body');
  const request = whole ?? source.follow(operation.requestBody);
  const chosen = choose(whole ? swaggerContent(consumes, whole.schema ?? {}) : asObject(request.content));
  if (!chosen) return undefined;
  const [mediaType, { schema = {}, encoding }] = chosen;
  const as = (body: OperationBody, taken: Json = schema): Body => ({
    body,
    schema: taken,
    isRequired: request.required === true,
  });
  if (ANY_JSON.test(mediaType)) return as({ kind: 'json', mediaType });
  if (mediaType.startsWith(FORM_TYPE)) return as({ kind: 'form', mediaType, fields: stylesOf(source, encoding) });
  if (mediaType.startsWith(MULTIPART_TYPE)) {
    return as({ kind: 'multipart', fields: stylesOf(source, encoding) }, withFiles(source, schema));
  }
  if (mediaType.startsWith('multipart/')) throw new Unusable(`its body is ${mediaType}, which steps cannot send`);
  const exactType = mediaType.includes('*') ? undefined : mediaType;
  if (TEXT.test(mediaType)) return as({ kind: 'text', mediaType: exactType }, { anyOf: [{ type: 'string' }, FILE] });
  // Generated documents label a JSON body with a wildcard, or with the types of the upload that it describes.
  if (shapes.of(schema).shape.types?.some((type) => type === 'object' || type === 'array')) {
    return as({ kind: 'json', mediaType: JSON_TYPE });
  }
  return as({ kind: 'file', mediaType: exactType }, { anyOf: [FILE, { type: 'string' }] });
}

function swaggerForm(source: Source, fields: Declared[], consumes: Json[]): Body {
  const isMultipart =
    fields.some(({ type }) => type === 'file') || (consumes.includes(MULTIPART_TYPE) && !consumes.includes(FORM_TYPE));
  const required = fields.filter((field) => field.required === true).map(({ name }) => name);
  const properties = Object.fromEntries(
    fields.map((field) => [field.name, withDigits(source, schemaOfParameter(source, field))]),
  );
  const schema = { type: 'object', properties, required };
  const lists = fields.filter(({ type }) => type === 'array');
  const styles = Object.fromEntries(lists.map((field) => [field.name, serializationOf(source, field, 'query')]));
  return {
    body: isMultipart ? { kind: 'multipart', fields: styles } : { kind: 'form', mediaType: FORM_TYPE, fields: styles },
    schema: isMultipart ? withFiles(source, schema) : schema,
    isRequired: required.length > 0,
  };
}

function stylesOf(source: Source, encoding: Json | undefined): Record<string, Serialization> {
  const styles: Record<string, Serialization> = {};
  for (const [name, entry] of Object.entries(asObject(encoding))) {
    const { style, explode, contentType } = asObject(entry);
    if ((style ?? explode) !== undefined) setMember(styles, name, serializationOf(source, asObject(entry), 'query'));
    else if (typeof contentType === 'string' && ANY_JSON.test(contentType))
      setMember(styles, name, { style: 'json', explode: false });
  }
  return styles;
}

/** Documents mark the files among a form's parts in many ways or not at all, so any free text may be one. */
function withFiles(source: Source, schema: Json, levels = 4): Json {
  if (levels === 0) return schema;
  const own = source.follow(schema);
  const { type, items, properties, allOf, description = null } = own;
  if ((type === 'string' || type === 'file') && !own.enum) return { description, anyOf: [FILE, { type: 'string' }] };
  const inner = (each: Json): Json => withFiles(source, each, levels - 1);
  return {
    ...own,
    ...(items && { items: inner(items) }),
    ...(allOf && { allOf: asList(allOf).map(inner) }),
    ...(properties && {
      properties: Object.fromEntries(Object.entries(asObject(properties)).map(([key, each]) => [key, inner(each)])),
    }),
  };
}

/** What the operation answers when it succeeds. */
export function readAnswer(source: Source, shapes: Shapes, operation: JsonObject, method: string): OperationAnswer {
  const responses = asObject(operation.responses);
  const successes = Object.keys(responses).filter((status) => status.startsWith('2'));
  const status = /^2\d\d$/.test(successes[0] ?? '') ? Number(successes[0]) : 200;
  if (method === 'HEAD') return { status, schema: { type: 'null' } };
  const contents = successes.map((each) => contentOf(source, operation, responses[each]));
  const [mediaType, media] = contents.find(Boolean) ?? [];
  if (!mediaType) return { status, schema: successes.join() === '204' ? { type: 'null' } : {} };
  const { type, format } = asObject(media?.schema);
  if (type === 'file' || format === 'binary' || BINARY.test(mediaType)) {
    return { status, mediaType, isFile: true, schema: FILE_SCHEMA };
  }
  if (TEXT.test(mediaType)) return { status, mediaType, schema: { type: 'string' } };
  const options = contents.flatMap((content) => (content ? [content[1].schema ?? {}] : []));
  const shaped = new Map(options.map((option) => [shapes.of(option).shape, option]));
  const schema = writeSchema(shapes, { anyOf: [...shaped.values()], nullable: successes.includes('204') });
  const described = successes[contents.findIndex(Boolean)]!;
  return { status: Number(described) || status, mediaType: mediaType.includes('*') ? JSON_TYPE : mediaType, schema };
}

function contentOf(source: Source, operation: JsonObject, response: Json | undefined): ReturnType<typeof choose> {
  try {
    const { content, schema } = source.follow(response);
    return choose(schema ? swaggerContent(operation.produces ?? source.root.produces, schema) : asObject(content));
  } catch (error) {
    if (error instanceof Unusable) return undefined;
    throw error;
  }
}
