import type { FirstOwner } from '../auth/first-owner.service.js';
import type { Config } from '../infra/config/config.js';
import { claudeCodeCommand, opencodeConfig } from '../mcp/client-setups.js';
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
  const endpoint = { url, slug: owner?.slug, key: owner?.generated.key };
  return [
    '',
    'Claude Code:',
    `  ${claudeCodeCommand(endpoint)}`,
    '',
    'opencode, in opencode.json:',
    `  ${JSON.stringify(opencodeConfig(endpoint))}`,
    '',
    `Console: ${config.publicUrl}`,
    `tale-mcp is ready. MCP endpoint: ${url}`,
  ].join('\n');
}
