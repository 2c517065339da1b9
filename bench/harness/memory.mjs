import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

const SAMPLE_MS = 100;

export async function residentMb({ pid }) {
  const { stdout } = await promisify(execFile)('ps', ['-o', 'rss=', '-p', String(pid)]);
  return Number(stdout) / 1024;
}

/** The most that the process held while `work` ran. */
export async function peakMb(program, work) {
  const done = work().then(() => true);
  let peak = 0;
  while (!(await Promise.race([done, sleep(SAMPLE_MS, false)]))) peak = Math.max(peak, await residentMb(program));
  return Math.max(peak, await residentMb(program));
}
