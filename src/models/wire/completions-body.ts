import { type AssistantMessage, type ChatMessage, isPdf, type ModelFile } from '../model-call.js';
import type { Dialect } from './dialects.js';
import { namedSchema, resultText } from './openai-client.js';
import { plainCallId, withCallIds } from './tool-call-ids.js';
import { dataUrl, type WireRequest } from './wire.js';

const CACHED = { type: 'ephemeral' };
/** What Google documents for a call that Gemini did not sign. */
const UNSIGNED = { google: { thought_signature: 'skip_thought_signature_validator' } };
/** Mistral's models, wherever they are served, refuse a user's message straight after a tool's. */
const AFTER_RESULTS: AssistantMessage = { role: 'assistant', text: 'I have the results.' };

/** A request for chat completions, in the words of one dialect. */
export function completionsBody(request: WireRequest, dialect: Dialect): object {
  const { model, system, tools, temperature, onText } = request;
  // The others cache without being asked.
  const caches = dialect === 'openrouter' && /^~?anthropic\//.test(model) ? request.caches : undefined;
  const content = caches === 'system' ? [{ type: 'text', text: system, cache_control: CACHED }] : system;
  const limit = dialect === 'openai-modern' || request.limitsCompletion ? 'max_completion_tokens' : 'max_tokens';
  const messages = dialect === 'mistral' ? withCallIds(request.messages, plainCallId) : request.messages;
  const asksForUsage = onText && dialect !== 'mistral' && !request.omitsStreamUsage;
  return {
    model,
    messages: [
      ...(system ? [{ role: 'system', content }] : []),
      ...inTurns(messages).map((message) => toMessage(message, dialect)),
    ],
    tools: tools?.length
      ? tools.map(({ name, description, inputSchema }) => ({
          type: 'function',
          function: { name, description, parameters: inputSchema },
        }))
      : undefined,
    response_format: formatOf(request, dialect),
    [limit]: request.maxOutputTokens,
    temperature,
    cache_control: caches === 'conversation' ? CACHED : undefined,
    stream_options: asksForUsage ? { include_usage: true } : undefined,
    ...effortOf(request, dialect),
  };
}

function formatOf({ format, tools }: WireRequest, dialect: Dialect): object | undefined {
  // Beside tools, most servers refuse a format or hold the model to it, so that it can call none.
  if (!format || (tools?.length && dialect !== 'openai-modern')) return undefined;
  if (dialect === 'deepseek') return { type: 'json_object' };
  return { type: 'json_schema', json_schema: namedSchema(format) };
}

function effortOf({ reasoningEffort: effort }: WireRequest, dialect: Dialect): object | undefined {
  if (!effort) return undefined;
  if (dialect === 'openrouter') return { reasoning: { effort } };
  if (dialect === 'deepseek' && effort === 'none') return { thinking: { type: 'disabled' } };
  return { reasoning_effort: dialect === 'google' && (effort === 'xhigh' || effort === 'max') ? 'high' : effort };
}

/** A tool's message holds only text, so its images follow the turn's last result, as a user's. */
function inTurns(messages: ChatMessage[]): ChatMessage[] {
  const turns: ChatMessage[] = [];
  let images: ModelFile[] = [];
  for (const [index, message] of messages.entries()) {
    turns.push(message);
    if (message.role !== 'tool') continue;
    images.push(...(message.files ?? []));
    const next = messages[index + 1]?.role;
    if (next === 'tool') continue;
    if (images.length > 0 || next === 'user') turns.push(AFTER_RESULTS);
    if (images.length > 0) turns.push({ role: 'user', text: "The images of the tools' results:", files: images });
    images = [];
  }
  return turns;
}

function toMessage(message: ChatMessage, dialect: Dialect): unknown {
  const { text } = message;
  if (message.role === 'user') {
    const files = message.files?.map((file) => toPart(file, dialect)) ?? [];
    return { role: 'user', content: files.length > 0 ? [{ type: 'text', text }, ...files] : text };
  }
  if (message.role === 'tool') return { role: 'tool', tool_call_id: message.toolCallId, content: resultText(message) };
  if (message.original) return message.original.message;
  const calls = message.toolCalls?.map(({ id, name, input }, index) => ({
    id,
    type: 'function',
    function: { name, arguments: JSON.stringify(input) },
    extra_content: dialect === 'google' && index === 0 ? UNSIGNED : undefined,
  }));
  return {
    role: 'assistant',
    content: calls?.length ? text || null : text,
    tool_calls: calls?.length ? calls : undefined,
    reasoning_content: dialect === 'deepseek' ? '' : undefined,
  };
}

function toPart(file: ModelFile, dialect: Dialect): object {
  const url = dataUrl(file);
  if (!isPdf(file) || dialect === 'google') return { type: 'image_url', image_url: { url } };
  if (dialect === 'mistral') return { type: 'document_url', document_url: url };
  return { type: 'file', file: { filename: file.name, file_data: url } };
}
