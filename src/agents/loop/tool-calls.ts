import { Injectable } from '@nestjs/common';
import type { JsonObject, JsonSchema } from '../../common/json.js';
import { within } from '../../engine/execution/effects.js';
import type { Effect } from '../../engine/execution/host.js';
import type { Part, ToolResult } from '../../engine/execution/journal-entries.js';
import { cutValue } from '../../engine/record/cut-value.js';
import { checkValue, describeIssues } from '../../engine/schema/check-value.js';
import { schemaToCheck } from '../../engine/schema/excerpt-schema.js';
import { Database } from '../../infra/database/database.js';
import type { ToolCall } from '../../models/model-call.js';
import { makeCall } from '../../runs/calls/live-host.js';
import { CallRunners } from '../../runs/calls/call-runners.js';
import { type AgentTool, cutText } from '../tools/agent-tool.js';
import { WRITE_FILE } from '../tools/grants.js';
import { type AuditedCall, CallAudit } from './call-audit.js';
import { type LoopContext, wasInDoubt } from './loop-context.js';
import { readToolOutput } from './tool-output.js';
import { WithdrawnWrite } from './withdrawn-write.js';

const RECORDED_BYTES = 1000;
const IN_DOUBT = 'EFFECT_IN_DOUBT_FAILED';

/** A failure is data for the model, which may do better. */
function failed(reason: string, message: string, hint?: string): ToolResult {
  return { reason, text: cutText(JSON.stringify({ error: message, reason, hint })) };
}

/** However a second try fails, the first may have arrived. */
function stillInDoubt(cause: string): ToolResult {
  const message = `This write was sent, and its outcome is unknown. Sending it again did not succeed: ${cause}`;
  return { ...failed(IN_DOUBT, message, 'It may have taken effect. Say so, and do not repeat it.'), isAudited: true };
}

export function refuseArguments(schema: JsonSchema, input: JsonObject): ToolResult | undefined {
  const issues = checkValue(schema, input);
  return issues.length > 0
    ? failed('CONNECTOR_INPUT_REFUSED', `The arguments do not fit: ${describeIssues(issues)}.`)
    : undefined;
}

/** A call as the step's record lists it. */
export function recordOf(tool: string, { input }: ToolCall, { text, reason, meta }: ToolResult): JsonObject {
  const outcome: JsonObject = reason ? { status: 'failed', reason } : { status: 'ok' };
  return { tool, input: cutValue(input, RECORDED_BYTES), ...outcome, result: cutText(text, RECORDED_BYTES), ...meta };
}

/** The tools' half of the loop. Each is a call like a node's, with its approval, its intent and its waits. */
@Injectable()
export class ToolCalls {
  constructor(
    private readonly db: Database,
    private readonly runners: CallRunners,
    private readonly audit: CallAudit,
    private readonly withdrawn: WithdrawnWrite,
  ) {}

  async make(loop: LoopContext, part: Part<ToolResult>, toolId: string, toolCall: ToolCall): Promise<ToolResult> {
    const result = await loop.remember(part, (effects) => this.carryOut(loop, part, toolId, toolCall, effects));
    const { text, reason, isAudited } = result;
    await loop.report(part, {
      event: { type: 'tool_result', toolCallId: toolCall.id, tool: toolId, text, isError: reason !== undefined },
      work: isAudited
        ? (tx) => this.audit.record(tx, loop.call.run, auditedCall(loop, toolId), reason ?? 'ok')
        : undefined,
    });
    return result;
  }

  private async carryOut(
    loop: LoopContext,
    part: string,
    toolId: string,
    { input }: ToolCall,
    effects: Effect[],
  ): Promise<ToolResult> {
    const tool = await this.admit(loop, part, toolId, input);
    if ('text' in tool) return tool;
    const call = loop.subCall(part, tool.node, input, tool.secrets);
    const outcome = await makeCall(tool.runner ?? this.runners, call);
    for (const effect of within({ node: tool.alias }, outcome.effects ?? [])) effects.push(effect);
    if (tool.isWrite && outcome.status === 'ok') effects.push({ node: tool.alias, connector: toolId, input });

    const { meta } = outcome;
    const isAudited = tool.isWrite || call.state.waits?.some(({ kind }) => kind === 'approval');
    if (outcome.status === 'failed') {
      const { reason, message, hint } = outcome.failure;
      if (reason !== IN_DOUBT && wasInDoubt(call.state)) return { ...stillInDoubt(message), meta };
      return { ...failed(reason, message, hint), isAudited, meta };
    }
    const isDownload = toolId.startsWith('http.') && input.responseType === 'file';
    const { text, images } = await readToolOutput(this.db, call.run, outcome.output, isDownload);
    return {
      text: tool.isUncut ? text : cutText(text),
      isAudited,
      meta,
      file: toolId === WRITE_FILE ? outcome.output : undefined,
      images: images.length > 0 ? images : undefined,
    };
  }

  /** The tool to run, or the result that stands in for it. */
  private async admit(
    loop: LoopContext,
    part: string,
    toolId: string,
    input: JsonObject,
  ): Promise<Admitted | ToolResult> {
    // A write that may have left, or a child that has started, must be seen to its end whatever has changed since.
    const begun = loop.subCall(part, { type: toolId }, input);
    const { sent, done, childId, tool: kept } = begun.state;
    const { tools, secrets } = await loop.toolbox();
    const tool = tools.find(({ id }) => id === toolId);
    if (kept && (sent || done || childId))
      return { ...kept, secrets, runner: sent && !tool ? this.withdrawn : undefined };

    if (!tool && wasInDoubt(begun.state)) return stillInDoubt('This tool is no longer available.');
    if (!tool) return failed('AGENT_TOOL_UNAVAILABLE', 'This tool is no longer available. The call was not made.');
    const refusal = refuseArguments(schemaToCheck(input, tool.schema, tool.isImported), input);
    const { alias, node, isWrite } = tool;
    if (!refusal && !kept) begun.save({ tool: { alias, node, isWrite }, agentCall: auditedCall(loop, toolId) });
    if (refusal && wasInDoubt(begun.state)) return stillInDoubt('Its arguments no longer fit the tool.');
    return refusal ?? { ...tool, secrets };
  }
}

type Admitted = Omit<AgentTool, 'id' | 'description' | 'schema'> & { secrets: readonly string[] };

function auditedCall({ call }: LoopContext, type: string): AuditedCall {
  return { nodeId: call.node.id, type };
}
