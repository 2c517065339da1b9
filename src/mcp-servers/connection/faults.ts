import { ActionError } from '../../connectors/action-error.js';

/** The server answered with a protocol error, so the connection itself is sound. */
export class RequestRefused extends ActionError {
  constructor(message: string, rpcCode?: number) {
    super('CONNECTOR_FAILED', message, { params: rpcCode === undefined ? {} : { rpcCode } });
  }
}

/** The request was not taken because its session or process is gone. Sending it over a new connection is safe. */
export class SessionLost extends ActionError {
  constructor() {
    const details = { code: 'connector_unavailable', transient: true };
    super('CONNECTOR_UNREACHABLE', 'The server has ended the session.', details);
  }
}

/** An HTTP status in place of an MCP answer. */
export class HttpStatus extends Error {
  constructor(
    readonly status: number,
    readonly retryAfter?: string,
    readonly challenge?: string,
  ) {
    super(`HTTP ${status}`);
  }
}

export function serverFault(message: string): ActionError {
  return new ActionError('CONNECTOR_FAILED', message);
}

export function unreachable(message: string, outcomeUnknown = false): ActionError {
  const details = { code: 'connector_unavailable', transient: true, outcomeUnknown };
  return new ActionError('CONNECTOR_UNREACHABLE', message, details);
}
