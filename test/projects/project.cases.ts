import { describe, expect, test } from '@jest/globals';
import { closed, insider, newProject, newTask, open, outsider, owner, pagesOf, reader, step, tale } from './world.ts';

export function projectCases() {
  describe('projects', () => {
    test('lists hold what the caller can read, by name, with what is installed', async () => {
      const automation = { version: 1, name: 'installed', nodes: [{ id: 'a', type: 'transform', code: 'return 1;' }] };
      await owner.call('save_automation', { automation, projectId: closed });
      // Other tests add projects of their own.
      const ours = (projects: any[]) => projects.filter(({ id }) => id === open || id === closed);
      expect(ours((await insider.call('list_projects')).projects)).toEqual([
        { id: closed, name: 'closed 100%', archived: false, writable: true, automations: ['installed'] },
        { id: open, name: 'Open', archived: false, writable: true, automations: [] },
      ]);
      expect(ours((await reader.call('list_projects')).projects)).toMatchObject([{ id: open, writable: false }]);
      expect((await owner.call('list_projects', { query: '%' })).projects).toMatchObject([{ id: closed }]);
      expect(ours(await pagesOf(owner, '/api/v1/projects?limit=1', 'projects'))).toMatchObject([
        { id: closed },
        { id: open },
      ]);
    });

    test('to other teams and other organizations, a project and its tasks look absent', async () => {
      const task = await newTask(closed);
      for (const client of [outsider, await tale.addMember('owner', 'other')]) {
        const answers = await Promise.all([
          client.get(`/api/v1/projects/${closed}`),
          client.patch(`/api/v1/projects/${closed}`, { archived: true }),
          client.get(`/api/v1/projects/${closed}/tasks`),
          client.post(`/api/v1/projects/${closed}/tasks`, { title: 'Mine' }),
          client.get(`/api/v1/tasks/${task.id}`),
          client.patch(`/api/v1/tasks/${task.id}`, { status: 'done' }),
          client.get(`/api/v1/tasks/${task.id}/comments`),
          client.post(`/api/v1/tasks/${task.id}/comments`, { body: 'Hello' }),
        ]);
        expect(answers.map(({ status }) => status)).toEqual(Array(8).fill(404));
        const listed = await client.call('get_settings', { kinds: ['project-instructions'] });
        const named = await client.call('get_settings', {
          kinds: ['task-instructions'],
          ids: [`${closed}/${task.id}`],
        });
        expect([JSON.stringify(listed).includes(closed), named.resources]).toEqual([false, []]);
      }
      expect((await insider.get(`/api/v1/projects/${closed}`)).body).toMatchObject({
        teams: [{ name: 'A' }],
        taskCounts: { backlog: 1 },
      });
    });

    test('an editor names only their own teams, and only an admin changes them', async () => {
      const fields = { name: 'Ours', teamIds: ['team_a'] };
      expect((await outsider.post('/api/v1/projects', fields)).body.code).toBe('TEAM_NOT_FOUND');
      const path = `/api/v1/projects/${(await insider.post('/api/v1/projects', fields)).body.id}`;
      expect((await insider.patch(path, { teamIds: [] })).status).toBe(403);
      expect((await owner.patch(path, { teamIds: ['team_none'] })).status).toBe(404);
      expect((await outsider.get(path)).status).toBe(404);
      await owner.patch(path, { teamIds: [] });
      expect((await outsider.get(path)).status).toBe(200);
    });

    test('an archived project is read but not changed until it is restored', async () => {
      const id = await newProject({ name: 'Shelved' });
      const task = await newTask(id);
      await insider.patch(`/api/v1/projects/${id}`, { archived: true });
      expect((await owner.call('list_projects', { query: 'shelved' })).projects).toEqual([]);
      expect((await owner.get('/api/v1/projects?query=shelved&includeArchived=true')).body.projects).toMatchObject([
        { writable: false },
      ]);
      expect((await newTask(id)).code).toBe('PROJECT_ARCHIVED');
      expect((await owner.post(`/api/v1/tasks/${task.id}/comments`, { body: 'Hi' })).body.code).toBe(
        'PROJECT_ARCHIVED',
      );
      expect((await step('task.update_status', { taskId: task.id, status: 'todo' })).message).toContain('archived');
      await insider.patch(`/api/v1/projects/${id}`, { archived: false });
      expect((await newTask(id)).number).toBe(2);
    });
  });
}
