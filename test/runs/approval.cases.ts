import { beforeAll, describe, expect, test } from '@jest/globals';
import { ok } from '../support/client.ts';
import { documentOf } from '../support/documents.ts';
import { decide, ended, pendingOf, startRun } from '../support/runs.ts';
import { applySettings, policyChange, setPolicy } from '../support/settings.ts';
import { eventually } from '../support/wait.ts';
import { deployAndStart, deployWrite, inboxKinds, outside, owner, person, tale } from './writes-world.ts';

export function approvalCases() {
  describe('approvals', () => {
    beforeAll(() => setPolicy(owner, 'approval_policy', { rules: [] }));

    test('a write waits; the person sees the exact call, and that call is sent once', async () => {
      const member = await tale.addMember('member');
      await deployWrite('refund', { amount: 40, nonce: '{{ Math.random() }}' });
      const { runId, ...waiting } = await owner.call('run_deployed', { name: 'refund' });
      expect(waiting).toMatchObject({ status: 'waiting', waitingFor: 'approval' });
      const request = await pendingOf(owner, runId);
      expect(request).toMatchObject({
        kind: 'approval',
        type: 'http.send',
        nodeId: 'send',
        input: { body: { amount: 40 } },
      });
      expect(await inboxKinds(member)).toEqual(['approval.requested']);

      const path = `/api/v1/approvals/${request.id}/decision`;
      expect((await owner.post(path, { decision: 'approve' })).status).toBe(403);
      for (const method of ['GET', 'HEAD'])
        for (const link of [path, `/inbox/${request.id}`]) await person.request(method, `${link}?decision=approve`);
      expect((await person.post(path, { decision: 'resend' })).status).toBe(400);
      expect((await pendingOf(owner, runId)).id).toBe(request.id);
      expect(outside.count('/refund')).toBe(0);

      const twice = await Promise.all([1, 2].map(() => person.post(path, { decision: 'approve' })));
      expect(twice.map(({ status }) => status).sort((a, b) => a - b)).toEqual([200, 409]);
      expect((await ended(owner, runId)).effects).toMatchObject([{ node: 'send', input: request.input }]);
      expect(outside.bodies('/refund')).toEqual([request.input.body]);

      const audited = async () => (await ok(owner.get(`/api/v1/audit/events?subjectId=${request.id}`))).events;
      const named = [{ names: { [request.id]: 'refund', [runId]: 'refund' } }];
      expect(await audited()).toMatchObject(named);
      await ok(owner.delete(`/api/v1/runs/${runId}`));
      expect(await audited()).toMatchObject(named);
    });

    test('a reminder passes over the starter, who may not approve', async () => {
      const [starter, other] = [await tale.addMember('member'), await tale.addMember('member')];
      await owner.deploy(documentOf('reminded', [outside.write('send', '/reminded')], { runBy: 'members' }));
      const { runId } = await starter.call('run_deployed', { name: 'reminded' });
      await pendingOf(owner, runId);
      await tale.sql('UPDATE run_requests SET remind_at = now() WHERE run_id = $1', [runId]);
      await eventually(async () => (await inboxKinds(other)).includes('request.reminder'));
      expect(await inboxKinds(starter)).toEqual([]);
      await owner.call('cancel_run', { runId });
    });

    test("it shows the credential's base URL, and is asked for again if that changes meanwhile", async () => {
      const baseUrlOf = (path: string) => `http://${outside.host}/${path}`;
      const credential = { name: 'bank', kind: 'bearer', baseUrl: baseUrlOf('trial'), secret: 'the-bank-token' };
      await ok(owner.post('/api/v1/credentials', credential));
      const pay = { id: 'pay', type: 'http.send', credential: 'bank', input: { method: 'POST', url: '/pay' } };
      const runId = await deployAndStart('moved', [pay]);
      expect(await pendingOf(owner, runId)).toMatchObject({ credential: 'bank', baseUrl: baseUrlOf('trial') });

      await ok(owner.patch('/api/v1/credentials/bank', { baseUrl: baseUrlOf('real') }));
      await decide(person, runId, 'approve');
      expect(await pendingOf(owner, runId)).toMatchObject({ baseUrl: baseUrlOf('real') });
      expect(outside.count('/real/pay')).toBe(0);
      await decide(person, runId, 'approve');
      expect((await ended(owner, runId)).status).toBe('success');
      expect(['/trial/pay', '/real/pay'].map(outside.count)).toEqual([0, 1]);
    });

    test('a rejection fails the run, in a child too, and a cancel withdraws the request', async () => {
      await deployWrite('rejected');
      await owner.deploy(documentOf('refunding', [{ id: 'child', type: 'subautomation', automation: 'rejected' }]));
      const parentId = await startRun(owner, 'refunding');
      const { runId } = await decide(person, parentId, 'reject', { reason: 'Too much' });
      expect(await ended(owner, runId)).toMatchObject({ status: 'failed', failureCode: 'approval_rejected' });
      expect(await ended(owner, parentId)).toMatchObject({
        status: 'failed',
        detail: expect.stringContaining('Too much'),
      });

      const cancelled = await pendingOf(owner, await startRun(owner, 'rejected'));
      await owner.call('cancel_run', { runId: cancelled.runId });
      expect((await person.post(`/api/v1/approvals/${cancelled.id}/decision`, { decision: 'approve' })).status).toBe(
        409,
      );
      expect(outside.count('/rejected')).toBe(0);
    });

    test('last in a branch, in a loop of three and behind a false condition: one, three and no requests', async () => {
      const runId = await deployAndStart('guarded', [
        outside.write('never', '/guarded', 'never', { when: 'input.no' }),
        outside.write('loop', '/guarded', { item: '{{ item }}' }, { forEach: '{{ [1, 2, 3] }}' }),
        outside.write('last', '/guarded', { item: 4 }, { when: '!input.no' }),
      ]);
      for (const item of [1, 2, 3, 4]) {
        expect((await pendingOf(owner, runId)).input.body).toEqual({ item });
        expect(outside.count('/guarded')).toBe(item - 1);
        await decide(person, runId, 'approve');
      }
      expect((await ended(owner, runId)).status).toBe('success');
      expect(await tale.sql('SELECT 1 FROM run_requests WHERE run_id = $1', [runId])).toHaveLength(4);
    });

    test('a grant lifts the approval for one automation, every admin is told, and a revoke restores it', async () => {
      const admin = await tale.addMember('admin');
      for (const name of ['granted', 'ungranted']) await deployWrite(name);
      const change = (act: string, types = ['http.send']) => ({
        kind: 'automation-approval',
        id: 'granted',
        op: 'act',
        act,
        args: { types },
      });
      const plan = await owner.call('plan_settings', { changes: [change('grant')] });
      expect(plan.changes[0]).toMatchObject({ effects: ['removes-human-approval'], risk: 'critical' });
      expect(
        (await owner.call('plan_settings', { changes: [change('grant', ['task.comment'])] })).changes[0].refusal.code,
      ).toBe('APPROVAL_ALLOWANCE_INVALID');
      await applySettings(owner, change('grant'));
      expect(await inboxKinds(admin)).toEqual(['approval.lifted']);
      expect(
        (await owner.call('get_settings', { kinds: ['automation-approval'], ids: ['granted'] })).resources[0].config,
      ).toMatchObject({
        allowed: ['http.send'],
        used: ['http.send'],
        requiredByPolicy: ['http.send'],
      });
      expect((await owner.call('run_deployed', { name: 'granted' })).status).toBe('success');
      expect((await owner.call('run_deployed', { name: 'ungranted' })).waitingFor).toBe('approval');
      await applySettings(owner, change('revoke'));
      expect((await owner.call('run_deployed', { name: 'granted' })).waitingFor).toBe('approval');
    });

    test('a rule for an action beats one for its connector, and a rule that matches nothing is refused', async () => {
      const planOf = async (...rules: object[]) =>
        (await owner.call('plan_settings', { changes: [policyChange('approval_policy', { rules })] })).changes[0];
      const rules = [
        { action: 'automation.save_position', decision: 'require_approval' },
        { action: 'automation.mark_seen', decision: 'require_approval' },
        { connector: 'automation', decision: 'auto_approve' },
      ];
      expect((await planOf(...rules)).effects).toEqual([]);
      expect((await planOf({ connector: 'http', decision: 'auto_approve' })).effects).toEqual([
        'removes-human-approval',
      ]);
      expect((await planOf({ action: 'task.coment', decision: 'require_approval' })).refusal.code).toBe(
        'SETTINGS_INVALID',
      );
      await setPolicy(owner, 'approval_policy', { rules });
      const runId = await deployAndStart('saving', [
        { id: 'save', type: 'automation.save_position', input: { key: 'k', value: 1, revision: '0' } },
      ]);
      await decide(person, runId, 'approve');
      expect((await ended(owner, runId)).output).toMatchObject({ saved: true });
    });
  });
}
