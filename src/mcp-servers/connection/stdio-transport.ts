import { type ChildProcess, type ChildProcessWithoutNullStreams, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import spawnProgram from 'cross-spawn';
import {
  deserializeMessage,
  type JSONRPCMessage,
  serializeMessage,
  type Transport,
} from '@modelcontextprotocol/client';
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio';
import { connectorFailed, unreachable } from '../../connectors/action-error.js';
import { Redactor } from '../../engine/secrets/redactor.js';
import type { Endpoint, Program, TransportEvents } from './endpoint.js';
import { SessionLost } from './faults.js';
import { keepDigits, LineReader } from './messages.js';

const GRACE_MS = 500;
const KEPT_LOG_LENGTH = 20_000;
const SHOWN_LOG_LENGTH = 500;
const HAS_GROUPS = process.platform !== 'win32';
// Its input ends when we end it or when this process dies, by whatever signal.
const REAPER = 'read -r _; kill -s KILL -- "-$0"';

/**
 * Runs a server as a process group, so that ending it ends whatever it started. The SDK's own transport signals only
 * the first process, which is often a wrapper such as npx.
 */
export class StdioTransport implements Transport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  private child?: ChildProcessWithoutNullStreams;
  private reaper?: ChildProcess;
  private closing?: Promise<void>;
  private log = '';

  constructor(
    private readonly program: Program & Pick<Endpoint, 'secrets'>,
    private readonly events: TransportEvents,
  ) {}

  /** By `pid` and `stderr` the SDK knows a local program, whose silence at the first request means an older protocol. */
  get pid(): number | undefined {
    return this.child?.pid;
  }

  get stderr(): Readable | undefined {
    return this.child?.stderr;
  }

  async start(): Promise<void> {
    const { command, args, env } = this.program;
    const options = { env: { ...env, ...getDefaultEnvironment() }, detached: HAS_GROUPS, windowsHide: true };
    // On Windows, npx and its kin are scripts that only cmd.exe runs, and a missing one shows as a late error.
    const child = spawnProgram(command, args, options).on('error', () => undefined);
    await once(child, 'spawn').catch((error: NodeJS.ErrnoException) => {
      throw connectorFailed(`The program ${command} could not be started (${error.code}).`);
    });
    this.child = child;
    if (HAS_GROUPS) {
      this.reaper = spawn('/bin/sh', ['-c', REAPER, String(child.pid)], { detached: true, env: {}, stdio: ['pipe'] });
      this.reaper.on('error', () => undefined);
    }
    const lines = new LineReader(command);
    child.stdout.on('data', (chunk: Buffer) => {
      try {
        for (const line of lines.read(chunk)) this.deliver(line);
      } catch (error) {
        child.stdout.destroy();
        this.events.onBroken(error);
      }
    });
    child.stderr
      .setEncoding('utf8')
      .on('data', (text: string) => (this.log = (this.log + text).slice(-KEPT_LOG_LENGTH)));
    child.stdin.on('error', () => undefined);
    // What it started may hold its pipes open, and `close` comes only once they are read to their end.
    child.once('exit', () => setTimeout(() => this.reportEnd(child), GRACE_MS).unref());
    child.once('close', () => this.reportEnd(child));
  }

  send(message: JSONRPCMessage): Promise<void> {
    if (!this.child || this.closing || hasEnded(this.child)) return Promise.reject(new SessionLost());
    this.child.stdin.write(serializeMessage(message));
    return Promise.resolve();
  }

  close(): Promise<void> {
    return (this.closing ??= this.stop().finally(() => this.onclose?.()));
  }

  private deliver(line: string): void {
    let message: JSONRPCMessage;
    try {
      message = deserializeMessage(keepDigits(line));
    } catch {
      // Many servers print a banner or log lines among their messages.
      return;
    }
    this.onmessage?.(message);
  }

  private reportEnd({ exitCode, signalCode }: ChildProcess): void {
    if (this.closing) return;
    const { env, secrets } = this.program;
    const log = new Redactor(Object.values(env)).with(secrets.redactor).text(this.log).trim().slice(-SHOWN_LOG_LENGTH);
    const how = signalCode ?? `exit code ${exitCode}`;
    this.events.onBroken(unreachable(`The program ended (${how})${log ? `. It wrote: ${log}` : '.'}`, true));
  }

  private async stop(): Promise<void> {
    const { child } = this;
    if (!child) return;
    const signalAll = (signal: NodeJS.Signals): void => {
      try {
        if (HAS_GROUPS) process.kill(-child.pid!, signal);
        else if (!hasEnded(child)) execFile('taskkill', ['/pid', String(child.pid), '/t', '/f'], () => undefined);
      } catch {
        // Nothing of it is left.
      }
    };
    child.stdin.end();
    for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
      if (!hasEnded(child)) await once(child, 'exit', { signal: AbortSignal.timeout(GRACE_MS) }).catch(() => undefined);
      signalAll(signal);
    }
    this.reaper?.kill('SIGKILL');
    child.stdout.destroy();
    child.stderr.destroy();
  }
}

function hasEnded({ exitCode, signalCode }: ChildProcess): boolean {
  return exitCode !== null || signalCode !== null;
}
