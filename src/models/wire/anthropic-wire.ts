import Anthropic, { type ClientOptions } from '@anthropic-ai/sdk';
import { z } from 'zod';
import { isJsonObject, type Json } from '../../common/json.js';
import { CALL_TIMEOUT_MS, type ChatMessage, isPdf, type ModelFile } from '../model-call.js';
import { type CatalogModel, modelId } from '../providers/provider.schemas.js';
import { portableCallId, withCallIds } from './tool-call-ids.js';
import {
  type Connection,
  ifSound,
  listedLabel,
  type Setting,
  tokenCount,
  type Wire,
  type WireAnswer,
  type WireRequest,
} from './wire.js';

const LARGEST_PAGE = 1000;

const textBlock = z.object({ text: z.string() });
const toolUse = z.object({ id: z.string(), name: z.string(), input: z.unknown() });
const answerSchema = z.object({
  content: z.array(z.looseObject({ type: z.string() })),
  stop_reason: z.string().nullish(),
  usage: ifSound(
    z.object({
      input_tokens: tokenCount,
      output_tokens: tokenCount,
      cache_read_input_tokens: ifSound(tokenCount),
      cache_creation_input_tokens: ifSound(tokenCount),
    }),
  ),
});
const modelList = z.object({
  data: z.array(ifSound(z.object({ id: modelId, display_name: listedLabel, max_tokens: ifSound(z.int().positive()) }))),
});

const ENDINGS = new Map<unknown, WireAnswer['ending']>([
  ['end_turn', 'complete'],
  ['tool_use', 'complete'],
  ['stop_sequence', 'complete'],
  ['schema_enforcement_failed', 'failed'],
  [null, 'failed'],
  ['max_tokens', 'cut'],
  ['model_context_window_exceeded', 'cut'],
  ['pause_turn', 'cut'],
  ['refusal', 'refused'],
]);

const CACHED = { type: 'ephemeral' } as const;
const REFUSES_TEMPERATURE = /claude-[a-z]+-(?:4-[7-9]\b|[5-9])/;
const REFUSES_EFFORT = /claude-(?:3|(?:haiku|sonnet)-4-5)/;

class Client extends Anthropic {
  constructor({ baseUrl, key }: Connection, guardedFetch: typeof fetch) {
    super({
      // The SDK adds the /v1, which people often include.
      baseURL: baseUrl.replace(/\/v1\/?$/, ''),
      apiKey: key ?? 'none',
      webhookKey: null,
      fetch: guardedFetch,
      maxRetries: 0,
      timeout: CALL_TIMEOUT_MS,
      logLevel: 'off',
      openTelemetry: false,
    });
    // No option turns ANTHROPIC_CUSTOM_HEADERS off. The SDK sends a Bearer token, which not every compatible server reads.
    (this as unknown as { _options: ClientOptions })._options.defaultHeaders = key
      ? { 'x-api-key': key }
      : { authorization: null };
  }
}

export class AnthropicWire implements Wire {
  private readonly client: Client;

  constructor(connection: Connection, guardedFetch: typeof fetch) {
    this.client = new Client(connection, guardedFetch);
  }

  declines(request: WireRequest): Setting[] {
    const { model } = request;
    if (REFUSES_EFFORT.test(model)) return ['reasoningEffort'];
    return REFUSES_TEMPERATURE.test(model) || thinks(request) ? ['temperature'] : [];
  }

  async chat(request: WireRequest): Promise<WireAnswer> {
    const { signal, headers, onText } = request;
    const { messages } = this.client;
    const body = bodyOf(request);
    const answer = onText
      ? await messages
          .stream(body, { signal, headers })
          .on('text', (piece) => onText(piece))
          .finalMessage()
      : await messages.create(body, { signal, headers });
    const { content, stop_reason: endedWith = null, usage } = answerSchema.parse(answer);
    const blocksOfType = (wanted: string): unknown[] => content.filter(({ type }) => type === wanted);
    const calls = blocksOfType('tool_use').map((block) => toolUse.parse(block));
    const { cache_read_input_tokens: cacheRead = 0, cache_creation_input_tokens: cacheWrite = 0 } = usage ?? {};
    return {
      text: blocksOfType('text')
        .map((block) => textBlock.parse(block).text)
        .join(''),
      toolCalls: calls.map(({ id, name, input }) => ({ id, name, input: JSON.stringify(input ?? {}) })),
      original: calls.length > 0 ? originalOf(content) : undefined,
      ending: ENDINGS.get(endedWith) ?? 'unknown',
      endedWith,
      tokens: usage && {
        input: usage.input_tokens + cacheRead + cacheWrite,
        output: usage.output_tokens,
        cacheRead,
        cacheWrite,
      },
    };
  }

  async listModels(signal: AbortSignal): Promise<CatalogModel[]> {
    const { data } = modelList.parse(await this.client.get('/v1/models', { query: { limit: LARGEST_PAGE }, signal }));
    return data
      .slice(0, LARGEST_PAGE)
      .flatMap((model) =>
        model ? { id: model.id, label: model.display_name, maxOutputTokens: model.max_tokens } : [],
      );
  }
}

function originalOf(content: z.infer<typeof answerSchema>['content']): Json | undefined {
  if (content.every(({ type }) => type === 'text' || type === 'tool_use')) return undefined;
  // The API refuses these two in a request, although a model may write them.
  return content
    .filter(({ type, text }) => type !== 'text' || (text as string).trim() !== '')
    .map((block) =>
      block.type === 'tool_use' && !isJsonObject(block.input) ? { ...block, input: {} } : block,
    ) as Json;
}

function thinks({ reasoningEffort }: WireRequest): boolean {
  return reasoningEffort !== undefined && reasoningEffort !== 'none' && reasoningEffort !== 'minimal';
}

function bodyOf(request: WireRequest): Anthropic.MessageCreateParamsNonStreaming & { temperature?: number } {
  const { model, system, messages, tools, maxOutputTokens, temperature, reasoningEffort, caches } = request;
  // Any other schema would be refused here, and is asked for in the system prompt alone.
  const format = request.format?.isStrict ? { type: 'json_schema' as const, schema: request.format.schema } : undefined;
  // The newest models refuse to be told not to think, so the least is asked for instead.
  const effort = reasoningEffort === 'none' || reasoningEffort === 'minimal' ? 'low' : reasoningEffort;
  return {
    model,
    max_tokens: maxOutputTokens as number,
    system: system && caches ? [{ type: 'text', text: system, cache_control: CACHED }] : system || undefined,
    cache_control: caches === 'conversation' ? CACHED : undefined,
    temperature: temperature && Math.min(temperature, 1),
    thinking: thinks(request) ? { type: 'adaptive' } : undefined,
    messages: toTurns(withCallIds(messages, portableCallId)),
    tools: tools?.length
      ? tools.map(({ name, description, inputSchema }) => ({
          name,
          description,
          input_schema: { ...inputSchema, type: 'object' },
        }))
      : undefined,
    output_config: format || effort ? { format, effort } : undefined,
  };
}

/** The results of one turn's tool calls must share one message. */
function toTurns(messages: ChatMessage[]): Anthropic.MessageParam[] {
  const turns: { role: 'user' | 'assistant'; content: Anthropic.ContentBlockParam[] }[] = [];
  for (const message of messages) {
    const role = message.role === 'assistant' ? 'assistant' : 'user';
    const content = blocksOf(message);
    const last = turns.at(-1);
    if (last?.role === role) last.content.push(...content);
    else if (content.length > 0) turns.push({ role, content });
  }
  return turns;
}

function blocksOf(message: ChatMessage): Anthropic.ContentBlockParam[] {
  const { text } = message;
  const said = text.trim() ? [{ type: 'text' as const, text }] : [];
  if (message.role === 'user') return [...said, ...(message.files ?? []).map(toBlock)];
  if (message.role === 'tool') {
    const content = message.files?.length ? [...said, ...message.files.map(toBlock)] : text;
    return [{ type: 'tool_result', tool_use_id: message.toolCallId, content, is_error: message.isError }];
  }
  if (message.original) return [...(message.original.message as unknown as Anthropic.ContentBlockParam[])];
  return [
    ...((message.reasoning ?? []) as unknown as Anthropic.ContentBlockParam[]),
    ...said,
    ...(message.toolCalls ?? []).map((call) => ({ type: 'tool_use' as const, ...call })),
  ];
}

function toBlock(file: ModelFile): Anthropic.ImageBlockParam | Anthropic.DocumentBlockParam {
  const source = { type: 'base64', media_type: file.contentType, data: file.base64 };
  return isPdf(file)
    ? { type: 'document', source: source as Anthropic.Base64PDFSource }
    : { type: 'image', source: source as Anthropic.Base64ImageSource };
}
