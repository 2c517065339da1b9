import { CONTRACT_VERSION } from '../../infra/package.js';

export const CAPABILITIES = {
  tools: { listChanged: false },
  resources: { listChanged: false, subscribe: false },
  prompts: { listChanged: false },
} as const;

export const INSTRUCTIONS = [
  'This server stores and runs automations: YAML graphs of nodes.',
  'Read get_docs before you write one. Then: validate_automation, run_automation (a mock run: nothing leaves the',
  'server), test_automation, save_automation, deploy_automation, and run_deployed or start_run for a live run.',
  'Mocks prove nothing about credentials or real effects.',
  'A run that waits for a person is no error: tell the person and read it with get_run; never start it again.',
  'A refusal has a code and a hint; follow the hint. Never put a secret in a document or an argument.',
].join(' ');

export function serverInfo(publicUrl: string): Record<string, string> {
  return {
    name: 'tale-platform',
    title: 'tale-mcp',
    version: CONTRACT_VERSION,
    description: 'Write, test, deploy and debug durable automations.',
    websiteUrl: publicUrl,
  };
}

/** How long a client may reuse an answer. */
export const TTL_MS = { none: 0, minute: 60_000, hour: 3_600_000 } as const;
