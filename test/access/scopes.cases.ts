import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { Assistant } from '../../scripts/support/assistant.mjs';
import { ok } from '../support/client.ts';
import { rpc, type Row } from './calls.ts';
import { naming } from './cast.ts';
import { furnish } from './fixtures.ts';
import { GUARDED_ROUTES, ROWS, type Stage } from './stage.ts';

const READ = 'tale:mcp';
const RUN = 'tale:automations.run';
const WRITE = 'tale:automations.write';
const DEPLOY = 'tale:automations.deploy';
const SEE_SETTINGS = 'tale:settings.read';
const SET_SETTINGS = 'tale:settings.write';
const ALL = [READ, RUN, WRITE, DEPLOY, SEE_SETTINGS, SET_SETTINGS];
const INCLUDED_IN = { [RUN]: DEPLOY, [SEE_SETTINGS]: SET_SETTINGS };

type Need = { all: string[]; or?: string };

/** The first entry that matches a row's label says what it needs. A row that none matches is closed to every scope. */
const NEEDS: [RegExp, Need][] = [
  [/^(POST ~\/mcp|GET ~\/me)$/, { all: [] }],
  [/^(get_run|search_capabilities|POST ~\/files|GET ~\/runnable)$/, { all: [READ], or: RUN }],
  [/^GET .*\/runs\/\{runId}(\/ask|\/files.*)?$/, { all: [READ], or: RUN }],
  [/^(get_settings|plan_settings|GET ~\/settings\/|POST ~\/settings\/plan)/, { all: [SEE_SETTINGS] }],
  [/^apply_settings/, { all: [SET_SETTINGS] }],
  [/^save_automation/, { all: [WRITE] }],
  [/^deploy_automation of/, { all: [WRITE, DEPLOY] }],
  [/with mocks$/, { all: [READ] }],
  [/^replay_run$|\/replay$/, { all: [READ, DEPLOY] }],
  [/^(run_deployed|invoke_capability|start_run|POST ~\/mcp\/tools|POST .*\{name}\/runs)$/, { all: [RUN] }],
  [/^(deploy|delete)_automation|^(set|delete)_trigger|^set_automation_projects/, { all: [DEPLOY] }],
  [/^(cancel_run|answer_run_ask|probe_action|POST ~\/(probes|deployments))/, { all: [DEPLOY] }],
  [/^((get|list)_\w+|search_catalog|compare_runs|(validate|run|test)_automation)( |$)/, { all: [READ] }],
  [/^POST ~\/(automations\/\{name}\/test|knowledge\/search)$/, { all: [READ] }],
  [/^GET ~(\/projects\/\{projectId})?\/(automations|runs|run-failures)(\/|$)/, { all: [READ] }],
  [
    /^GET ~\/(sources|triggers|run-metrics|asks|approvals.*|models|skills.*|projects(\/\{projectId})?)$/,
    { all: [READ] },
  ],
  [/^\w+ ~(\/projects\/\{projectId})?\/(automations|runs)\//, { all: [DEPLOY] }],
];

const needOf = ({ label }: Row) => NEEDS.find(([pattern]) => pattern.test(label))?.[1];
const without = (...scopes: string[]) =>
  ALL.filter((scope) => !scopes.some((lacking) => scope === lacking || scope === INCLUDED_IN[lacking]));

export function scopeCases(stage: () => Stage) {
  test("the manual's table gives the roles and scopes that are tried here", () => {
    const page = readFileSync('docs/access.md', 'utf8');
    const stated = [...page.matchAll(/^\| .* \| (`.*) \| (\w+) \| (.*) \|$/gm)].flatMap(([, calls, who, scopes]) =>
      calls.split(', ').map((call) => [call.replaceAll('`', '').replace(' /', ' ~/'), who, scopes.replaceAll('`', '')]),
    );
    const tried = stated.map(([label]) => {
      const row = ROWS.find((each) => each.label === label);
      return row && [label, row.who, row.only ? 'signed in' : (needOf(row)?.all.join(', ') ?? 'unscoped')];
    });
    expect(stated.length).toBeGreaterThanOrEqual(page.match(/^\| /gm).length);
    expect(stated).toEqual(tried);
  });

  test("an owner's token with every scope opens its endpoint, and no other route", async () => {
    const { tale, app } = stage().ours;
    const { access_token } = await (await Assistant.register(tale.server.url)).signIn(app.headers);
    const opened = [];
    for (const row of GUARDED_ROUTES) {
      const { outcome } = await row.send(stage().sceneOf(row), tale.clientWithKey(access_token));
      if (outcome !== 'unauthenticated') opened.push(`${row.label}: ${outcome}`);
    }
    expect(opened).toEqual(['POST ~/mcp: ok']);
  });

  describe('a key with scopes', () => {
    const keys = new Map<string, Promise<any>>();
    let app: Stage['ours']['app'];
    beforeAll(() => void ({ app } = stage().ours));

    async function keyWith(scopes: string[]) {
      const name = scopes.join(' ');
      if (!keys.has(name)) keys.set(name, ok(app.post('/api/v1/api-keys', { name, scopes })));
      return naming(stage().tale.clientWithKey((await keys.get(name)).key), 'default');
    }

    const rows = ROWS.filter(({ only }) => only !== 'signed-in');

    test.each(rows.map((row) => [row.label, row] as const))('%s', async (_label, row) => {
      const need = needOf(row);
      const scene = stage().sceneOf(row);
      for (const scopes of need ? need.all.map((scope) => without(scope, need.or)) : [ALL]) {
        expect((await row.send(scene, await keyWith(scopes))).outcome).toBe('INSUFFICIENT_SCOPE');
      }
      if (!need) return;
      const enough = await keyWith(need.all.length > 0 ? need.all : [WRITE]);
      const { outcome, text } = await row.send(await furnish(scene, row.fresh ?? []), enough);
      expect(outcome === (row.gives ?? 'ok') || text).toBe(true);
    });

    test('lists the same tools, and reads no resource without tale:mcp', async () => {
      const writer = await keyWith([WRITE]);
      expect(await writer.rpc('tools/list')).toEqual(await stage().ours.owner.rpc('tools/list'));
      for (const method of ['resources/list', 'resources/read', 'prompts/get']) {
        expect((await rpc(writer, method, {})).outcome).toBe('INSUFFICIENT_SCOPE');
      }
    });

    test('has its whole batch refused, with every scope that it lacks', async () => {
      const { name, owner } = stage().ours;
      const automation = { name: 'never-saved', nodes: [{ id: 'only', type: 'transform', code: 'return 1;' }] };
      const calls = { save_automation: { automation }, run_deployed: { name }, get_settings: {} };
      const batch = Object.entries(calls).map(([tool, args], id) => ({
        jsonrpc: '2.0',
        id,
        method: 'tools/call',
        params: { name: tool, arguments: args },
      }));
      const { status, body } = await (await keyWith([WRITE])).post('/api/v1/mcp', batch);
      expect([status, body.data]).toEqual([
        403,
        { tools: ['run_deployed', 'get_settings'], requiredScopes: [RUN, SEE_SETTINGS], grantedScopes: [WRITE] },
      ]);
      expect((await owner.refused('get_automation', { name: automation.name })).code).toBe('AUTOMATION_NOT_FOUND');
      const pushed = await (await keyWith([DEPLOY])).post('/api/v1/deployments', { automations: [{ automation }] });
      expect([pushed.status, pushed.body.data.requiredScopes]).toEqual([403, [WRITE]]);
    });

    test('that may only run reads no run of another person', async () => {
      const { name } = stage().ours;
      const runner = await keyWith([RUN]);
      const developer = stage().members.find(({ role }) => role === 'developer');
      const [own, other] = await Promise.all([runner, developer].map((one) => one.call('start_run', { name })));
      expect((await runner.get(`/api/v1/runs/${own.runId}`)).status).toBe(200);
      expect((await runner.refused('get_run', { runId: other.runId })).code).toBe('RUN_NOT_FOUND');
    });

    test("hears of its holder's role before any scope", async () => {
      const member = stage().members.find(({ role, door }) => role === 'member' && door === 'signed-in');
      const { key } = await ok(member.post('/api/v1/api-keys', { name: 'Reader', scopes: [READ] }));
      const refusal = await stage().tale.clientWithKey(key).refused('delete_trigger', { name: 'any' });
      expect(refusal.code).toBe('FORBIDDEN_DEVELOPER_SETTINGS');
    });

    test.each([[[]], [['openid']], [READ], [null]])('is not made from %j', async (scopes) => {
      const { body } = await app.post('/api/v1/api-keys', { name: 'Odd', scopes });
      expect([body.code, body.data.issues[0].path]).toEqual(['INVALID_BODY', 'scopes']);
    });
  });
}
