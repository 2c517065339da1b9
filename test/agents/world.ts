import { fileURLToPath } from 'node:url';
import { type Client, ok } from '../support/client.ts';
import { FakeProvider } from '../support/fake-provider.ts';
import { Installation, onServers, type ServerProcess } from '../support/installation.ts';
import { Loopback, sendJson } from '../support/loopback.ts';
import { setPolicy } from '../support/settings.ts';
import { signIn } from '../support/sign-in.ts';
import { runStep } from '../support/steps.ts';

export const EVERYTHING = {
  command: process.execPath,
  args: [
    fileURLToPath(new URL('../../node_modules/@modelcontextprotocol/server-everything/dist/index.js', import.meta.url)),
    'stdio',
  ],
};

export const calls = (name: string, input: object | string = {}) => ({ toolCalls: [{ name, input }] });

export { ok };

/** One installation with a model, two outside services and a project. On real servers, its worker is a process of its own. */
class World {
  tale: Installation;
  model: FakeProvider;
  outside: Loopback;
  elsewhere: Loopback;
  owner: Client;
  /** The owner, signed in. */
  person: Client;
  projectId: string;
  private worker?: ServerProcess;

  async start() {
    [this.model, this.outside, this.elsewhere] = await Promise.all([
      FakeProvider.start(),
      Loopback.start(),
      Loopback.start(),
    ]);
    this.tale = await Installation.create({
      TALE_ALLOW_PRIVATE_HOSTS: [this.model.host, this.outside.host, this.elsewhere.host].join(),
      TALE_MCP_STDIO_COMMANDS: [EVERYTHING.command, ...EVERYTHING.args].map((part) => `"${part}"`).join(' '),
    });
    [, this.worker] = await Promise.all([
      this.tale.serve(onServers ? 'api' : 'all'),
      onServers ? this.tale.serve('worker') : undefined,
    ]);
    [this.owner, this.person] = [this.tale.owner, await signIn(this.tale)];
    await this.model.install(this.owner);
    const rules = [{ scope: 'default', providerName: 'fake', modelId: 'fake-model' }];
    await setPolicy(this.owner, 'default_models', { enabled: true, rules });
    this.projectId = (await ok(this.owner.post('/api/v1/projects', { name: 'Shop' }))).id;
  }

  async close() {
    await this.tale.close();
    this.model.close();
    this.outside.close();
    this.elsewhere.close();
  }

  async killWorker(meanwhile: () => void) {
    const held = await this.tale.sql(`SELECT id, epoch FROM runs WHERE status = 'running'`);
    await (this.worker ?? this.tale.server).stop('SIGKILL');
    meanwhile();
    if (this.worker) this.worker = await this.tale.serve('worker');
    else await this.tale.restart();
    // Ends the leases that the dead worker held, and no others.
    await this.tale.sql(
      `UPDATE runs SET lease_until = now() WHERE (id, epoch) IN (SELECT * FROM unnest($1::text[], $2::int[])) AND status = 'running'`,
      [held.map(({ id }) => id), held.map(({ epoch }) => epoch)],
    );
  }

  /** For a policy that a worker keeps for half a second. Nothing outside that process shows when it reads it again. */
  async setPolicy(key: string, config: object, admin = this.owner) {
    await setPolicy(admin, key, config);
    if (this.worker) await new Promise((resolve) => setTimeout(resolve, 550));
  }

  get agents() {
    return `/api/v1/projects/${this.projectId}/agents`;
  }

  /** A path of the outside service that answers `{ok: true}`. */
  path = (path: string) => this.outside.on(path, (_, response) => sendJson(response, { ok: true }));

  runAgent = (fields: object = {}, input?: object) =>
    runStep(this.owner, 'agent', input, { model: 'fake-model', prompt: 'Go.', input, ...fields });

  addAgent = (fields: object) => ok(this.person.post(this.agents, { name: 'Helper', ...fields }));

  addTask = (title = 'Refund order 7') => ok(this.owner.post(`/api/v1/projects/${this.projectId}/tasks`, { title }));

  audited = async (action: string) => (await ok(this.owner.get(`/api/v1/audit/events?action=${action}`))).events;

  async chat(client: Client, agentId?: string) {
    const { id } = await ok(client.post('/api/v1/conversations', { projectId: this.projectId, agentId }));
    return new Chat(client, `/api/v1/conversations/${id}`);
  }
}

export class Chat {
  runId: string;
  private eventId = 0;

  constructor(
    readonly client: Client,
    readonly path: string,
  ) {}

  async send(text: string) {
    ({ runId: this.runId, eventId: this.eventId } = await ok(this.client.post(`${this.path}/messages`, { text })));
  }

  /** Streams up to the first event of this type, and resumes there the next time. */
  async until(type: string, onEvent?: (event: any) => unknown) {
    const headers = { ...this.client.headers, 'last-event-id': String(this.eventId) };
    const response = await fetch(`${this.client.url}${this.path}/stream`, { headers });
    const events: any[] = [];
    let rest = '';
    for await (const piece of response.body.pipeThrough(new TextDecoderStream())) {
      const frames = (rest + piece).split('\n\n');
      rest = frames.pop();
      for (const data of frames.flatMap((frame) => /^data: (.*)$/m.exec(frame)?.[1] ?? [])) {
        const event = JSON.parse(data);
        events.push(event);
        this.eventId = event.id ?? this.eventId;
        await onEvent?.(event);
        if (event.type === type) return events;
      }
    }
    throw new Error(`The stream ended without ${type}: ${JSON.stringify(events)}`);
  }

  /** The events of the answer. */
  async say(text: string) {
    await this.send(text);
    return this.until('end');
  }
}

export const world = new World();
