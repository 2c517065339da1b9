import { asObject, isJsonObject, type Json, type JsonObject } from '../../common/json.js';
import type { OperationDefinition } from '../../engine/catalog/api-operation.js';
import { nameOperations, type Unnamed } from './operation-names.js';
import { readAnswer, readBody } from './read-content.js';
import { declaredParameters, PLACEHOLDER, readParameters } from './read-parameters.js';
import { Shapes } from './shapes.js';
import { asList, asProse, BadDocument, type Source, Unusable } from './source.js';
import { writeSchema } from './write-schema.js';

const MAX_OPERATIONS = 10_000;
const METHODS = ['get', 'head', 'post', 'put', 'patch', 'delete', 'options', 'trace'];
const SUMMARY_LENGTH = 160;
const KEYWORDS_LENGTH = 200;
const DESCRIPTION_LENGTH = 1500;
const MAX_PATH_LENGTH = 2000;
const LEAVES_ITS_BASE = /(^|\/)(\.|%2e){1,2}($|[/?])|[\\\p{C}]/iu;

/** What a step may say beside the request itself, as to http.get. */
const READING = {
  responseType: {
    enum: ['json', 'text', 'file'],
    description: 'How to read the body, if not as the API describes it.',
  },
  okStatuses: {
    type: 'array',
    items: { type: 'integer', minimum: 100, maximum: 599 },
    maxItems: 20,
    description: 'Statuses outside 2xx that do not fail the node.',
  },
};

export interface ReadOptions {
  /** What a relative server is relative to. */
  documentUrl?: string;
  /** The names of the version before, by route. */
  earlierNames?: ReadonlyMap<string, string>;
}

export type ReadOperation = { name: string; method: string; path: string } & (
  { definition: OperationDefinition; server?: string } | { rejection: string }
);

interface Found extends Unnamed {
  item: JsonObject;
  operation: JsonObject;
  rejection?: string;
}

/** Each operation of a document, or why it cannot be used. One at a time, since together they can be large. */
export function* readOperations(source: Source, options: ReadOptions = {}): Generator<ReadOperation> {
  const found = findOperations(source);
  const names = nameOperations(found, options.earlierNames ?? new Map());
  const reader = new OperationReader(source);
  for (const [index, each] of found.entries()) {
    const heading = { name: names[index]!, method: each.method, path: asProse(each.path, MAX_PATH_LENGTH) };
    try {
      if (each.rejection) throw new Unusable(each.rejection);
      yield {
        ...heading,
        definition: reader.read(heading.name, each),
        server: serverOf(source, each, options.documentUrl),
      };
    } catch (error) {
      if (!(error instanceof Unusable || error instanceof RangeError)) throw error;
      yield { ...heading, rejection: error instanceof Unusable ? error.message : 'its schemas nest too deeply' };
    }
  }
}

function findOperations(source: Source): Found[] {
  const found: Found[] = [];
  for (const [path, entry] of Object.entries(asObject(source.root.paths))) {
    if (path.startsWith('x-')) continue;
    let item: JsonObject;
    try {
      item = source.follow(entry);
    } catch (error) {
      found.push({ method: 'ANY', path, item: {}, operation: {}, rejection: (error as Unusable).message });
      continue;
    }
    for (const method of METHODS) {
      const operation = item[method];
      if (operation === undefined) continue;
      const { operationId } = asObject(operation);
      found.push({
        method: method.toUpperCase(),
        path,
        operationId: typeof operationId === 'string' ? operationId : undefined,
        item,
        operation: asObject(operation),
        rejection: isJsonObject(operation) ? undefined : 'it is not an object',
      });
    }
    if (found.length > MAX_OPERATIONS) throw new BadDocument(`It has more than ${MAX_OPERATIONS} operations.`);
  }
  if (found.length === 0) throw new BadDocument('It has no operations under `paths`.');
  return found;
}

class OperationReader {
  private readonly requests: Shapes;
  private readonly answers: Shapes;

  constructor(private readonly source: Source) {
    this.requests = new Shapes(source, 'request');
    this.answers = new Shapes(source, 'answer');
  }

  read(name: string, { method, path: written, item, operation }: Found): OperationDefinition {
    const { source, requests } = this;
    // Documents tell several operations of one route apart by a fragment, which is never sent.
    const path = written.replace(/#.*/s, '');
    if (method === 'TRACE') throw new Unusable('TRACE would send the credential back');
    if (!path.startsWith('/') || LEAVES_ITS_BASE.test(path) || path.length > MAX_PATH_LENGTH) {
      throw new Unusable('its path does not lie below the base URL');
    }
    const declared = declaredParameters(source, item, operation);
    const { parameters, groups } = readParameters(source, requests, path, declared);
    let body = readBody(source, requests, operation, declared);
    if (method === 'GET' || method === 'HEAD') {
      if (body?.isRequired) throw new Unusable(`it needs a body, which a ${method} cannot carry`);
      body = undefined;
    }
    // APIs take headers that their documents do not list, such as a version or an idempotency key.
    const headers = { type: 'object', ...groups.headers, additionalProperties: { type: 'string' } };
    const needed = Object.keys(groups).filter((group) => asList(groups[group]!.required).length > 0);
    const inputSchema = writeSchema(requests, {
      type: 'object',
      properties: { ...groups, headers, ...(body && { body: body.schema }), ...READING },
      required: [...needed, ...(body?.isRequired ? ['body'] : [])],
    });
    const description = asProse(operation.description, DESCRIPTION_LENGTH);
    const summary =
      asProse(operation.summary, SUMMARY_LENGTH) || asProse(description.split(/(?<=\.) /)[0], SUMMARY_LENGTH);
    const further = description.startsWith(summary) ? description.slice(summary.length) : description;
    return {
      name,
      method,
      path,
      summary: operation.deprecated === true ? `Deprecated: ${summary}` : summary,
      keywords: asProse(further.trim().split(/(?<=\.) /)[0], KEYWORDS_LENGTH),
      parameters,
      body: body?.body,
      inputSchema: further ? { description, ...inputSchema } : inputSchema,
      answer: readAnswer(source, this.answers, operation, method),
    };
  }
}

/** The base URL that the document gives an operation. Of several, the first in https. */
function serverOf(source: Source, { item, operation }: Found, documentUrl: string | undefined): string | undefined {
  const { root } = source;
  const declared = source.isSwagger
    ? swaggerServers(root, operation)
    : (
        [operation, item, root].map(({ servers }) => asList(servers)).find(({ length }) => length > 0) ?? [{ url: '/' }]
      ).map(fillVariables);
  const urls = declared.flatMap((address) => (/[{}]/.test(address) ? [] : (URL.parse(address, documentUrl) ?? [])));
  const url = urls.find(({ protocol }) => protocol === 'https:') ?? urls.find(({ protocol }) => protocol === 'http:');
  return url && url.origin + url.pathname.replace(/\/+$/, '');
}

function swaggerServers({ host, basePath, schemes }: JsonObject, operation: JsonObject): string[] {
  const path = typeof basePath === 'string' ? basePath.replace(/^\/*/, '/') : '/';
  if (typeof host !== 'string') return [path];
  const named = asList(operation.schemes ?? schemes);
  return [`${named.includes('http') && !named.includes('https') ? 'http' : 'https'}://${host}${path}`];
}

function fillVariables(server: Json): string {
  const { url, variables } = asObject(server);
  return (typeof url === 'string' ? url : '/').replaceAll(PLACEHOLDER, (whole, name: string) => {
    const preset = asObject(asObject(variables)[name]).default;
    return typeof preset === 'string' || typeof preset === 'number' ? String(preset) : whole;
  });
}
