import { setTimeout as sleep } from 'node:timers/promises';
import { MCP_PATH, TaleServer } from '../../scripts/support/tale-server.mjs';
import { checked, repeatable, requestOf, toolCall } from './http.mjs';
import { query } from './postgres.mjs';

const POLL_MS = 100;
const PATIENCE_MS = 30 * 60_000;

export async function until(condition) {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`Still not true: ${String(condition)}`);
    await sleep(POLL_MS);
  }
}

/** JSON as it appears inside the text of a tool's result. */
const escaped = (json) => JSON.stringify(json).slice(1, -1);

/** Our server, with the calls that suites set it up by and the contenders that they measure. */
export class Tale extends TaleServer {
  get headers() {
    return { authorization: `Bearer ${this.key}` };
  }

  async rest(path, options = {}) {
    const request = requestOf(this.url + path, { ...options, headers: options.headers ?? this.headers });
    return JSON.parse((await checked(request)).bytes);
  }

  /** The headers of a signed-in owner, for what a key may not do. */
  async session() {
    const { headers } = await checked(requestOf(`${this.url}/api/auth/sign-in`, { body: this.owner }));
    return { cookie: [headers['set-cookie']].flat()[0].split(';')[0] };
  }

  async call(name, args = {}) {
    const { result, error } = await this.rest(MCP_PATH, { body: toolCall(name, args) });
    if (error || result.isError) throw new Error(`${name} failed: ${error?.message ?? result.content[0].text}`);
    return JSON.parse(result.content[0].text);
  }

  async deploy(automation) {
    const { name, version } = await this.call('save_automation', { automation });
    await this.call('deploy_automation', { name, version });
  }

  /** Through apply_settings, or with a `session` as the console does it. */
  async applySettings(change, session) {
    const changes = [change];
    const plan = await this.call('plan_settings', { changes });
    const body = {
      changes,
      expected: Object.fromEntries(plan.changes.map(({ key, currentHash }) => [key, currentHash])),
    };
    await (session
      ? this.rest('/api/v1/settings/apply', { body, headers: session })
      : this.call('apply_settings', body));
  }

  /** For seeding bulk rows and counting. Not for the embedded database. */
  sql(text, values) {
    return query(this.env.DATABASE_URL, text, values);
  }

  idle() {
    const statuses = ['queued', 'running'];
    return until(async () => (await this.call('list_runs', { statuses, limit: 1 })).runs.length === 0);
  }

  /** The run, once it has come to this status. Any other end, or a wait for a person, throws. */
  async reached(runId, status = 'success') {
    for (;;) {
      const run = await this.rest(`/api/v1/runs/${runId}?waitMs=20000`);
      if (run.status === status) return run;
      if (run.finishedAt || run.needsPerson) throw new Error(`The run is ${run.status}: ${run.error?.message}`);
    }
  }

  /** A contender that repeats one request and looks for `expected` in each answer. */
  requesting(path, body, expected) {
    return { program: this.program, operation: repeatable(this.url + path, { body, headers: this.headers }, expected) };
  }

  /** Likewise for a tool; `expected` is a piece of the answer's JSON. */
  calling(name, args, expected) {
    return this.requesting(MCP_PATH, toolCall(name, args), escaped(expected));
  }

  /** Runs a deployed workload: authenticated, queued, stored, and checked for its output. */
  running({ document, input, output }) {
    const expected = `"status":"success","output":${JSON.stringify(output)}`;
    return this.calling('run_deployed', { name: document.name, input }, expected);
  }

  async deployed(workload) {
    if (workload.child) await this.deploy(workload.child);
    await this.deploy(workload.document);
    return this.running(workload);
  }
}
