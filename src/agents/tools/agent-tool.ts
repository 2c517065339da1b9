import type { JsonSchema } from '../../common/json.js';
import type { AutomationNode } from '../../engine/document/automation.js';
import { sha256 } from '../../infra/ids.js';
import { inlineSchema } from '../../mcp-servers/steps/inline-schema.js';
import type { ChatTool } from '../../models/model-call.js';
import { portableSchema } from '../../models/tool-schema.js';
import type { CallRunner } from '../../runs/calls/live-call.js';
import { AGENT_LIMITS } from '../harness.js';

/** Leaves room for a prefix within the 64 characters that providers allow. */
const ALIAS_LENGTH = 48;
const HASH_LENGTH = 10;
const DESCRIPTION_LENGTH = 8000;

export interface AgentTool {
  /** As grants, records and the audit log name it. */
  id: string;
  /** As the model names it. */
  alias: string;
  description: string;
  /** The original, which arguments are checked against. */
  schema: JsonSchema;
  /** The node that a call of it stands for. */
  node: Pick<AutomationNode, 'type' | 'automation'>;
  isWrite?: boolean;
  isImported?: boolean;
  /** For a tool of the loop itself. The others run as their node type does. */
  runner?: CallRunner;
  /** Its results are bounded already, and of no use in part. */
  isUncut?: boolean;
}

/**
 * Depends on nothing but the tool's own name, so it stays when other tools come and go. A connector's name holds no
 * `_`, so plain aliases are distinct; any other name gets a hash, behind a `--` that no plain alias holds.
 */
export function aliasOf(connector: string, name: string): string {
  const whole = `${connector.replace('.', '_')}_${name}`;
  if (/^[\w-]+$/.test(whole) && !whole.includes('--') && whole.length <= ALIAS_LENGTH) return whole;
  const start = whole.replaceAll(/[^\w-]/g, '_').slice(0, ALIAS_LENGTH - HASH_LENGTH - 2);
  return `${start}--${sha256(JSON.stringify([connector, name])).slice(0, HASH_LENGTH)}`;
}

const inlined = new WeakMap<JsonSchema, JsonSchema>();

export function toChatTool({
  alias,
  description,
  schema,
}: Pick<AgentTool, 'alias' | 'description' | 'schema'>): ChatTool {
  const inputSchema = inlined.get(schema) ?? portableSchema(inlineSchema(schema));
  inlined.set(schema, inputSchema);
  return { name: alias, description: cutText(description, DESCRIPTION_LENGTH), inputSchema };
}

export function cutText(text: string, length: number = AGENT_LIMITS.resultLength): string {
  if (text.length <= length) return text.toWellFormed();
  return `${text.slice(0, length).toWellFormed()}\n[Cut: ${text.length - length} more characters.]`;
}
