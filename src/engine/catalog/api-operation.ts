import { asObject, type Json, type JsonObject, type JsonSchema } from '../../common/json.js';
import { stubForSchema } from '../mock/schema-stub.js';
import type { ActionDefinition } from './action.js';
import { httpGet } from './built-in/http.js';

/** OpenAPI's styles, Swagger's `tsv`, and a value that is sent as JSON. */
export type ParameterStyle =
  'simple' | 'label' | 'matrix' | 'form' | 'spaceDelimited' | 'pipeDelimited' | 'tabDelimited' | 'deepObject' | 'json';

export type Serialization = { style: ParameterStyle; explode: boolean; allowReserved?: boolean };

export type OperationParameter = Serialization & {
  name: string;
  in: 'path' | 'query' | 'headers';
  /** Sent when the input has no value. */
  fallback?: Json;
};

export type OperationBody = {
  kind: 'json' | 'form' | 'multipart' | 'text' | 'file';
  /** Absent where a file's own type is sent. */
  mediaType?: string;
  /** The fields of a form for which the document gives a style. */
  fields?: Record<string, Serialization>;
};

export type OperationAnswer = { status: number; mediaType?: string; isFile?: boolean; schema: JsonSchema };

/** All that is needed to list and to find an operation. */
export type OperationHeading = {
  name: string;
  method: string;
  path: string;
  summary: string;
  keywords?: string;
};

/** An operation of an imported API, as it is pinned. It refers to nothing outside itself. */
export type OperationDefinition = OperationHeading & {
  parameters: OperationParameter[];
  body?: OperationBody;
  inputSchema: JsonSchema;
  answer: OperationAnswer;
};

/** A mock that named a next page would keep a paging loop from ending. */
const NEXT_PAGE = /^next|cursor$|page_?token$/i;
const MOCK_FILL_DEPTH = 4;

const outputSchemas = new WeakMap<OperationAnswer, JsonSchema>();

export function apiConnector(api: string): string {
  return `api.${api}`;
}

export function operationType(api: string, operation: string): string {
  return `${apiConnector(api)}.${operation}`;
}

export function operationEffect({ method }: OperationHeading, readOnly?: boolean): 'read' | 'write' {
  return readOnly || method === 'GET' || method === 'HEAD' ? 'read' : 'write';
}

/** An operation as an action. An API has thousands, so `open` is called only for those whose schemas are asked for. */
export class OperationAction implements ActionDefinition {
  readonly type: string;
  readonly connector: string;
  readonly description: string;
  readonly keywords: string;
  readonly effect: 'read' | 'write';
  readonly takesCredential = true;
  readonly isImported = true;

  constructor(
    api: string,
    heading: OperationHeading,
    readOnly: boolean | undefined,
    private readonly open: () => Pick<OperationDefinition, 'inputSchema' | 'answer'>,
  ) {
    this.type = operationType(api, heading.name);
    this.connector = apiConnector(api);
    this.description = `${heading.summary} (${heading.method} ${heading.path})`.trimStart();
    this.keywords = heading.keywords ?? '';
    this.effect = operationEffect(heading, readOnly);
  }

  get inputSchema(): JsonSchema {
    return this.open().inputSchema;
  }

  get answer(): OperationAnswer {
    return this.open().answer;
  }

  get outputSchema(): JsonSchema {
    return operationOutput(this.answer);
  }

  outputSchemaFor(input: unknown): JsonSchema {
    return operationOutput(this.answer, input);
  }

  mock({ responseType }: JsonObject): Json {
    const { status, mediaType, isFile, schema } = this.answer;
    const readAs = responseType ?? (isFile ? 'file' : 'json');
    const plain = httpGet.mock({ url: this.type, responseType: readAs }) as JsonObject;
    const headers: JsonObject = mediaType ? { 'content-type': mediaType } : {};
    if (readAs === 'file') return { ...plain, status, headers };
    const body = stubForSchema(schema, { depth: MOCK_FILL_DEPTH, isLeftEmpty: (key) => NEXT_PAGE.test(key) });
    return { ...plain, status, headers, body: readAs === 'text' ? JSON.stringify(body) : body };
  }
}

/** The document's type holds only for a success that is read as the document describes it. */
export function operationOutput(answer: OperationAnswer, input?: unknown): JsonSchema {
  const described = answer.isFile ? 'file' : answer.mediaType?.includes('json') ? 'json' : 'text';
  const { okStatuses, responseType = described } = asObject(input);
  if (okStatuses !== undefined || responseType !== described) return httpGet.outputSchemaFor!({ responseType });
  if (!outputSchemas.has(answer)) outputSchemas.set(answer, outputSchemaOf(answer));
  return outputSchemas.get(answer)!;
}

function outputSchemaOf({ schema: { definitions, ...body } }: OperationAnswer): JsonSchema {
  const { properties, required } = httpGet.outputSchema;
  return {
    type: 'object',
    properties: { ...(properties as JsonObject), body },
    required: required!,
    additionalProperties: false,
    ...(definitions && { definitions }),
  };
}
