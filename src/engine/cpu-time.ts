import { existsSync, readFileSync } from 'node:fs';

const THREAD_STATISTICS = '/proc/thread-self/schedstat';

export function processCpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** The processor time of the calling thread where the system tells it, else of the process. It is slow to read. */
export const threadCpuMs = existsSync(THREAD_STATISTICS)
  ? (): number => Number.parseInt(readFileSync(THREAD_STATISTICS, 'latin1'), 10) / 1e6
  : processCpuMs;
