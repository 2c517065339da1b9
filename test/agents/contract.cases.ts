import { describe, expect, test } from '@jest/globals';
import { register, Upstream, writeTool } from '../mcp-servers/upstream.ts';
import { documentOf } from '../support/documents.ts';
import { applySettings, policyChange } from '../support/settings.ts';
import { runStep } from '../support/steps.ts';
import { reviewer } from './task.cases.ts';
import { ok, world } from './world.ts';

const KINDS =
  `provider provider-credential governance knowledge-embedding branding project-instructions agent-instructions
  agent-tools agent-model task-instructions task-review-context deployment`.split(/\s+/);

const refusalOf = async (change: object) =>
  (await world.owner.call('plan_settings', { changes: [change] })).changes[0].refusal;

export function contractCases() {
  describe('the whole contract', () => {
    test('has 40 tools, 12 kinds, one harness, and a live side for every node type', async () => {
      const { owner } = world;
      expect((await owner.rpc('tools/list')).result.tools).toHaveLength(40);
      const { kinds } = await owner.call('get_settings');
      expect(kinds.filter(({ available }) => available).map(({ kind }) => kind)).toEqual(expect.arrayContaining(KINDS));
      const { harnesses } = await owner.call('list_harnesses');
      expect((await owner.call('list_models', { harness: harnesses[0].slug })).models).toContainEqual(
        expect.objectContaining({ id: 'fake-model' }),
      );

      const { node_types: types } = await owner.call('get_catalog', { kind: 'connector' });
      const builtIn = types.filter(({ type }) => !type.startsWith('mcp.'));
      expect(builtIn.length).toBeGreaterThan(15);
      const nodes = builtIn.map(({ type, inputSchema }, index) => ({
        id: `n${index}`,
        type,
        input: Object.fromEntries((inputSchema.required ?? []).map((key) => [key, `{{ input.${key} }}`])),
      }));
      const models = ['llm', 'agent'].map((type) => ({ id: type, type, model: 'fake-model', prompt: 'Go.' }));
      const sleep = nodes.find(({ type }) => type === 'wait.sleep');
      sleep.input.seconds = 1;
      for (const { input } of nodes.filter(({ type }) => type.startsWith('sql.'))) input.sql = 'SELECT 1';
      expect(await owner.deploy(documentOf('every-type', [...nodes, ...models]))).toBe(1);
      for (const { type, ...fields } of models)
        expect((await runStep(owner, type, undefined, { ...fields, id: 'step', input: undefined })).status).toBe(
          'success',
        );
    });

    test("agents' settings take effect, and whatever is read can be written back", async () => {
      const { owner, projectId } = world;
      await register(owner, 'payments', { url: new Upstream(world.outside, '/payments', [writeTool('refund')]).url });
      const { id: agentId } = await world.addAgent({ tools: ['mcp.payments.refund'] });
      const change = (kind: string, config: object) => ({ kind, op: 'set', config: { projectId, agentId, ...config } });
      world.model.models.push('other-model');
      await world.model.install(owner, { name: 'claude', apiFormat: 'anthropic' });
      await applySettings(
        owner,
        change('agent-instructions', { instructions: 'Rhyme.' }),
        change('agent-model', { model: 'other-model', modelProvider: 'claude' }),
      );
      await (await world.chat(owner, agentId)).say('Hi');
      expect(world.model.chats[0]).toMatchObject({
        format: 'anthropic',
        system: expect.stringContaining('Rhyme.'),
        body: { model: 'other-model' },
      });

      await ok(owner.post('/api/v1/mcp-servers/payments/disable'));
      const tasks = await Promise.all([1, 2, 3].map(() => world.addTask()));
      await applySettings(owner, ...tasks.map(({ id }) => reviewer(id, agentId)));
      const reads = [
        { kinds: ['agent-instructions', 'agent-tools', 'agent-model', 'governance'] },
        { kinds: ['task-review-context'], ids: tasks.map(({ id }) => `${projectId}/${id}`) },
      ];
      for (const read of reads) {
        const { resources } = await owner.call('get_settings', read);
        expect(resources.length).toBeGreaterThan(2);
        const changes = resources.slice(-32).map(({ kind, id, config }) => ({ kind, id, op: 'set', config }));
        expect((await owner.call('plan_settings', { changes })).changes.map(({ action }) => action)).toEqual(
          changes.map(() => 'unchanged'),
        );
        await applySettings(owner, ...changes);
      }
      await applySettings(owner, change('agent-tools', { tools: ['mcp.payments.refund', 'task'] }));
      for (const tool of ['task.gett', 'mcp_resource.read', 'automation.absent']) {
        expect((await refusalOf(change('agent-tools', { tools: [tool] }))).data.issues[0].path).toBe('/config/tools/0');
      }
    });

    test('no door takes a model that no provider serves, unless its provider is still to be set up', async () => {
      const { owner, person, projectId } = world;
      const { id: agentId } = await world.addAgent({ model: 'fake-model' });
      const changes = (provider: string, model: string) => [
        { kind: 'agent-model', op: 'set', config: { projectId, agentId, model, modelProvider: provider } },
        policyChange('standard_agent', { providerSlug: provider, modelId: model }),
        policyChange('default_models', {
          enabled: true,
          rules: [{ scope: 'default', providerName: provider, modelId: model }],
        }),
      ];
      const plan = (...given: object[]) => owner.call('plan_settings', { changes: given });
      const message = expect.stringContaining('Did you mean "fake-model"?');
      expect(
        (await plan(...changes('fake', 'fake-modle'))).changes.map(({ refusal }) => refusal.data.issues),
      ).toMatchObject(
        ['/config/model', '/config/modelId', '/config/rules/0/modelId'].map((path) => [{ path, message }]),
      );
      const created = await person.post(world.agents, { name: 'Typo', model: 'fake-modle' });
      expect([created.status, JSON.stringify(created.body)]).toEqual([400, expect.stringContaining('Did you mean')]);
      expect((await person.patch(`${world.agents}/${agentId}`, { modelProvider: 'nobody' })).status).toBe(400);
      expect((await plan(...changes('mistral', 'any-model'))).ok).toBe(true);
    });

    test.each([
      ['sandbox_quota', { maxSessionsPerOrg: 2 }, 'maxSessionsPerOrg'],
      ['review_policy', { requiredCompetences: ['law'] }, 'requiredCompetences'],
      ['standard_agent', { harness: 'codex' }, 'STANDARD_AGENT_HARNESS_INVALID'],
    ])('%s refuses by name what nothing enforces', async (key, config, name) => {
      expect(JSON.stringify(await refusalOf(policyChange(key, config)))).toContain(name);
    });
  });
}
