// The console shows these too, so this file imports nothing.

export interface Endpoint {
  url: string;
  slug?: string;
  /** Without it, a set-up reads TALE_API_KEY or asks for the key. */
  key?: string;
}

function headers({ slug, key }: Endpoint, keyReference: string): Record<string, string> {
  return { Authorization: `Bearer ${key ?? keyReference}`, ...(slug && { 'X-Organization-Slug': slug }) };
}

function headerFlags(endpoint: Endpoint): string[] {
  return Object.entries(headers(endpoint, '$TALE_API_KEY')).map(([name, value]) => `--header "${name}: ${value}"`);
}

export function claudeCodeCommand(endpoint: Endpoint): string {
  return `claude mcp add --transport http tale ${endpoint.url} ${headerFlags(endpoint).join(' ')}`;
}

export function opencodeConfig(endpoint: Endpoint): object {
  const tale = { type: 'remote', url: endpoint.url, oauth: false, headers: headers(endpoint, '{env:TALE_API_KEY}') };
  return { mcp: { tale } };
}

export function codexConfig({ url, slug }: Omit<Endpoint, 'key'>): string {
  return [
    '[mcp_servers.tale]',
    `url = "${url}"`,
    'bearer_token_env_var = "TALE_API_KEY"',
    ...(slug ? [`http_headers = { "X-Organization-Slug" = "${slug}" }`] : []),
  ].join('\n');
}

export function cursorConfig(endpoint: Endpoint): object {
  return { mcpServers: { tale: { url: endpoint.url, headers: headers(endpoint, '${env:TALE_API_KEY}') } } };
}

export function vsCodeConfig(endpoint: Endpoint): object {
  return {
    inputs: [{ type: 'promptString', id: 'tale-api-key', description: 'tale-mcp API key', password: true }],
    servers: { tale: { type: 'http', url: endpoint.url, headers: headers(endpoint, '${input:tale-api-key}') } },
  };
}

export function sampleRequest(endpoint: Endpoint): string {
  const call = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'list_automations', arguments: {} } };
  const flags = [
    ...headerFlags(endpoint),
    '--header "Content-Type: application/json"',
    `--data '${JSON.stringify(call)}'`,
  ];
  return [`curl ${endpoint.url}`, ...flags].join(' \\\n  ');
}
