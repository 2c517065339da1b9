import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { ActionRegistry, type ActionSource } from '../../connectors/action-registry.js';
import { type Connector, ConnectorDirectory } from '../../connectors/connector-directory.js';
import type { RemoteAction } from '../../connectors/live-action.js';
import { mcpResourceRead } from '../../engine/catalog/built-in/mcp-resource.js';
import { serverConnector, toolAction, toolType } from '../../engine/catalog/mcp-tool.js';
import type { Sql } from '../../infra/database/sql.js';
import { approvalOf } from '../../pins/pins.js';
import type { Offers } from '../discovery/offers.js';
import type { PinnedTool } from '../registry/pinned-tool.js';
import type { McpServer } from '../registry/mcp-server.entity.js';
import { placeOf } from '../registry/server-settings.js';
import { statusOf } from '../registry/server-status.js';
import { ServerStore } from '../registry/server-store.js';
import { ServerCalls } from './server-calls.js';

export interface GrantableServer extends Pick<Offers, 'discoveredResources' | 'discoveredResourceTemplates'> {
  /** Neither held nor rejected. Show a model their schemas through `inlineSchema`. */
  tools: RemoteAction[];
}

const NO_ACTIONS: readonly RemoteAction[] = [];

/**
 * Registered servers' tools as node types. A tool that is held or whose server is inactive stays in the catalog, so
 * that its automations still validate and test; only a live call is refused.
 */
@Injectable()
export class ServerActions implements ActionSource {
  private readonly built = new LRUCache<string, { versions: string; actions: RemoteAction[] }>({ max: 1000 });

  constructor(
    private readonly store: ServerStore,
    private readonly calls: ServerCalls,
    actions: ActionRegistry,
    directory: ConnectorDirectory,
  ) {
    actions.addSource(this);
    actions.add({
      definition: mcpResourceRead,
      prepare: (input, context) => {
        const { server, uri } = mcpResourceRead.readInput(input);
        return calls.prepareRead(server, uri, context);
      },
    });
    directory.sources.push(async (organizationId) => (await store.cached(organizationId)).map(toConnector));
  }

  async actionsOf(organizationId: string, sql?: Sql): Promise<readonly RemoteAction[]> {
    const servers = await (sql ? this.store.all(organizationId, sql) : this.store.cached(organizationId));
    if (servers.length === 0) return NO_ACTIONS;
    const versions = servers.map(({ id, revision, toolsVersion }) => `${id} ${revision} ${toolsVersion}`).join();
    const known = this.built.get(organizationId);
    if (known?.versions === versions) return known.actions;
    const actions = servers.flatMap((server) => server.tools.flatMap((tool) => this.toAction(server, tool)));
    this.built.set(organizationId, { versions, actions });
    return actions;
  }

  /** What enabling a server grants an agent, who reads a resource with mcp_resource.read. Nothing while inactive. */
  async grantable(organizationId: string, name: string): Promise<GrantableServer | undefined> {
    const server = (await this.store.cached(organizationId)).find((each) => each.name === name);
    if (!server || statusOf(server) === 'inactive') return undefined;
    const { discoveredResources = [], discoveredResourceTemplates = [] } = server.offers ?? {};
    const tools = server.tools.flatMap((tool) => (tool.offer ? [] : this.toAction(server, tool)));
    return { tools, discoveredResources, discoveredResourceTemplates };
  }

  private toAction(server: McpServer, tool: PinnedTool): RemoteAction[] {
    if (!tool.pin) return [];
    const definition = toolAction(server.name, tool.pin.definition, tool.readOnly);
    const approval = approvalOf(tool, definition.effect);
    return [
      {
        definition,
        approval,
        destination: approval && (() => ({ hidden: [server.id, placeOf(server.settings)] })),
        prepare: (input, context) => this.calls.prepareTool(server, tool, definition, input, context),
      },
    ];
  }
}

function toConnector(server: McpServer): Connector {
  const { name, settings, tools } = server;
  return {
    slug: serverConnector(name),
    name: settings.displayName,
    description: settings.description ?? 'A registered MCP server.',
    connected: statusOf(server) === 'active',
    actions: tools.filter(({ pin }) => pin).map((tool) => toolType(name, tool.name)),
  };
}
