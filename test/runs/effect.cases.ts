import { beforeAll, describe, expect, test } from '@jest/globals';
import { documentOf } from '../support/documents.ts';
import { decide, ended, liftApprovals, runWhere, settled } from '../support/runs.ts';
import { eventually } from '../support/wait.ts';
import { answering, deployAndStart, outside, owner, person, tale, upTo } from './writes-world.ts';

const effectsOf = async (runId: string) =>
  (await owner.call('get_run', { runId, detail: ['effects'] })).run.effects.map(
    ({ node, item, outcome = 'done' }) => `${node}${item === undefined ? '' : `[${item}]`} ${outcome}`,
  );
const planOf = async (runId: string, rest: object = {}) =>
  (await owner.call('replay_run', { runId, kind: 'again', dryRun: true, ...rest })).plan;
const child = (automation: string, rest: object = {}) => ({ id: 'call', type: 'subautomation', automation, ...rest });
const each = (concurrency: number) => ({ forEach: '{{ input.list }}', concurrency });

export function effectCases() {
  describe('effects', () => {
    beforeAll(() => liftApprovals(owner));

    test.each([
      [500, ['send unknown']],
      [422, []],
      [429, []],
    ])('a POST that gets %d leaves %j, and a plan counts it', async (status, effects) => {
      answering(`/status-${status}`, status);
      const { runId } = await settled(
        owner,
        await deployAndStart(`status-${status}`, [outside.write('send', `/status-${status}`)]),
      );
      expect([await effectsOf(runId), (await planOf(runId)).writesAgain]).toEqual([effects, effects.length]);
    });

    test('a try that got 500 stays listed when a later one is refused', async () => {
      outside.on('/twice', (_, response) => void (response.statusCode = outside.count('/twice') === 1 ? 500 : 409));
      const node = outside.write('send', '/twice', {}, { retry: { attempts: 2, delayMs: 0 } });
      node.input.method = 'PUT';
      const { runId } = await settled(owner, await deployAndStart('twice', [node]));
      expect([outside.count('/twice'), await effectsOf(runId)]).toEqual([2, ['send unknown']]);
    });

    test.each([
      ['fail', 'send unknown'],
      ['happened', 'send done'],
    ])('a write in doubt is unknown, and after "%s" it is "%s"', async (decision, effect) => {
      outside.on('/doubt', (_, response) => response.destroy());
      const { runId } = await settled(owner, await deployAndStart('doubt', [outside.write('send', '/doubt')]));
      expect(await effectsOf(runId)).toEqual(['send unknown']);
      await decide(person, runId, decision);
      await ended(owner, runId);
      expect(await effectsOf(runId)).toEqual([effect]);
    });

    test('a cancel lists the writes that are under way, and none that had not left', async () => {
      const release = outside.hold('/slow');
      const runId = await deployAndStart('slow', [outside.write('send', '/slow', {}, each(50))], { list: upTo(80) });
      await eventually(() => outside.count('/slow') === 50);
      await owner.call('cancel_run', { runId });
      expect(await effectsOf(runId)).toEqual(upTo(50).map((item) => `send[${item}] unknown`));
      release();
    });

    test('a cancel lists the writes of a loop of children, and of their children', async () => {
      const release = outside.hold('/inner-slow');
      await owner.deploy(
        documentOf('inner', [outside.write('quick', '/inner-quick'), outside.write('slow', '/inner-slow')]),
      );
      await owner.deploy(documentOf('between', [child('inner')]));
      const runId = await deployAndStart('family', [child('between', each(6))], { list: upTo(6) });
      await eventually(() => outside.count('/inner-slow') === 6);
      await owner.call('cancel_run', { runId });
      expect(await effectsOf(runId)).toEqual(
        upTo(6).flatMap((item) => [`call/call/quick[${item}] done`, `call/call/slow[${item}] unknown`]),
      );
      expect((await planOf(runId)).writesAgain).toBe(12);
      release();
    });

    test('an item that fails does not hide the write of one in doubt', async () => {
      outside.on('/sibling', async ({ body }, response) => {
        if (body.item === 2) return response.destroy();
        if (body.item === 1) return;
        await eventually(() => outside.count('/sibling') === 3);
        response.statusCode = 400;
      });
      const node = outside.write('send', '/sibling', { item: '{{ item }}' }, each(3));
      const { runId } = await settled(owner, await deployAndStart('sibling', [node], { list: upTo(3) }));
      await decide(person, runId, 'fail');
      expect((await ended(owner, runId)).status).toBe('failed');
      expect(await effectsOf(runId)).toEqual(['send[1] done', 'send[2] unknown']);
    });

    test("a child's tolerated failure and a child that is set aside are in the parent's answer", async () => {
      answering('/tolerated', 500);
      await owner.deploy(documentOf('tolerant', [outside.write('send', '/tolerated', {}, { onError: 'continue' })]));
      await owner.deploy(documentOf('over-tolerant', [child('tolerant', each(1))]));
      expect((await owner.call('run_deployed', { name: 'over-tolerant', input: { list: [0] } })).effects).toEqual([
        { node: 'call/send', connector: 'http.send', item: 0, input: expect.any(Object), outcome: 'unknown' },
      ]);

      const nap = { id: 'nap', type: 'wait.sleep', input: { seconds: 3600 } };
      await owner.deploy(documentOf('poisoned', [outside.write('send', '/poisoned'), nap]));
      const runId = await deployAndStart('over-poisoned', [child('poisoned')]);
      const { id } = await eventually(async () => (await owner.call('list_runs', { name: 'poisoned' })).runs[0]);
      await runWhere(owner, id, ({ waitingFor }) => waitingFor === 'sleep');
      await tale.sql(`UPDATE runs SET status = 'running', recoveries = 9, lease_until = now() WHERE id = $1`, [id]);
      await ended(owner, runId);
      expect([await effectsOf(id), await effectsOf(runId)]).toEqual([['send done'], ['call/send done']]);
    });

    test('journals without the marks of today still tell of a POST that got 500, in a child too', async () => {
      answering('/older', 500);
      await owner.deploy(documentOf('older', [outside.write('send', '/older', {}, { onError: 'continue' })]));
      const { runId } = await settled(owner, await deployAndStart('over-older', [child('older')]));
      await tale.sql(
        `UPDATE run_journal SET entries = regexp_replace(replace(entries, 'mayHaveActed', 'other'),
           '"effects":.*"listsUnknown":true', '"effects":[]')
         WHERE run_id IN (SELECT id FROM runs WHERE $1 IN (id, parent_id))`,
        [runId],
      );
      expect(await effectsOf(runId)).toEqual(['call/send unknown']);
    });
  });

  describe('replays', () => {
    beforeAll(() => liftApprovals(owner));

    test('a plan counts a write whose node was renamed', async () => {
      const { runId } = await settled(owner, await deployAndStart('renamed', [outside.write('old', '/renamed')]));
      await owner.deploy(documentOf('renamed', [outside.write('fresh', '/renamed')]));
      expect((await planOf(runId, { kind: 'from', from: 'fresh', version: 'deployed' })).writesAgain).toBe(1);
    });

    test('a plan counts what earlier replays wrote, and a second live one needs confirm, also in a race', async () => {
      answering('/gate', 404);
      const nodes = [outside.read('gate', '/gate'), outside.write('send', '/replayed', '{{ nodes.gate.output.body }}')];
      const { runId } = await settled(owner, await deployAndStart('replayed', nodes));
      expect(await planOf(runId)).toMatchObject({ writesAgain: 0, needsConfirm: false });
      answering('/gate', 200);
      const replay = (rest: object = {}) => owner.post(`/api/v1/runs/${runId}/replay`, { kind: 'again', ...rest });
      const raced = await Promise.all(upTo(6).map(() => replay()));
      expect(raced.map(({ status }) => status).sort((a, b) => a - b)).toEqual([202, 409, 409, 409, 409, 409]);
      const first = await settled(owner, raced.find(({ status }) => status === 202).body.runId);
      expect(await planOf(runId)).toMatchObject({
        writesAgain: 1,
        needsConfirm: true,
        replayedBy: [{ runId: first.runId, status: 'success' }],
      });

      const mocked = await settled(owner, (await replay({ mode: 'mock' })).body.runId);
      const roundabout = { runId: mocked.runId, kind: 'again', mode: 'live' };
      expect((await owner.refused('replay_run', roundabout)).code).toBe('REPLAY_CONFIRM_REQUIRED');
      expect(outside.count('/replayed')).toBe(1);
      await settled(owner, (await owner.call('replay_run', { ...roundabout, confirm: true })).runId);
      expect([outside.count('/replayed'), (await planOf(runId)).writesAgain]).toEqual([2, 1]);
    });

    test("a parent's plan counts what a replay of its child wrote", async () => {
      answering('/alone', 404);
      await owner.deploy(documentOf('alone', [outside.write('send', '/alone')]));
      const { runId, error } = await settled(owner, await deployAndStart('over-alone', [child('alone')]));
      answering('/alone', 200);
      const replayed = await owner.call('replay_run', { runId: error.failure.params.childRunId, kind: 'again' });
      await settled(owner, replayed.runId);
      expect((await planOf(runId)).writesAgain).toBe(1);
    });
  });
}
