// The PostgreSQL, Redis and tale-mcp processes of one chaos run. The faults touch nothing else.
import { randomBytes } from 'node:crypto';
import { chmodSync, chownSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { query } from '../support/query.mjs';
import { freePort, Program } from '../support/programs.mjs';
import { MAIN, scratchFolder, TaleServer } from '../support/tale-server.mjs';

const NOBODY = 65_534;
const START_PATIENCE_MS = 60_000;

class Postgres {
  folder = scratchFolder();
  // PostgreSQL refuses to run as root.
  options = { cwd: this.folder, ...(process.getuid() === 0 && { uid: NOBODY, gid: NOBODY }) };

  async create() {
    if (this.options.uid) {
      chownSync(this.folder, NOBODY, NOBODY);
      chmodSync(dirname(this.folder), 0o711);
    }
    const args = ['-D', this.folder, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-sync'];
    await new Program('initdb', args, {}, this.options).succeeded();
    this.port = await freePort();
    this.url = `postgresql://postgres@127.0.0.1:${this.port}/postgres`;
    await this.start();
    return this;
  }

  async start() {
    const args = ['-D', this.folder, '-p', String(this.port), '-h', '127.0.0.1', '-k', ''];
    this.program = new Program('postgres', args, {}, this.options);
    const deadline = Date.now() + START_PATIENCE_MS;
    while (!(await query(this.url, 'SELECT 1').catch(() => false))) {
      if (Date.now() > deadline) throw new Error(`PostgreSQL did not start:\n${this.program.output}`);
      await sleep(100);
    }
  }
}

class Redis {
  folder = scratchFolder();

  /** Always empty. */
  async start() {
    this.port ??= await freePort();
    this.url = `redis://127.0.0.1:${this.port}`;
    const args = ['--bind', '127.0.0.1', '--port', String(this.port), '--save', '', '--dir', this.folder];
    this.program = await new Program('redis-server', args).printed('Ready to accept connections');
    return this;
  }

  flush() {
    return new Program('redis-cli', ['-h', '127.0.0.1', '-p', String(this.port), 'FLUSHALL']).succeeded();
  }
}

class Worker {
  constructor(env) {
    this.env = { ...env, PORT: '' };
  }

  async start() {
    const program = new Program(process.execPath, [MAIN, 'serve', '--role', 'worker'], this.env);
    this.program = await program.printed('tale-mcp is ready');
    return this;
  }
}

export async function startServers(receiverHost) {
  const [postgres, redis] = await Promise.all([new Postgres().create(), new Redis().start()]);
  const api = new TaleServer({
    DATABASE_URL: postgres.url,
    REDIS_URL: redis.url,
    TALE_ENCRYPTION_KEY: randomBytes(32).toString('base64'),
    TALE_ALLOW_PRIVATE_HOSTS: receiverHost,
    TALE_RATE_LIMIT_SCALE: '1000',
  });
  const workers = [new Worker(api.env), new Worker(api.env)];
  await Promise.all([api.start('api'), ...workers.map((worker) => worker.start())]);
  return { postgres, redis, api, workers };
}
