import { ActionError, OUTAGE } from '../../connectors/action-error.js';

/** The server answered with a protocol error, so the connection itself is sound. */
export class RequestRefused extends ActionError {
  constructor(message: string, rpcCode?: number) {
    super('CONNECTOR_FAILED', message, { params: rpcCode === undefined ? {} : { rpcCode } });
  }
}

/** The request was not taken because its session or process is gone. Sending it over a new connection is safe. */
export class SessionLost extends ActionError {
  constructor() {
    super('CONNECTOR_UNREACHABLE', 'The server has ended the session.', { ...OUTAGE });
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
