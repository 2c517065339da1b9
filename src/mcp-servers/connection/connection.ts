import {
  Client,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  StreamableHTTPClientTransport,
  type Tool,
  type Transport,
} from '@modelcontextprotocol/client';
import { z } from 'zod';
import type { Json, JsonObject } from '../../common/json.js';
import { ActionError, unreachable } from '../../connectors/action-error.js';
import type { ToolDefinition } from '../../engine/catalog/mcp-tool.js';
import type { Outbound } from '../../infra/outbound/outbound.js';
import { PACKAGE_VERSION } from '../../infra/package.js';
import type { TraceHeaders } from '../../infra/telemetry/tracing.js';
import type { Endpoint } from './endpoint.js';
import { explainHandshake, explainRequest, rootCause } from './explain-failure.js';
import { RequestRefused, SessionLost } from './faults.js';
import { createHttpTransport } from './http-transport.js';
import { StdioTransport } from './stdio-transport.js';

const LIST_METHODS = {
  tools: 'tools/list',
  resources: 'resources/list',
  resourceTemplates: 'resources/templates/list',
  prompts: 'prompts/list',
} as const;

export type ListName = keyof typeof LIST_METHODS;

export interface CallLimits {
  signal: AbortSignal;
  timeoutMs: number;
  /** The part of `timeoutMs` that is gone. */
  spentMs?: number;
  trace?: TraceHeaders;
}

const HTTP_CONNECT_MS = 10_000;
// A package runner may have to download the program first.
const STDIO_CONNECT_MS = 20_000;
const STDIO_PROBE_MS = 8000;
const PAGE_TIMEOUT_MS = 20_000;
const PING_MS = 10_000;
const GOODBYE_MS = 1000;
const MAX_ERROR_LENGTH = 2000;
const pageSchema = z.looseObject({ nextCursor: z.string().nullish() });

function metaOf({ trace }: CallLimits): { _meta: Record<string, string> } | undefined {
  return trace && { _meta: { ...trace } };
}

/** One session with a server, on the official client. It fails with ActionErrors, and never shows a secret. */
export class Connection {
  /** No further call should use it. */
  isSpent = false;
  /** Raised whenever there is cause to compare the server's tools with their pins again. */
  doubts = 0;
  private readonly client: Client;
  private readonly transport: Transport;
  private brokenBy?: unknown;
  private abandonHandshake?: (reason: unknown) => void;
  private closing?: Promise<void>;

  /** Tries the current protocol generation, then the older one. */
  static async open(outbound: Outbound, endpoint: Endpoint, onListChange: () => void): Promise<Connection> {
    const timeoutMs = endpoint.transportType === 'stdio' ? STDIO_CONNECT_MS : HTTP_CONNECT_MS;
    const deadline = Date.now() + timeoutMs;
    for (let mayBeModern = endpoint.transportType !== 'sse'; ; mayBeModern = false) {
      const connection = new Connection(outbound, endpoint, mayBeModern, onListChange);
      try {
        await connection.shakeHands(deadline - Date.now());
        return connection;
      } catch (error) {
        const cause = connection.brokenBy ?? rootCause(error);
        await connection.close();
        // Some older servers crash or answer 500 at a request that they do not know.
        const chokedOnProbe =
          endpoint.transportType === 'stdio'
            ? connection.brokenBy instanceof ActionError
            : cause instanceof SdkHttpError && cause.code === SdkErrorCode.EraNegotiationFailed;
        if (!mayBeModern || !chokedOnProbe) throw connection.redacted(explainHandshake(cause, timeoutMs));
      }
    }
  }

  private constructor(
    outbound: Outbound,
    private readonly endpoint: Endpoint,
    mayBeModern: boolean,
    onListChange: () => void,
  ) {
    const onChanged = (): void => {
      this.doubts++;
      onListChange();
    };
    const watch = { autoRefresh: false, debounceMs: 0, onChanged };
    const probe = endpoint.transportType === 'stdio' ? { timeoutMs: STDIO_PROBE_MS } : undefined;
    this.client = new Client(
      { name: 'tale-mcp', version: PACKAGE_VERSION },
      {
        versionNegotiation: { mode: mayBeModern ? 'auto' : 'legacy', probe },
        listChanged: { tools: watch, resources: watch, prompts: watch },
      },
    );
    this.client.onclose = () => (this.isSpent = true);
    const onBroken = (reason: unknown): void => {
      if (this.closing) return;
      this.brokenBy = reason;
      this.abandonHandshake?.(reason);
      void this.close();
    };
    this.transport =
      endpoint.transportType === 'stdio'
        ? new StdioTransport(endpoint, { onBroken })
        : createHttpTransport(outbound, endpoint, { onBroken });
  }

  get capabilities(): { tools: boolean; resources: boolean; prompts: boolean } {
    const { tools, resources, prompts } = this.client.getServerCapabilities() ?? {};
    return { tools: Boolean(tools), resources: Boolean(resources), prompts: Boolean(prompts) };
  }

  get protocolVersion(): string | undefined {
    return this.client.getNegotiatedProtocolVersion();
  }

  /** Renews a token that is about to expire. */
  async authenticate(): Promise<void> {
    if (this.endpoint.transportType !== 'stdio') await this.endpoint.auth?.headers();
  }

  /** The items are as the server sent them, unchecked. */
  listPage(name: ListName, cursor: string | undefined, signal: AbortSignal): Promise<ListPage> {
    const request = { method: LIST_METHODS[name], params: cursor === undefined ? {} : { cursor } };
    return this.request({ signal, timeoutMs: PAGE_TIMEOUT_MS }, false, async (options) => {
      const page = await this.client.request(request, pageSchema, options);
      const items = page[`unchecked ${name}`] as Json[] | undefined;
      if (!items) throw new RequestRefused(`Its answer to ${request.method} holds no list.`);
      return {
        items: this.endpoint.secrets.outOfList(items),
        length: JSON.stringify(items).length,
        nextCursor: page.nextCursor ?? undefined,
      };
    });
  }

  async callTool(tool: ToolDefinition, args: JsonObject, limits: CallLimits, isWrite: boolean): Promise<JsonObject> {
    // Given the output schema, the SDK would compile and run it with none of our limits.
    const toolDefinition = { name: tool.name, inputSchema: tool.inputSchema } as Tool;
    const result = await this.request(limits, isWrite, (options) =>
      this.client.callTool({ name: tool.name, arguments: args, ...metaOf(limits) }, { ...options, toolDefinition }),
    );
    return this.endpoint.secrets.outOfResult(result as JsonObject);
  }

  async readResource(uri: string, limits: CallLimits): Promise<JsonObject> {
    const { contents } = await this.request(limits, false, (options) =>
      this.client.request({ method: 'resources/read', params: { uri, ...metaOf(limits) } }, options),
    );
    return this.endpoint.secrets.outOfResult({ contents } as JsonObject);
  }

  close(): Promise<void> {
    this.isSpent = true;
    return (this.closing ??= Promise.resolve().then(() => this.sayGoodbye()));
  }

  private async shakeHands(timeoutMs: number): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    // The SDK's own limit is for each request, and opening an event stream has none.
    const stopped = new Promise<never>((_resolve, reject) => {
      timer = setTimeout(() => reject(new SdkError(SdkErrorCode.RequestTimeout, 'Timed out')), timeoutMs);
      this.abandonHandshake = reject;
    });
    await Promise.race([this.client.connect(this.transport, { timeout: timeoutMs }), stopped]).finally(() =>
      clearTimeout(timer),
    );
    const deliver = this.transport.onmessage!;
    this.transport.onmessage = (message, extra) => {
      if ('result' in message) setListAside(message.result);
      deliver(message, extra);
    };
  }

  private async request<Result extends object>(
    { signal, timeoutMs, spentMs = 0 }: CallLimits,
    isWrite: boolean,
    send: (options: { signal: AbortSignal; timeout: number }) => Promise<Result>,
  ): Promise<Result> {
    if (this.closing) throw new SessionLost();
    if (signal.aborted || spentMs >= timeoutMs) throw unreachable('The time ran out before the request was sent.');
    try {
      return await send({ signal, timeout: timeoutMs - spentMs });
    } catch (error) {
      if (error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout) {
        this.doubts++;
        throw unreachable(`The request timed out after ${timeoutMs} ms, and the server was told to stop.`, true);
      }
      if (error instanceof SessionLost && isWrite && (await this.hasSession(signal))) {
        throw new RequestRefused('The server refused the call with 400 or 404, although its session goes on.');
      }
      const failure = explainRequest(
        error instanceof SessionLost ? error : (this.brokenBy ?? rootCause(error)),
        isWrite,
      );
      if (this.brokenBy && !(error instanceof SessionLost)) failure.details.outcomeUnknown = true;
      if (!(failure instanceof RequestRefused || failure.reason === 'CONNECTOR_RATE_LIMITED')) this.isSpent = true;
      throw this.redacted(failure);
    }
  }

  /** A status can seem to be about the session and be about the call, which must then not be sent again. */
  private hasSession(signal: AbortSignal): Promise<boolean> {
    return this.client.ping({ signal, timeout: PING_MS }).then(
      () => true,
      (error: unknown) => error instanceof ProtocolError,
    );
  }

  private redacted(failure: ActionError): ActionError {
    // Cutting comes last, or half a secret could stay.
    failure.message = this.endpoint.secrets.redactor.text(failure.message).slice(0, MAX_ERROR_LENGTH);
    return failure;
  }

  private async sayGoodbye(): Promise<void> {
    const { transport } = this;
    if (transport instanceof StreamableHTTPClientTransport && !this.brokenBy) {
      const timer = setTimeout(() => void transport.close(), GOODBYE_MS);
      await transport.terminateSession().catch(() => undefined);
      clearTimeout(timer);
    }
    await transport.close().catch(() => undefined);
  }
}

export interface ListPage {
  items: Json[];
  /** Of the items as JSON. */
  length: number;
  nextCursor?: string;
}

/** The SDK refuses a whole page for one malformed entry, so entries pass by it under another key. */
function setListAside(result: Record<string, unknown>): void {
  if ('content' in result) return;
  for (const name of Object.keys(LIST_METHODS)) {
    if (!Array.isArray(result[name])) continue;
    result[`unchecked ${name}`] = result[name];
    result[name] = [];
  }
}
