import { createHash, randomUUID } from 'node:crypto';
import { APIS, openApi } from '../apis/documents.ts';
import { readTool, register, SERVERS, Upstream } from '../mcp-servers/upstream.ts';
import { type Client, ok } from '../support/client.ts';
import { documentOf, single } from '../support/documents.ts';
import type { FakeProvider } from '../support/fake-provider.ts';
import type { Installation } from '../support/installation.ts';
import type { Loopback } from '../support/loopback.ts';
import { hasPgvector } from '../support/pgvector.ts';
import { pendingOf, settled } from '../support/runs.ts';
import { applySettings, setPolicy } from '../support/settings.ts';
import { eventually } from '../support/wait.ts';

/** One person with one credential. */
export type Caller = Client & { id?: string; email?: string; role?: string; door?: string; byKey?: Client };

/** In the text of every fixture and in no request, so an answer that holds it has read one. */
export const MARKER = 'zebrafinch';
export const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
);

export const EMBEDDING = { providerSlug: 'fake', model: 'fake-embedding', dimensions: 256 };

export const unique = (prefix = 'new') => `${prefix}-${randomUUID().slice(0, 8)}`;
export const skillFile = (name: string, text = 'Plain') => `---\nname: ${name}\ndescription: ${text}\n---\n${text}\n`;
export const change = (kind: string, config: object) => ({ kind, op: 'set', config });

/** An organization, and the ids and names of what it holds. */
export interface Scene extends Record<string, any> {
  tale: Installation;
  model: FakeProvider;
  outside: Loopback;
  slug: string;
  /** An owner, by key and signed in. */
  owner: Client;
  app: Client;
  /** Who is about to call: keys and conversations are a person's own. */
  caller: Caller;
  /** The project of new automations, runs, documents and skills; without it they are the organization's. */
  home?: string;
}

const API = '/api/v1';
const marked = () => unique(MARKER);
const post = (client: Client, path: string, body?: unknown) => ok(client.post(API + path, body));
export const inHome = ({ home }: Scene, separator = '?') => (home ? `${separator}projectId=${home}` : '');

async function deploy({ owner, home }: Scene, document: { name: string }) {
  await owner.deploy({ ...document, description: `Report of ${MARKER}` }, { projectId: home });
  return document.name;
}

async function start({ owner, home }: Scene, name: string) {
  const { runId } = await owner.call('start_run', { name, projectId: home, input: { note: MARKER } });
  return { ...(await settled(owner, runId)), runId };
}

const tests = [{ name: 'runs', input: {}, expect: { output: MARKER } }];
const oneStep = (type: string, input: object) => documentOf(unique('flow'), [{ id: 'only', type, input }]);

export const findingApi = (summary: string, path = '/find') =>
  JSON.stringify(openApi({ [path]: { post: { operationId: 'find', summary } } }));

const writeTo = ({ outside }: Scene) => oneStep('http.send', { url: outside.url(`/${MARKER}`), method: 'POST' });

/** Each makes one fixture and gives its ids. A later one may need an earlier one. */
export const ORGANIZATION_FIXTURES = {
  async policies({ owner, model }: Scene) {
    await model.install(owner);
    const endpoint = { url: `${model.url}/v1/moderations`, headers: { Authorization: 'Bearer {{secret}}' } };
    await setPolicy(owner, 'moderation_provider', { enabled: false, endpoint });
    const rules = [{ scope: 'default', providerName: 'fake', modelId: 'fake-model' }];
    await setPolicy(owner, 'default_models', { enabled: true, rules });
    await setPolicy(owner, 'data_classification_notice', { enabled: true, messages: { en: MARKER } });
    await setPolicy(owner, 'password_policy', {});
    if (hasPgvector) await applySettings(owner, change('knowledge-embedding', EMBEDDING));
    await applySettings(owner, change('branding', { accentColor: '#010203' }));
    await applySettings(owner, change('variable', { name: 'note', value: MARKER }));
    return { provider: 'fake' };
  },
  async providerKey({ app, owner, model }: Scene) {
    await model.install(owner, {
      name: 'keyed',
      displayName: MARKER,
      auth: [{ method: 'api-key' }, { method: 'env' }],
    });
    await post(app, '/providers/keyed/credentials', { name: 'main', key: marked() });
    return {};
  },
  enteredKey: async ({ app }: Scene) => {
    const name = unique();
    await post(app, '/providers/keyed/credentials', { name, key: marked() });
    return { keyName: name };
  },
  person: async ({ tale, slug }: Scene) => ({ personId: (await tale.addMember('member', slug)).id }),
  async keyHolder({ tale, slug }: Scene) {
    const { id } = await tale.addMember('member', slug);
    return { personId: id, keyId: `key_${id}` };
  },
  async connection({ tale, slug, caller }: Scene) {
    const connectionId = unique('con');
    await tale.sql(
      `INSERT INTO assistant_connections
         (id, organization_id, person_id, client_id, client_name, redirect_host, endpoint, scopes, expires_at)
       SELECT $1, id, $2, 'client', $3, 'localhost', '/api/v1/mcp', '{tale:mcp}', now() + interval '1 day'
       FROM organizations WHERE slug = $4`,
      [connectionId, caller.id, marked(), slug],
    );
    return { connectionId };
  },
  team: async ({ owner }: Scene) => ({ teamId: (await post(owner, '/teams', { name: marked() })).id }),
  async invitation({ app }: Scene) {
    const { id, token } = await post(app, '/invitations', { email: `${marked()}@example.com`, role: 'member' });
    return { invitationId: id, invitationToken: token };
  },
  /** Seeded, since a disabled person has keys but cannot make one. */
  async key({ tale, caller }: Scene) {
    const [keyId, hash] = [unique('key'), createHash('sha256').update(randomUUID()).digest('hex')];
    const values = [keyId, caller.id, MARKER, hash];
    await tale.sql('INSERT INTO api_keys (id, person_id, name, hash) VALUES ($1, $2, $3, $4)', values);
    return { keyId };
  },
  async credential({ owner, outside }: Scene) {
    const credential = { name: unique(), kind: 'bearer', baseUrl: outside.url(`/${MARKER}`), secret: marked() };
    return { credential: (await post(owner, '/credentials', credential)).name };
  },
  secret: async ({ owner }: Scene) => ({
    secret: (await post(owner, '/agent-secrets', { name: unique(), value: marked(), description: MARKER })).name,
  }),
  async image({ app }: Scene) {
    const { filename, url } = await ok(app.put(`${API}/branding/images/${unique()}.png`, PNG));
    return { filename, imageId: url.split('/').at(-1) };
  },
  async moderationKey({ app }: Scene) {
    await ok(app.put(`${API}/moderation-key`, { key: marked() }));
    return {};
  },
  async shorterRetention({ app }: Scene) {
    await ok(app.put(`${API}/retention/runs`, { days: 20 }));
    return {};
  },
  async server({ owner, outside }: Scene) {
    const server = unique('server');
    const upstream = new Upstream(outside, `/${server}`, [readTool('find')]);
    await register(owner, server, { url: upstream.url, description: MARKER });
    return { server, upstream, tool: 'find' };
  },
  async api({ owner }: Scene) {
    const api = unique('api');
    await ok(owner.post(APIS, { name: api, document: findingApi(MARKER) }));
    return { api, operation: 'find' };
  },
  async apiDrift({ owner, api }: Scene) {
    const { held } = await ok(owner.post(`${APIS}/${api}/import`, { document: findingApi(MARKER, `/${unique()}`) }));
    return { apiDrift: { name: held[0].name, hash: held[0].hash } };
  },
  async guardedTool({ owner, server }: Scene) {
    await ok(owner.patch(`${SERVERS}/${server}/tools/find`, { requiresApproval: true }));
    return {};
  },
  async drift({ owner, server, upstream }: Scene) {
    upstream.tools[0] = readTool('find', { description: marked() });
    await post(owner, `/mcp-servers/${server}/test`);
    return { driftHash: (await ok(owner.get(`${SERVERS}/${server}`))).discoveredTools[0].drift.hash };
  },
};

export const PROJECT_FIXTURES = {
  async project({ owner, teamIds }: Scene) {
    const { id: projectId } = await post(owner, '/projects', { name: marked(), teamIds });
    await applySettings(owner, change('project-instructions', { projectId, instructions: MARKER }));
    return { projectId };
  },
  async agent({ app, projectId }: Scene) {
    return { agentId: (await post(app, `/projects/${projectId}/agents`, { name: marked(), instructions: MARKER })).id };
  },
  async task({ owner, projectId }: Scene) {
    const { id: taskId } = await post(owner, `/projects/${projectId}/tasks`, { title: MARKER, description: MARKER });
    await post(owner, `/tasks/${taskId}/comments`, { body: MARKER });
    return { taskId };
  },
  async reviewer({ owner, projectId, taskId, agentId: reviewerAgentId }: Scene) {
    await applySettings(owner, change('task-review-context', { projectId, taskId, reviewerAgentId, enabled: true }));
    return {};
  },
  conversation: async ({ caller, projectId, agentId }: Scene) => ({
    conversationId: (await post(caller, '/conversations', { projectId, agentId })).id,
  }),
  async exchange(scene: Scene) {
    const { conversationId } = await PROJECT_FIXTURES.conversation(scene);
    const { runId } = await post(scene.caller, `/conversations/${conversationId}/messages`, { text: MARKER });
    await settled(scene.caller.byKey, runId);
    return { conversationId, privateRunId: runId };
  },
};

/** What the organization and a project can both hold. */
export const HOME_FIXTURES = {
  automation: async (scene: Scene) => ({
    name: await deploy(scene, single(unique('flow'), `return '${MARKER}';`, { tests })),
  }),
  async secondVersion({ owner, name }: Scene) {
    await owner.call('save_automation', { automation: single(name, `return '${MARKER}';`, { description: MARKER }) });
    return {};
  },
  trigger: async ({ owner, name }: Scene) => ({
    token: (
      await owner.call('set_trigger', {
        name,
        trigger: { kind: 'webhook', rotateToken: true, input: { note: MARKER } },
      })
    ).token,
  }),
  form: async ({ owner, name }: Scene) => ({
    token: (await owner.call('set_trigger', { name, trigger: { kind: 'form', rotateToken: true } })).token,
  }),
  run: async (scene: Scene) => ({ runId: (await start(scene, scene.name)).runId }),
  otherRun: async (scene: Scene) => ({ otherRunId: (await start(scene, scene.name)).runId }),
  async runWithFile({ owner, name, home }: Scene) {
    const file = await post(owner, `/files?name=${marked()}.txt`, MARKER);
    const { runId } = await owner.call('start_run', { name, projectId: home, input: { file } });
    await settled(owner, runId);
    return { fileRunId: runId, storageId: file.storageId };
  },
  waitingAutomations: async (scene: Scene) => ({
    asking: await deploy(scene, oneStep('human.ask', { question: MARKER })),
    writing: await deploy(scene, writeTo(scene)),
  }),
  async ask(scene: Scene) {
    const { runId, ask } = await start(scene, scene.asking);
    return { askingRunId: runId, askId: ask.askId };
  },
  async approval(scene: Scene) {
    // Of its own, since a row lifts the approval of the shared one.
    const name = await deploy(scene, writeTo(scene));
    return { approvalId: (await pendingOf(scene.owner, (await start(scene, name)).runId)).id };
  },
  folder: async ({ owner, home }: Scene) => ({
    folderId: (await post(owner, '/knowledge/folders', { name: marked(), projectId: home })).id,
  }),
  /** Not yet indexed. */
  upload: async (scene: Scene) => ({
    documentId: (
      await post(scene.owner, `/knowledge/documents?name=${marked()}.txt${inHome(scene, '&')}`, `Report of ${marked()}`)
    ).id,
  }),
  async indexing(scene: Scene) {
    await eventually(
      async () => (await ok(scene.owner.get(`${API}/knowledge/documents/${scene.documentId}`))).status === 'indexed',
    );
    await eventually(async () => {
      const { chunks, embedding } = await ok(scene.owner.get(`${API}/knowledge/status`));
      return !hasPgvector || embedding.embeddedChunks === chunks;
    });
    return {};
  },
  skill: async (scene: Scene) => ({
    skill: (await post(scene.owner, `/skills${inHome(scene)}`, skillFile(unique(), MARKER))).slug,
  }),
};

const FIXTURES = { ...ORGANIZATION_FIXTURES, ...PROJECT_FIXTURES, ...HOME_FIXTURES };
export type Fixture = keyof typeof FIXTURES;

/** A copy of the scene with these fixtures made anew. */
export async function furnish(scene: Scene, fixtures: Fixture[] | object): Promise<Scene> {
  const furnished = { ...scene };
  for (const name of Array.isArray(fixtures) ? fixtures : Object.keys(fixtures)) {
    Object.assign(furnished, await FIXTURES[name](furnished));
  }
  return furnished;
}
