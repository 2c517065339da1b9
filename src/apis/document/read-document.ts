import { CORE_SCHEMA, load, mergeTag, YAMLException } from 'js-yaml';
import { asObject, isJsonObject, type Json } from '../../common/json.js';
import { faultPosition } from '../../common/parse-json.js';
import { sha256 } from '../../infra/ids.js';
import type { Offer } from '../../pins/pins.js';
import { pack, type PackedOperation } from './packed-operation.js';
import { readOperations, type ReadOptions } from './read-operations.js';
import { asProse, BadDocument, Source } from './source.js';

const MAX_DEFINITION_LENGTH = 2 ** 20;
const MAX_PACKED_LENGTH = 48 * 2 ** 20;
const MAX_YAML_DEPTH = 500;

export interface DocumentFacts {
  title: string;
  /** The API's own. */
  version: string;
  /** As in `OpenAPI 3.1.0`. */
  format: string;
}

export interface ReadDocument {
  facts: DocumentFacts;
  /** By the operations' names. */
  offers: Map<string, Offer<PackedOperation>>;
}

/** Reads Swagger 2, OpenAPI 3.0 or 3.1, as JSON or YAML. It takes seconds for a large one. Throws BadDocument. */
export function readDocument(text: string, options?: ReadOptions): ReadDocument {
  const source = parseSource(text);
  const offers: ReadDocument['offers'] = new Map();
  let length = 0;
  for (const read of readOperations(source, options)) {
    const json = 'definition' in read ? JSON.stringify(read.definition) : '';
    if ('definition' in read && json.length <= MAX_DEFINITION_LENGTH) {
      const definition = pack(read.definition, read.server, json);
      offers.set(read.name, { hash: sha256(`${read.server} ${json}`), definition });
      length += definition.packed.length;
    } else {
      const why = 'rejection' in read ? read.rejection : 'its schemas are larger than 1 MiB';
      const rejection = `${why} (${read.method} ${read.path})`;
      offers.set(read.name, { hash: sha256(rejection), rejection });
    }
    if (length > MAX_PACKED_LENGTH)
      throw new BadDocument('Its operations are too large together. Import a part of it.');
  }
  const { title, version } = asObject(source.root.info);
  const facts = { title: asProse(title, 200), version: asProse(asVersion(version), 100), format: formatOf(source) };
  return { facts, offers };
}

function parseSource(text: string): Source {
  const root = parseText(text.replace(/^\uFEFF/, ''));
  if (!isJsonObject(root) || (root.openapi ?? root.swagger) === undefined) {
    throw new BadDocument('It is no OpenAPI document: it has neither `openapi` nor `swagger` at its top.');
  }
  const source = new Source(root);
  if (!/^(Swagger 2|OpenAPI 3(\.[01](\..*)?)?$)/.test(formatOf(source))) {
    throw new BadDocument(`It is in ${formatOf(source)}. Swagger 2, OpenAPI 3.0 and 3.1 are read.`);
  }
  return source;
}

function formatOf({ isSwagger, root }: Source): string {
  return `${isSwagger ? 'Swagger' : 'OpenAPI'} ${asProse(asVersion(root.openapi ?? root.swagger), 20)}`;
}

/** YAML reads an unquoted `2.0` as a number. */
function asVersion(value: Json | undefined): Json | undefined {
  return typeof value === 'number' ? String(value) : value;
}

/** The parsers' own messages quote the text, which may be a page with secrets that was fetched by mistake. */
function parseText(text: string): Json {
  try {
    if (/^\s*\{\s*"/.test(text)) return JSON.parse(text) as Json;
    // `yaml` keeps places and comments, which nothing needs here, and takes several times as long.
    return load(text, { schema: CORE_SCHEMA.withTags(mergeTag), json: true, maxDepth: MAX_YAML_DEPTH }) as Json;
  } catch (error) {
    if (error instanceof YAMLException) {
      throw new BadDocument(`It is neither JSON nor YAML${error.mark ? `: see line ${error.mark.line + 1}` : ''}.`);
    }
    const position = faultPosition(text);
    const line = position === undefined ? '' : `: see line ${text.slice(0, position).split('\n').length}`;
    throw new BadDocument(`It is not valid JSON${line}.`);
  }
}
