// Child processes for the scripts and the benchmark. None outlives the script that started it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';

const KEPT_OUTPUT = 20_000;
const running = new Set();

process.on('exit', () => running.forEach(({ child }) => child.kill('SIGKILL')));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

export { freePort } from './free-port.mjs';

/** Runs with PATH and `env` alone, so that the caller's own settings change nothing. */
export class Program {
  output = '';

  constructor(command, args, env = {}, options = {}) {
    this.child = spawn(command, args, {
      ...options,
      env: { PATH: process.env.PATH, ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    for (const stream of [this.child.stdout, this.child.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => (this.output = this.output.slice(-KEPT_OUTPUT) + text));
    }
    running.add(this);
    this.ended = once(this.child, 'close').then(([code]) => {
      running.delete(this);
      return code;
    });
  }

  get pid() {
    return this.child.pid;
  }

  async printed(text) {
    const failed = this.ended.then(() => true);
    while (!this.output.includes(text)) {
      if ((await Promise.race([once(this.child.stdout, 'data'), failed])) === true) {
        throw new Error(`${this.child.spawnargs.join(' ')} ended before it printed "${text}":\n${this.output}`);
      }
    }
    return this;
  }

  async succeeded() {
    if ((await this.ended) !== 0) throw new Error(`${this.child.spawnargs.join(' ')} failed:\n${this.output}`);
    return this;
  }

  stop(signal = 'SIGTERM') {
    this.child.kill(signal);
    return this.ended;
  }
}

/** Newest first, so that a server stops before what it depends on. */
export async function stopPrograms(signal) {
  for (const program of [...running].reverse()) await program.stop(signal);
}
