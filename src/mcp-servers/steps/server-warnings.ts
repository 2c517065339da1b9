import { Injectable } from '@nestjs/common';
import { AutomationHooks } from '../../automations/automation-hooks.js';
import { mcpResourceRead } from '../../engine/catalog/built-in/mcp-resource.js';
import { parseExternal } from '../../engine/catalog/external.js';
import { serverConnector } from '../../engine/catalog/mcp-tool.js';
import type { Automation, AutomationNode } from '../../engine/document/automation.js';
import type { Issue } from '../../engine/document/issue.js';
import { placedNodes } from '../../engine/document/node-places.js';
import { createIssue, quote } from '../../engine/validation/issues.js';
import { findPinned, whyHeld } from '../../pins/pins.js';
import { TOOL_WORDING } from '../registry/pinned-tool.js';
import { whyNotActive } from '../registry/server-status.js';
import { ServerStore } from '../registry/server-store.js';

/** Warns of servers and tools that a live run could not call now. */
@Injectable()
export class ServerWarnings {
  constructor(
    private readonly store: ServerStore,
    hooks: AutomationHooks,
  ) {
    hooks.warnings.push(({ organizationId }, automation) => this.find(organizationId, automation));
  }

  private async find(organizationId: string, automation: Automation): Promise<Issue[]> {
    const nodes = placedNodes(automation);
    if (!nodes.some(({ node }) => targetOf(node))) return [];
    const servers = await this.store.cached(organizationId);
    return nodes.flatMap(({ node, pointer }) => {
      const target = targetOf(node);
      if (!target) return [];
      const server = servers.find(({ name }) => name === target.server);
      const tool = server && target.tool !== undefined && findPinned(server.tools, target.tool);
      const message = server
        ? (whyNotActive(server) ?? (tool && whyHeld(tool, TOOL_WORDING)))
        : `No MCP server is named ${quote(target.server)}.`;
      if (!message) return [];
      return createIssue('CONNECTOR_NOT_CONNECTED', {
        message,
        hint: 'An admin or a developer sees to it under Settings > MCP servers. Mock runs work meanwhile.',
        nodeId: node.id,
        at: { pointer: `${pointer}/${target.tool === undefined ? 'input/server' : 'type'}` },
        params: { connector: serverConnector(target.server) },
        typo: server ? undefined : [target.server, servers.map(({ name }) => name)],
      });
    });
  }
}

function targetOf({ type, input }: AutomationNode): { server: string; tool?: string } | undefined {
  const external = parseExternal(type);
  if (external?.family === 'mcp' && external.action) return { server: external.source, tool: external.action };
  const named = type === mcpResourceRead.type ? input?.server : undefined;
  return typeof named === 'string' && !named.includes('{{') ? { server: named } : undefined;
}
