import { beforeAll, describe, expect, test } from '@jest/globals';
import { pdf, scannedPdf } from '../knowledge/files.ts';
import type { Client } from '../support/client.ts';
import { documentOf } from '../support/documents.ts';
import { modelOf } from '../support/fake-provider.ts';
import { sendJson } from '../support/loopback.ts';
import { decide, ended, startRun } from '../support/runs.ts';
import { applySettings, setPolicy } from '../support/settings.ts';
import { signIn } from '../support/sign-in.ts';
import { runLive } from '../support/steps.ts';
import { eventually } from '../support/wait.ts';
import { redSquare } from './dialects.cases.ts';
import { calls, Chat, ok, world } from './world.ts';

const CLAUDE = 'claude-fable-5-1';
let organizations = 0;

async function newOrganization() {
  const slug = `models-${++organizations}`;
  const owner = await world.tale.addMember('owner', slug);
  await applySettings(owner, world.model.change(), world.model.change({ vendor: 'anthropic' }));
  return Object.assign(owner, { organizationId: `org_${slug}` });
}

const served = (path: string, bytes: Buffer | string) => ({
  url: world.outside.on(path, (_, response) => response.writeHead(200, { 'content-type': 'image/png' }).end(bytes)),
  responseType: 'file',
});

/** Deploys `reads`, which downloads `input.url` and gives it to a model. */
async function reader(owner: Client, rest: object = {}) {
  const get = { id: 'get', type: 'http.get', input: { url: '{{ input.url }}', responseType: 'file' } };
  const ask = { id: 'ask', type: 'llm', model: CLAUDE, prompt: 'Read.', files: { it: '{{ nodes.get.output.body }}' } };
  await owner.deploy(documentOf('reads', [get, { ...ask, ...rest }]));
  return (bytes: Buffer | string) => runLive(owner, 'reads', served('/given', bytes));
}

export function modelCases() {
  describe("an agent's model", () => {
    let owner: Awaited<ReturnType<typeof newOrganization>>;
    let person: Client;
    beforeAll(async () => {
      owner = await newOrganization();
      person = await signIn(world.tale, owner.email);
    });
    const agent = (rest: object) => ({ id: 'step', type: 'agent', model: CLAUDE, prompt: '{{ input.text }}', ...rest });

    test('keeps its tools and instructions during an approval, and goes on under a new policy', async () => {
      const { model } = world;
      const admin = await newOrganization();
      const signedIn = await signIn(world.tale, admin.email);
      const skill = (description: string) =>
        ok(admin.post('/api/v1/skills', `---\nname: tone\ndescription: ${description}\n---\nBe kind.\n`));
      await skill('Before');
      await admin.deploy(documentOf('pays', [agent({ tools: ['http.send'], skills: ['tone'] })]));
      const pay = calls('http_send', { method: 'POST', url: world.path('/pay') });
      model.script(pay, pay, 'Paid.');
      const runId = await startRun(admin, 'pays', { text: 'Pay.' });
      await eventually(() => model.chats[0]);
      await skill('After');
      await decide(signedIn, runId, 'approve');
      await eventually(() => model.chats[1]);
      expect([model.chats[1].system, model.refusals]).toEqual([model.chats[0].system, []]);
      expect(model.chats[1].body).toMatchObject({ cache_control: { type: 'ephemeral' } });

      await world.setPolicy('system_prompt', { mandatoryInstructions: 'Be formal.' }, admin);
      await decide(signedIn, runId, 'approve');
      expect((await ended(admin, runId)).output.text).toBe('Paid.');
      expect([model.chats.at(-1).system, model.refusals]).toEqual([
        expect.stringMatching(/^Be formal/),
        [expect.stringContaining('bound to a different conversation')],
      ]);
    });

    test.each(['fake-model', CLAUDE])(
      '(%s) is told of broken arguments and of an empty answer, once a turn',
      async (name) => {
        const { model } = world;
        await owner.deploy(documentOf('mends', [agent({ model: name, tools: ['http.get'] })]));
        const url = world.path(`/mended/${name}`);
        const both = {
          toolCalls: [
            { name: 'http_get', input: { url } },
            { name: 'http_get', input: '{"url":' },
          ],
        };
        model.script(both, calls('http_get', { url }), '', 'Read.');
        expect((await runLive(owner, 'mends', { text: 'Go.' })).output.text).toBe('Read.');
        expect(model.chats[1].toolResults).toEqual([
          expect.stringContaining('not made'),
          expect.stringContaining('input of a tool call'),
        ]);
        expect(model.chats[3].prompt).toContain('The answer is empty.');
        expect([world.outside.at(`/mended/${name}`).length, model.refusals]).toEqual([1, []]);
      },
    );

    test('gets a tool whose schema is a choice as one object, and its arguments are checked against the choice', async () => {
      const by = (name: string) => ({ properties: { [name]: { type: 'string' } }, required: [name] });
      const inputs = { type: 'object', anyOf: [by('id'), by('email')] };
      await owner.deploy(documentOf('finds', [{ id: 'found', type: 'transform', code: 'return 1;' }], { inputs }));
      await owner.deploy(documentOf('chooses', [agent({ tools: ['automation.finds'] })]));
      world.model.script(calls('automation_finds'), calls('automation_finds', { id: '7' }), 'Found.');
      expect((await runLive(owner, 'chooses', { text: 'Go.' })).status).toBe('success');
      const { body, toolResults } = world.model.chats.at(-1);
      expect(Object.keys(body.tools[0].input_schema.properties)).toEqual(['id', 'email']);
      expect(toolResults).toEqual([expect.stringContaining('do not fit'), '1']);
    });

    test('has a typed and mocked output with outputSchema, and its settings are in the effects', async () => {
      const outputSchema = {
        type: 'object',
        properties: { total: { type: 'number' } },
        required: ['total'],
        additionalProperties: false,
      };
      const step = agent({ outputSchema, temperature: 0, memory: { key: '{{ input.text }}' } });
      const effects = [{ connector: 'agent', inputIncludes: { temperature: 0, memory: { key: 'a' } } }];
      const tests = [{ name: 'sums', input: { text: 'a' }, expect: { output: 0, effects } }];
      await owner.deploy(documentOf('typed', [step], { output: '{{ nodes.step.output.total }}', tests }));
      const faulty = documentOf('typed', [{ ...step, memory: { key: '{{ nodes.absent.output }}' } }], {
        output: '{{ nodes.step.output.totl }}',
      });
      const { errors, warnings } = (await owner.attempt('validate_automation', { automation: faulty })).answer;
      expect([...errors, ...warnings].map(({ at }) => at.pointer)).toEqual(
        expect.arrayContaining(['/nodes/0/memory/key', '/output']),
      );
    });

    test('remembers the latest exchanges of one key in one automation, and nothing of a failed run', async () => {
      const { model } = world;
      for (const name of ['chat', 'other-chat'])
        await owner.deploy(documentOf(name, [agent({ memory: { key: '{{ input.key }}' } })]));
      const say = async (key: unknown, text: string, name = 'chat') => {
        const { failure } = await runLive(owner, name, { key, text });
        return failure?.reason ?? model.chats.at(-1).said;
      };
      model.script('Hello Ann.', { text: 'No.', ending: 'refused' });
      expect([await say(7, 'I am Ann'), await say(7, 'Refuse')]).toEqual([['I am Ann'], 'LLM_REFUSED']);
      expect(await say('7', 'Who am I?')).toEqual(['I am Ann', 'Who am I?']);
      expect(JSON.stringify(model.chats.at(-1).body.messages[1])).toContain('Hello Ann.');
      expect([await say(8, 'And I?'), await say(7, 'And here?', 'other-chat')]).toEqual([['And I?'], ['And here?']]);
      expect([await say('', 'Anyone'), await say(null, 'Anyone')]).toEqual(Array(2).fill('AGENT_MEMORY_KEY_INVALID'));

      const many = agent({ forEach: '{{ input.texts }}', prompt: '{{ item }}', memory: { key: 'long' } });
      await owner.deploy(documentOf('long-chat', [many]));
      const texts = Array.from({ length: 22 }, (_, n) => `Message ${n}`);
      await runLive(owner, 'long-chat', { texts });
      expect(model.chats.at(-1).said).toEqual([
        ...texts.slice(1, 21),
        expect.stringMatching(/left out[^]*Message 21$/),
      ]);
    });

    test('keeps none of the secrets of its run in its memory', async () => {
      const { model } = world;
      const [password, token, key] = ['correct-horse', 'granted-to-the-run', `ghp_${'a1'.repeat(18)}`];
      const url = world.outside.on('/sign-in', (_, response) => sendJson(response, { access_token: token }));
      const prompt = '{{ input.text }} {{ input.password }} {{ nodes.login.output.body.access_token }}';
      const nodes = [{ id: 'login', type: 'http.get', input: { url } }, agent({ prompt, memory: { key: 'k' } })];
      await owner.deploy(documentOf('discreet', nodes));
      const { runId } = await runLive(owner, 'discreet', { text: `Try ${key} or`, password });
      await runLive(owner, 'discreet', { text: 'Again:', password });
      const masked = 'Try [redacted] or [redacted] [redacted]';
      expect(model.chats.at(-1).said).toEqual([masked, `Again: ${password} ${token}`]);
      expect(await world.tale.sql('SELECT exchange FROM agent_memories WHERE run_id = $1', [runId])).toEqual([
        { exchange: { prompt: masked, answer: `Echo: ${masked}` } },
      ]);
    });

    test.each(['anthropic', 'openai'] as const)(
      'answers a call under the id that %s knows it by, however odd',
      async (vendor) => {
        const { model } = world;
        await model.install(owner, { vendor });
        await owner.deploy(
          documentOf('odd', [agent({ model: `fake-${vendor}/${modelOf(vendor)}`, tools: ['task.list'] })]),
        );
        model.script({ toolCalls: [{ name: 'task_list', id: 'functions.task_list:0' }] }, 'None.');
        const { output } = await runLive(owner, 'odd', { text: 'Any tasks?' });
        expect([output?.text, model.refusals]).toEqual(['None.', []]);
      },
    );

    test('gets as much of its memory as its context holds, and none of a deleted run', async () => {
      const { model } = world;
      await owner.deploy(documentOf('small', [agent({ memory: { key: 'k' } })]));
      const say = (text: string) => runLive(owner, 'small', { text });
      for (const text of ['One', 'Two', 'Three']) await say(text);
      const { runId } = await say('My PIN');
      await ok(person.delete(`/api/v1/runs/${runId}`));
      const tooLong = { error: { status: 400, message: 'prompt is too long: 200251 tokens > 200000 maximum' } };
      model.script(tooLong);
      const fitted = await say('Four');
      expect(model.chats.slice(-2).map(({ said }) => said.slice(0, -1))).toEqual([['One', 'Two', 'Three'], ['Three']]);
      const { node } = await owner.call('get_run_node', { runId: fitted.runId, node: 'step' });
      expect(node.meta).toMatchObject({ notSent: ['history'], usage: { calls: 1 } });

      model.script(...Array(4).fill(tooLong));
      expect((await say('A book')).failure.message).toContain('prompt is too long');
      expect(model.chats.at(-1).said).toHaveLength(1);
    });

    test('sees its files again after a wait, and the journal holds none of their bytes', async () => {
      const { model } = world;
      const get = { id: 'get', type: 'http.get', input: served('/logo', redSquare()) };
      await owner.deploy(
        documentOf('looks', [get, agent({ tools: ['http.send'], files: { logo: '{{ nodes.get.output.body }}' } })]),
      );
      model.script(calls('http_send', { method: 'POST', url: world.path('/seen') }), 'Seen.');
      const runId = await startRun(owner, 'looks', { text: 'Look.' });
      await decide(person, runId, 'approve');
      expect((await ended(owner, runId)).status).toBe('success');
      expect([model.chats[1].files, model.refusals]).toEqual([[{ contentType: 'image/png', bytes: redSquare() }], []]);
      const journal = await world.tale.sql('SELECT entries FROM run_journal WHERE run_id = $1', [runId]);
      expect(JSON.stringify(journal)).not.toContain(redSquare().toString('base64').slice(0, 20));
    });

    test("goes on without a tool's image that it cannot see", async () => {
      const { model } = world;
      await owner.deploy(documentOf('blind', [agent({ model: 'fake-model', tools: ['http.get'] })]));
      model.script(
        calls('http_get', served('/unseen.png', redSquare())),
        { error: { status: 500, message: 'image input is not supported' } },
        'Blind.',
      );
      const { runId, output } = await runLive(owner, 'blind', { text: 'Look.' });
      expect([output.text, model.chats.map(({ files }) => files.length)]).toEqual(['Blind.', [0, 1, 0]]);
      expect((await owner.call('get_run_node', { runId, node: 'step' })).node.meta.notSent).toEqual(['tool images']);
    });
  });

  describe("an llm node's files", () => {
    test('go as what their bytes are, and one that cannot go is named', async () => {
      const { model } = world;
      const read = await reader(await newOrganization());
      await read(scannedPdf());
      await read('Plain {{ text }}');
      expect(model.chats).toMatchObject([
        { files: [{ contentType: 'application/pdf', bytes: scannedPdf() }] },
        { files: [], prompt: expect.stringContaining('>\nPlain {{ text }}\n</file>') },
      ]);
      const huge = Buffer.concat([redSquare(), Buffer.alloc(20 * 2 ** 20)]);
      expect((await read(huge)).failure).toMatchObject({
        reason: 'LLM_FILE_REFUSED',
        message: expect.stringContaining('20 MiB'),
      });
      expect((await read('%PDF-1.4 and no more')).failure.reason).toBe('DOCUMENT_CORRUPT');
      expect(model.chats).toHaveLength(2);
    });

    test('reach a model only as filtered text while a filter is in force', async () => {
      const { model } = world;
      const owner = await newOrganization();
      await setPolicy(owner, 'pii_config', { enabled: true, mode: 'mask', enabledPatterns: ['email'] });
      const read = await reader(owner, { type: 'agent', tools: ['http.get'] });
      model.script(calls('http_get', served('/tool.png', redSquare())), 'Read.');
      await read(pdf('Write to ann@example.com'));
      expect(model.chats[1]).toMatchObject({
        files: [],
        said: [expect.stringContaining('Write to [EMAIL]')],
        toolResults: [expect.stringContaining('a content policy cannot read it')],
      });
      for (const bytes of [redSquare(), scannedPdf()])
        expect((await read(bytes)).failure).toMatchObject({
          reason: 'LLM_FILE_REFUSED',
          message: expect.stringContaining('pii_config'),
        });
      expect(model.chats).toHaveLength(2);
    });

    test('count towards a budget before they leave', async () => {
      const owner = await newOrganization();
      await setPolicy(owner, 'budgets', { enabled: true, rules: [{ scope: 'org', period: 'daily', maxTokens: 1500 }] });
      const read = await reader(owner);
      for (const bytes of [redSquare(), scannedPdf()])
        expect((await read(bytes)).failure.reason).toBe('LLM_BUDGET_EXCEEDED');
      expect([(await read('A few words')).status, world.model.chats.length]).toEqual(['success', 1]);
    });
  });

  test('retention deletes idle conversations with their runs, old memories, and usage that no budget counts', async () => {
    const { tale } = world;
    const owner = await newOrganization();
    const person = await signIn(tale, owner.email);
    const { organizationId } = owner;
    const { id: projectId } = await ok(owner.post('/api/v1/projects', { name: 'Aged' }));
    const { id: agentId } = await ok(
      person.post(`/api/v1/projects/${projectId}/agents`, { name: 'Clerk', model: CLAUDE }),
    );
    const begin = async () =>
      new Chat(
        person,
        `/api/v1/conversations/${(await ok(person.post('/api/v1/conversations', { projectId, agentId }))).id}`,
      );
    const [idle, resumed] = [await begin(), await begin()];
    await owner.deploy(
      documentOf('chat', [
        { id: 'step', type: 'agent', model: CLAUDE, prompt: '{{ input.text }}', memory: { key: 'k' } },
      ]),
    );
    for (const chat of [idle, resumed]) await chat.say('Long ago');
    await runLive(owner, 'chat', { text: 'Long ago' });
    for (const subject of ['conversations', 'memory', 'usage'])
      await ok(person.put(`/api/v1/retention/${subject}`, { days: 1 }));
    const own = `organization_id = '${organizationId}'`;
    for (const change of [
      `conversations SET created_at = now() - interval '2 days' WHERE ${own}`,
      `conversation_events SET created_at = now() - interval '2 days' WHERE conversation_id IN (SELECT id FROM conversations WHERE ${own})`,
      `agent_memories SET created_at = now() - interval '2 days' WHERE ${own}`,
      `model_usage SET day = day - 40 WHERE ${own}`,
      `retention_periods SET next_at = now() WHERE ${own}`,
    ])
      await tale.sql(`UPDATE ${change}`);
    await resumed.say('Today');
    await runLive(owner, 'chat', { text: 'Today' });

    // A worker sweeps when it starts, and comes to usage last.
    await world.killWorker(() => {});
    await eventually(async () => (await tale.sql(`SELECT DISTINCT day FROM model_usage WHERE ${own}`)).length === 1);
    expect([(await person.get(idle.path)).status, (await person.get(`/api/v1/runs/${idle.runId}`)).status]).toEqual([
      404, 404,
    ]);
    expect((await ok(person.get(resumed.path))).events).toHaveLength(6);
    await runLive(owner, 'chat', { text: 'Now' });
    expect(world.model.chats.at(-1).said).toEqual(['Today', expect.stringMatching(/Now$/)]);
  });
}
