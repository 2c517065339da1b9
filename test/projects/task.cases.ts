import { describe, expect, test } from '@jest/globals';
import { applySettings } from '../support/settings.ts';
import { signIn } from '../support/sign-in.ts';
import {
  closed,
  inboxOf,
  insider,
  newProject,
  newTask,
  open,
  outsider,
  owner,
  pagesOf,
  reader,
  step,
  tale,
} from './world.ts';

export function taskCases() {
  describe('tasks', () => {
    test('racing tasks get their own numbers, and filtered pages hold each once', async () => {
      const id = await newProject({ name: 'Busy' });
      await Promise.all(Array.from({ length: 9 }, (_, index) => newTask(id, { status: index % 3 ? 'todo' : 'done' })));
      const all = await pagesOf(reader, `/api/v1/projects/${id}/tasks?limit=4`, 'tasks');
      expect(all.map(({ number }) => number)).toEqual([9, 8, 7, 6, 5, 4, 3, 2, 1]);
      expect(await pagesOf(reader, `/api/v1/projects/${id}/tasks?limit=2&status=done,cancelled`, 'tasks')).toHaveLength(
        3,
      );
      expect((await reader.get(`/api/v1/projects/${id}/tasks?cursor=abc`)).body.code).toBe('INVALID_CURSOR');
    });

    test.each([
      { title: ' ' },
      { title: 'a\0' },
      { status: null },
      { dueDate: '2027-02-30' },
      { dueDate: '01/02/2027' },
      { prio: 'p1' },
    ])('%j is refused with its place', async (fields) => {
      expect(await newTask(open, fields)).toMatchObject({
        code: 'INVALID_BODY',
        data: { issues: [{ path: Object.keys(fields)[0] }] },
      });
    });

    test('an assignee can read the project, is told, and may change the task; null clears a field', async () => {
      expect((await newTask(closed, { assigneeId: outsider.id })).code).toBe('TASK_ASSIGNEE_INVALID');
      const { id } = await newTask(open, { title: 'Ship', priority: 'p1', dueDate: '2027-03-01' });
      const path = `/api/v1/tasks/${id}`;
      expect((await reader.patch(path, { status: 'done' })).status).toBe(403);
      await insider.patch(path, { assigneeId: reader.id });
      expect(await inboxOf(reader)).toMatchObject([{ kind: 'task.assigned', title: 'Assigned to you: Ship' }]);
      const { body } = await reader.patch(path, { status: 'done', priority: null });
      expect(body).toMatchObject({
        title: 'Ship',
        status: 'done',
        priority: null,
        dueDate: '2027-03-01',
        assignee: { id: reader.id },
      });
    });

    test('open subtasks keep their parent open', async () => {
      const parent = await newTask(open);
      const child = await newTask(open, { parentId: parent.id });
      expect((await newTask(closed, { parentId: parent.id })).code).toBe('TASK_PARENT_INVALID');
      expect((await owner.patch(`/api/v1/tasks/${parent.id}`, { status: 'done' })).body.code).toBe(
        'TASK_HAS_OPEN_SUBTASKS',
      );
      const cancel = { taskId: parent.id, status: 'cancelled' };
      expect((await step('task.update_status', cancel)).message).toContain(`#${child.number}`);
      await owner.patch(`/api/v1/tasks/${child.id}`, { status: 'done' });
      expect(await step('task.update_status', cancel)).toEqual({ ok: true, status: 'cancelled' });
    });

    test('a mention is written out by name, and reaches only those who can read the task', async () => {
      const { id } = await newTask(closed);
      const body = `@[Old name](user:${insider.id}), @${outsider.email.toUpperCase()}. Not me@${reader.email} or @nobody@example.com`;
      const { body: comment } = await owner.post(`/api/v1/tasks/${id}/comments`, { body });
      expect(comment.bodyText).toBe(`@editor, @editor. Not me@${reader.email} or @nobody@example.com`);
      expect(comment.mentions.map((mention: any) => mention.id)).toEqual([insider.id, outsider.id]);
      expect([await inboxOf(insider), await inboxOf(outsider)]).toMatchObject([[{ kind: 'comment.mentioned' }], []]);
      expect((await insider.get(`/api/v1/tasks/${id}/comments`)).body.comments).toEqual([comment]);
    });

    test('instructions are settings: planned, applied, and closed to a key over REST', async () => {
      const { id: taskId } = await newTask(open);
      const changes = [
        { kind: 'project-instructions', op: 'set', config: { projectId: open, instructions: 'Be brief.' } },
        { kind: 'task-instructions', op: 'set', config: { projectId: open, taskId, description: 'Do it.' } },
      ];
      expect(
        (await reader.call('plan_settings', { changes })).changes.map(({ refusal }: any) => Boolean(refusal)),
      ).toEqual([true, true]);
      await applySettings(insider, ...changes);
      expect((await reader.get(`/api/v1/projects/${open}`)).body.instructions).toBe('Be brief.');
      const path = `/api/v1/tasks/${taskId}`;
      expect((await owner.patch(path, { description: 'Other' })).body.code).toBe('SIGN_IN_REQUIRED');
      expect((await reader.get(path)).body.description).toBe('Do it.');
      expect((await (await signIn(tale)).patch(path, { description: 'Other' })).body.description).toBe('Other');
    });
  });
}
