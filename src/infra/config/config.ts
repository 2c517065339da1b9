import { resolve } from 'node:path';
import { readVariables, type Variables } from './environment.js';

/** `operator` is a command that borrows the application: it serves nothing and takes no jobs. */
export type ProcessRole = 'all' | 'api' | 'worker' | 'operator';

const DEFAULT_PORT = 3000;
const LOCAL_HOSTS = ['127.0.0.1', 'localhost', '[::1]'];

export class Config {
  readonly env: Variables;
  readonly port: number;
  readonly dataDir: string;
  /** The origin that clients reach. */
  readonly publicUrl: string;
  /** Origins whose pages are ours. */
  readonly ownOrigins: readonly string[];
  readonly takesJobs: boolean;

  constructor(
    readonly role: ProcessRole,
    environment: NodeJS.ProcessEnv = process.env,
  ) {
    this.env = readVariables(environment);
    this.port = this.env.PORT ?? DEFAULT_PORT;
    this.dataDir = resolve(this.env.TALE_DATA_DIR);
    this.publicUrl = this.env.TALE_URL ?? new URL(`http://${hostForUrl(this.env.HOST)}:${this.port}`).origin;
    this.ownOrigins = spellingsOf(new URL(this.publicUrl));
    this.takesJobs = role === 'all' || role === 'worker';
  }
}

function hostForUrl(host: string): string {
  if (host === '0.0.0.0' || host === '::') return '127.0.0.1';
  return host.includes(':') ? `[${host}]` : host;
}

function spellingsOf(url: URL): string[] {
  if (!LOCAL_HOSTS.includes(url.hostname)) return [url.origin];
  return LOCAL_HOSTS.map((host) => url.origin.replace(url.hostname, host));
}
