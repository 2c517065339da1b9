import { HOUR_MS, MINUTE_MS } from '../../common/time.js';
import { CONTRACT_VERSION } from '../../infra/package.js';

export const CAPABILITIES = {
  tools: { listChanged: false },
  resources: { listChanged: false, subscribe: false },
  prompts: { listChanged: false },
} as const;

export const INSTRUCTIONS = [
  'This server stores and runs automations: YAML graphs of nodes.',
  'To make one: read get_docs, look at a real answer with probe_action if it calls an API, then send the document to',
  'deploy_automation, which validates, tests, saves and deploys it, or says everything that is wrong.',
  'Its `live` list says which calls will wait for approval or are blocked. run_deployed or start_run makes a live run.',
  'A run that waits for a person is no error: tell the person and read it with get_run; never start it again.',
  'A refusal has a code and a hint; follow the hint. Never put a secret in a document or an argument.',
].join(' ');

export const TOOLS_INSTRUCTIONS = [
  "Each tool runs one of this organization's automations, for real.",
  'A run that waits for a person, or takes long, is no error: give the person its link, and never call the tool again for it.',
  'Never put a secret in an argument.',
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
export const TTL_MS = { none: 0, minute: MINUTE_MS, hour: HOUR_MS } as const;
