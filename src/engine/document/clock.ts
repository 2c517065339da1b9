const WITHOUT_ZONE = /[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?$/;

/** The epoch ms of a mock run's or a test's `now`, if it is a time that the sandbox can show. No zone means UTC. */
export function parseClock(now: string | number): number | undefined {
  const epoch = new Date(typeof now === 'string' && WITHOUT_ZONE.test(now) ? `${now}Z` : now).getTime();
  // The sandbox's clock counts nanoseconds from 1970 in 63 bits.
  return epoch >= 0 && epoch < Date.UTC(2262, 0) ? epoch : undefined;
}
