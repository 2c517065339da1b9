import { z } from 'zod';
import type { Json } from '../../common/json.js';
import { type ChatMessage, isPdf, type ModelFile } from '../model-call.js';
import { DOES_NOT_REASON, namedSchema, OpenAiClient, resultText, unlessError } from './openai-client.js';
import { portableCallId, withCallIds } from './tool-call-ids.js';
import { dataUrl, ifSound, type Sending, tokenCount, type Wire, type WireAnswer, type WireRequest } from './wire.js';

const item = z.looseObject({ type: z.string() });
const functionCall = z.object({ call_id: z.string(), name: z.string(), arguments: z.string() });
const outputMessage = z.object({
  phase: z.string().nullish(),
  content: z.array(z.object({ text: z.string().optional(), refusal: z.string().optional() })),
});
const responseSchema = z.object({
  status: z.string(),
  incomplete_details: z.object({ reason: z.string().nullish() }).nullish(),
  output: z.array(item),
  usage: ifSound(
    z.object({
      input_tokens: tokenCount,
      output_tokens: tokenCount,
      input_tokens_details: ifSound(z.object({ cached_tokens: tokenCount, cache_write_tokens: ifSound(tokenCount) })),
    }),
  ),
});
const eventSchema = z.looseObject({ type: z.string() });

const LAST_EVENTS = new Set(['response.completed', 'response.incomplete', 'response.failed']);
const ENDINGS = new Map<string, WireAnswer['ending']>([
  ['completed', 'complete'],
  ['max_output_tokens', 'cut'],
  ['content_filter', 'refused'],
  ['failed', 'failed'],
]);

/** OpenAI's Responses API. Nothing is stored there, so each call carries the earlier reasoning, encrypted. */
export class ResponsesWire extends OpenAiClient implements Wire {
  async chat(request: WireRequest): Promise<WireAnswer> {
    const { onText } = request;
    const body = bodyOf(request);
    const answer = await (onText ? this.stream(body, onText, request) : this.post('/responses', body, request));
    const { status, incomplete_details: details, output, usage } = responseSchema.parse(answer);
    const messages = output.filter(({ type }) => type === 'message').map((each) => outputMessage.parse(each));
    const final = messages.filter(({ phase }) => phase === 'final_answer');
    const parts = (final.length > 0 ? final : messages).flatMap(({ content }) => content);
    const refusal = parts.find((part) => part.refusal)?.refusal;
    const calls = output.filter(({ type }) => type === 'function_call').map((each) => functionCall.parse(each));
    const endedWith = details?.reason ?? status;
    return {
      text: refusal ?? parts.map(({ text = '' }) => text).join(''),
      toolCalls: calls.map(({ call_id: id, name, arguments: input }) => ({ id, name, input })),
      original: calls.length > 0 ? (output as Json) : undefined,
      ending: refusal ? 'refused' : (ENDINGS.get(endedWith) ?? 'unknown'),
      endedWith,
      tokens: usage && {
        input: usage.input_tokens,
        output: usage.output_tokens,
        cacheRead: usage.input_tokens_details?.cached_tokens,
        cacheWrite: usage.input_tokens_details?.cache_write_tokens,
      },
    };
  }

  private async stream(body: object, onText: (piece: string) => void, sending: Sending): Promise<unknown> {
    let response: unknown;
    for await (const given of this.events('/responses', body, sending)) {
      const event = eventSchema.parse(given);
      if (event.type === 'response.output_text.delta') onText(z.string().parse(event.delta));
      else if (event.type === 'error') unlessError({ error: event });
      else if (LAST_EVENTS.has(event.type)) response = unlessError(event.response);
    }
    if (!response) throw new Error('The stream ended before the response did.');
    return response;
  }
}

function bodyOf(request: WireRequest): object {
  const { model, system, messages, tools, format, maxOutputTokens, temperature, reasoningEffort: effort } = request;
  const carriesReasoning = tools?.length && !request.omitsReasoning && !DOES_NOT_REASON.test(model);
  return {
    model,
    store: false,
    include: carriesReasoning ? ['reasoning.encrypted_content'] : undefined,
    instructions: system || undefined,
    input: withCallIds(messages, portableCallId).flatMap(toItems),
    tools: tools?.length
      ? tools.map(({ name, description, inputSchema }) => ({
          type: 'function',
          name,
          description,
          parameters: inputSchema,
          // Here the default is to make every argument required.
          strict: false,
        }))
      : undefined,
    text: format && { format: { type: 'json_schema', ...namedSchema(format) } },
    max_output_tokens: maxOutputTokens,
    temperature,
    reasoning: effort && { effort },
  };
}

function toItems(message: ChatMessage): unknown[] {
  if (message.role === 'user') return [{ role: 'user', content: contentOf(message.text, message.files) }];
  if (message.role === 'tool') {
    const output = contentOf(resultText(message), message.files);
    return [{ type: 'function_call_output', call_id: message.toolCallId, output }];
  }
  if (message.original) return message.original.message as unknown[];
  return [
    ...(message.text ? [{ role: 'assistant', content: message.text }] : []),
    ...(message.toolCalls ?? []).map(({ id, name, input }) => ({
      type: 'function_call',
      call_id: id,
      name,
      arguments: JSON.stringify(input),
    })),
  ];
}

function contentOf(text: string, files: ModelFile[] = []): unknown {
  if (files.length === 0) return text;
  const parts = files.map((file) =>
    isPdf(file)
      ? { type: 'input_file', filename: file.name, file_data: dataUrl(file) }
      : { type: 'input_image', image_url: dataUrl(file), detail: 'auto' },
  );
  return [{ type: 'input_text', text }, ...parts];
}
