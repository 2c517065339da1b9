import type { ActionErrorDetails } from '../../connectors/action-error.js';
import { OutboundError } from '../../infra/outbound/outbound-error.js';
import { retryAfterMs } from '../../infra/outbound/retry-after.js';
import { ModelError } from '../model-error.js';
import type { Connection } from './wire.js';

const MAX_QUOTE_LENGTH = 400;
const UNREADABLE = new Set(['ZodError', 'SyntaxError', 'TypeError']);

/** What the two SDKs' errors share. */
interface SdkError extends Error {
  status?: number;
  headers?: Headers;
  error?: { message?: unknown; code?: unknown; type?: unknown; error?: SdkError['error'] };
}

/** Names why a call got no usable answer. `outcomeUnknown` says that the provider may charge for it all the same. */
export function providerError(thrown: unknown, { provider, key }: Connection, signal?: AbortSignal): ModelError {
  const failure = (cause: string, what: string, { params, ...details }: ActionErrorDetails): ModelError =>
    new ModelError('LLM_PROVIDER', `The provider ${provider.name} ${what}`, {
      ...details,
      params: { provider: provider.name, cause, ...params },
    });

  if (signal?.aborted) {
    if ((signal.reason as Error | undefined)?.name !== 'TimeoutError') {
      return failure('stopped', 'was not waited for, as the call was stopped.', { outcomeUnknown: true });
    }
    return failure('timeout', 'gave no whole answer in time.', { transient: true, outcomeUnknown: true });
  }
  const causes = causesOf(thrown);
  const lost = causes.find((cause) => cause instanceof OutboundError);
  if (lost) {
    const transient = ['unreachable', 'timeout', 'broken'].includes(lost.failure);
    return failure(lost.failure, `gave no answer. ${lost.message}`, {
      transient,
      outcomeUnknown: lost.progress !== 'unsent',
    });
  }
  if (causes.some((cause) => UNREADABLE.has(cause.name))) {
    return failure('malformed', `sent an answer that is not in the ${provider.apiFormat} format.`, {
      hint: "Check the provider's apiFormat and baseUrl.",
      outcomeUnknown: true,
    });
  }

  const { status, headers, error: body } = thrown as SdkError;
  const said = body?.error ?? body;
  if (status === undefined) {
    const what = said ? `failed while it answered${quote(said.message, key)}` : 'broke off its answer.';
    return failure('broken', what, { transient: true, outcomeUnknown: true });
  }
  if (status === 401 || status === 403) {
    // Vendors quote part of the key in such an answer.
    const what = `answered ${status}: it does not accept ${key ? 'the key for this call' : 'a call without a key'}.`;
    return failure('auth', what, { params: { status }, hint: "Check the provider's credential." });
  }
  const isOutOfCredit = status === 402 || said?.code === 'insufficient_quota';
  const advice = headers?.get('x-should-retry');
  const exactWaitMs = Number(headers?.get('retry-after-ms') ?? NaN);
  const cause = isOutOfCredit ? 'quota' : status === 429 ? 'rate-limited' : status >= 500 ? 'outage' : 'rejected';
  return failure(cause, `answered ${status}${quote(said?.message ?? said, key)}`, {
    params: { status },
    transient: !isOutOfCredit && (advice ? advice === 'true' : [408, 409, 429].includes(status) || status >= 500),
    retryAfterMs: exactWaitMs >= 0 ? exactWaitMs : retryAfterMs(headers?.get('retry-after')),
  });
}

function causesOf(error: unknown): Error[] {
  return error ? [error as Error, ...causesOf((error as Error).cause)] : [];
}

function quote(message: unknown, key: string | undefined): string {
  if (typeof message !== 'string') return '.';
  const withoutKey = key ? message.replaceAll(key, '[key]') : message;
  return `: ${withoutKey.slice(0, MAX_QUOTE_LENGTH).toWellFormed().replaceAll('\0', '')}`;
}
