import { describe, expect, test } from '@jest/globals';
import { ended } from '../support/runs.ts';
import { applySettings, setPolicy } from '../support/settings.ts';
import { deployStep, runStep } from '../support/steps.ts';
import { eventually } from '../support/wait.ts';
import { calls, ok, world } from './world.ts';

export const reviewer = (taskId: string, reviewerAgentId: string) => ({
  kind: 'task-review-context',
  op: 'set',
  config: { projectId: world.projectId, taskId, reviewerAgentId, enabled: true },
});

/** The task and its comments, once this many runs have ended on it. */
async function afterRuns(taskId: string, count: number) {
  const get = (rest = '') => ok(world.owner.get(`/api/v1/tasks/${taskId}${rest}`));
  const runs = await eventually(async () => {
    const { agentRuns } = await get('/agent-runs');
    return agentRuns.filter(({ finishedAt }) => finishedAt).length === count && agentRuns;
  });
  return { ...(await get()), ...(await get('/comments')), runs };
}

export function taskCases() {
  describe('a task', () => {
    test('goes from its agent to its reviewer, back with changes, and to a person once approved', async () => {
      const { owner, model } = world;
      const [worker, critic] = [await world.addAgent({ name: 'Worker' }), await world.addAgent({ name: 'Critic' })];
      const { id: taskId } = await world.addTask();
      await applySettings(owner, reviewer(taskId, critic.id));
      model.script(
        'First draft.',
        calls('submit_review', { verdict: 'maybe' }),
        calls('submit_review', { verdict: 'changes_requested', summary: 'Too short.' }),
      );
      const { output } = await runStep(owner, 'task.start_agent', { taskId, agentId: worker.id, feedback: 'Be kind.' });
      expect(output).toMatchObject({ started: true, taskId, agentId: worker.id, taskStatus: 'in_progress' });
      expect(await afterRuns(taskId, 2)).toMatchObject({
        status: 'todo',
        comments: [
          { author: { type: 'agent', name: 'Worker' }, body: 'First draft.' },
          { body: expect.stringContaining('Too short.') },
        ],
      });
      expect(model.chats[0].prompt).toMatch(/Refund order 7[^]*Be kind\./);
      expect(model.chats[1].prompt).toContain('First draft.');
      const read = await runStep(owner, 'task.get', { taskId, agentRunId: output.runId });
      expect(read.output.agentRun).toMatchObject({ status: 'success', text: 'First draft.' });

      model.script('Second draft.', calls('submit_review', { verdict: 'approved', summary: 'Good.' }));
      expect((await ok(owner.post(`/api/v1/tasks/${taskId}/agent-runs`))).agentId).toBe(worker.id);
      const { status, runs } = await afterRuns(taskId, 4);
      expect([status, runs[0].verdict]).toEqual(['in_review', 'approved']);
      expect(await ok(owner.post(`/api/v1/tasks/${taskId}/agent-runs`))).toMatchObject({
        started: false,
        reason: 'in_review',
      });
      const { changes } = await owner.call('plan_settings', { changes: [reviewer(taskId, worker.id)] });
      expect(changes[0].refusal.code).toBe('SETTINGS_INVALID');
    });

    test('has one agent at a time; a failure is told on it; a review without a verdict fails once', async () => {
      const { owner, model } = world;
      const { id: taskId } = await world.addTask();
      let release: () => void;
      const held = new Promise<void>((resolve) => (release = resolve));
      model.script(() => held.then(() => ({ ending: 'refused' })));
      const starts = await Promise.all([1, 2, 3].map(() => ok(owner.post(`/api/v1/tasks/${taskId}/agent-runs`))));
      expect(starts.map(({ reason }) => reason ?? 'started').sort((a, b) => a.localeCompare(b))).toEqual([
        'already_running',
        'already_running',
        'started',
      ]);
      release();
      expect(await afterRuns(taskId, 1)).toMatchObject({
        status: 'todo',
        comments: [{ body: expect.stringContaining('refused') }],
      });

      await applySettings(owner, reviewer(taskId, 'standard'));
      await ok(owner.patch(`/api/v1/tasks/${taskId}`, { status: 'in_review' }));
      expect(await afterRuns(taskId, 2)).toMatchObject({
        status: 'in_review',
        runs: [{ kind: 'review', status: 'failed' }, { kind: 'work' }],
      });
    });

    test("a secret in its description reaches no view of the agent's run, and no setting", async () => {
      const { owner, person, model, projectId } = world;
      const key = `ghp_${'b2'.repeat(18)}`;
      const fields = { title: 'Rotate it', description: `This one leaked: ${key}` };
      const { id: taskId } = await ok(person.post(`/api/v1/projects/${projectId}/tasks`, fields));
      model.script(calls('task_get', { taskId }), 'Rotated.');
      const { runId } = await ok(owner.post(`/api/v1/tasks/${taskId}/agent-runs`));
      await afterRuns(taskId, 1);
      const shown = JSON.stringify([
        await owner.call('get_run', { runId, detail: ['input', 'trace', 'effects'] }),
        await owner.call('get_run_node', { runId, node: 'agent' }),
        await owner.call('get_settings', { kinds: ['task-instructions'], ids: [`${projectId}/${taskId}`] }),
        await ok(owner.get('/api/v1/audit/events')),
      ]);
      expect(shown).toContain('This one leaked: [redacted]');
      expect(shown).not.toContain(key);
    });

    test('review_policy keeps work and review apart', async () => {
      const { owner } = world;
      await setPolicy(owner, 'review_policy', { requireIndependentReviewer: true });
      const [reviewed, worked] = [await world.addTask(), await world.addTask()];
      await applySettings(owner, reviewer(reviewed.id, 'standard'));
      expect((await owner.post(`/api/v1/tasks/${reviewed.id}/agent-runs`)).body.code).toBe('REVIEWER_NOT_INDEPENDENT');
      await ok(owner.post(`/api/v1/tasks/${worked.id}/agent-runs`));
      await afterRuns(worked.id, 1);
      const { changes } = await owner.call('plan_settings', { changes: [reviewer(worked.id, 'standard')] });
      expect(changes[0].refusal.code).toBe('REVIEWER_NOT_INDEPENDENT');
      await setPolicy(owner, 'review_policy', { requireIndependentReviewer: false });
    });

    test('while task_automation is off, a run starts no agent on it, and a person still can', async () => {
      const { owner } = world;
      const { id: taskId, status } = await world.addTask();
      await setPolicy(owner, 'task_automation', { enabled: false });
      try {
        const { output } = await runStep(owner, 'task.start_agent', { taskId });
        expect(output).toMatchObject({ started: false, runId: null, reason: 'paused', taskStatus: status });
        expect((await ok(owner.post(`/api/v1/tasks/${taskId}/agent-runs`))).started).toBe(true);
        await afterRuns(taskId, 1);
      } finally {
        await setPolicy(owner, 'task_automation', { enabled: true });
      }
    });

    test('neither a webhook nor a member who is not its assignee starts an agent on it', async () => {
      const { owner } = world;
      const { id: taskId } = await world.addTask();
      expect((await (await world.tale.addMember('member')).post(`/api/v1/tasks/${taskId}/agent-runs`)).status).toBe(
        403,
      );
      const name = await deployStep(owner, 'task.start_agent', { taskId });
      const { token } = await owner.call('set_trigger', { name, trigger: { kind: 'webhook' } });
      const { runId } = await ok(owner.post(`/api/automations/webhook/${token}`, {}));
      expect((await ended(owner, runId)).error.failure.reason).toBe('TASK_AGENT_BARRED');
    });
  });
}
