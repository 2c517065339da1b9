import { ProtocolError, SdkError, SdkErrorCode, SdkHttpError, SseError } from '@modelcontextprotocol/client';
import { ActionError, connectorFailed, unreachable } from '../../connectors/action-error.js';
import { requestFailure, statusFailure } from '../../connectors/upstream-failures.js';
import { OutboundError } from '../../infra/outbound/outbound-error.js';
import { HttpStatus, RequestRefused } from './faults.js';

const NOT_MCP = 'The URL is not an MCP endpoint';
// A proxy that is built on an MCP SDK passes these on when the server behind it does not answer.
const PROXY_CODES = new Set([-32_000, -32_001]);
const PROXY_GAVE_UP = /timed out|timeout|connection closed/i;

/** The SDK wraps what our transports throw. */
export function rootCause(error: unknown): unknown {
  return error instanceof SdkError && error.cause ? rootCause(error.cause) : error;
}

function statusOf(error: unknown): HttpStatus | undefined {
  if (error instanceof HttpStatus) return error;
  return error instanceof SdkHttpError ? new HttpStatus(error.status) : undefined;
}

/** Why a handshake failed, in words that a person can act on. */
export function explainHandshake(error: unknown, timeoutMs: number): ActionError {
  const status = statusOf(error)?.status;
  if (status && status < 500 && ![401, 403, 429].includes(status)) {
    return connectorFailed(`${NOT_MCP}: it answered ${status}. Check its path and the transportType.`);
  }
  if (error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout) {
    return unreachable(`Connecting timed out: the server did not answer within ${timeoutMs / 1000} seconds.`);
  }
  if (error instanceof SseError)
    return connectorFailed(`${NOT_MCP}: it opens no event stream. Check the transportType.`);
  if (isGarbled(error)) return connectorFailed(`${NOT_MCP}: it answers with something else, such as a web page.`);
  const { reason, message, details } = explainRequest(error, false);
  return new ActionError(reason, message, { ...details, outcomeUnknown: false });
}

/** Unless an error proves that the server did not act, the outcome is unknown. */
export function explainRequest(error: unknown, isWrite: boolean): ActionError {
  if (error instanceof ActionError) return error;
  if (error instanceof OutboundError) {
    // A status line says nothing about a call: its result comes in the body.
    const progress = error.failure === 'broken' ? 'sent' : error.progress;
    return requestFailure(new OutboundError(error.failure, error.message, progress), isWrite);
  }
  const http = statusOf(error);
  if (http) return explainStatus(http, isWrite);
  const { message } = error as Error;
  if (error instanceof ProtocolError && PROXY_CODES.has(error.code) && PROXY_GAVE_UP.test(message)) {
    return unreachable(`The server gave up waiting: ${message}`, true);
  }
  if (error instanceof ProtocolError)
    return new RequestRefused(`The server refused the request: ${message}`, error.code);
  if (error instanceof SdkError && error.code === SdkErrorCode.InvalidResult) return new RequestRefused(message);
  if (error instanceof SdkError && error.code === SdkErrorCode.CapabilityNotSupported) {
    return new RequestRefused('The server asks a person or a model for more input, which a step cannot give.');
  }
  if (isGarbled(error)) return unreachable('The answer of the server is not an MCP message.', true);
  return unreachable(`No answer came from the server: ${message}.`, true);
}

function explainStatus({ status, retryAfter, challenge = '' }: HttpStatus, isWrite: boolean): ActionError {
  const scope = /insufficient_scope/.test(challenge) && /\bscope="([^"]{1,500})"/.exec(challenge)?.[1];
  const failure = statusFailure(status, `The server answered ${status}.`, retryAfter, isWrite);
  // A tool reports its own failure in a result, so this is a crash or a gateway.
  if (status >= 500 && status !== 503) failure.details.outcomeUnknown = true;
  if (scope) failure.details.hint = `Add the scope "${scope}" to oauth2Config.scopes and connect again.`;
  else if (failure.reason === 'CONNECTOR_AUTH') failure.details.hint = 'Check its authType and its key or consent.';
  return failure;
}

function isGarbled(error: unknown): boolean {
  if (error instanceof SdkError) return error.code === SdkErrorCode.ClientHttpUnexpectedContent;
  return error instanceof Error && (error.name === 'SyntaxError' || error.name === 'ZodError');
}
