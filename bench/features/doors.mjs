import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SMTPServer } from 'smtp-server';
import { Program } from '../../scripts/support/programs.mjs';
import { MAIN, scratchFolder } from '../../scripts/support/tale-server.mjs';
import { checked, requestOf } from '../harness/http.mjs';
import { createDatabase } from '../harness/postgres.mjs';
import { Window } from '../wide/screens.mjs';
import { APPROVE_WRITES, providerAt } from '../workloads.mjs';

export const listOf = (length, itemAt) => Array.from({ length }, (_, index) => itemAt(index));
export const objectOf = (length, entryAt) => Object.fromEntries(listOf(length, entryAt));

export function scratchFile(name, content) {
  const file = join(scratchFolder(), name);
  writeFileSync(file, content);
  return file;
}

async function startMailServer() {
  const onData = (stream, _session, done) => stream.on('end', done).resume();
  const mail = new SMTPServer({
    disabledCommands: ['STARTTLS', 'AUTH'],
    disableReverseLookup: true,
    closeTimeout: 1,
    onData,
  });
  await once(mail.listen(0, '127.0.0.1').unref(), 'listening');
  return mail;
}

/** One server and each way into it. It has the credentials `mail` and `shop`, whose writes need no approval. */
export class Doors {
  #versions = new Map();

  static async open(bench, browser) {
    const [outside, mail, shop] = await Promise.all([bench.outside(), startMailServer(), createDatabase()]);
    const mailHost = `127.0.0.1:${mail.server.address().port}`;
    const hosts = [outside.host, mailHost, new URL(shop).host].join();
    const tale = await bench.onServers({
      TALE_ALLOW_PRIVATE_HOSTS: hosts,
      TALE_MCP_OAUTH: 'true',
      TALE_RATE_LIMIT_SCALE: '1000',
    });
    const rules = ['sql', 'email'].map((connector) => ({ connector, decision: 'auto_approve' }));
    await tale.applySettings({ ...APPROVE_WRITES, config: { rules } });
    await tale.applySettings(providerAt(outside));
    const session = await tale.session();
    const window = await Window.signedIn(browser, tale.url, session);
    const doors = Object.assign(new Doors(), { tale, outside, session, window });
    await doors.post('/credentials', {
      name: 'mail',
      kind: 'smtp',
      secret: `smtp://${mailHost}?from=shop%40example.com`,
    });
    await doors.post('/credentials', { name: 'shop', kind: 'postgres', secret: shop });
    return doors;
  }

  call(tool, args) {
    return this.tale.call(tool, args);
  }

  get(path) {
    return checked(requestOf(`${this.tale.url}/api/v1${path}`, { headers: this.tale.headers }));
  }

  post(path, body, headers) {
    return this.tale.rest(`/api/v1${path}`, { body, headers });
  }

  /** To a webhook or a form. `body` is anything that `fetch` takes. Its run is awaited. */
  async deliver(url, body, headers) {
    const answer = await fetch(url, { method: 'POST', body, headers });
    const text = await answer.text();
    if (!answer.ok) throw new Error(`${answer.status} ${text}`);
    await this.tale.idle();
  }

  command(...args) {
    const { env, url, key } = this.tale;
    return new Program(process.execPath, [MAIN, ...args], { ...env, TALE_URL: url, TALE_API_KEY: key }).succeeded();
  }

  /** A case. */
  screen(path) {
    return [() => this.window.clear(), () => this.window.open(path)];
  }

  async deploy(automation) {
    const answer = await this.call('deploy_automation', {
      automation,
      baseVersion: this.#versions.get(automation.name),
    });
    this.#versions.set(automation.name, answer.deployed.version);
    return answer;
  }

  /** Lets an automation's `http.send` through without approval. */
  grant(id) {
    return this.tale.applySettings({
      kind: 'automation-approval',
      id,
      op: 'act',
      act: 'grant',
      args: { types: ['http.send'] },
    });
  }

  /** Gives the id of a run that has come to this status. */
  async run(name, input = {}, expected = 'success') {
    const { runId } = await this.call('start_run', { name, input });
    await this.tale.reached(runId, expected);
    return runId;
  }

  /** The cases that read a run. */
  viewsOf(runId, node) {
    return {
      'MCP: get_run with record and test': () =>
        this.call('get_run', { runId, include: ['record', 'test', 'travels'] }),
      'MCP: get_run_node': () => this.call('get_run_node', { runId, node }),
      'Console: the run': this.screen(`/runs/${runId}`),
    };
  }
}
