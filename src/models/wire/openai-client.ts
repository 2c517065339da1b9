import { z } from 'zod';
import type { Outbound } from '../../infra/outbound/outbound.js';
import { type CatalogModel, modelId } from '../providers/provider.schemas.js';
import type { Dialect } from './dialects.js';
import { JsonEndpoint, ServerError } from './json-endpoint.js';
import {
  type Connection,
  ifSound,
  listedLabel,
  MAX_LISTED_MODELS,
  type Sending,
  type Setting,
  tokenCount,
  type Tokens,
  type WireEmbeddings,
  type WireRequest,
} from './wire.js';

const CENTS_PER_DOLLAR = 100;

export const usageSchema = ifSound(
  z.object({
    prompt_tokens: tokenCount.positive(),
    completion_tokens: tokenCount.nullish(),
    total_tokens: ifSound(tokenCount),
    prompt_tokens_details: ifSound(z.object({ cached_tokens: tokenCount })),
    cost: ifSound(z.number().min(0).max(1e6)),
  }),
);

const embeddings = z.object({
  // Google leaves out a field whose value is 0.
  data: z.array(z.object({ index: z.int().default(0), embedding: z.array(z.number()) })),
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

const REASONS = /^(?:o\d|gpt-(?:[5-9]|\d\d+)(?![\w.]*-chat))/;
const REASONS_IF_ASKED = /^gpt-5\.[124]\b/;
export const DOES_NOT_REASON = /^(?:ft:)?(?:gpt-(?:3|4)|chatgpt-)/;

/** What chat completions and the Responses API share. */
export abstract class OpenAiClient {
  private readonly endpoint: JsonEndpoint;

  constructor(
    private readonly connection: Connection,
    protected readonly dialect: Dialect,
    outbound: Outbound,
  ) {
    this.endpoint = new JsonEndpoint(outbound, connection);
  }

  declines({ model, reasoningEffort }: WireRequest): Setting[] {
    // While it thinks, which is its default, DeepSeek ignores a temperature without a word.
    if (this.dialect === 'deepseek') return reasoningEffort === 'none' ? ['pdf'] : ['pdf', 'temperature'];
    if (DOES_NOT_REASON.test(model)) return ['reasoningEffort'];
    const isReasoning = reasoningEffort ? reasoningEffort !== 'none' : !REASONS_IF_ASKED.test(model);
    return REASONS.test(model) && isReasoning ? ['temperature'] : [];
  }

  async listModels(signal: AbortSignal): Promise<CatalogModel[]> {
    const listed = modelList.parse(await this.endpoint.json('/models', undefined, { signal })).data ?? [];
    const { wireDialect, catalog } = this.connection.provider;
    return listed.slice(0, MAX_LISTED_MODELS).flatMap((model) => {
      if (!model) return [];
      const { id, name, pricing, top_provider: top } = model;
      const isPriced = catalog.source === 'openrouter-api' && pricing;
      return {
        // Not where the dialect is only inferred: documents name such a provider's models as it lists them.
        id: wireDialect === 'google' ? id.replace(/^models\//, '') : id,
        label: name,
        maxOutputTokens: top?.max_completion_tokens,
        price: isPriced ? { input: pricing.prompt, output: pricing.completion } : undefined,
      };
    });
  }

  async embed(
    model: string,
    dimensions: number | undefined,
    input: string[],
    sending: Sending,
  ): Promise<WireEmbeddings> {
    const hasOneSize = this.dialect === 'mistral' || model.endsWith('text-embedding-ada-002');
    const body = { model, input, dimensions: hasOneSize ? undefined : dimensions, encoding_format: 'float' };
    const { data, usage } = embeddings.parse(await this.post('/embeddings', body, sending));
    return {
      vectors: data.sort((a, b) => a.index - b.index).map(({ embedding }) => embedding),
      tokens: this.tokensOf(usage),
    };
  }

  protected async post(path: string, body: object, sending: Sending): Promise<unknown> {
    return unlessError(await this.endpoint.json(path, body, sending));
  }

  protected events(path: string, body: object, sending: Sending): AsyncIterable<unknown> {
    return this.endpoint.events(path, { ...body, stream: true }, sending);
  }

  protected tokensOf(usage: z.infer<typeof usageSchema>): Tokens | undefined {
    if (!usage) return undefined;
    const { prompt_tokens: input, completion_tokens: completion, total_tokens: total = 0, cost } = usage;
    return {
      input,
      // Some count reasoning in the total alone.
      output: Math.max(completion ?? 0, total - input),
      cacheRead: usage.prompt_tokens_details?.cached_tokens,
      costCents: this.dialect === 'openrouter' && cost !== undefined ? cost * CENTS_PER_DOLLAR : undefined,
    };
  }
}

/** A server that has already sent 200 puts the failure of the model behind it into the body. */
export function unlessError<Answer>(answer: Answer): Answer {
  type Enclosing = { error?: { code?: unknown }; choices?: Enclosing[] } | null | undefined;
  const error = (answer as Enclosing)?.error ?? (answer as Enclosing)?.choices?.[0]?.error;
  if (!error) return answer;
  throw new ServerError(typeof error.code === 'number' ? error.code : undefined, error);
}

/** These formats have no field that marks a tool's failure. */
export function resultText({ text, isError }: { text: string; isError?: boolean }): string {
  return isError ? `Error: ${text}` : text;
}

export function namedSchema({ schema, isStrict }: NonNullable<WireRequest['format']>): object {
  return { name: 'answer', schema, strict: isStrict };
}
