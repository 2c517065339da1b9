import OpenAI from 'openai';
import { z } from 'zod';
import { CALL_TIMEOUT_MS, type ChatMessage } from '../model-call.js';
import { type CatalogModel, modelId } from '../providers/provider.schemas.js';
import {
  type Connection,
  ifSound,
  listedLabel,
  MAX_LISTED_MODELS,
  tokenCount,
  type Tokens,
  type Wire,
  type WireAnswer,
  type WireRequest,
} from './wire.js';

const CENTS_PER_DOLLAR = 100;

const usageSchema = ifSound(
  z.object({
    prompt_tokens: tokenCount.positive(),
    completion_tokens: tokenCount.default(0),
    prompt_tokens_details: ifSound(z.object({ cached_tokens: tokenCount })),
    cost: ifSound(z.number().min(0).max(1e6)),
  }),
);

const toolCall = z.object({ id: z.string(), function: z.object({ name: z.string(), arguments: z.string() }) });
const choice = z.object({
  finish_reason: z.string().nullish(),
  message: z.object({
    content: z.string().nullish(),
    refusal: z.string().nullish(),
    tool_calls: z.array(toolCall).nullish(),
  }),
});
const completion = z.object({ choices: z.tuple([choice], choice), usage: usageSchema });
const embeddings = z.object({
  data: z.array(z.object({ index: z.int(), embedding: z.array(z.number()) })),
  usage: usageSchema,
});

/** OpenRouter gives dollars a token, as text, and -1 for a price that varies. */
const centsPerMillion = z
  .string()
  .regex(/^\d/)
  .transform((dollars) => Number(dollars) * CENTS_PER_DOLLAR * 1e6)
  .pipe(z.number().max(1e9));
const listedModel = z.object({
  id: modelId,
  name: listedLabel,
  pricing: ifSound(z.object({ prompt: centsPerMillion, completion: centsPerMillion })),
  top_provider: ifSound(z.object({ max_completion_tokens: z.int().positive() })),
});
const modelList = z.object({ data: z.array(ifSound(listedModel)).nullable() });

const ENDINGS = new Map<unknown, WireAnswer['ending']>([
  ['length', 'cut'],
  ['content_filter', 'refused'],
]);

class Client extends OpenAI {
  constructor({ baseUrl, key }: Connection, guardedFetch: typeof fetch) {
    // Each option that is left out would be read from the environment.
    const unset = { adminAPIKey: null, organization: null, project: null, webhookSecret: null };
    super({
      ...unset,
      baseURL: baseUrl,
      apiKey: key ?? 'none',
      fetch: guardedFetch,
      maxRetries: 0,
      timeout: CALL_TIMEOUT_MS,
      logLevel: 'off',
    });
    // No option turns OPENAI_CUSTOM_HEADERS off.
    this._options.defaultHeaders = key ? {} : { authorization: null };
  }
}

export class OpenAiWire implements Wire {
  private readonly client: Client;
  private readonly isOpenRouter: boolean;

  constructor(
    private readonly connection: Connection,
    guardedFetch: typeof fetch,
  ) {
    this.client = new Client(connection, guardedFetch);
    this.isOpenRouter = connection.provider.catalog.source === 'openrouter-api';
  }

  async chat(request: WireRequest): Promise<WireAnswer> {
    const { signal, onText } = request;
    const { completions } = this.client.chat;
    const body = this.bodyOf(request);
    const answer = onText
      ? await completions
          .stream({ ...body, stream_options: { include_usage: true } }, { signal })
          .on('content', (piece) => onText(piece))
          .finalChatCompletion()
      : await completions.create(body, { signal });
    throwEnclosedError(answer);
    const { choices, usage } = completion.parse(answer);
    const [{ message, finish_reason: reason }] = choices;
    return {
      text: message.refusal || (message.content ?? ''),
      toolCalls: (message.tool_calls ?? []).map(({ id, function: call }) => ({
        id,
        name: call.name,
        input: call.arguments,
      })),
      ending: message.refusal ? 'refused' : (ENDINGS.get(reason) ?? 'complete'),
      tokens: this.tokensOf(usage),
    };
  }

  async listModels(signal: AbortSignal): Promise<CatalogModel[]> {
    const listed = modelList.parse(await this.client.get('/models', { signal })).data ?? [];
    return listed.slice(0, MAX_LISTED_MODELS).flatMap((model) => {
      if (!model) return [];
      const { id, name, pricing, top_provider: top } = model;
      const price = this.isOpenRouter && pricing ? { input: pricing.prompt, output: pricing.completion } : undefined;
      return { id, label: name, maxOutputTokens: top?.max_completion_tokens, price };
    });
  }

  async embed(
    model: string,
    dimensions: number,
    input: string[],
    signal?: AbortSignal,
  ): Promise<{ vectors: number[][]; tokens?: Tokens }> {
    // The one OpenAI model of a fixed size refuses to be told it. Not every server knows the SDK's default, base64.
    const size = model.endsWith('text-embedding-ada-002') ? undefined : dimensions;
    const answer = await this.client.embeddings.create(
      { model, input, dimensions: size, encoding_format: 'float' },
      { signal },
    );
    throwEnclosedError(answer);
    const { data, usage } = embeddings.parse(answer);
    return {
      vectors: data.sort((a, b) => a.index - b.index).map(({ embedding }) => embedding),
      tokens: this.tokensOf(usage),
    };
  }

  private bodyOf({
    model,
    system,
    messages,
    tools,
    format,
    maxOutputTokens,
  }: WireRequest): Omit<OpenAI.ChatCompletionCreateParamsNonStreaming, 'stream'> {
    return {
      model,
      messages: [...(system ? [{ role: 'system' as const, content: system }] : []), ...messages.map(toMessage)],
      tools: tools?.length
        ? tools.map(({ name, description, inputSchema }) => ({
            type: 'function',
            function: { name, description, parameters: inputSchema },
          }))
        : undefined,
      response_format: format && {
        type: 'json_schema',
        json_schema: { name: 'answer', schema: format.schema, strict: format.isStrict },
      },
      [this.connection.provider.wireDialect ? 'max_completion_tokens' : 'max_tokens']: maxOutputTokens,
    };
  }

  private tokensOf(usage: z.infer<typeof usageSchema>): Tokens | undefined {
    if (!usage) return undefined;
    return {
      input: usage.prompt_tokens,
      output: usage.completion_tokens,
      cacheRead: usage.prompt_tokens_details?.cached_tokens,
      costCents: this.isOpenRouter && usage.cost !== undefined ? usage.cost * CENTS_PER_DOLLAR : undefined,
    };
  }
}

function toMessage(message: ChatMessage): OpenAI.ChatCompletionMessageParam {
  if (message.role === 'user') return { role: 'user', content: message.text };
  if (message.role === 'tool') {
    return {
      role: 'tool',
      tool_call_id: message.toolCallId,
      content: message.isError ? `Error: ${message.text}` : message.text,
    };
  }
  if (!message.toolCalls?.length) return { role: 'assistant', content: message.text };
  return {
    role: 'assistant',
    content: message.text || null,
    tool_calls: message.toolCalls.map(({ id, name, input }) => ({
      id,
      type: 'function',
      function: { name, arguments: JSON.stringify(input) },
    })),
  };
}

/** A router that has already sent 200 puts the failure of the model behind it into the body. */
function throwEnclosedError(answer: unknown): void {
  type Enclosing = { error?: { code?: unknown }; choices?: Enclosing[] } | null | undefined;
  const error = (answer as Enclosing)?.error ?? (answer as Enclosing)?.choices?.[0]?.error;
  if (error)
    throw new OpenAI.APIError(typeof error.code === 'number' ? error.code : undefined, error, undefined, undefined);
}
