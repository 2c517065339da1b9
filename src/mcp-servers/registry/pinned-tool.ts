import { serverConnector, type ToolDefinition } from '../../engine/catalog/mcp-tool.js';
import type { Pinned, Wording } from '../../pins/pins.js';

export type PinnedTool = Pinned<ToolDefinition>;

export const MAX_TOOLS = 10_000;

export const TOOL_WORDING: Wording = {
  action: 'tool',
  source: 'server',
  code: 'MCP_TOOL',
  staleCode: 'MCP_DRIFT_STALE',
  inUseCode: 'MCP_SERVER_IN_USE',
  connectorOf: serverConnector,
  audit: 'mcp_server',
  page: '/settings/mcp-servers',
};
