import { Injectable } from '@nestjs/common';
import { ActionError } from '../../connectors/action-error.js';
import type { ActionContext, PreparedCall } from '../../connectors/live-action.js';
import type { ActionDefinition } from '../../engine/catalog/action.js';
import type { Json, JsonObject } from '../../engine/values/json.js';
import type { Loan } from '../connection/connection-pool.js';
import type { CallLimits, Connection } from '../connection/connection.js';
import { SessionLost } from '../connection/faults.js';
import { Inspector } from '../discovery/inspector.js';
import { type PinnedTool, whyHeld } from '../discovery/pins.js';
import { GrantRefused } from '../oauth/grant.js';
import type { McpServer } from '../registry/mcp-server.entity.js';
import { statusOf, whyNotActive } from '../registry/server-status.js';
import { ServerStore } from '../registry/server-store.js';
import { toolOutput } from './tool-output.js';

const DEFAULT_TIMEOUT_MS = 120_000;

type Send = (connection: Connection, limits: CallLimits) => Promise<Json>;

/** A step's call to a registered server. */
@Injectable()
export class ServerCalls {
  private readonly toolsByName = new WeakMap<McpServer, Map<string, PinnedTool>>();

  constructor(
    private readonly store: ServerStore,
    private readonly inspector: Inspector,
  ) {}

  /** `tool` is the tool as the run knows it: what its input was checked against and its approval was decided by. */
  prepareTool(
    serverName: string,
    tool: PinnedTool,
    action: ActionDefinition,
    input: JsonObject,
    context: ActionContext,
  ): Promise<PreparedCall> {
    const { definition } = tool.pin!;
    const send: Send = async (connection, limits) => {
      const result = await connection.callTool(definition, input, limits, action.effect === 'write');
      return toolOutput(result, definition.outputSchema && action.outputSchema);
    };
    return this.prepare(serverName, context, send, (server) => {
      const current = this.findTool(server, tool.name);
      const held = current?.pin ? whyHeld(current) : `The server no longer has the tool "${tool.name}".`;
      const hint = 'An admin or a developer reviews the change under Settings > MCP servers.';
      if (held) throw new ActionError('MCP_TOOL_HELD', held, { hint });
      if (current?.pin?.hash !== tool.pin?.hash || (current?.requiresApproval && !tool.requiresApproval)) {
        throw new ActionError('MCP_TOOL_HELD', `The tool "${tool.name}" was changed while this step was starting.`);
      }
    });
  }

  prepareRead(serverName: string, uri: string, context: ActionContext): Promise<PreparedCall> {
    return this.prepare(serverName, context, (connection, limits) => connection.readResource(uri, limits));
  }

  findTool(server: McpServer, name: string): PinnedTool | undefined {
    let tools = this.toolsByName.get(server);
    if (!tools) this.toolsByName.set(server, (tools = new Map(server.tools.map((tool) => [tool.name, tool]))));
    return tools.get(name);
  }

  private async prepare(
    serverName: string,
    { run, timeoutMs = DEFAULT_TIMEOUT_MS }: ActionContext,
    send: Send,
    admit?: (server: McpServer) => void,
  ): Promise<PreparedCall> {
    const loans: Loan[] = [];
    const release = (): void => loans.splice(0).forEach((loan) => loan.giveBack());
    let server: McpServer;
    const noticeDeadGrant = async (error: unknown): Promise<never> => {
      if (error instanceof GrantRefused) await this.inspector.recordFailure(server, error);
      throw error;
    };
    const connect = async (): Promise<Connection> => {
      const loan = await this.inspector.borrowChecked(await this.usable(run.organizationId, serverName));
      loans.push(loan);
      // Checking the connection may have found drift.
      server = await this.usable(run.organizationId, serverName);
      admit?.(server);
      await loan.connection.authenticate().catch((error: unknown) => {
        loan.connection.isSpent = true;
        return noticeDeadGrant(error);
      });
      return loan.connection;
    };
    const connection = await connect().catch((error: unknown) => {
      release();
      throw error;
    });
    return {
      release,
      send: (signal) =>
        send(connection, { signal, timeoutMs }).catch(async (error: unknown) =>
          error instanceof SessionLost ? send(await connect(), { signal, timeoutMs }) : noticeDeadGrant(error),
        ),
    };
  }

  /** A server in `error` is tried again, so that an outage does not outlast itself; success makes it active. */
  private async usable(organizationId: string, name: string): Promise<McpServer> {
    const server = (await this.store.cached(organizationId)).find((each) => each.name === name);
    if (server && statusOf(server) !== 'inactive') return server;
    const message = server ? whyNotActive(server)! : `No MCP server is named "${name}".`;
    throw new ActionError('CONNECTOR_CREDENTIAL_MISSING', message, { hint: 'See list_connectors.' });
  }
}
