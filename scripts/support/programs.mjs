// Child processes for the tests, the scripts and the benchmark. None outlives the script that started it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

export const MAIN = fileURLToPath(new URL('../../dist/src/main.js', import.meta.url));

const running = new Set();

process.on('exit', () => running.forEach(({ child }) => child.kill('SIGKILL')));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

export { freePort } from './free-port.mjs';

/** Runs with PATH and `env` alone, so that the caller's own settings change nothing. */
export class Program {
  stdout = '';
  stderr = '';

  constructor(command, args, env = {}, { stdin = '', ...options } = {}) {
    this.child = spawn(command, args, { ...options, env: { PATH: process.env.PATH, ...env } });
    this.child.stdin.on('error', () => {}).end(stdin);
    this.child.stdout.setEncoding('utf8').on('data', (text) => (this.stdout += text));
    this.child.stderr.setEncoding('utf8').on('data', (text) => (this.stderr += text));
    running.add(this);
    this.ended = once(this.child, 'close').then(([code]) => {
      running.delete(this);
      return code;
    });
  }

  get pid() {
    return this.child.pid;
  }

  get output() {
    return this.stdout + this.stderr;
  }

  async printed(text) {
    const failed = this.ended.then(() => true);
    while (!this.stdout.includes(text)) {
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
