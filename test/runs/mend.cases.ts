import { beforeAll, describe, expect, test } from '@jest/globals';
import { ok } from '../support/client.ts';
import { documentOf, single } from '../support/documents.ts';
import { ended, liftApprovals, settled, startRun } from '../support/runs.ts';
import { answering, deployWrite, outside, owner, tale } from './writes-world.ts';

const GO_ON = { kind: 'failed', version: 'deployed' };
const failAll = (name: string, inputs: unknown[]) =>
  Promise.all(inputs.map(async (input) => (await ended(owner, await startRun(owner, name, input))).runId as string));
const allEnded = (replays: { runId: string }[]) => Promise.all(replays.map(({ runId }) => ended(owner, runId)));
const audited = async (action: string, subjectId: string) =>
  (await ok(owner.get(`/api/v1/audit/events?action=${action}&subjectId=${subjectId}`))).events;
const planOf = async (runId: string) => (await owner.call('replay_run', { runId, ...GO_ON, dryRun: true })).plan;
const replayed = async (runId: string, rest: object = {}): Promise<string> =>
  (await ended(owner, (await owner.call('replay_run', { runId, ...GO_ON, ...rest })).runId)).runId;
const erase = (runId: string) => ok(owner.delete(`/api/v1/runs/${runId}`));

async function expectReplayedBefore(runId: string, rest: object = {}) {
  expect((await owner.refused('replay_run', { runId, ...GO_ON, ...rest })).code).toBe('REPLAY_CONFIRM_REQUIRED');
  expect(await owner.call('replay_run', { runIds: [runId], ...GO_ON, ...rest, confirm: true })).toMatchObject({
    replays: [],
    refused: [{ code: 'REPLAY_ALREADY_REPLAYED' }],
  });
}

export function mendCases() {
  describe('mending many runs', () => {
    beforeAll(() => liftApprovals(owner));

    test('failures are grouped by cause, go on together on the mended version, and only once', async () => {
      outside.on('/ship-old', ({ body }, response) => void (response.statusCode = body.n === 0 ? 500 : 404));
      const shipping = (path: string) =>
        documentOf('shipping', [
          outside.write('charge', '/charge', { n: '{{ input.n }}' }),
          {
            id: 'check',
            type: 'transform',
            input: { n: '{{ input.n }}' },
            code: 'if (input.n < 0) throw new Error("\\0\\ud800" + input.n); return 1;',
          },
          outside.write('ship', path, { n: '{{ input.n }}' }, { when: 'nodes.charge.output && nodes.check.output' }),
        ]);
      await owner.deploy(shipping('/ship-old'));
      const [unsure, ...lost] = await failAll(
        'shipping',
        [0, 1, 2, 3].map((n) => ({ n })),
      );
      await failAll('shipping', [{ n: -1 }, { n: -2 }]);
      const { causes } = await owner.call('list_runs', { name: 'shipping', byCause: true });
      expect(causes).toMatchObject([
        { nodeId: 'ship', status: 404, count: 3, runIds: lost.toSorted().reverse() },
        { nodeId: 'check', count: 2 },
        { nodeId: 'ship', status: 500, runIds: [unsure] },
      ]);

      await owner.deploy(shipping('/ship'));
      const runIds = [unsure, ...lost, lost[0], 'run_none'];
      const stale = await owner.call('replay_run', { runIds: lost, kind: 'failed', dryRun: true });
      expect(stale.plan).toMatchObject({ runs: 0, refused: [{ code: 'AUTOMATION_VERSION_NOT_DEPLOYED' }] });
      expect((await owner.call('replay_run', { runIds, ...GO_ON, dryRun: true })).plan).toMatchObject({
        runs: 4,
        rerun: [{ nodeId: 'ship', version: 2, effect: 'write', runs: 4 }],
        repeats: [{ nodeId: 'ship', writes: 1 }],
        runIdsToConfirm: [unsure],
        refused: [{ code: 'RUN_NOT_FOUND', runIds: ['run_none'] }],
      });
      const racing = await Promise.all([1, 2].map(() => ok(owner.post('/api/v1/runs/replay', { runIds, ...GO_ON }))));
      const replays = racing.flatMap((answer) => answer.replays);
      expect(replays.map(({ replayOf }): string => replayOf).sort()).toEqual(lost.toSorted());
      expect(racing[0].refused).toContainEqual(
        expect.objectContaining({ code: 'REPLAY_CONFIRM_REQUIRED', runIds: [unsure] }),
      );

      const confirmed = { runIds, ...GO_ON, confirm: true, idempotencyKey: 'shipping' };
      const rest = await owner.call('replay_run', confirmed);
      expect(rest.replays).toMatchObject([{ replayOf: unsure }]);
      expect(rest.refused).toContainEqual(
        expect.objectContaining({ code: 'REPLAY_ALREADY_REPLAYED', runIds: lost.toSorted() }),
      );
      expect((await owner.call('replay_run', confirmed)).replays).toEqual([{ ...rest.replays[0], duplicate: true }]);
      await allEnded([...replays, ...rest.replays]);
      expect([outside.count('/charge'), outside.count('/ship')]).toEqual([6, 4]);

      const [{ runId }] = rest.replays;
      expect((await settled(owner, unsure)).replayedBy).toEqual([{ runId, status: 'success' }]);
      expect((await owner.call('list_runs', { name: 'shipping', replayed: true })).runs).toHaveLength(4);
      const left = await ok(owner.get('/api/v1/run-failures?name=shipping&replayed=false'));
      expect(left.causes).toMatchObject([{ nodeId: 'check' }]);
      expect(await audited('run.replayed', unsure)).toMatchObject([
        { metadata: { replayRunId: runId, confirm: true } },
      ]);
    });

    test('a replay that was deleted still counts, until its whole family is gone', async () => {
      answering('/forget', 422);
      await deployWrite('forget');
      const [original] = await failAll('forget', [{}]);
      const first = await replayed(original);
      const second = await replayed(first);
      const sibling = await replayed(original, { confirm: true });
      const sent = outside.count('/forget');

      await erase(first);
      expect((await planOf(second)).replayedBy).toEqual([{ runId: sibling, status: 'failed' }]);
      await erase(second);
      await erase(sibling);
      const gone = (...runIds: string[]) => runIds.map((runId) => ({ runId, status: 'failed', deleted: true }));
      expect(await planOf(original)).toMatchObject({
        needsConfirm: true,
        writesAgain: 1,
        replayedBy: gone(sibling, second, first),
      });
      for (const kind of ['failed', 'again']) await expectReplayedBefore(original, { kind });
      expect((await settled(owner, original)).replayedBy).toEqual(gone(sibling, first));
      expect((await owner.call('list_runs', { name: 'forget', replayed: false })).runs).toEqual([]);
      expect(outside.count('/forget')).toBe(sent);

      const last = await replayed(original, { confirm: true });
      await erase(original);
      await expectReplayedBefore(last);
      const kept = () => tale.sql('SELECT id FROM deleted_replays WHERE original_id = $1', [original]);
      expect(await kept()).toHaveLength(3);
      await erase(last);
      expect(await kept()).toEqual([]);
    });

    test('a deleted mock replay counts for nothing, and hides no live one', async () => {
      await owner.deploy(single('rehearsed', 'throw new Error("no");'));
      const [original] = await failAll('rehearsed', [{}]);
      await erase(await replayed(original, { mode: 'mock' }));
      expect(await planOf(original)).toMatchObject({ needsConfirm: false });
      const mock = await replayed(original, { mode: 'mock' });
      await replayed(mock, { kind: 'again', mode: 'live' });
      await erase(mock);
      await expectReplayedBefore(original);
    });

    test('a child and its caller each know of the replays of the other, deleted ones too', async () => {
      answering('/callee', 422);
      await deployWrite('callee');
      await owner.deploy(documentOf('caller', [{ id: 'call', type: 'subautomation', automation: 'callee' }]));
      const [one, other] = await failAll('caller', [{}, {}]);
      const childOf = async (parentRunId: string) => (await owner.call('list_runs', { parentRunId })).runs[0].id;

      await erase(await replayed(await childOf(one)));
      expect(await planOf(one)).toMatchObject({ repeats: [{ nodeId: 'call', writes: 1 }], needsConfirm: true });

      const anew = await replayed(other, { kind: 'again' });
      await expectReplayedBefore(await childOf(other));
      expect(await planOf(await childOf(anew))).toMatchObject({ needsConfirm: false });
      await erase(anew);
      await expectReplayedBefore(await childOf(other));
    });

    test('a replay has the very input of its source, and its plan says if the mended version refuses that', async () => {
      const text = '{"n":1}';
      await owner.deploy(single('typed', 'throw new Error("no");'));
      const { runId } = await ok(owner.post('/api/v1/automations/typed/runs', { input: text }));
      await ended(owner, runId);
      await owner.deploy(single('typed', 'return input.value;', { inputs: { type: 'object' } }));
      const code = 'AUTOMATION_INPUT_INVALID';
      expect((await planOf(runId)).refusal).toMatchObject({ code });
      const { plan } = await owner.call('replay_run', { runIds: [runId], ...GO_ON, dryRun: true });
      expect(plan).toMatchObject({ runs: 0, refused: [{ code }] });
      await owner.deploy(single('typed', 'return input.value;'));
      expect((await settled(owner, await replayed(runId))).output).toBe(text);
    });

    test('an edited input that comes as JSON text keeps its secrets too', async () => {
      await owner.deploy(single('secretive', 'return [input.value.n, input.value.password];'));
      const { runId } = await owner.call('run_deployed', {
        name: 'secretive',
        input: { n: 1, password: 'open sesame' },
      });
      const edited = await replayed(runId, { kind: 'edited', input: '{"n":2,"password":null}' });
      expect((await settled(owner, edited)).output).toEqual([2, 'open sesame']);
    });

    test('a child is not replayed beside its parent', async () => {
      await owner.deploy(single('inner', 'throw new Error("no");'));
      await owner.deploy(documentOf('outer', [{ id: 'call', type: 'subautomation', automation: 'inner' }]));
      const [parentRunId] = await failAll('outer', [{}]);
      const [child] = (await owner.call('list_runs', { parentRunId })).runs;
      const listed = await ok(owner.get('/api/v1/automations/outer/runs?rootOnly=true&include=input'));
      expect(listed.runs).toMatchObject([{ childCount: 1, input: {} }]);
      expect(await owner.call('replay_run', { runIds: [child.id, parentRunId], ...GO_ON })).toMatchObject({
        replays: [{ replayOf: parentRunId }],
        refused: [{ code: 'REPLAY_PARENT_NAMED', runIds: [child.id] }],
      });
    });

    test('runs are cancelled together, but for those that the caller cannot see', async () => {
      const developer = await tale.addMember('developer');
      const { id: teamId } = await ok(owner.post('/api/v1/teams', { name: 'Sleepers' }));
      const { id: projectId } = await ok(owner.post('/api/v1/projects', { name: 'Sleepers', teamIds: [teamId] }));
      const nap = [{ id: 'nap', type: 'wait.sleep', input: { seconds: 3600 } }];
      await owner.deploy(documentOf('napping', nap));
      await owner.deploy(documentOf('hidden-nap', nap), { projectId });
      const runIds: string[] = [];
      for (const name of ['napping', 'napping', 'hidden-nap']) runIds.push(await startRun(owner, name));
      const [over, going, hidden] = runIds;
      await owner.call('cancel_run', { runId: over });
      const unseen = [{ code: 'RUN_NOT_FOUND', runIds: [hidden] }];
      expect(await developer.call('cancel_run', { runIds })).toMatchObject({
        cancelled: [going],
        ended: [over],
        refused: unseen,
      });
      expect(await audited('run.cancelled', going)).toHaveLength(1);
      expect(await ok(owner.post(`/api/v1/projects/${projectId}/runs/cancel`, { runIds }))).toMatchObject({
        cancelled: [hidden],
        refused: [{ runIds: [over, going] }],
      });
      expect(await developer.call('replay_run', { runIds: [hidden], ...GO_ON })).toMatchObject({
        replays: [],
        refused: unseen,
      });
    });

    test.each([
      [{}, 'either runId or runIds'],
      [{ runId: 'a', runIds: ['b'] }, 'either runId or runIds'],
      [{ runIds: Array(1001).fill('a') }, '1000'],
      [{ runIds: ['a'], kind: 'edited', input: {} }, 'several runs'],
    ])('bad arguments are named: %#', async (given, words) => {
      expect((await owner.refused('replay_run', { ...GO_ON, ...given })).error).toContain(words);
    });
  });
}
