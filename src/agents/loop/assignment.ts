import { Injectable } from '@nestjs/common';
import type { JsonObject, JsonSchema } from '../../common/json.js';
import { ActionError } from '../../connectors/action-error.js';
import type { AutomationNode } from '../../engine/document/automation.js';
import { Database } from '../../infra/database/database.js';
import type { Transaction } from '../../infra/database/sql.js';
import { McpServer } from '../../mcp-servers/registry/mcp-server.entity.js';
import { Registry } from '../../infra/registry.js';
import type { ChatMessage, ToolCall } from '../../models/model-call.js';
import type { Run } from '../../runs/run.js';
import type { LiveCall } from '../../runs/calls/live-call.js';
import { asGrant, SHARED_NAME } from '../../engine/catalog/grants.js';
import { serverConnector } from '../../engine/catalog/mcp-tool.js';
import type { Rights } from '../tools/toolboxes.js';

export type LoopEvent =
  | { type: 'assistant'; text: string; toolCalls: (ToolCall & { tool: string })[] }
  | { type: 'tool_result'; toolCallId: string; tool: string; text: string; isError: boolean };

/** The text of a turn, as it comes. */
export interface Draft {
  /** Another try of the model call writes the text from its start. */
  restart(): void;
  write(piece: string): void;
  /** Once all that was written is stored. */
  close(): Promise<void>;
}

export interface History {
  messages: ChatMessage[];
  /** Whether something was left out for its length. */
  isCut: boolean;
}

/** Where someone follows the loop. */
export interface Transcript {
  /** What was said before this run. */
  history(): Promise<History>;
  draft(): Draft;
  /** The event without the run's secrets. */
  mask(event: LoopEvent): Promise<LoopEvent>;
  /** Called once for each event. */
  add(tx: Transaction, event: LoopEvent): Promise<unknown>;
}

/** A tool whose call ends the loop, in place of a plain answer. */
export interface Conclusion {
  alias: string;
  description: string;
  schema: JsonSchema;
  toOutput(input: JsonObject): { text: string; status: string };
}

/** What differs between a node, a task, a review and a conversation. */
export interface Assignment {
  /** Asked before each model call and tool call, so that a right that is taken away is gone at once. */
  rights(): Promise<Rights>;
  /** Whether it goes on without a tool that is granted and not there. */
  toleratesMissing?: boolean;
  transcript?: Transcript;
  conclusion?: Conclusion;
}

export function agentFailure(reason: `AGENT_${string}`, message: string, hint?: string): ActionError {
  return new ActionError(reason, message, { code: 'node_error', hint });
}

@Injectable()
export class Assignments {
  /** For the built-in documents, by name. Their modules add them in their constructors. */
  readonly builtIn = new Registry<string, (run: Run, input: JsonObject) => Assignment>('assignment');

  constructor(private readonly db: Database) {}

  of({ node, lease: { run } }: LiveCall): Assignment {
    return (
      this.builtIn.get(run.name)?.(run, run.input as JsonObject) ?? {
        rights: () => this.rightsOf(node, run),
      }
    );
  }

  private async rightsOf(node: AutomationNode, { organizationId }: Run): Promise<Rights> {
    const { connectors = [], tools = [], skills = [], secrets = [] } = node;
    const names = [...connectors, ...tools];
    const isServer =
      names.includes(SHARED_NAME) && (await this.db.manager.existsBy(McpServer, { organizationId, name: SHARED_NAME }));
    const known = isServer ? [serverConnector(SHARED_NAME)] : [];
    return { tools: names.map((name) => asGrant(name, known)), skills, secrets };
  }
}
