import { beforeAll, describe, expect, test } from '@jest/globals';
import { ok } from '../support/client.ts';
import { documentOf } from '../support/documents.ts';
import { decide, liftApprovals, pendingOf, runWhere, settled } from '../support/runs.ts';
import { applySettings, setPolicy } from '../support/settings.ts';
import { eventually } from '../support/wait.ts';
import { deployAndStart, outside, owner, person, tale, upTo } from './writes-world.ts';

/** Reading a long run whole, again and again, would take the time that it needs to go on. */
async function finished(runId: string) {
  await eventually(
    async () => (await owner.call('get_run', { runId, detail: [], waitMs: 30_000 })).run.finishedAt,
    55_000,
  );
  return settled(owner, runId);
}

const asked = (runId: string, rest: object) => ({ runId, kind: 'failed', ...rest });
const planOf = async (runId: string, rest: object = {}) =>
  (await owner.call('replay_run', asked(runId, { dryRun: true, ...rest }))).plan;
const begin = async (runId: string, rest: object = {}) => (await owner.call('replay_run', asked(runId, rest))).runId;
const goOn = async (runId: string, rest: object = {}) => finished(await begin(runId, rest));
const refusalOf = async (runId: string, rest: object = {}) =>
  (await owner.refused('replay_run', asked(runId, rest))).code;
const run = async (...given: Parameters<typeof deployAndStart>) => finished(await deployAndStart(...given));
const bodyShown = async (runId: string, item: number) =>
  (await owner.call('get_run_node', { runId, node: 'send', item })).node.input?.value?.body;
const keysOf = (path: string, holds = (_body: any) => true) =>
  outside.received.filter((request) => request.path === path && holds(request.body)).map(({ key }) => key);
const loop = (path: string, rest: object = {}, body: object = { n: '{{ item }}' }) =>
  outside.write('send', path, body, { forEach: '{{ input.list }}', ...rest });
const code = (id: string, source: string) => ({ id, type: 'transform', code: source });
const setVariable = (name: string, value: string) =>
  applySettings(owner, { kind: 'variable', op: 'set', config: { name, value } });
const DEPLOYED = { version: 'deployed' };

/** Until the result is called, the path answers these bodies with the status. `since` gives what came after. */
function failing(path: string, holds: (body: any) => boolean = () => true, status = 500) {
  let before = 0;
  const failIf = (fails: typeof holds) =>
    outside.on(path, ({ body }, response) => void (response.statusCode = fails(body) ? status : 200));
  failIf(holds);
  return {
    mend(stillFails = (_body: any) => false) {
      before = outside.count(path);
      failIf(stillFails);
    },
    since: () => outside.bodies(path).slice(before),
  };
}

/** Pages of three records each, with one write for each record. */
function sync(name: string, pages: number, put: object = {}) {
  outside.on(`/${name}/page`, ({ body }) => ({
    records: upTo(3).map((at) => body.page * 3 + at),
    next: body.page + 1 < pages ? body.page + 1 : null,
  }));
  return {
    id: 'pages',
    type: 'block',
    repeatUntil: '!output.next',
    collect: true,
    nodes: [
      outside.write('page', `/${name}/page`, { page: '{{ previous?.next ?? 0 }}' }),
      outside.write(
        'put',
        `/${name}`,
        { n: '{{ item }}' },
        { forEach: '{{ nodes.page.output.body.records }}', ...put },
      ),
    ],
    output: { next: '{{ nodes.page.output.body.next }}', bad: '{{ nodes.put.errors.length }}' },
  };
}

export function replayCases() {
  describe('a replay that goes on from what failed', () => {
    beforeAll(() => liftApprovals(owner));

    test.each([1, 20])('1,000 writes that failed at item 900 send 100 more, %d at once', async (concurrency) => {
      const path = `/thousand-${concurrency}`;
      const server = failing(path, ({ n }) => n >= 900);
      const output = '{{ nodes.send.output.map((answer) => answer.body.n) }}';
      const first = await run(path.slice(1), [loop(path, { concurrency })], { list: upTo(1000) }, { output });
      const unknown = outside.count(path) - 900;
      expect(await planOf(first.id)).toMatchObject({
        rerun: [{ nodeId: 'send', items: 1000, kept: 900 }],
        writesAgain: unknown,
        repeats: [],
        needsConfirm: false,
      });
      server.mend();
      const { runId } = await ok(owner.post(`/api/v1/runs/${first.id}/replay`, { kind: 'failed' }));
      const second = await finished(runId);
      expect(second).toMatchObject({ status: 'success', replayOf: first.id, output: upTo(1000) });
      const sent = server.since().map(({ n }) => n);
      expect(sent.sort((a, b) => a - b)).toEqual(upTo(1000).slice(900));
      expect(second.effects.map(({ item }) => item)).toEqual(upTo(1000).slice(900));
      expect([keysOf(path, ({ n }) => n === 900).length, new Set(keysOf(path)).size]).toEqual([2, 1000]);

      expect(await planOf(first.id)).toMatchObject({ writesAgain: 100, needsConfirm: true });
      expect(await refusalOf(first.id)).toBe('REPLAY_CONFIRM_REQUIRED');
      expect(await refusalOf(second.id)).toBe('REPLAY_NOTHING_FAILED');
      expect((await planOf(second.id, { kind: 'again' })).writesAgain).toBe(1000);
      await goOn(first.id, { confirm: true });
      expect([server.since().length, new Set(keysOf(path)).size]).toEqual([200, 1000]);
    });

    test('a replay of a replay goes on in turn, with the same request and key', async () => {
      const server = failing('/chain', ({ n }) => n === 2);
      const body = { n: '{{ item }}', luck: '{{ Math.random() }}', run: '{{ run.id }}' };
      const first = await run('chain', [loop('/chain', {}, body)], { list: upTo(6) });
      const second = await goOn(first.id);
      server.mend(({ n }) => n === 4);
      const third = await goOn(second.id);
      server.mend();
      expect((await goOn(third.id)).status).toBe('success');
      const bodies = outside.bodies('/chain');
      expect(bodies.map(({ n }) => n)).toEqual([0, 1, 2, 2, 2, 3, 4, 4, 5]);
      expect([new Set(bodies.map((one) => JSON.stringify(one))).size, new Set(keysOf('/chain')).size]).toEqual([6, 6]);
    });

    test('a sync that failed on page 200 goes on within that page', async () => {
      const server = failing('/paged', ({ n }) => n === 601);
      const first = await run('paged', [sync('paged', 203)], {}, { output: '{{ nodes.pages.output.length }}' });
      expect(await planOf(first.id)).toMatchObject({
        rerun: [{ nodeId: 'pages', effect: 'write', kept: 200 }],
        writesAgain: 1,
        needsConfirm: false,
      });
      expect((await planOf(first.id, { kind: 'from', from: 'pages' })).writesAgain).toBe(201 + 602);
      expect(await refusalOf(first.id, { kind: 'from', from: 'put' })).toBe('REPLAY_NODE_IN_BLOCK');
      server.mend();
      const second = await goOn(first.id);
      expect([second.output, second.effects.length, outside.count('/paged/page')]).toEqual([203, 10, 203]);
      expect(server.since().map(({ n }) => n)).toEqual(upTo(609).slice(601));
    });

    test('the records that a sync passed over are tried again, and no page is', async () => {
      const server = failing('/lenient', ({ n }) => n === 1 || n === 7, 422);
      const output = '{{ nodes.pages.output.map((pass) => pass.bad) }}';
      const first = await run('lenient', [sync('lenient', 4, { onItemError: 'continue' })], {}, { output });
      expect([first.output, await planOf(first.id)]).toMatchObject([[1, 0, 1, 0], { writesAgain: 0 }]);
      server.mend();
      expect((await goOn(first.id)).output).toEqual([0, 0, 0, 0]);
      expect([server.since(), outside.count('/lenient/page')]).toEqual([[{ n: 1 }, { n: 7 }], 4]);
    });

    test('nested blocks keep what each item finished', async () => {
      const server = failing('/nested', ({ n }) => n === 4);
      const inner = {
        id: 'inner',
        type: 'block',
        forEach: '{{ item }}',
        nodes: [
          outside.write('a', '/nested/a', { n: '{{ item }}' }),
          outside.write('b', '/nested', { n: '{{ item }}' }),
        ],
        output: '{{ nodes.a.output.body.n + nodes.b.output.body.n }}',
      };
      const outer = {
        id: 'outer',
        type: 'block',
        forEach: '{{ input }}',
        nodes: [inner],
        output: '{{ nodes.inner.output }}',
      };
      const first = await run('nested', [outer], [[1, 2], [3, 4, 5], [6]], { output: '{{ nodes.outer.output }}' });
      server.mend();
      const second = await goOn(first.id);
      expect(second.output).toEqual([[2, 4], [6, 8, 10], [12]]);
      expect([server.since().map(({ n }) => n), outside.count('/nested/a')]).toEqual([[4, 5, 6], 6]);
      expect((await planOf(second.id, { kind: 'from', from: 'outer' })).writesAgain).toBe(12);
    });

    test('what read a tolerated failure runs again with confirm, but for the requests that stay the same', async () => {
      const server = failing('/tolerant', ({ n }) => n === 1, 422);
      const nodes = [
        loop('/tolerant', { onItemError: 'continue' }),
        outside.write('tell', '/tolerant/tell', { ok: '{{ item !== null }}' }, { forEach: '{{ nodes.send.output }}' }),
        outside.write('apart', '/tolerant/apart'),
      ];
      const first = await run('tolerant-loop', nodes, { list: upTo(3) });
      expect(await planOf(first.id)).toMatchObject({
        reuse: [{ nodeId: 'apart' }],
        writesAgain: 3,
        repeats: [{ nodeId: 'tell', writes: 3 }],
        needsConfirm: true,
      });
      expect(await refusalOf(first.id)).toBe('REPLAY_CONFIRM_REQUIRED');
      server.mend();
      const { effects } = await goOn(first.id, { confirm: true });
      expect(effects.map(({ node, item }) => `${node} ${item}`)).toEqual(['send 1', 'tell 1']);
      expect(outside.bodies('/tolerant/tell').map((body) => body.ok)).toEqual([true, false, true, true]);
      expect([new Set(keysOf('/tolerant/tell')).size, outside.count('/tolerant/apart')]).toEqual([4, 1]);
    });

    test('a replay that fails early hands on what it knew of later writes', async () => {
      const server = failing('/handed', () => true, 422);
      const send = outside.write('send', '/handed', {}, { onError: 'continue' });
      const nodes = (gate: string) => [
        code('gate', gate),
        send,
        outside.write('tell', '/handed/tell', { n: '{{ nodes.gate.output }}' }),
        outside.write('last', '/handed/last', '{{ nodes.send.output.body }}'),
      ];
      const first = await run('handed', nodes('return 1;'));
      await owner.deploy(documentOf('handed', nodes('return input.a.b;')));
      const second = await goOn(first.id, { ...DEPLOYED, confirm: true });
      await owner.deploy(documentOf('handed', nodes('return 2 - 1;')));
      expect((await planOf(second.id, DEPLOYED)).repeats).toEqual([{ nodeId: 'tell', writes: 1 }]);
      server.mend();
      expect((await goOn(second.id, { ...DEPLOYED, confirm: true })).status).toBe('success');
      expect([outside.count('/handed/tell'), outside.count('/handed/last')]).toEqual([1, 1]);
    });

    test.each([
      [422, false],
      [500, true],
    ])('a mended request after a %d gets a new key; confirm is needed: %s', async (status, needsConfirm) => {
      const name = `mended-${status}`;
      const server = failing(`/${name}`, ({ n }) => n === 2, status);
      const first = await run(name, [loop(`/${name}`)], { list: upTo(4) });
      await owner.deploy(documentOf(name, [loop(`/${name}`, {}, { n: '{{ item }}', mended: true })]));
      expect(await planOf(first.id, DEPLOYED)).toMatchObject({ needsConfirm, writesAgain: Number(needsConfirm) });
      server.mend();
      const second = await goOn(first.id, { ...DEPLOYED, confirm: needsConfirm });
      expect(await bodyShown(second.id, 0)).toBeUndefined();
      expect(server.since()).toEqual([2, 3].map((n) => ({ n, mended: true })));
      expect(new Set(keysOf(`/${name}`)).size).toBe(5);
    });

    test('a finished write that was edited or renamed is counted', async () => {
      failing('/edited/last', () => true, 422);
      const nodes = (id: string, n: number) => [
        outside.write(id, '/edited', { n }),
        outside.write('last', '/edited/last'),
      ];
      const first = await run('edited', nodes('send', 1));
      for (const edited of [nodes('send', 2), nodes('other', 1)]) {
        await owner.deploy(documentOf('edited', edited));
        expect((await planOf(first.id, DEPLOYED)).repeats).toEqual([{ nodeId: 'send', writes: 1 }]);
      }
    });

    test('a plan counts what the original wrote, if it was begun anew since', async () => {
      const nodes = [
        outside.write('kept', '/anew/kept'),
        outside.read('gate', '/anew/gate'),
        loop('/anew', { when: 'nodes.gate.output' }),
      ];
      const first = await run('anew', nodes, { list: upTo(3) });
      failing('/anew/gate');
      const second = await goOn(first.id, { kind: 'from', from: 'gate' });
      expect((await planOf(second.id)).writesAgain).toBe(3);
    });

    test("variables are today's, also one that changes after the plan", async () => {
      const server = failing('/varied', ({ n }) => n === 1);
      await setVariable('tone', 'old');
      const nodes = [
        outside.read('gate', '/varied/gate'),
        loop('/varied', {}, { n: '{{ item }}', tone: '{{ vars.tone }}' }),
      ];
      const first = await run('varied', nodes, { list: upTo(3) }, { concurrency: { limit: 1 } });
      server.mend();
      const release = outside.hold('/varied/gate');
      const holder = (await owner.call('start_run', { name: 'varied', input: { list: [] } })).runId;
      await eventually(() => outside.count('/varied/gate') === 2);
      const late = await begin(first.id);
      await setVariable('tone', 'new');
      release();
      await finished(holder);
      // The request that may have arrived is the one that goes out again.
      expect((await finished(late)).status).toBe('success');
      expect(server.since()).toEqual([
        { n: 1, tone: 'old' },
        { n: 2, tone: 'new' },
      ]);
      expect([await bodyShown(late, 0), await bodyShown(late, 2)]).toMatchObject([{ tone: 'old' }, { tone: 'new' }]);
      expect((await planOf(first.id)).repeats).toEqual([{ nodeId: 'send', writes: 1 }]);
      await goOn(first.id, { confirm: true });
      expect(server.since().slice(2)).toEqual([1, 2].map((n) => ({ n, tone: 'new' })));
    });

    test('a write that failed by failWhen keeps its key, and one that has no key needs confirm', async () => {
      outside.on('/judged', () => ({ ok: outside.count('/judged') > 1 }));
      const first = await run('judged', [outside.write('send', '/judged', {}, { failWhen: '!output.body.ok' })]);
      expect(await planOf(first.id)).toMatchObject({ writesAgain: 1, needsConfirm: false });
      expect([(await goOn(first.id)).status, new Set(keysOf('/judged')).size]).toEqual(['success', 1]);

      const mark = {
        id: 'mark',
        type: 'automation.mark_seen',
        input: { key: 'k', ids: ['a'] },
        failWhen: 'output !== 1',
      };
      expect(await refusalOf((await run('keyless', [mark])).id)).toBe('REPLAY_CONFIRM_REQUIRED');
    });

    test('a failed child goes on inside, at any depth', async () => {
      const server = failing('/kid', ({ n }) => n === 1);
      const body = { n: '{{ input.n }}' };
      const call = (automation: string, n: string, rest = {}) => [
        { id: 'call', type: 'subautomation', automation, input: { n }, ...rest },
      ];
      await owner.deploy(documentOf('kid', [outside.write('a', '/kid/a', body), outside.write('b', '/kid', body)]));
      await owner.deploy(documentOf('middle', call('kid', '{{ input.n }}')));
      const first = await run('elder', call('middle', '{{ item }}', { forEach: '{{ input }}' }), upTo(3));
      expect(await planOf(first.id)).toMatchObject({ writesAgain: 1, needsConfirm: false });
      const second = await goOn(first.id);
      server.mend();
      const { effects } = await goOn(second.id);
      expect(effects.map(({ node, item }) => `${node} ${item}`)).toEqual([
        'call/call/b 1',
        'call/call/a 2',
        'call/call/b 2',
      ]);
      expect([outside.count('/kid/a'), new Set(keysOf('/kid')).size]).toEqual([3, 3]);
    });

    test('a child that was replayed by itself needs confirm', async () => {
      const server = failing('/solo', () => true, 422);
      await owner.deploy(documentOf('solo', [outside.write('send', '/solo')]));
      const first = await run('over-solo', [{ id: 'call', type: 'subautomation', automation: 'solo' }]);
      server.mend();
      await goOn(first.error.failure.params.childRunId);
      expect(await planOf(first.id)).toMatchObject({ repeats: [{ nodeId: 'call', writes: 1 }], needsConfirm: true });
    });

    test('a cancelled and a quarantined run go on', async () => {
      outside.on('/stopped', ({ body }) => (body.n === 1 ? new Promise(() => {}) : undefined));
      const nap = { id: 'nap', type: 'wait.sleep', input: { seconds: 3600 } };
      const firstId = await deployAndStart('stopped', [loop('/stopped'), nap], { list: upTo(3) });
      await eventually(() => outside.count('/stopped') === 2);
      expect(await refusalOf(firstId)).toBe('REPLAY_RUN_NOT_FINISHED');
      await owner.call('cancel_run', { runId: firstId });
      outside.on('/stopped', () => undefined);
      const secondId = await begin(firstId);
      await runWhere(owner, secondId, ({ waitingFor }) => waitingFor === 'sleep');
      await tale.sql(`UPDATE runs SET status = 'running', recoveries = 9, lease_until = now() WHERE id = $1`, [
        secondId,
      ]);
      expect((await finished(secondId)).status).toBe('quarantined');
      await owner.deploy(documentOf('stopped', [loop('/stopped')]));
      expect((await goOn(secondId, DEPLOYED)).status).toBe('success');
      expect([outside.bodies('/stopped').map(({ n }) => n), new Set(keysOf('/stopped')).size]).toEqual([
        [0, 1, 1, 2],
        3,
      ]);
    });

    test.each([{}, { kind: 'from', from: 'gate' }])('a kept step keeps its callback address: %j', async (how) => {
      const name = `vendor-${Object.keys(how).length}`;
      const gate = failing(`/${name}/gate`);
      const nodes = [
        outside.write('order', `/${name}`, { url: '{{ run.callbackUrl() }}' }),
        outside.read('gate', `/${name}/gate`),
        { id: 'done', type: 'wait.callback', input: {} },
      ];
      const first = await run(name, nodes, {}, { output: '{{ nodes.done.output.payload }}' });
      gate.mend();
      const runId = await begin(first.id, how);
      const [{ url }] = outside.bodies(`/${name}`);
      await fetch(url, { method: 'POST', headers: { 'content-type': 'application/json' }, body: '{"ready":true}' });
      expect([(await finished(runId)).output, outside.count(`/${name}`)]).toEqual([{ ready: true }, 1]);
    });

    test('what people were asked, they are asked again, whatever the rules are now', async () => {
      const server = failing('/asked', ({ n }) => n === 1, 422);
      await setPolicy(owner, 'approval_policy', { rules: [] });
      const firstId = await deployAndStart('asked', [loop('/asked')], { list: upTo(4) });
      await decide(person, firstId, 'approve', { allCalls: true, leaveOut: [3] });
      await finished(firstId);
      await liftApprovals(owner);
      server.mend();
      const runId = await begin(firstId);
      expect((await settled(owner, runId)).waitingFor).toBe('approval');
      expect([(await pendingOf(person, runId)).callCount, server.since()]).toEqual([3, []]);
      await decide(person, runId, 'approve', { allCalls: true, leaveOut: [3] });
      await finished(runId);
      expect(server.since()).toEqual([{ n: 1 }, { n: 2 }]);
    });

    test('a mock replay sends nothing, and no live one builds on it', async () => {
      failing('/mocked', ({ n }) => n === 1);
      const first = await run('mocked', [loop('/mocked')], { list: upTo(3) });
      const second = await goOn(first.id, { mode: 'mock' });
      expect([second.status, second.effects.length, outside.count('/mocked')]).toEqual(['success', 2, 2]);
      expect(await refusalOf(second.id, { mode: 'live' })).toBe('REPLAY_MODE_MISMATCH');
    });
  });
}
