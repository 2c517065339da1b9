import { destination, type Logger, pino } from 'pino';

// Database and HTTP errors carry parameters, rows and headers as fields, and those may hold secrets.
function describeError(error: unknown): object {
  if (!(error instanceof Error)) return { message: String(error) };
  return { type: error.name, code: (error as { code?: unknown }).code, message: error.message, stack: error.stack };
}

const MAX_UNWRITTEN_BYTES = 1024 * 1024;

// A log on a full disk, or a pipe whose reader has gone, loses lines and must not stop the server.
const standardError = destination({ dest: 2, sync: true, maxLength: MAX_UNWRITTEN_BYTES }).on('error', () => undefined);

/** JSON lines on standard error; standard output is for what a command prints. Pass an error as `err`. */
export const log: Logger = pino(
  { serializers: { err: describeError }, formatters: { level: (level) => ({ level }) } },
  standardError,
);
