import { afterAll, afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import type { Client } from '../support/client.ts';
import { FakeProvider } from '../support/fake-provider.ts';
import { Installation, onServers } from '../support/installation.ts';
import { ended, startRun } from '../support/runs.ts';
import { applySettings, setPolicy } from '../support/settings.ts';
import { signIn } from '../support/sign-in.ts';
import { eventually } from '../support/wait.ts';
import { llmAutomation, planOf, PRICED, refusedPaths, runLive } from './fixtures.ts';

const ENV_KEY = 'key-from-the-environment';
const ENTERED_KEY = 'key-that-a-person-entered';
const KEYED = { auth: [{ method: 'api-key' }, { method: 'env' }] };

let provider: FakeProvider;
let elsewhere: FakeProvider;
let installation: Installation;
let organizations = 0;

beforeAll(async () => {
  [provider, elsewhere] = await Promise.all([FakeProvider.start(), FakeProvider.start()]);
  installation = await Installation.start({
    TALE_ALLOW_PRIVATE_HOSTS: `${provider.host},${elsewhere.host}`,
    TALE_PROVIDER_KEY_FIRST: ENV_KEY,
    TALE_PROVIDER_KEY_FIRST_ORIGIN: provider.url,
    TALE_PROVIDER_KEY_LISTED: ENV_KEY,
    TALE_PROVIDER_KEY_LISTED_ORIGIN: provider.url,
    TALE_PROVIDER_KEY_LISTED_ORGS: 'other, listed',
  });
});
afterAll(() => Promise.all([installation?.close(), provider.close(), elsewhere.close()]));
afterEach(() => {
  for (const fake of [provider, elsewhere])
    Object.assign(fake, { key: undefined, models: ['fake-model', 'fake-embedding'] }).reset();
});

/** An admin of an organization of its own, which has the provider `fake` and the automation `ask`. */
async function newOrganization(config: object = { catalog: PRICED }, slug = `org-${++organizations}`) {
  const admin = await installation.addMember('admin', slug);
  await provider.install(admin, config);
  await admin.deploy(llmAutomation('ask'));
  return Object.assign(admin, { slug });
}

const envCredential = (name: string, envName: string, rest: object = {}) => ({
  kind: 'provider-credential',
  op: 'set',
  config: { providerSlug: 'fake', authMethod: 'env', name, envName, ...rest },
});
const modelIds = async (client: Client, query: object = { nodeType: 'llm' }) =>
  (await client.call('list_models', query)).models.map(({ id }) => id);
const reasonOf = async (client: Client, prompt = 'Hello') =>
  (await runLive(client, 'ask', { prompt })).failure?.reason ?? 'ok';
const warningsOf = async (client: Client, node: object) =>
  (await client.call('validate_automation', { automation: llmAutomation('draft', node) })).warnings.filter(
    ({ code }) => code === 'LLM_MODEL_UNAVAILABLE',
  );

describe('providers', () => {
  test('a local server takes one setting, and its models are listed, checked and found as they appear', async () => {
    const admin = await newOrganization({});
    expect(await modelIds(admin)).toEqual(['fake-model']);
    expect((await admin.get('/api/v1/models')).body).toEqual(await admin.call('list_models'));
    expect(await warningsOf(admin, { model: 'fake/fake-model' })).toEqual([]);
    expect(await warningsOf(admin, { model: 'fake-modle' })).toMatchObject([
      { nodeId: 'ask', hint: 'Did you mean "fake-model"?' },
    ]);
    expect(await warningsOf(admin, { type: 'agent', modelProvider: 'openai' })).toHaveLength(1);

    const refresh = { kind: 'provider', id: 'fake', op: 'act', act: 'refresh-catalogs' };
    provider.models.push('llama:latest');
    expect(await planOf(admin, refresh)).toMatchObject({ effects: ['reaches-vendor'] });
    await applySettings(admin, refresh);
    expect(await warningsOf(admin, { model: 'llama' })).toEqual([]);

    provider.key = 'now-required';
    await expect(applySettings(admin, refresh)).rejects.toThrow('CATALOG_REFRESH_FAILED');
    expect(await modelIds(admin)).toEqual(['fake-model', 'llama:latest']);
  });

  test('refuses by name what it does not enforce or may not call', async () => {
    const { owner } = installation;
    const refusalOf = async (config: object) => (await planOf(owner, provider.change(config))).refusal;
    expect(await refusalOf({ name: 'openai' })).toMatchObject({ code: 'PROVIDER_NAME_RESERVED' });
    expect((await refusalOf({ harnessEndpoint: {} })).data.issues).toMatchObject([{ path: '/config/harnessEndpoint' }]);
    expect((await refusalOf({ auth: [{ method: 'subscription-key' }] })).data.issues).toMatchObject([
      { path: '/config/auth/0/method' },
    ]);
    expect((await planOf(owner, envCredential('x', 'DATABASE_URL'))).refusal.data.issues).toMatchObject([
      { path: '/config/envName' },
    ]);
    const { providers } = (await owner.get('/api/v1/providers')).body;
    expect(providers.filter(({ shipped }) => shipped).map(({ config }) => config.name)).toEqual([
      'anthropic',
      'openai',
      'openrouter',
    ]);
  });

  test('a key from the environment goes only to its origin, for its organizations', async () => {
    provider.key = ENV_KEY;
    await applySettings(installation.owner, provider.change(KEYED), envCredential('main', 'TALE_PROVIDER_KEY_FIRST'));
    expect(await modelIds(installation.owner)).toEqual(['fake-model']);

    const admin = await newOrganization(KEYED, 'listed');
    await applySettings(admin, envCredential('main', 'TALE_PROVIDER_KEY_FIRST'));
    expect((await admin.call('list_models')).hint).toContain('TALE_PROVIDER_KEY_FIRST_ORGS does not list');
    await applySettings(admin, envCredential('main', 'TALE_PROVIDER_KEY_LISTED'));
    expect(await reasonOf(admin)).toBe('ok');

    await elsewhere.install(admin, { ...KEYED, catalog: PRICED });
    expect((await runLive(admin, 'ask')).failure).toMatchObject({
      reason: 'LLM_CREDENTIAL_MISSING',
      message: expect.stringContaining('_ORIGIN'),
    });
    expect(elsewhere.requests).toEqual([]);
  });

  test.each(['openai', 'anthropic'])(
    'an entered key (%s) needs a signed-in person, is never shown and stays with its origin',
    async (apiFormat) => {
      provider.key = ENTERED_KEY;
      const admin = await newOrganization({ ...KEYED, apiFormat });
      const person = await signIn(installation, admin.email);
      const path = '/api/v1/providers/fake/credentials';
      expect((await admin.post(path, { name: 'Team key', key: ENTERED_KEY })).status).toBe(403);
      const entered = await person.post(path, { name: 'Team key', key: `${ENTERED_KEY}\n` });
      expect(entered.body).toMatchObject({
        catalog: { modelCount: 2 },
        credentials: [{ id: 'fake/Team%20key', problem: null }],
      });
      expect((await person.patch(`${path}/Team%20key`, { modelAllowlist: ['fake-model'] })).status).toBe(200);
      expect(await modelIds(admin, {})).toEqual(['fake-model']);
      expect(await reasonOf(admin)).toBe('ok');

      provider.script({ error: { status: 400, message: `Bad request with ${ENTERED_KEY}` } });
      const shown = [
        entered.body,
        await runLive(admin, 'ask'),
        await installation.sql('SELECT * FROM audit_events'),
        installation.server.stderr,
      ];
      expect(JSON.stringify(shown)).not.toContain(ENTERED_KEY);

      const move = elsewhere.change({ ...KEYED, apiFormat, catalog: PRICED });
      expect((await planOf(admin, move)).effects).toEqual(['changes-serving-account', 'breaks-dependents']);
      await applySettings(admin, move);
      expect(await reasonOf(admin)).toBe('LLM_CREDENTIAL_MISSING');
      expect(elsewhere.requests).toEqual([]);
      await provider.install(admin, { ...KEYED, apiFormat, catalog: PRICED });
      expect(await reasonOf(admin)).toBe('LLM_CREDENTIAL_MISSING');
    },
  );

  test('what is read can be written back, and an edit changes nothing else', async () => {
    provider.key = ENTERED_KEY;
    const admin = await newOrganization(KEYED);
    await (
      await signIn(installation, admin.email)
    ).post('/api/v1/providers/fake/credentials', { name: 'older', key: ENTERED_KEY });
    await applySettings(admin, envCredential('newer', 'TALE_PROVIDER_KEY_FIRST', { isDefault: false }));
    await setPolicy(admin, 'moderation_provider', {
      endpoint: { url: provider.url, headers: { Authorization: 'Bearer {{secret}}' } },
    });
    await setPolicy(admin, 'chat_filter', {});
    const { resources } = await admin.call('get_settings', {
      kinds: ['provider', 'provider-credential', 'governance'],
    });
    const changes = resources.map(({ kind, id, config }) => ({ kind, id, op: 'set', config }));
    expect((await applySettings(admin, ...changes)).applied.map(({ action }) => action)).toEqual(
      Array(5).fill('unchanged'),
    );

    const renamed = { ...changes[0], config: { ...changes[0].config, displayName: 'Renamed' } };
    expect(await planOf(admin, renamed)).toMatchObject({ diff: [{ path: '/displayName' }], effects: [] });
    await applySettings(admin, renamed);
    expect(await reasonOf(admin)).toBe('ok');

    const [newer, older] = changes.slice(1);
    const removeOlder = { kind: older.kind, id: older.id, op: 'delete' };
    const promote = { ...newer, config: { ...newer.config, isDefault: true } };
    expect((await planOf(admin, { ...older, config: { ...older.config, status: 'disabled' } })).refusal.code).toBe(
      'SETTINGS_TALE_ONLY',
    );
    expect((await planOf(admin, { kind: 'provider', id: 'fake', op: 'delete' })).refusal.code).toBe('PROVIDER_IN_USE');
    expect((await planOf(admin, removeOlder)).effects).toEqual(['breaks-dependents']);
    expect((await admin.call('plan_settings', { changes: [promote, removeOlder] })).ok).toBe(false);
    await applySettings(admin, promote);
    expect((await planOf(admin, removeOlder)).effects).toEqual([]);
  });

  test("takes a router's prices from its list, and a price that varies as unknown", async () => {
    const listed = (id: string, prompt: string) => ({ id, name: id, pricing: { prompt, completion: prompt } });
    provider.models = [listed('fake-model', '0.000002'), listed('router/auto', '-1')];
    const admin = await newOrganization({ catalog: { source: 'openrouter-api' } });
    await admin.deploy(llmAutomation('auto', { model: 'router/auto' }));
    expect((await runLive(admin, 'ask')).step.meta.usage.costCents).toBe(0.003);
    expect((await runLive(admin, 'auto')).step.meta.usage).toMatchObject({ costCents: null, unpricedCalls: 1 });
  });
});

describe('a live llm node', () => {
  test('adds up the tokens and cost of its items in the record and the metrics', async () => {
    const admin = await newOrganization();
    await admin.deploy(
      llmAutomation('each', {
        forEach: '{{ input.items }}',
        concurrency: 3,
        prompt: '{{ item }}',
        system: 'Be brief.',
      }),
    );
    const run = await runLive(admin, 'each', { items: ['a', { b: 1 }, 'c'] });
    expect(run.output).toEqual([{ text: 'Echo: a' }, { text: 'Echo: {"b":1}' }, { text: 'Echo: c' }]);
    const usage = { calls: 3, inputTokens: 30, outputTokens: 15, costCents: 6, unpricedCalls: 0 };
    expect(run.step.meta).toEqual({ provider: 'fake', model: 'fake-model', usage });
    const metrics = await admin.call('get_automation_metrics');
    expect(metrics).toMatchObject({
      summary: { modelUsage: usage },
      topAutomations: [{ name: 'each', modelUsage: usage }],
    });
  });

  test('gives a value of its outputSchema, or says why not and what that cost', async () => {
    const admin = await newOrganization();
    await admin.deploy(llmAutomation('list', { outputSchema: { type: 'array', items: { type: 'integer' } } }));
    provider.script('{"value":[1,2]}', '{"value":["x"]}', 'Sure!');
    expect((await runLive(admin, 'list')).output).toEqual([1, 2]);
    for (const message of ['does not fit outputSchema', 'cannot be read as JSON']) {
      expect(await runLive(admin, 'list')).toMatchObject({
        failure: {
          code: 'llm_output_invalid',
          reason: 'LLM_OUTPUT_INVALID',
          message: expect.stringContaining(message),
        },
        step: { meta: { usage: { costCents: 2 } } },
      });
    }
  });

  test('tries again after a rate limit or a time limit, but not once the credit is spent', async () => {
    const admin = await newOrganization();
    provider.script({ error: { status: 429, headers: { 'retry-after': '1' } } }, 'Done');
    expect(await runLive(admin, 'ask')).toMatchObject({ output: { text: 'Done' }, step: { attempt: 2 } });
    provider.script({ error: { status: 429, code: 'insufficient_quota' } });
    expect(await runLive(admin, 'ask')).toMatchObject({
      failure: { params: { cause: 'quota' } },
      step: { attempt: 1 },
    });

    await admin.deploy(llmAutomation('hasty', { timeoutMs: 100, retry: { attempts: 2, delayMs: 1 } }));
    provider.script(...Array(2).fill(() => new Promise(() => {})));
    expect(await runLive(admin, 'hasty')).toMatchObject({
      failure: { reason: 'LLM_PROVIDER', params: { cause: 'timeout' } },
      step: { attempt: 2, meta: { usageEstimated: true } },
    });
  });
});

describe('budgets', () => {
  const setBudgets = (admin: Client, ...rules: object[]) =>
    setPolicy(admin, 'budgets', { enabled: true, rules: rules.map((rule) => ({ period: 'monthly', ...rule })) });

  test('hold under concurrent runs, and warn the admins once', async () => {
    const admin = await newOrganization();
    await setBudgets(admin, { scope: 'org', maxRequests: 5, warningThresholdPercent: 50 });
    const worker = onServers ? await installation.serve('worker') : undefined;
    const runIds = await Promise.all(Array.from({ length: 16 }, () => startRun(admin, 'ask', { prompt: 'Hello' })));
    const runs = await Promise.all(runIds.map((runId) => ended(admin, runId)));
    await worker?.stop('SIGTERM');
    expect(runs.flatMap(({ error }) => error?.failure.reason ?? [])).toEqual(Array(11).fill('LLM_BUDGET_EXCEEDED'));
    expect(provider.chats).toHaveLength(5);
    expect(JSON.stringify((await admin.get('/api/v1/notifications')).body).match(/budget\.warning/g)).toHaveLength(1);
  });

  test('hold an answer to what is left, and make a second call wait for the first to settle', async () => {
    const admin = await newOrganization();
    await setBudgets(admin, { scope: 'org', maxCostCents: 100 });
    let release: (text: string) => void;
    provider.script(
      () => new Promise((resolve) => (release = resolve)),
      ({ body }) => ({ text: 'Long', usage: { input: 10, output: body.max_tokens } }),
    );
    const first = await startRun(admin, 'ask', { prompt: 'Hello' });
    await eventually(() => release);
    const second = await startRun(admin, 'ask', { prompt: 'Hello' });
    await eventually(async () => (await admin.call('get_run', { runId: second })).run.waitingFor === 'room');
    expect(provider.chats).toHaveLength(1);
    release('Short');
    expect(await Promise.all([first, second].map((runId) => ended(admin, runId)))).toMatchObject([
      { status: 'success' },
      { status: 'success' },
    ]);
    expect(await reasonOf(admin)).toBe('LLM_BUDGET_EXCEEDED');
    const { costCents } = (await admin.call('get_automation_metrics')).summary.modelUsage;
    expect([costCents > 95, costCents <= 100]).toEqual([true, true]);
  });

  test('refuse a model of unknown price under a limit on cost, and charge nothing for a call that was turned down', async () => {
    const admin = await newOrganization({});
    await setBudgets(admin, { scope: 'org', maxCostCents: 100 });
    expect(await reasonOf(admin)).toBe('LLM_PRICE_UNKNOWN');
    await setBudgets(admin, { scope: 'org', maxRequests: 1 });
    provider.script({ error: { status: 400 } });
    expect([await reasonOf(admin), await reasonOf(admin), await reasonOf(admin)]).toEqual([
      'LLM_PROVIDER',
      'ok',
      'LLM_BUDGET_EXCEEDED',
    ]);
  });

  test("follow the person, the team and the key, and a person's own rule replaces the default", async () => {
    const admin = await newOrganization();
    const [ann, ben] = await Promise.all([1, 2].map(() => installation.addMember('developer', admin.slug)));
    await setBudgets(admin, { scope: 'default', maxRequests: 1 }, { scope: 'user', scopeId: ann.id, maxRequests: 2 });
    expect([await reasonOf(ann), await reasonOf(ann), await reasonOf(ben), await reasonOf(ben)]).toEqual([
      'ok',
      'ok',
      'ok',
      'LLM_BUDGET_EXCEEDED',
    ]);

    const person = await signIn(installation, admin.email);
    const team = (await person.post('/api/v1/teams', { name: 'Support' })).body;
    for (const { id } of [ann, ben]) await person.put(`/api/v1/teams/${team.id}/members/${id}`);
    await setBudgets(
      admin,
      { scope: 'team', scopeId: team.id, maxRequests: 3 },
      { scope: 'apiKey', apiKeyId: `key_${admin.id}`, maxRequests: 1 },
    );
    await eventually(async () => (await runLive(ben, 'ask')).failure?.params.scope === 'team');
    expect(await reasonOf(admin)).toBe('ok');
    expect((await runLive(admin, 'ask')).failure.params.scope).toBe('apiKey');
    const rules = [{ scope: 'team', scopeId: 'Support', period: 'daily', maxTokens: 1 }];
    expect(await refusedPaths(admin, 'budgets', { enabled: true, rules })).toEqual(['/config/rules/0/scopeId']);
  });
});

describe('policies', () => {
  test('model_access, default_models, feature_flags and system_prompt apply to a call as they do to its author', async () => {
    provider.models.push('small');
    const admin = await newOrganization();
    const developer = await installation.addMember('developer', admin.slug);
    const role = { scope: 'role', scopeId: 'developer' };
    await setPolicy(admin, 'model_access', {
      enabled: true,
      mode: 'allowlist',
      rules: [{ ...role, allowedModels: ['fake/small'] }],
    });
    await setPolicy(admin, 'default_models', {
      enabled: true,
      rules: [{ scope: 'default', providerName: 'fake', modelId: 'small' }],
    });
    await setPolicy(admin, 'feature_flags', { enabled: true, rules: [{ scope: 'default', maxContextTokens: 4096 }] });
    await setPolicy(admin, 'system_prompt', { mandatoryInstructions: 'Never promise refunds.' });
    expect((await developer.call('list_models')).models).toMatchObject([{ id: 'small', isDefault: true }]);
    expect(await warningsOf(developer, {})).toHaveLength(1);
    expect([await reasonOf(developer), await reasonOf(admin, 'word '.repeat(5000))]).toEqual([
      'LLM_MODEL_FORBIDDEN',
      'LLM_CONTEXT_TOO_LARGE',
    ]);

    await admin.deploy(llmAutomation('usual', { model: 'default', system: 'Be brief.' }));
    await runLive(developer, 'usual');
    expect(provider.chats).toMatchObject([{ body: { model: 'small' }, system: 'Never promise refunds.\n\nBe brief.' }]);
  });

  test('pii_config and chat_filter mask, flag and block before anything leaves', async () => {
    const admin = await newOrganization();
    const pii = {
      enabled: true,
      mode: 'mask',
      enabledPatterns: ['email'],
      customPatterns: [{ name: 'badge', regex: 'B-\\d+', replacement: '$&' }],
    };
    await setPolicy(admin, 'pii_config', pii);
    await setPolicy(admin, 'chat_filter', {
      enabled: true,
      categories: [{ id: 'r', label: 'Rivals', enabled: true, mode: 'flag', words: ['acme'] }],
    });
    expect((await runLive(admin, 'ask', { prompt: 'ACME: a@example.com has B-42' })).step.meta.flags).toEqual([
      'Rivals',
    ]);
    await setPolicy(admin, 'pii_config', { ...pii, mode: 'block' });
    expect(await reasonOf(admin, 'a@example.com')).toBe('LLM_CONTENT_BLOCKED');
    expect(provider.chats.map(({ prompt }) => prompt)).toEqual(['ACME: [EMAIL] has $&']);
    const audited = JSON.stringify(
      await installation.sql(`SELECT * FROM audit_events WHERE action LIKE 'model_call.%' ORDER BY action`),
    );
    expect(audited).toMatch(/model_call\.blocked.*model_call\.flagged/);
    expect(audited).not.toContain('a@example.com');

    expect(await refusedPaths(admin, 'pii_config', { ...pii, locales: ['de'], enabledPatterns: ['address'] })).toEqual([
      '/config/enabledPatterns/0',
      '/config/locales',
    ]);
    expect(
      await refusedPaths(admin, 'pii_config', {
        ...pii,
        customPatterns: [{ name: 'x', regex: '(a)\\1', replacement: '' }],
      }),
    ).toEqual(['/config/customPatterns/0']);
  });

  test('no regular expression stalls the worker', async () => {
    const admin = await newOrganization();
    const filter = (pattern: string) => ({
      enabled: true,
      categories: [{ id: 'a', label: 'A', enabled: true, mode: 'mask', patterns: [pattern] }],
    });
    await setPolicy(admin, 'chat_filter', filter('(a+)+$'));
    expect(await reasonOf(admin, `${'a'.repeat(100)}!`)).toBe('ok');
    await setPolicy(admin, 'chat_filter', filter('a.*z|a'));
    expect(await reasonOf(admin, 'a'.repeat(200_000))).toBe('LLM_FILTER_UNAVAILABLE');
    expect(provider.chats).toHaveLength(1);
  });

  test('moderation_provider judges with an entered key, which stays with its origin', async () => {
    const admin = await newOrganization();
    const person = await signIn(installation, admin.email);
    elsewhere.key = ENTERED_KEY;
    elsewhere.moderate = (text) => ({ hate: text.includes('hate') ? 0.3 : 0 });
    const endpoint = { url: `${elsewhere.url}/v1/moderations`, headers: { Authorization: 'Bearer {{secret}}' } };
    const policy = {
      enabled: true,
      endpoint,
      categoryMappings: [{ providerCategory: 'hate', internalLabel: 'Hate', scoreThreshold: 0.2 }],
    };
    await setPolicy(admin, 'moderation_provider', policy);
    expect(await reasonOf(admin)).toBe('LLM_FILTER_UNAVAILABLE');
    expect((await person.put('/api/v1/moderation-key', { key: ENTERED_KEY })).body).toEqual({ origin: elsewhere.url });
    const awkward = 'Say "{{direction}}" \\ $&\n';
    expect([await reasonOf(admin, awkward), await reasonOf(admin, 'I hate it')]).toEqual(['ok', 'LLM_CONTENT_BLOCKED']);
    expect(elsewhere.requests[0].body).toEqual({ input: awkward });

    elsewhere.key = 'revoked';
    expect((await runLive(admin, 'ask')).step.meta.flags).toEqual(['not moderated']);
    await setPolicy(admin, 'moderation_provider', { ...policy, failBehavior: { input: 'closed' } });
    await admin.deploy(llmAutomation('once', { retry: { attempts: 1 } }));
    expect((await runLive(admin, 'once')).failure.reason).toBe('LLM_FILTER_UNAVAILABLE');
    await setPolicy(admin, 'moderation_provider', { ...policy, endpoint: { ...endpoint, url: provider.url } });
    expect((await admin.get('/api/v1/moderation-key')).body).toEqual({ origin: null });
  });

  test('moderation_provider takes a key from the environment', async () => {
    const admin = await newOrganization({}, 'other');
    const endpoint = {
      url: `${provider.url}/v1/moderations`,
      headers: { Authorization: 'Bearer {{secret}}' },
      envName: 'TALE_PROVIDER_KEY_LISTED',
    };
    await setPolicy(admin, 'moderation_provider', { enabled: true, endpoint });
    expect(await reasonOf(admin)).toBe('ok');
    expect(provider.requests.find(({ path }) => path === '/v1/moderations').headers.authorization).toBe(
      `Bearer ${ENV_KEY}`,
    );
  });
});
