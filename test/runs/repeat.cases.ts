import { beforeEach, describe, expect, test } from '@jest/globals';
import { ok } from '../support/client.ts';
import { documentOf } from '../support/documents.ts';
import { decide, ended, liftApprovals, pendingOf, settled, startRun } from '../support/runs.ts';
import { setPolicy } from '../support/settings.ts';
import { answering, deployAndStart, outside, owner, person } from './writes-world.ts';

const retry = { attempts: 3, delayMs: 0 };
const failWhen = 'output.body.ok === false';

/** Runs one node, whose first two calls get `fault`. Gives its error, and the keys of the calls that arrived. */
async function afterFaults(name: string, node: object, fault: number | 'cut' | 'not ok') {
  outside.on(`/${name}`, (_, response) => {
    if (outside.count(`/${name}`) > 2) return { ok: true };
    if (fault === 'cut') response.destroy();
    else if (fault !== 'not ok') response.statusCode = fault;
    return { ok: false };
  });
  const nodes = [{ ...node, onError: 'continue' }];
  const run = await settled(owner, await deployAndStart(name, nodes, {}, { output: '{{ nodes.call.error }}' }));
  expect(run.status).toBe('success');
  const keys = outside.received.filter(({ path }) => path === `/${name}`).map(({ key }) => key);
  return { error: run.output, keys, effects: run.effects };
}

const write = (name: string, rest: object, fault: Parameters<typeof afterFaults>[2]) =>
  afterFaults(name, outside.write('call', `/${name}`, {}, rest), fault);

export function repeatCases() {
  describe('idempotent and failWhen', () => {
    beforeEach(() => liftApprovals(owner));

    test.each([500, 502, 'cut', 'not ok'] as const)(
      'an idempotent write is retried with its key: %s',
      async (fault) => {
        const name = `again-${String(fault).replace(' ', '-')}`;
        const { error, keys, effects } = await write(name, { retry, failWhen, idempotent: true }, fault);
        expect([error, keys]).toEqual([null, [expect.any(String), keys[0], keys[0]]]);
        expect(effects.map(({ outcome }) => outcome)).toEqual([undefined]);
      },
    );

    test('an idempotent write that runs out of tries fails without a person, and a refused one is not retried', async () => {
      expect(await write('spent', { idempotent: true }, 'cut')).toMatchObject({
        error: { mayHaveArrived: true },
        effects: [{ outcome: 'unknown' }],
      });
      expect(await write('refused', { retry, idempotent: true }, 422)).toMatchObject({
        error: { status: 422, body: { ok: false }, mayHaveArrived: false },
        keys: [expect.any(String)],
        effects: [],
      });
    });

    test('failWhen retries a read, and fails any other write once, as an effect', async () => {
      const read = (name: string, rest: object) => afterFaults(name, outside.read('call', `/${name}`, rest), 'not ok');
      const error = { reason: 'FAIL_WHEN', status: 200, body: { ok: false } };
      expect(await read('reread', { retry, failWhen })).toMatchObject({ error: null, keys: { length: 3 } });
      expect((await read('read-once', { failWhen })).error).toMatchObject({ ...error, mayHaveArrived: false });
      expect(await write('sent-once', { retry, failWhen }, 'not ok')).toMatchObject({
        error: { ...error, mayHaveArrived: true },
        keys: { length: 1 },
        effects: { length: 1 },
      });
    });

    test('mayHaveArrived counts the writes of earlier items, passes, inner nodes and children', async () => {
      answering('/arrival/no', 422);
      await owner.deploy(documentOf('arriving', [outside.write('send', '/arrival')]));
      const thrown = (id: string) => ({ id, type: 'transform', code: 'throw new Error("no")' });
      const nap = { id: 'nap', type: 'wait.sleep', input: { seconds: 0.3 } };
      const block = (id: string, nodes: object[], rest = {}) => ({ id, type: 'block', nodes, output: 1, ...rest });
      const written = [
        block('resumed', [outside.write('first', '/arrival'), nap, { ...thrown('then'), when: 'nodes.nap.output' }]),
        block('judged', [outside.write('inner', '/arrival')], { failWhen: 'output === 1' }),
        outside.write('items', '/arrival/{{ item }}', {}, { forEach: "{{ ['yes', 'no'] }}" }),
        outside.write('passes', "/arrival/{{ previous ? 'no' : 'yes' }}", {}, { repeatUntil: '!output.ok' }),
        { id: 'child', type: 'subautomation', automation: 'arriving', failWhen: 'output.ok' },
      ];
      const unwritten = [
        block('refused', [outside.read('look', '/arrival'), outside.write('refusal', '/arrival/no')]),
        outside.write('none', '/arrival/no', {}, { forEach: '{{ [1, 2] }}' }),
      ];
      const nodes = [...written, ...unwritten].map((node) => ({ ...node, onError: 'continue' }));
      const output = nodes.map(({ id }) => `{{ nodes.${id}.error?.mayHaveArrived }}`);
      const run = await ended(owner, await deployAndStart('arrivals', nodes, {}, { output }));
      expect(run.output).toEqual([...written.map(() => true), ...unwritten.map(() => false)]);
    });

    test('failWhen retries a write to our own data if it is idempotent', async () => {
      const input = { key: 'k', value: 1, revision: '0' };
      const save = { id: 'save', type: 'automation.save_position', input, retry, idempotent: true };
      const run = await ended(owner, await deployAndStart('saved-twice', [{ ...save, failWhen: 'output.saved' }]));
      expect(run.output).toEqual({ saved: false, conflict: true, revision: '1' });
    });
  });

  describe('a credential template', () => {
    test('picks by input within its prefix, and an approval shows and binds what it picked', async () => {
      const baseUrl = (path: string) => `http://${outside.host}/${path}`;
      for (const name of ['shop-eu', 'shop-us', 'payroll']) {
        const credential = { name, kind: 'bearer', baseUrl: baseUrl(name), secret: `secret-of-${name}` };
        await ok(owner.post('/api/v1/credentials', credential));
      }
      const input = { method: 'POST', url: '/orders', body: {} };
      await owner.deploy(
        documentOf('shop', [{ id: 'send', type: 'http.send', credential: 'shop-{{ input.region }}', input }]),
      );
      await setPolicy(owner, 'approval_policy', { rules: [] });
      for (const region of ['asia', '../payroll', '{{ "payroll" }}']) {
        const { status, detail } = await settled(owner, await startRun(owner, 'shop', { region }));
        expect([status, detail]).toEqual(['failed', `No credential is named "shop-${region}".`]);
      }
      for (const region of [undefined, ['payroll']])
        expect((await settled(owner, await startRun(owner, 'shop', { region }))).status).toBe('failed');

      const runId = await startRun(owner, 'shop', { region: 'us' });
      expect(await pendingOf(person, runId)).toMatchObject({ credential: 'shop-us', baseUrl: baseUrl('shop-us') });
      await ok(owner.patch('/api/v1/credentials/shop-us', { baseUrl: baseUrl('moved'), secret: 'another-secret' }));
      await decide(person, runId, 'approve');
      expect(await decide(person, runId, 'approve')).toMatchObject({
        credential: 'shop-us',
        baseUrl: baseUrl('moved'),
      });
      expect((await ended(owner, runId)).status).toBe('success');
      expect(outside.received.flatMap(({ path }) => (path.endsWith('/orders') ? path : []))).toEqual(['/moved/orders']);
    });
  });
}
