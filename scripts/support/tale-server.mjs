import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort, MAIN, Program } from './programs.mjs';

export { MAIN };
export const MCP_PATH = '/api/v1/mcp';

const SCRATCH = mkdtempSync(join(tmpdir(), 'tale-scratch-'));
process.on('exit', () => rmSync(SCRATCH, { recursive: true, force: true, maxRetries: 3 }));

export const scratchFolder = () => mkdtempSync(join(SCRATCH, 'part-'));

/** The built server on a free port with a fresh owner. It is embedded unless `env` names a database. */
export class TaleServer {
  key = randomBytes(24).toString('hex');
  owner = { email: 'owner@example.com', password: `Aa1-${randomBytes(12).toString('hex')}` };

  constructor(env = {}, nodeFlags = []) {
    this.nodeFlags = nodeFlags;
    this.env = {
      NODE_ENV: 'production',
      TALE_DATA_DIR: scratchFolder(),
      TALE_INIT_EMAIL: this.owner.email,
      TALE_INIT_PASSWORD: this.owner.password,
      TALE_INIT_API_KEY: this.key,
      ...env,
    };
  }

  /** After a stop, it comes back on the same port and data. */
  async start(role = 'all') {
    this.env.PORT ??= String(await freePort());
    this.url = `http://127.0.0.1:${this.env.PORT}`;
    this.program = new Program(process.execPath, [...this.nodeFlags, MAIN, 'serve', '--role', role], this.env);
    await this.program.printed('tale-mcp is ready');
    return this;
  }
}
