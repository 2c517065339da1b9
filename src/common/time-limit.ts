/** Gives `work` a signal that aborts with `signal`, or with a TimeoutError after `ms`. */
export async function withTimeLimit<Result>(
  signal: AbortSignal,
  ms: number,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(new DOMException('The time ran out', 'TimeoutError')), ms);
  // Not AbortSignal.any, which on Node 20 leaves a trace of each call on a signal that lives as long as the process.
  const follow = (): void => limit.abort(signal.reason);
  if (signal.aborted) follow();
  signal.addEventListener('abort', follow);
  try {
    return await work(limit.signal);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', follow);
  }
}
