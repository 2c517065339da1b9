import { Injectable } from '@nestjs/common';
import type { Json, JsonObject } from '../../common/json.js';
import { ActionError, connectorFailed, unreachable } from '../../connectors/action-error.js';
import { awaitShared } from '../../connectors/await-shared.js';
import { CallSlots } from '../../connectors/call-slots.js';
import type { ActionContext, PreparedCall } from '../../connectors/live-action.js';
import type { ActionDefinition } from '../../engine/catalog/action.js';
import { GrantRefused } from '../../oauth/grant.js';
import { findPinned, isStricter, whyHeld } from '../../pins/pins.js';
import type { Loan } from '../connection/connection-pool.js';
import type { CallLimits, Connection } from '../connection/connection.js';
import { SessionLost } from '../connection/faults.js';
import { Inspector } from '../discovery/inspector.js';
import { type PinnedTool, TOOL_WORDING } from '../registry/pinned-tool.js';
import type { McpServer } from '../registry/mcp-server.entity.js';
import { isSamePlace } from '../registry/server-settings.js';
import { statusOf, whyNotActive } from '../registry/server-status.js';
import { ServerStore } from '../registry/server-store.js';
import { toolOutput } from './tool-output.js';

const DEFAULT_TIMEOUT_MS = 120_000;

type Send = (connection: Connection, limits: CallLimits) => Promise<Json>;

interface Target {
  organizationId: string;
  serverName: string;
  tool?: PinnedTool;
  /** The server for which the call was approved, or its approval lifted. */
  approvedFor?: McpServer;
}

type Line = Loan & { server: McpServer };

/** A step's call to a registered server. */
@Injectable()
export class ServerCalls {
  constructor(
    private readonly store: ServerStore,
    private readonly inspector: Inspector,
    private readonly slots: CallSlots,
  ) {}

  /** `server` and `tool` are as the run knows them: what its input was checked against and its approval was decided by. */
  prepareTool(
    server: McpServer,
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
    const approvedFor = action.effect === 'write' || tool.requiresApproval || tool.readOnly ? server : undefined;
    const target = { organizationId: context.run.organizationId, serverName: server.name, tool, approvedFor };
    return this.prepare(target, send, context);
  }

  prepareRead(serverName: string, uri: string, context: ActionContext): Promise<PreparedCall> {
    const send: Send = (connection, limits) => connection.readResource(uri, limits);
    return this.prepare({ organizationId: context.run.organizationId, serverName }, send, context);
  }

  private async prepare(target: Target, send: Send, context: ActionContext): Promise<PreparedCall> {
    const { timeoutMs = DEFAULT_TIMEOUT_MS, trace } = context;
    await this.slots.take(target.organizationId);
    const startedAt = Date.now();
    const lines: Line[] = [];
    const release = (): void => {
      for (const line of lines.splice(0)) line.giveBack();
      this.slots.giveBack(target.organizationId);
    };
    const open = async (): Promise<Line> => {
      const line = await inTime(this.connect(target), startedAt, timeoutMs);
      lines.push(line);
      return line;
    };
    const sendOver = ({ connection, server }: Line, signal: AbortSignal): Promise<Json> =>
      send(connection, { signal, timeoutMs, spentMs: Date.now() - startedAt, trace }).catch((error: unknown) =>
        this.noticeDeadGrant(server, error),
      );
    const first = await open().catch((error: unknown) => {
      release();
      throw error;
    });
    return {
      release,
      send: (signal) =>
        sendOver(first, signal).catch(async (error: unknown) => {
          if (error instanceof SessionLost) return sendOver(await open(), signal);
          throw error;
        }),
    };
  }

  /** A connection to the server as it is registered now, over which the tool is as pinned. */
  private async connect(target: Target, isFirstTry: boolean = true): Promise<Line> {
    const { tool, approvedFor } = target;
    const asked = await this.usable(target);
    const loan = await this.inspector.borrowChecked(asked);
    try {
      // Checking the connection may have found drift, and a person may have changed the server meanwhile.
      const server = await this.usable(target);
      if (tool) this.admit(server, tool);
      if (approvedFor) requireSameServer(approvedFor, server);
      const isCurrent = server.id === asked.id && server.revision === asked.revision;
      if (isCurrent && (!tool || loan.listed.get(tool.name) === tool.pin?.hash)) {
        await loan.connection.authenticate().catch((error: unknown) => {
          loan.connection.isSpent = true;
          return this.noticeDeadGrant(server, error);
        });
        return { ...loan, server };
      }
    } catch (error) {
      loan.giveBack();
      throw error;
    }
    loan.connection.isSpent = true;
    loan.giveBack();
    if (isFirstTry) return this.connect(target, false);
    throw unreachable('The server was changed while this step was connecting.');
  }

  private admit(server: McpServer, tool: PinnedTool): void {
    const current = findPinned(server.tools, tool.name);
    const held = current?.pin ? whyHeld(current, TOOL_WORDING) : `The server no longer has the tool "${tool.name}".`;
    const hint = 'An admin or a developer reviews the change under Settings > MCP servers.';
    if (held) throw new ActionError('MCP_TOOL_HELD', held, { hint });
    if (current?.pin?.hash !== tool.pin?.hash || isStricter(current!, tool)) {
      throw new ActionError('MCP_TOOL_HELD', `The tool "${tool.name}" was changed while this step was starting.`);
    }
  }

  private async noticeDeadGrant(server: McpServer, error: unknown): Promise<never> {
    if (error instanceof GrantRefused) await this.inspector.recordFailure(server, error);
    throw error;
  }

  /** A server in `error` is tried again, so that an outage does not outlast itself; success makes it active. */
  private async usable({ organizationId, serverName: name }: Target): Promise<McpServer> {
    const server = (await this.store.cached(organizationId)).find((each) => each.name === name);
    if (server && statusOf(server) !== 'inactive') return server;
    const message = server ? whyNotActive(server)! : `No MCP server is named "${name}".`;
    throw new ActionError('CONNECTOR_CREDENTIAL_MISSING', message, { hint: 'See list_connectors.' });
  }
}

function requireSameServer(known: McpServer, current: McpServer): void {
  if (known.id === current.id && isSamePlace(known.settings, current.settings)) return;
  throw connectorFailed('The server was moved or replaced while this step was starting, so the call was not sent.');
}

/** Connecting goes on after the step has given up, since other steps share it and the next try may find it done. */
function inTime(connecting: Promise<Line>, startedAt: number, timeoutMs: number): Promise<Line> {
  const late = `Connecting timed out after ${timeoutMs} ms, so the call was not sent.`;
  return awaitShared(connecting, Math.max(1, startedAt + timeoutMs - Date.now()), late).catch((error: unknown) => {
    connecting.then((line) => line.giveBack()).catch(() => undefined);
    throw error;
  });
}
