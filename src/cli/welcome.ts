import type { FirstOwner } from '../auth/first-owner.service.js';
import type { Config } from '../infra/config/config.js';
import { MCP_PATH } from '../mcp/mcp.controller.js';

export function credentialsText({ slug, email, generated }: FirstOwner): string {
  return [
    `Created the organization "${slug}" and its owner ${email}.`,
    ...(generated.password ? [`  Password: ${generated.password}`] : []),
    ...(generated.key ? [`  API key:  ${generated.key}`] : []),
    ...(generated.password || generated.key ? ['Save this now: it is shown only once.'] : []),
  ].join('\n');
}

export function readyText(config: Config, owner: FirstOwner | undefined): string {
  if (config.role === 'worker') return 'tale-mcp is ready (worker).';
  const url = config.publicUrl + MCP_PATH;
  const headers = (keyVariable: string): Record<string, string> => ({
    Authorization: `Bearer ${owner?.generated.key ?? keyVariable}`,
    ...(owner && { 'X-Organization-Slug': owner.slug }),
  });
  const flags = Object.entries(headers('$TALE_API_KEY')).map(([name, value]) => `--header "${name}: ${value}"`);
  const opencode = { mcp: { tale: { type: 'remote', url, oauth: false, headers: headers('{env:TALE_API_KEY}') } } };
  return [
    '',
    'Claude Code:',
    `  claude mcp add --transport http tale ${url} ${flags.join(' ')}`,
    '',
    'opencode, in opencode.json:',
    `  ${JSON.stringify(opencode)}`,
    '',
    `Console: ${config.publicUrl}`,
    `tale-mcp is ready. MCP endpoint: ${url}`,
  ].join('\n');
}
