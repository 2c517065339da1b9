import { randomBytes } from 'node:crypto';
import { resolve } from 'node:path';
import { freePort, Program } from '../../scripts/support/programs.mjs';
import { scratchFolder } from '../../scripts/support/tale-server.mjs';
import { repeatable, toolCall } from './http.mjs';
import { measure } from './load.mjs';
import { installedPeer, listen, peerFile, runningAt } from './peers.mjs';
import { createDatabase } from './postgres.mjs';
import { Report } from './report.mjs';
import { Tale } from './tale.mjs';

const LIFT_BUDGETS = `--import=${new URL('lift-budgets.mjs', import.meta.url).href}`;

/** What a suite is given: the options, the servers that it may start, and its report. */
export class Bench {
  report = new Report();

  constructor(options) {
    this.options = options;
  }

  /** Whether `--only` lets this part of a suite run. */
  wants(part) {
    return this.options.only?.includes(part) ?? true;
  }

  /** Calls the wanted parts, by their names, each with this and `setting`. */
  async runParts(parts, setting) {
    for (const [name, part] of Object.entries(parts)) if (this.wants(name)) await part(this, setting);
  }

  /** A size of the suite's own, or the smaller one of `--quick`. */
  size(full) {
    return this.options.quick ? full / 10 : full;
  }

  async compare(workload, connections, contenders) {
    console.error(`> ${workload} at ${connections}`);
    const present = Object.fromEntries(Object.entries(contenders).filter(([, contender]) => contender));
    const results = await measure(present, { ...this.options, connections });
    this.report.measured(workload, connections, results);
    return results;
  }

  /** Compares one job at two sizes, and holds the ratio of their p50s to a target. */
  async growth(job, unit, sizes, contenderFor, target) {
    const contenders = {};
    for (const size of sizes) contenders[`${size} ${unit}`] = await contenderFor(size);
    const [small, large] = Object.values(await this.compare(job, 1, contenders));
    this.report.ratio(`${job}: p50 at ${sizes[1]} ${unit} over that at ${sizes[0]}`, large.p50 / small.p50, target);
  }

  /** Our server as one process on PostgreSQL and Redis, whose program it has as `redis`. */
  async onServers(env = {}, role = 'all') {
    const port = String(await freePort());
    const redis = new Program('redis-server', ['--bind', '127.0.0.1', '--port', port, '--dir', scratchFolder()]);
    await redis.printed('Ready to accept connections');
    const storage = {
      DATABASE_URL: await createDatabase(),
      REDIS_URL: `redis://127.0.0.1:${port}`,
      TALE_ENCRYPTION_KEY: randomBytes(32).toString('base64'),
    };
    return Object.assign(await this.#tale('servers', { ...storage, ...env }, role), { redis });
  }

  /** Undefined if `--storage` leaves it out. */
  async embedded(env = {}) {
    return this.options.storage.includes('embedded') ? this.#tale('embedded', env) : undefined;
  }

  /** The services that automations call. `env` lets our server reach them. */
  async outside() {
    const outside = await listen(peerFile('outside.mjs'));
    return { ...outside, env: { TALE_ALLOW_PRIVATE_HOSTS: outside.host } };
  }

  /** Gives the contender for a workload. */
  async dbos(outside) {
    const env = { DATABASE_URL: await createDatabase(), OUTSIDE_URL: outside?.url };
    const { program, url } = await this.peer('dbos.mjs', env);
    return (workload) => ({ program, operation: runningAt(url, workload) });
  }

  /** The MCP SDK's server, serving the tool definitions of `tale`. */
  async sdkServer(tale) {
    const { program, url } = await this.peer('sdk-server.mjs', { TALE_URL: tale.url, TALE_API_KEY: tale.key });
    const sending = (body, expected) => ({ program, operation: repeatable(url, { body }, expected) });
    return { sending, trivialCall: sending(toolCall('cancel_run', { runId: 'one' }), 'hello one') };
  }

  peer(name, env) {
    return listen(installedPeer(name), env);
  }

  #tale(kind, env, role) {
    const { cpuProf } = this.options;
    const flags = cpuProf ? ['--cpu-prof', `--cpu-prof-dir=${resolve(cpuProf, kind)}`] : [];
    return new Tale({ ...env, ...this.options.env }, [LIFT_BUDGETS, ...flags]).start(role);
  }
}
