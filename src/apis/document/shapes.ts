import { asObject, isJsonObject, type Json, type JsonObject } from '../../common/json.js';
import { boundsOf, enumOf, hasType, isScalar, typesOf } from './schema-keywords.js';
import { asList, asProse, type Source, Unusable } from './source.js';

/** A schema of any OpenAPI version, with its references followed and its `allOf` merged. Shapes may form circles. */
export interface Shape {
  /** Of the reference that first led to it. */
  name?: string;
  types?: string[];
  /** The keywords that hold no schema. */
  keywords: JsonObject;
  /** Whether the document says that it takes keys which it does not list. */
  isOpen: boolean;
  /** Read at first use, since a document's shapes may all lead to each other. */
  members(): Members;
}

export interface Members {
  properties: Map<string, Member>;
  required: string[];
  items?: Member;
  others?: Member;
  /** Of `anyOf` or `oneOf`. Real documents' `oneOf` options overlap, so one that fits is enough. */
  options: Member[];
}

/** A shape in one place, with what is said of it there. */
export interface Member {
  shape: Shape;
  description?: string;
  /** Read-only in a request, or write-only in an answer. */
  isForOtherSide?: boolean;
}

interface Conjunction {
  parts: Set<JsonObject>;
  isNullable: boolean;
  name?: string;
}

const DESCRIPTION_LENGTH = 300;
const MAX_PARTS = 200;
const SHAPING = new Set(
  `type enum const properties required items prefixItems additionalProperties patternProperties unevaluatedProperties
   dependentSchemas if discriminator format pattern default minimum maximum exclusiveMinimum exclusiveMaximum multipleOf
   minLength maxLength minItems maxItems uniqueItems minProperties maxProperties`.split(/\s+/),
);
/** Those that a mock can follow. No input is held to a format: APIs take more spellings than a checker does. */
const MOCKED_FORMATS = new Set([
  'date-time',
  'date',
  'time',
  'duration',
  'email',
  'uri',
  'url',
  'uuid',
  'ipv4',
  'ipv6',
]);

/** Reads a document's schemas, as requests or as answers use them. */
export class Shapes {
  private readonly ids = new Map<JsonObject, number>();
  private readonly known = new Map<string, Shape>();

  constructor(
    private readonly source: Source,
    readonly side: 'request' | 'answer',
  ) {}

  /** What fits all of these schemas. */
  of(...schemas: (Json | undefined)[]): Member {
    const all: Conjunction = { parts: new Set(), isNullable: false };
    for (const schema of schemas) this.gather(schema, all);
    const parts = [...all.parts];
    const shaping = parts.filter(
      (part) => optionsOf(part).length > 1 || Object.keys(part).some((key) => SHAPING.has(key)),
    );
    const key = `${shaping.map((part) => this.idOf(part)).join()} ${all.isNullable}`;
    let shape = this.known.get(key);
    if (!shape) this.known.set(key, (shape = this.merge(shaping, all)));
    const mark = this.side === 'request' ? 'readOnly' : 'writeOnly';
    return {
      shape,
      description: this.side === 'request' ? describe(parts) : undefined,
      isForOtherSide: parts.find((part) => part[mark] !== undefined)?.[mark] === true,
    };
  }

  private gather(schema: Json | undefined, all: Conjunction): void {
    if (!isJsonObject(schema) || all.parts.has(schema)) return;
    if (all.parts.size === MAX_PARTS) throw new Unusable(`one of its schemas is made of more than ${MAX_PARTS} others`);
    all.parts.add(schema);
    const options = optionsOf(schema);
    const hasNullOption = options.length < asList(schema.anyOf ?? schema.oneOf).length;
    all.isNullable ||= schema.nullable === true || schema['x-nullable'] === true || hasNullOption;
    if (typeof schema.$ref === 'string') {
      all.name ??= schema.$ref.split('/').at(-1);
      this.gather(this.target(schema.$ref), all);
    }
    for (const part of [...asList(schema.allOf), ...(options.length === 1 ? options : [])]) this.gather(part, all);
  }

  /** An answer is passed on whatever it holds, so a part of it that cannot be read is only untyped. */
  private target(reference: string): Json {
    try {
      return this.source.target(reference);
    } catch (error) {
      if (this.side === 'answer' && error instanceof Unusable) return true;
      throw error;
    }
  }

  private idOf(part: JsonObject): number {
    if (!this.ids.has(part)) this.ids.set(part, this.ids.size);
    return this.ids.get(part)!;
  }

  private merge(parts: JsonObject[], { isNullable, name }: Conjunction): Shape {
    const keywords = boundsOf(parts);
    const listed = enumOf(parts);
    let types = typesOf(parts);
    if (!types && parts.some(({ properties }) => isJsonObject(properties))) types = ['object'];
    if (types && isNullable && !types.includes('null')) types = [...types, 'null'];
    if (listed) {
      const fitting = listed.filter((value) => !types || hasType(value, types));
      if (fitting.length === 0) types = undefined;
      keywords.enum = [...new Set([...(fitting.length > 0 ? fitting : listed), ...(isNullable ? [null] : [])])];
    }
    const { format } = parts.find((part) => MOCKED_FORMATS.has(part.format as string)) ?? {};
    const { default: preset } = parts.find((part) => isScalar(part.default)) ?? {};
    if (this.side === 'answer' && format && !listed && !keywords.pattern) keywords.format = format;
    if (this.side === 'request' && preset !== undefined) keywords.default = preset;
    let members: Members | undefined;
    return {
      name,
      types,
      keywords,
      isOpen: isOpen(parts),
      members: () => (members ??= this.membersOf(parts, isNullable)),
    };
  }

  private membersOf(parts: JsonObject[], isNullable: boolean): Members {
    const sources = new Map<string, Json[]>();
    for (const [key, schema] of parts.flatMap((part) => Object.entries(asObject(part.properties)))) {
      sources.set(key, [...(sources.get(key) ?? []), schema]);
    }
    const properties = new Map([...sources].map(([key, schemas]) => [key, this.of(...schemas)]));
    const required = new Set(parts.flatMap((part) => asList(part.required)).filter((key) => typeof key === 'string'));
    const under = (keyword: string): Member | undefined => {
      const schemas = parts.map((part) => part[keyword]).filter(isJsonObject);
      return schemas.length > 0 ? this.of(...schemas) : undefined;
    };
    const options = (parts.map(optionsOf).find(({ length }) => length > 1) ?? []).map((option) => this.of(option));
    return {
      properties,
      required: [...required].filter((key) => !properties.get(key)?.isForOtherSide),
      items: parts.some(({ prefixItems }) => prefixItems) ? undefined : under('items'),
      others: parts.some(({ patternProperties }) => patternProperties) ? undefined : under('additionalProperties'),
      options: isNullable && options.length > 0 ? [...options, this.of(NULL)] : options,
    };
  }
}

const NULL = { type: 'null' };

/** Without the option `null`, which is how OpenAPI 3.1 says nullable. */
function optionsOf({ anyOf, oneOf }: JsonObject): Json[] {
  return asList(anyOf ?? oneOf).filter((option) => asObject(option).type !== 'null');
}

/** It is also open wherever keywords that are not read here, or subtypes, could add keys. */
function isOpen(parts: JsonObject[]): boolean {
  const choices = parts.filter((part) => optionsOf(part).length > 1);
  if (choices.length > 1 || choices.some(({ anyOf, oneOf }) => anyOf && oneOf)) return true;
  return parts.some(
    (part) =>
      (part.additionalProperties ?? part.unevaluatedProperties ?? part.patternProperties ?? false) !== false ||
      Boolean(part.patternProperties ?? part.dependentSchemas ?? part.if) ||
      (part.discriminator !== undefined && choices.length === 0),
  );
}

function describe(parts: JsonObject[]): string | undefined {
  const text = asProse(parts.find(({ description }) => description)?.description, DESCRIPTION_LENGTH);
  const format = parts.find((part) => MOCKED_FORMATS.has(part.format as string))?.format as string | undefined;
  return `${text}${format ? ` Format: ${format}.` : ''}`.trimStart() || undefined;
}
