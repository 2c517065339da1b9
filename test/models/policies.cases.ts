import { describe, expect, test } from '@jest/globals';
import type { Client } from '../support/client.ts';
import { onServers } from '../support/installation.ts';
import { ended, startRun } from '../support/runs.ts';
import { setPolicy } from '../support/settings.ts';
import { signIn } from '../support/sign-in.ts';
import { eventually } from '../support/wait.ts';
import { llmAutomation, refusedPaths, runLive } from './fixtures.ts';
import {
  elsewhere,
  ENTERED_KEY,
  ENV_KEY,
  installation,
  newOrganization,
  provider,
  reasonOf,
  warningsOf,
} from './organizations.ts';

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

    await setPolicy(admin, 'moderation_provider', { ...policy, endpoint: { url: endpoint.url } });
    expect(await reasonOf(admin, 'I hate it without a header')).toBe('LLM_CONTENT_BLOCKED');

    elsewhere.key = 'revoked';
    expect((await runLive(admin, 'ask')).step.meta.flags).toEqual(['not moderated']);
    await setPolicy(admin, 'moderation_provider', { ...policy, failBehavior: { input: 'closed' } });
    await admin.deploy(llmAutomation('once', { retry: { attempts: 1 } }));
    expect((await runLive(admin, 'once')).failure.reason).toBe('LLM_FILTER_UNAVAILABLE');
    await setPolicy(admin, 'moderation_provider', { ...policy, endpoint: { ...endpoint, url: provider.url } });
    expect((await admin.get('/api/v1/moderation-key')).body).toEqual({ origin: null });
  });

  test('moderation_provider reads a custom shape, and takes one that does not fit for no verdict', async () => {
    const admin = await newOrganization();
    elsewhere.moderate = (text) => ({ spam: text.includes('Buy') ? 0.9 : 0.1 });
    const policy = (categoriesPointer?: string) => ({
      enabled: true,
      endpoint: { url: `${elsewhere.url}/v1/moderations`, requestTemplate: '{"input": "{{direction}}: {{text}}"}' },
      responseShape: { type: 'custom', categoriesPointer },
    });
    expect(await refusedPaths(admin, 'moderation_provider', policy())).toEqual([
      '/config/responseShape/categoriesPointer',
    ]);
    await setPolicy(admin, 'moderation_provider', policy('/results/0/category_scores'));
    expect([await reasonOf(admin), await reasonOf(admin, 'Buy now')]).toEqual(['ok', 'LLM_CONTENT_BLOCKED']);
    expect(elsewhere.requests[0].body).toEqual({ input: 'input: Hello' });
    await setPolicy(admin, 'moderation_provider', policy('/scores'));
    expect((await runLive(admin, 'ask')).step.meta.flags).toEqual(['not moderated']);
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
