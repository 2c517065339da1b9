import { readdirSync, readFileSync } from 'node:fs';

const MS_PER_TICK = 10;

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** Empty for a process or a thread that has just ended. */
function unlessEnded(read, empty) {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ESRCH'].includes(error.code)) return empty;
    throw error;
  }
}

const textOf = (path) => unlessEnded(() => readFileSync(path, 'utf8'), '');

function ticksOf(pid) {
  const ownAndOfEndedChildren = textOf(`/proc/${pid}/stat`).split(') ').at(-1).split(' ').slice(11, 15);
  const threads = unlessEnded(() => readdirSync(`/proc/${pid}/task`), []);
  const children = threads.flatMap((thread) => textOf(`/proc/${pid}/task/${thread}/children`).match(/\d+/g) ?? []);
  return sum([...ownAndOfEndedChildren.map(Number), ...children.map(ticksOf)]);
}

/** The CPU time of a process, with its threads and child processes; NaN where there is no /proc. */
export const cpuMs = (program) => (program && process.platform === 'linux' ? ticksOf(program.pid) * MS_PER_TICK : NaN);
