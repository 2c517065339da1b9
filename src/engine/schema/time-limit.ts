import { type Context, createContext, Script } from 'node:vm';

export const SCHEMA_TIME_LIMIT_MS = 1000;

const call = new Script('work()');
let context: Context | undefined;

/** Runs our own synchronous `work` and throws if it takes too long. `node:vm` serves as a timer here, not a sandbox. */
export function withinTimeLimit<Result>(work: () => Result): Result {
  context ??= createContext();
  context.work = work;
  try {
    return call.runInContext(context, { timeout: SCHEMA_TIME_LIMIT_MS }) as Result;
  } finally {
    context.work = undefined;
  }
}

export function isTimeout(error: unknown): boolean {
  return (error as { code?: string }).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
}
