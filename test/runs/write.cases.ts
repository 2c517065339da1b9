import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { documentOf } from '../support/documents.ts';
import { onServers } from '../support/installation.ts';
import { decide, ended, liftApprovals, runWhere, settled, startRun } from '../support/runs.ts';
import { eventually } from '../support/wait.ts';
import { answering, deployAndStart, outside, owner, person, tale } from './writes-world.ts';

export function writeCases() {
  describe('without approvals', () => {
    beforeAll(() => liftApprovals(owner));

    test('a retry backs off, honours Retry-After and keeps its idempotency key', async () => {
      const times: number[] = [];
      outside.on('/busy', (_, response) => {
        if (times.push(Date.now()) === 1) response.setHeader('retry-after', '1');
        if (times.length < 3) response.statusCode = 429;
      });
      const runId = await deployAndStart('patient', [
        outside.write('send', '/busy', {}, { retry: { attempts: 3, delayMs: 10 } }),
      ]);
      await runWhere(owner, runId, ({ waitingFor, finishedAt }) => waitingFor === 'retry' || finishedAt);
      expect((await settled(owner, runId)).status).toBe('success');
      expect(times[1] - times[0]).toBeGreaterThanOrEqual(990);
      expect(new Set(outside.received.filter(({ path }) => path === '/busy').map(({ key }) => key)).size).toBe(1);
      expect((await owner.call('get_run_node', { runId, node: 'send' })).node).toMatchObject({
        attempt: 3,
        waits: [{ kind: 'retry' }],
      });
    });

    test('a read past its time limit is tried again and then fails; a refusal is not tried again', async () => {
      outside.hold('/silent');
      answering('/absent', 404);
      const retry = { attempts: 2, delayMs: 0 };
      const runId = await deployAndStart('failing', [
        outside.read('absent', '/absent', { retry, onError: 'continue' }),
        outside.read('silent', '/silent', { retry, timeoutMs: 500 }),
      ]);
      expect(await settled(owner, runId)).toMatchObject({ status: 'failed', failureCode: 'connector_unavailable' });
      // On a busy machine a try can time out before it arrives, so the record counts those.
      const { node } = await owner.call('get_run_node', { runId, node: 'silent' });
      expect([outside.count('/absent'), node.attempt]).toEqual([1, 2]);
    });

    test.each([
      ['a POST', 1, {}],
      ['a PATCH', 1, { method: 'PATCH' }],
      ['a PUT', 2, { method: 'PUT' }],
      ['a POST with its own key', 2, { headers: { 'Idempotency-Key': 'order-7' } }],
    ])('with retry, %s that gets 500 is sent %d time(s)', async (label, sent, fields) => {
      const path = `/crash-${label.replaceAll(' ', '-')}`;
      answering(path, 500);
      const node = outside.write('send', path, {}, { retry: { attempts: 2, delayMs: 0 } });
      Object.assign(node.input, fields);
      const { status, error } = await settled(owner, await deployAndStart('crashing', [node]));
      expect([status, outside.count(path)]).toEqual(['failed', sent]);
      expect(error.hint).toContain('may have taken effect');
    });

    test.each([
      ['happened', { output: { body: 'by hand' } }, { status: 'success', output: { body: 'by hand' } }, 1],
      ['resend', {}, { status: 'success', output: { status: 200 } }, 2],
      ['fail', {}, { status: 'failed', failureCode: 'effect_in_doubt' }, 1],
    ])('a write whose answer is lost is not retried; a person says "%s"', async (decision, rest, ending, sent) => {
      const path = `/lost-${decision}`;
      outside.on(path, (_, response) => {
        if (outside.count(path) === 1) response.destroy();
      });
      const runId = await deployAndStart('doubtful', [
        outside.write('send', path, {}, { retry: { attempts: 5, delayMs: 0 } }),
      ]);
      expect(await settled(owner, runId)).toMatchObject({ status: 'waiting', waitingFor: 'in_doubt' });
      const request = await decide(person, runId, decision, rest);
      expect(await ended(owner, runId)).toMatchObject(ending);
      expect(outside.received.filter((received) => received.path === path).map(({ key }) => key)).toEqual(
        Array(sent).fill(request.idempotencyKey),
      );
    });

    test('independent reads overlap, and a write waits for all of them', async () => {
      const release = outside.hold('/overlap');
      const reads = Array.from({ length: 20 }, (_, i) => outside.read(`r${i}`, '/overlap'));
      const runId = await deployAndStart('overlapping', [...reads, outside.write('send', '/after-reads')]);
      await eventually(() => outside.count('/overlap') === 20);
      expect(outside.count('/after-reads')).toBe(0);
      release();
      expect((await settled(owner, runId)).trace.map(({ node }) => node)).toEqual([
        ...reads.map(({ id }) => id),
        'send',
      ]);
    });

    test('a cancel lets the write under way be recorded, and starts no other', async () => {
      const release = outside.hold('/cancel-1');
      const runId = await deployAndStart('cancelling', [
        outside.write('first', '/cancel-1'),
        outside.write('second', '/cancel-2'),
      ]);
      await eventually(() => outside.count('/cancel-1') === 1);
      await owner.call('cancel_run', { runId });
      expect((await owner.call('get_run', { runId })).run.status).toBe('cancelled');
      release();
      await eventually(
        async () => (await tale.sql('SELECT lease_until FROM runs WHERE id = $1', [runId]))[0].lease_until === null,
      );
      expect((await owner.call('get_run', { runId })).run).toMatchObject({
        status: 'cancelled',
        effects: [{ node: 'first' }],
      });
      expect(outside.count('/cancel-2')).toBe(0);
    });

    test("one automation's backlog holds up neither another nor another organization's", async () => {
      const other = await tale.addMember('owner', 'other');
      const quick = documentOf('quick', [{ id: 'sum', type: 'transform', code: 'return 1 + 1' }]);
      await Promise.all([other.deploy(quick), owner.deploy(quick)]);
      await owner.deploy(
        documentOf('backlog', [{ id: 'spin', type: 'transform', code: 'while (input) {} return 1', timeoutMs: 1000 }]),
      );
      const runIds = await Promise.all(Array.from({ length: 400 }, () => startRun(owner, 'backlog')));
      try {
        await eventually(
          async () => (await owner.call('list_runs', { name: 'backlog', statuses: ['failed'] })).runs[0],
        );
        for (const client of [other, owner])
          expect((await client.call('run_deployed', { name: 'quick' })).output).toBe(2);
        expect((await owner.call('list_runs', { name: 'backlog', statuses: ['queued'] })).runs).not.toEqual([]);
      } finally {
        await owner.call('cancel_run', { runIds });
      }
      // Were each still to get its turn at a thread, this would take minutes.
      const held = `SELECT FROM runs WHERE name = 'backlog' AND lease_until IS NOT NULL`;
      await eventually(async () => (await tale.sql(held)).length === 0);
    });

    test('50 starts with a limit of one for each customer never overlap for a customer', async () => {
      const active = new Set<string>();
      const seen = { overlaps: 0, mostCustomers: 0 };
      outside.on('/customer', async ({ body }) => {
        if (active.has(body.customer)) seen.overlaps++;
        seen.mostCustomers = Math.max(seen.mostCustomers, active.add(body.customer).size);
        await eventually(() => seen.mostCustomers > 1);
        await sleep(30);
        active.delete(body.customer);
      });
      const worker = onServers ? await tale.serve('worker', { TALE_URL: tale.server.url }) : undefined;
      await owner.deploy(
        documentOf('per-customer', [outside.write('send', '/customer', '{{ input }}')], {
          concurrency: { limit: 1, key: '{{ input.customer }}' },
        }),
      );
      const ids = await Promise.all(
        Array.from({ length: 50 }, (_, i) => startRun(owner, 'per-customer', { customer: `c${i % 5}` })),
      );
      for (const runId of ids) expect((await settled(owner, runId)).status).toBe('success');
      // Later tests count on a changed policy at once, which another process sees half a second later.
      await worker?.stop('SIGTERM');
      expect([seen.overlaps, outside.count('/customer')]).toEqual([0, 50]);
      expect(seen.mostCustomers).toBeGreaterThan(1);
    });

    test('odd characters in an answer are stored, and the write is made once', async () => {
      outside.on('/odd', () => ({ text: 'x\u0000y\ud800' }));
      const run = await settled(owner, await deployAndStart('odd', [outside.write('send', '/odd')]));
      expect([run.output.body.text, outside.count('/odd')]).toEqual(['x\u0000y\ud800', 1]);
    });

    test('from a failure to its fix: the record explains, the run becomes a test, and a replay repeats no write', async () => {
      const document = (expression: string, tests = []) =>
        documentOf(
          'orders',
          [
            outside.write('book', '/book', { id: '{{ input.id }}' }),
            outside.write('tell', '/tell', { to: `{{ ${expression} }}`, id: '{{ nodes.book.output.body.id }}' }),
          ],
          { tests },
        );
      await owner.deploy(document('input.customer.email'));
      const { runId } = await owner.refused('run_deployed', { name: 'orders', input: { id: 7, customer: null } });
      const { record, test: reproduction, note } = await owner.call('get_run', { runId, include: ['record', 'test'] });
      expect(record.nodes.find(({ status }) => status === 'failed')).toMatchObject({
        nodeId: 'tell',
        failure: { reason: 'EXPR_READ_MISSING', explanation: expect.any(Array) },
      });
      expect(
        (await owner.call('test_automation', { automation: document('input.customer.email', [reproduction]) })).passed,
      ).toBe(1);

      expect(note).toContain('replace expect');

      const replay = { runId, kind: 'from', from: 'tell', version: 'deployed' };
      await owner.deploy(
        document("input.customer?.email ?? 'nobody'", [{ ...reproduction, expect: { nodes: { tell: 'ran' } } }]),
      );
      expect((await owner.call('replay_run', { ...replay, dryRun: true })).plan).toMatchObject({
        reuse: [{ nodeId: 'book' }],
        rerun: [{ nodeId: 'tell' }],
        writesAgain: 0,
        liveAllowed: true,
      });
      expect((await owner.call('replay_run', { ...replay, from: 'absent', dryRun: true })).plan.refusal.code).toBe(
        'REPLAY_NODE_UNKNOWN',
      );
      expect((await owner.refused('replay_run', { ...replay, version: 'same' })).code).toBe(
        'AUTOMATION_VERSION_NOT_DEPLOYED',
      );
      const replayed = await owner.call('replay_run', { ...replay, idempotencyKey: 'fix' });
      expect((await owner.call('replay_run', { ...replay, idempotencyKey: 'fix' })).runId).toBe(replayed.runId);
      expect(await settled(owner, replayed.runId)).toMatchObject({ status: 'success', version: 2, replayOf: runId });
      expect((await owner.call('replay_run', { ...replay, dryRun: true })).plan.replayedBy).toEqual([
        { runId: replayed.runId, status: 'success' },
      ]);
      expect([outside.count('/book'), outside.bodies('/tell')]).toEqual([1, [{ to: 'nobody', id: 7 }]]);
      expect((await owner.call('compare_runs', { a: runId, b: replayed.runId })).diff.firstDivergence).toEqual({
        path: 'tell',
        why: 'status',
      });

      const edited = await owner.post(`/api/v1/runs/${replayed.runId}/replay`, { kind: 'edited', input: { id: 8 } });
      expect([edited.status, (await settled(owner, edited.body.runId)).status, outside.count('/book')]).toEqual([
        202,
        'success',
        2,
      ]);
      expect((await owner.post(`/api/v1/runs/${runId}/replay`, { kind: 'again', dryRun: true })).status).toBe(200);
    });
  });
}
