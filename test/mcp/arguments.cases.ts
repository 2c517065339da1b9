import { expect, test } from '@jest/globals';
import { single } from '../support/documents.ts';
import { listTools, type Served } from './wire.ts';

const PRIVATE = 'private words\u0000';
const QUANTITY = { type: 'object', required: ['qty'], properties: { qty: { type: 'number' } } };

export function argumentCases(tale: Served) {
  async function expectInvalid(tool: string, args: any) {
    const refusal = await tale().owner.refused(tool, args);
    expect([tool, args, refusal.code]).toEqual([tool, args, 'INVALID_ARGUMENTS']);
    expect(JSON.stringify(refusal)).not.toContain('private words');
    return { ...refusal, paths: refusal.data.issues.map(({ path }) => path) };
  }

  test('every tool names an unknown argument and each missing one, and repeats no value', async () => {
    for (const { name, inputSchema } of await listTools(tale().owner)) {
      const { paths } = await expectInvalid(name, { zzz: PRIVATE });
      expect(paths).toEqual(expect.arrayContaining([...(inputSchema.required ?? []), 'zzz']));
      for (const args of [[PRIVATE], PRIVATE, 7]) await expectInvalid(name, args);
    }
  });

  test('every typed argument refuses a blank and a value of another type, by name', async () => {
    for (const { name, inputSchema } of await listTools(tale().owner)) {
      // `input` takes any JSON, and a blank document or answer has a code of its own.
      const typed = Object.keys(inputSchema.properties).filter(
        (key) => !['input', 'automation', 'answer'].includes(key),
      );
      const everywhere = (value: unknown) => Object.fromEntries(typed.map((key) => [key, value]));
      for (const value of typed.length > 0 ? ['', ' ', [[true]]] : []) {
        const { paths } = await expectInvalid(name, everywhere(value));
        const named = paths.map((path) => path.split('.')[0]);
        expect([name, value, typed.filter((key) => !named.includes(key))]).toEqual([name, value, []]);
      }
      for (const key of typed) await expectInvalid(name, { [key]: [{ [key]: PRIVATE }], zzz: 1 });
    }
  });

  test('issues are dotted, sorted and at most 50, and spell out an enum', async () => {
    const { data } = await expectInvalid('list_runs', { statuses: ['queued', PRIVATE], mode: PRIVATE, limit: 201 });
    expect(data.issues).toEqual([
      { path: 'limit', code: expect.any(String), message: expect.stringContaining('200') },
      { path: 'mode', code: expect.any(String), message: expect.stringMatching(/live.*mock|mock.*live/) },
      { path: 'statuses.1', code: expect.any(String), message: expect.stringContaining('quarantined') },
    ]);
    expect((await expectInvalid('list_runs', { statuses: Array(500).fill(PRIVATE) })).paths).toHaveLength(50);
    expect((await expectInvalid('list_runs', '{"__proto__":{"limit":1}}')).paths).toEqual(['__proto__']);
  });

  test('either-or rules are checked at the call', async () => {
    const automation = single('either', 'return 1;');
    await expectInvalid('save_automation', {});
    await expectInvalid('save_automation', { automation, name: 'either', restoreVersion: 1 });
    await expectInvalid('test_automation', { automation, name: 'either' });
    await expectInvalid('set_automation_projects', { name: 'either' });
    const clash = await tale().owner.refused('run_automation', { automation, upTo: 'only', only: 'only' });
    expect(clash).toMatchObject({ code: 'BENCH_INVALID', data: { issue: expect.anything() } });
  });

  test('JSON text is parsed once where a structure is due, and stays text where text is due', async () => {
    const { owner } = tale();
    const echo = (inputs: object) => single('echo', 'return input.value;', { inputs });
    const input = '{"qty":3}';
    const automation = JSON.stringify(echo(QUANTITY));
    expect((await owner.call('run_automation', { automation, input })).output).toEqual({ qty: 3 });
    expect((await owner.call('run_automation', { automation: echo({ type: 'string' }), input })).output).toBe(input);
    await owner.refused('run_automation', { automation, input: JSON.stringify(input) });
    await owner.refused('run_automation', { automation, input: '{"qty":"three"}' });
    expect((await expectInvalid('run_automation', { automation, input: '{"private words":' })).paths).toEqual([
      'input',
    ]);
    expect((await expectInvalid('list_runs', { statuses: '["private words' })).paths).toEqual(['statuses']);

    await owner.deploy(automation, { message: input });
    expect((await owner.call('get_automation', { name: 'echo' })).message).toBe(input);
    const { runId, output } = await owner.call('run_deployed', { name: 'echo', input });
    expect(output).toEqual({ qty: 3 });
    expect((await owner.call('list_runs', { name: 'echo', statuses: '["success"]' })).runs).toMatchObject([{ runId }]);
  });

  test('an empty value is refused with advice, and a guard is never dropped', async () => {
    const { owner } = tale();
    const name = 'guarded';
    const automation = single(name, 'return 1;');
    await owner.call('save_automation', { automation });
    expect((await expectInvalid('list_versions', { name, limit: '' })).hint).toContain('Leave limit out');
    expect((await expectInvalid('save_automation', { automation, baseVersion: null })).hint).toContain('baseVersion');
    const deploy = (expectedDeployedVersion: unknown) => ({ name, version: 1, expectedDeployedVersion });
    expect((await expectInvalid('deploy_automation', deploy('null'))).hint).toContain('JSON null');
    expect((await owner.call('deploy_automation', deploy(null))).kind).toBe('deploy');
    await owner.deploy(single(name, 'return 2;'));
    expect((await owner.refused('deploy_automation', deploy(null))).code).toBe('AUTOMATION_DEPLOYMENT_STALE');
  });

  test('arguments are checked before the role', async () => {
    const member = await tale().addMember('member');
    expect((await member.refused('cancel_run', {})).code).toBe('INVALID_ARGUMENTS');
    expect((await member.refused('cancel_run', { runId: 'none' })).code).toBe('FORBIDDEN_DEVELOPER_SETTINGS');
  });
}
