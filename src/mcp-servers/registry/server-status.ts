import type { McpServer } from './mcp-server.entity.js';

export const STATUSES = ['discovering', 'active', 'inactive', 'error'] as const;
export const LACKS = ['apiKey', 'clientSecret', 'consent'] as const;

type Lack = (typeof LACKS)[number];

const LACK_TEXTS: Record<Lack, string> = {
  apiKey: 'It lacks its API key. Enter apiKey to start discovery.',
  clientSecret: 'It lacks its client secret. Enter oauth2Config.clientSecret to start discovery.',
  consent: 'It lacks consent. Authorize it to start discovery.',
};

export function lackOf({ settings: { authType, oauth2Config }, stored }: McpServer): Lack | undefined {
  if (authType === 'api_key') return stored.apiKey ? undefined : 'apiKey';
  if (oauth2Config?.grantType === 'client_credentials') return stored.clientSecret ? undefined : 'clientSecret';
  return oauth2Config && !stored.consent ? 'consent' : undefined;
}

export function statusOf(server: McpServer): (typeof STATUSES)[number] {
  return server.enabled && !lackOf(server) ? server.health : 'inactive';
}

export function lastErrorOf(server: McpServer): string | null {
  const lack = lackOf(server);
  return lack ? LACK_TEXTS[lack] : server.lastError;
}

/** Why steps cannot use a server now, in words that any member may read. */
export function whyNotActive(server: McpServer): string | undefined {
  const subject = `The MCP server "${server.name}"`;
  const lack = lackOf(server);
  if (!server.enabled) return `${subject} is disabled.`;
  if (lack) return `${subject} is inactive. ${LACK_TEXTS[lack]}`;
  if (server.health === 'error') return `${subject} failed when it was last tried.`;
  return server.health === 'discovering' ? `${subject} is still being discovered.` : undefined;
}
