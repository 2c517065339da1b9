import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

export const MAIN = fileURLToPath(new URL('../../dist/src/main.js', import.meta.url));

export { freePort } from '../../scripts/support/free-port.mjs';

/** A child process whose output can be read and waited for. */
export class Program {
  readonly child: ChildProcess;
  readonly ended: Promise<number | null>;
  stdout = '';
  stderr = '';

  constructor(command: string, args: string[], env: Record<string, string | undefined> = {}, stdin = '') {
    this.child = spawn(command, args, { env: { PATH: process.env.PATH, ...env } });
    this.child.stdin.on('error', () => {}).end(stdin);
    this.child.stdout.setEncoding('utf8').on('data', (text) => (this.stdout += text));
    this.child.stderr.setEncoding('utf8').on('data', (text) => (this.stderr += text));
    this.ended = once(this.child, 'close').then(([code]) => code);
  }

  get output() {
    return this.stdout + this.stderr;
  }

  async printed(text: string) {
    const ended = this.ended.then(() => 'ended');
    while (!this.stdout.includes(text)) {
      if ((await Promise.race([once(this.child.stdout, 'data'), ended])) === 'ended') {
        throw new Error(`The process ended before it printed "${text}":\n${this.output}`);
      }
    }
  }

  stop(signal: NodeJS.Signals = 'SIGTERM') {
    this.child.kill(signal);
    return this.ended;
  }
}
