import { Injectable } from '@nestjs/common';
import { isJsonObject } from '../engine/values/json.js';
import {
  type ChatAnswer,
  type ChatRequest,
  type EmbeddingAnswer,
  type EmbeddingModel,
  estimateTokens,
  type ModelCaller,
  type ToolCall,
} from './model-call.js';
import { forbidden, ModelDirectory } from './model-directory.js';
import { ModelError } from './model-error.js';
import { CallerRulesService, requireWithinContext } from './policies/caller-rules.js';
import { priceOf, usageOf } from './prices.js';
import { ProviderStore } from './providers/provider-store.js';
import { parseAnswer, StructuredOutput } from './structured-output.js';
import type { WireAnswer } from './wire/wire.js';
import { Wires } from './wire/wires.js';

/** The one way to call a model. Every failure is a ModelError, and nothing is tried twice here. */
@Injectable()
export class ModelGateway {
  constructor(
    private readonly directory: ModelDirectory,
    private readonly store: ProviderStore,
    private readonly rules: CallerRulesService,
    private readonly wires: Wires,
  ) {}

  async chat(caller: ModelCaller, request: ChatRequest): Promise<ChatAnswer> {
    const { provider, model, rules } = await this.directory.resolve(caller, request);
    const connection = await provider.connect();
    const structured = request.outputSchema && StructuredOutput.of(request.outputSchema);
    const system = [rules.mandatoryInstructions, request.system, structured?.instruction].filter(Boolean).join('\n\n');
    const input = estimateTokens([system, request.messages, request.tools]);
    requireWithinContext(rules, input);
    const maxOutputTokens = request.maxOutputTokens ?? 8192;
    const onText = structured ? undefined : request.onText;
    const answer = await this.wires.call(connection, request.signal, (wire) =>
      wire.chat({ ...request, model: model.id, system, format: structured?.format, maxOutputTokens, onText }),
    );
    if (answer.ending === 'cut') throw new ModelError('LLM_OUTPUT_CUT', 'The answer was cut off.');
    if (answer.ending === 'refused') throw new ModelError('LLM_REFUSED', 'The model refused to answer.');
    const toolCalls = answer.toolCalls.map(readToolCall);
    const output = toolCalls.length === 0 ? structured?.parse(answer.text) : undefined;
    if (output !== undefined) structured?.check(output);
    const usage = usageOf(
      answer.tokens ?? { input, output: estimateTokens(answer.text) },
      await priceOf(model, connection.baseUrl),
    );
    const message = { role: 'assistant' as const, text: answer.text, toolCalls, reasoning: answer.reasoning };
    return { message, output, model: model.id, providerSlug: provider.name, usage, flags: [] };
  }

  async embed(
    caller: ModelCaller,
    choice: EmbeddingModel,
    texts: string[],
    signal?: AbortSignal,
  ): Promise<EmbeddingAnswer> {
    const { providerSlug, credentialId, model, dimensions, baseUrl } = choice;
    const provider = (await this.store.all(caller.organizationId)).find(({ name }) => name === providerSlug);
    if (!provider) throw new ModelError('LLM_MODEL_UNAVAILABLE', `There is no provider ${providerSlug}.`);
    if (!(await this.rules.of(caller)).mayCall(providerSlug, model)) throw forbidden(model);
    const connection = await provider.connect(credentialId, baseUrl);
    const answer = await this.wires.call(connection, signal, async (wire) =>
      wire.embed?.(model, dimensions, texts, signal),
    );
    if (!answer) throw new ModelError('LLM_MODEL_UNAVAILABLE', `The provider ${providerSlug} serves no embeddings.`);
    const price = await priceOf(provider.models.get(model) ?? { id: model }, connection.baseUrl);
    return {
      vectors: answer.vectors,
      usage: usageOf(answer.tokens ?? { input: estimateTokens(texts), output: 0 }, price),
    };
  }
}

function readToolCall({ id, name, input }: WireAnswer['toolCalls'][number]): ToolCall {
  const parsed = parseAnswer(input.trim() || '{}', 'The input of a tool call');
  if (isJsonObject(parsed)) return { id, name, input: parsed };
  throw new ModelError('LLM_OUTPUT_INVALID', 'The input of a tool call is not an object.');
}
