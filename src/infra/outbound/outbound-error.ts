export type OutboundFailure = 'refused' | 'unreachable' | 'timeout' | 'aborted' | 'too-large' | 'redirect' | 'broken';

/** How far a request got. After `sent`, nobody knows whether the server acted on it. */
export type Progress = 'unsent' | 'sent' | 'answered';

/** A request that got no whole answer. Its message names hosts, never paths, queries or headers. */
export class OutboundError extends Error {
  constructor(
    readonly failure: OutboundFailure,
    message: string,
    public progress: Progress = 'unsent',
  ) {
    super(message);
  }
}

export function refused(why: string): OutboundError {
  return new OutboundError('refused', `The request was refused: ${why}.`);
}

const CAUSES: Record<string, string> = {
  ECONNREFUSED: 'nothing accepts connections there',
  ENOTFOUND: 'its name is not known',
  EAI_AGAIN: 'its name could not be looked up',
  ECONNRESET: 'it closed the connection',
  EPIPE: 'it closed the connection',
  UND_ERR_SOCKET: 'it closed the connection',
  UND_ERR_CONNECT_TIMEOUT: 'connecting timed out',
};

const OPENINGS: Record<Progress, (host: string) => string> = {
  unsent: (host) => `${host} could not be reached`,
  sent: (host) => `${host} gave no answer`,
  answered: (host) => `The answer of ${host} broke off`,
};

export function asOutboundError(error: Error, url: URL, progress: Progress): OutboundError {
  if (error instanceof OutboundError) return error;
  const { code = error.name } = error as NodeJS.ErrnoException;
  if (code === 'UND_ERR_INVALID_ARG' || code === 'UND_ERR_NOT_SUPPORTED') return refused(error.message);
  const cause = CAUSES[code] ?? (error.name === 'HTTPParserError' ? 'it does not speak HTTP' : code);
  const failure = progress === 'answered' ? 'broken' : 'unreachable';
  return new OutboundError(failure, `${OPENINGS[progress](url.host)}: ${cause}.`, progress);
}
