import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import type { Client } from '../support/client.ts';
import { type Incoming, type Loopback, sendJson } from '../support/loopback.ts';
import { eventually } from '../support/wait.ts';

export const SERVERS = '/api/v1/mcp-servers';

export const readTool = (name: string, rest: object = {}) => ({
  name,
  inputSchema: { type: 'object' },
  annotations: { readOnlyHint: true },
  ...rest,
});

export const writeTool = (name: string, rest: object = {}) => readTool(name, { annotations: undefined, ...rest });

/** The server's record, once discovery is over. */
export function discovered(client: Client, name: string) {
  return eventually(async () => {
    const { body } = await client.get(`${SERVERS}/${name}`);
    return body.status !== 'discovering' && body;
  });
}

export async function register(client: Client, name: string, record: object) {
  const { status, body } = await client.post(SERVERS, { name, ...record });
  if (status !== 201) throw new Error(`${name} was not registered: ${JSON.stringify(body)}`);
  return discovered(client, name);
}

type Handler = (params: any, response: ServerResponse, id: number, request: Incoming) => unknown;

/** A 2025 Streamable HTTP server written by hand, so that it can misbehave as no SDK would let it. */
export class Upstream {
  readonly url: string;
  readonly messages: any[] = [];
  readonly sessions = new Set<string>();
  readonly streams = new Set<ServerResponse>();
  /** Gives a status to refuse the request with. */
  refuse: (request: Incoming) => number | undefined | Promise<number | undefined> = () => undefined;
  /** By method or by tool name. A handler that gives nothing has answered by itself, or never will. */
  readonly handlers: Record<string, Handler> = {
    initialize: (_, response) => {
      const session = randomUUID();
      this.sessions.add(session);
      response.setHeader('mcp-session-id', session);
      const capabilities = { tools: { listChanged: true }, resources: {} };
      return { protocolVersion: '2025-11-25', capabilities, serverInfo: { name: 'upstream', version: '1' } };
    },
    'tools/list': ({ cursor = 0 } = {}) => {
      const end = Number(cursor) + this.pageSize;
      return {
        tools: this.tools.slice(Number(cursor), end),
        nextCursor: end < this.tools.length ? String(end) : undefined,
      };
    },
    'tools/call': (params, ...rest) =>
      (this.handlers[params.name] ?? (() => ({ content: [], structuredContent: params.arguments })))(params, ...rest),
  };
  pageSize = 2;

  constructor(
    readonly loopback: Loopback,
    path: string,
    public tools: any[],
  ) {
    this.url = loopback.on(path, (request, response) => this.handle(request, response));
  }

  received = (method: string) => this.messages.filter((message) => message.method === method);
  calls = (name: string) => this.received('tools/call').filter(({ params }) => params.name === name);

  announceChange() {
    const notification = { jsonrpc: '2.0', method: 'notifications/tools/list_changed' };
    for (const stream of this.streams) stream.write(`data: ${JSON.stringify(notification)}\n\n`);
  }

  private async handle(request: Incoming, response: ServerResponse) {
    const status = await this.refuse(request);
    if (status) return response.writeHead(status).end();
    const session = request.headers['mcp-session-id'] as string;
    if (session && !this.sessions.has(session)) return response.writeHead(404).end();
    if (request.method === 'DELETE') return response.end(String(this.sessions.delete(session)));
    if (request.method === 'GET') {
      this.streams.add(response.on('close', () => this.streams.delete(response)));
      return response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
    }
    const message = JSON.parse(request.body);
    const { id, method, params } = message;
    this.messages.push(message);
    if (id === undefined) return response.writeHead(202).end();
    const handler = this.handlers[method];
    if (!handler)
      return sendJson(response, { jsonrpc: '2.0', id, error: { code: -32601, message: 'Method not found' } });
    const result = await handler(params, response, id, request);
    if (result) sendJson(response, { jsonrpc: '2.0', id, result });
  }
}
