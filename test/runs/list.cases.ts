import { describe, expect, test } from '@jest/globals';
import { single } from '../support/documents.ts';
import { codeOf, owner } from './world.ts';

export function listCases() {
  describe('listing', () => {
    test('pages newest first, and filters', async () => {
      await owner.deploy(single('listed', 'if (input.value.fail) throw new Error("no"); return 1;'));
      const ids: string[] = [];
      for (const fail of [false, true, false, true, false])
        ids.unshift((await owner.attempt('run_deployed', { name: 'listed', input: { fail } })).answer.runId);
      const first = await owner.call('list_runs', { name: 'listed', limit: 3 });
      const second = await owner.call('list_runs', { name: 'listed', cursor: first.nextCursor });
      expect([...first.runs, ...second.runs].map(({ runId }) => runId)).toEqual(ids);
      expect(second.nextCursor).toBeNull();
      const failed = await owner.call('list_runs', { name: 'listed', statuses: ['failed', 'cancelled'] });
      expect(failed.runs).toMatchObject([ids[1], ids[3]].map((id) => ({ id, failureCode: 'node_error' })));
      expect((await owner.call('list_runs', { name: 'listed', mode: 'mock' })).runs).toEqual([]);
      expect(await codeOf('list_runs', { cursor: 'nonsense' })).toBe('INVALID_CURSOR');

      const rest = await owner.get('/api/v1/automations/listed/runs?status=success&include=output&limit=2');
      expect(rest.body).toMatchObject({ runs: [{ id: ids[0], output: 1 }, { id: ids[2] }], isDone: false });
      expect((await owner.get(`/api/v1/runs/${ids[0]}?fields=status,output`)).body).toEqual({
        status: 'success',
        output: 1,
      });
      expect((await owner.get('/api/v1/runs?status=done')).body.code).toBe('INVALID_QUERY');

      const { summary, series, topAutomations } = await owner.call('get_automation_metrics');
      expect(topAutomations.find(({ name }) => name === 'listed')).toMatchObject({
        total: 5,
        success: 3,
        failed: 2,
        successRate: 0.6,
      });
      expect(series).toHaveLength(7);
      expect(series.reduce((sum, { total }) => sum + total, 0)).toBe(summary.total);
    });
  });
}
