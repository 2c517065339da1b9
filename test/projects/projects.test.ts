import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import pg from 'pg';
import { SMTPServer } from 'smtp-server';
import type { Client } from '../support/client.ts';
import { documentOf } from '../support/documents.ts';
import { Installation } from '../support/installation.ts';
import { applySettings } from '../support/settings.ts';
import { signIn } from '../support/sign-in.ts';
import { eventually } from '../support/wait.ts';

type Member = Awaited<ReturnType<Installation['addMember']>>;

const emails: { to: string[]; source: string }[] = [];
/** The reply code for the next try at each address. */
const rejections = new Map<string, number>();
const smtp = new SMTPServer({
  disabledCommands: ['STARTTLS', 'AUTH'],
  disableReverseLookup: true,
  closeTimeout: 1,
  onRcptTo({ address }, _session, done) {
    const responseCode = rejections.get(address);
    done(rejections.delete(address) ? Object.assign(new Error('Not now'), { responseCode }) : undefined);
  },
  onData(stream, { envelope }, done) {
    void text(stream).then((source) => {
      emails.push({ to: envelope.rcptTo.map(({ address }) => address), source });
      done();
    });
  },
});

let tale: Installation;
let owner: Client;
let insider: Member, outsider: Member, reader: Member;
let open: string, closed: string;

const newProject = async (fields: object) => (await owner.post('/api/v1/projects', fields)).body.id;
const newTask = async (projectId: string, fields = {}) =>
  (await owner.post(`/api/v1/projects/${projectId}/tasks`, { title: 'Task', ...fields })).body;
const inboxOf = async (client: Client, query = '') =>
  (await client.get(`/api/v1/notifications${query}`)).body.notifications;

async function pagesOf(client: Client, path: string, field: string) {
  const items = [];
  for (let cursor = ''; cursor !== null;) {
    const { body } = await client.get(`${path}${cursor && `&cursor=${cursor}`}`);
    items.push(...body[field]);
    cursor = body.nextCursor;
  }
  return items;
}

let deployed = 0;
/** Runs one node live, and gives its output or, if it fails, its error. */
async function step(
  type: string,
  input: object,
  { projectId, ...node }: { projectId?: string; forEach?: string } = {},
) {
  const name = `step-${deployed++}`;
  await owner.deploy(documentOf(name, [{ id: 'only', type, input, ...node }]), { projectId });
  const { answer } = await owner.attempt('run_deployed', { name });
  return answer.error ?? answer.output;
}

beforeAll(async () => {
  await once(smtp.listen(0, '127.0.0.1'), 'listening');
  smtp.on('error', () => {});
  const { port } = smtp.server.address() as any;
  tale = await Installation.start({ SMTP_URL: `smtp://127.0.0.1:${port}`, SMTP_FROM: 'Tale <tale@example.com>' });
  owner = tale.owner;
  [insider, outsider, reader] = [
    await tale.addMember('editor'),
    await tale.addMember('editor'),
    await tale.addMember('member'),
  ];
  await tale.sql(`INSERT INTO teams (id, organization_id, name) SELECT 'team_a', id, 'A' FROM organizations`);
  await tale.sql(`INSERT INTO team_members VALUES ('team_a', $1)`, [insider.id]);
  open = await newProject({ name: 'Open' });
  closed = await newProject({ name: 'closed 100%', teamIds: ['team_a'] });
});
afterAll(async () => {
  await tale.close();
  await new Promise<void>((resolve) => smtp.close(resolve));
});

describe('projects', () => {
  test('lists hold what the caller can read, by name, with what is installed', async () => {
    const automation = { version: 1, name: 'installed', nodes: [{ id: 'a', type: 'transform', code: 'return 1;' }] };
    await owner.call('save_automation', { automation, projectId: closed });
    expect((await insider.call('list_projects')).projects).toEqual([
      { id: closed, name: 'closed 100%', archived: false, writable: true, automations: ['installed'] },
      { id: open, name: 'Open', archived: false, writable: true, automations: [] },
    ]);
    expect((await reader.call('list_projects')).projects).toMatchObject([{ id: open, writable: false }]);
    expect((await owner.call('list_projects', { query: '%' })).projects).toMatchObject([{ id: closed }]);
    expect(await pagesOf(owner, '/api/v1/projects?limit=1', 'projects')).toMatchObject([{ id: closed }, { id: open }]);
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
      const named = await client.call('get_settings', { kinds: ['task-instructions'], ids: [`${closed}/${task.id}`] });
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
    expect((await owner.post(`/api/v1/tasks/${task.id}/comments`, { body: 'Hi' })).body.code).toBe('PROJECT_ARCHIVED');
    expect((await step('task.update_status', { taskId: task.id, status: 'todo' })).message).toContain('archived');
    await insider.patch(`/api/v1/projects/${id}`, { archived: false });
    expect((await newTask(id)).number).toBe(2);
  });
});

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

describe('task actions', () => {
  test('upsert makes one task of an outside item, and a repeat keeps what people did', async () => {
    const item = { projectId: open, externalSystem: 'github', externalId: '界'.repeat(2000), title: ' Bug ' };
    const racing = await Promise.all([1, 2, 3].map(() => step('task.upsert', item)));
    expect(racing.filter(({ created }) => created)).toMatchObject([{ title: 'Bug' }]);
    const [{ taskId }] = racing;
    await owner.patch(`/api/v1/tasks/${taskId}`, { status: 'in_review' });
    await step('task.upsert', { ...item, description: `For @${reader.email}`, externalIssue: { labels: ['bug'] } });
    await step('task.upsert', {
      ...item,
      title: 'Renamed',
      description: 'Later',
      externalUrl: 'https://example.com/1',
    });
    expect(await step('task.get', { taskId })).toEqual({
      ...item,
      taskId,
      title: 'Renamed',
      status: 'in_review',
      description: `For @${reader.email}`,
      descriptionText: 'For @member',
      externalUrl: 'https://example.com/1',
    });
    expect((await owner.get(`/api/v1/tasks/${taskId}`)).body.externalIssue).toEqual({ labels: ['bug'] });
  });

  test('a run reaches its own project and those without teams, whoever started it', async () => {
    const { id: taskId } = await newTask(closed);
    const item = { projectId: closed, externalSystem: 'a', externalId: 'b', title: 'c' };
    const calls = {
      'task.get': { taskId },
      'task.list': { projectId: closed },
      'task.comment': { taskId, body: 'Hi' },
      'task.upsert': item,
    };
    for (const [type, input] of Object.entries(calls)) {
      expect((await step(type, input, { projectId: open })).message).toContain('no such');
    }
    const { messageId } = await step('task.comment', { taskId, body: 'Hi' }, { projectId: closed });
    const { comments } = (await owner.get(`/api/v1/tasks/${taskId}/comments`)).body;
    expect(comments).toMatchObject([{ id: messageId, author: { type: 'workflow' } }]);
    expect((await step('task.list', { projectId: open }, { projectId: closed })).tasks).not.toEqual([]);
  });

  test('list filters by time and goes on from `next`', async () => {
    const projectId = await newProject({ name: 'Listed' });
    for (const title of ['one', 'two', 'three']) await newTask(projectId, { title });
    await tale.sql(
      `UPDATE tasks SET created_at = '2027-01-01Z'::timestamptz + (number - 1) * interval '24 hours' WHERE project_id = $1`,
      [projectId],
    );
    const first = await step('task.list', { projectId, order: 'oldest', limit: 2 });
    expect(first).toMatchObject({
      tasks: [{ number: 1, createdAt: '2027-01-01T00:00:00.000Z' }, { number: 2 }],
      hasMore: true,
    });
    const rest = await step('task.list', { projectId, order: 'oldest', after: first.next });
    expect(rest).toMatchObject({ tasks: [{ title: 'three' }], hasMore: false, next: null });
    const between = await step('task.list', {
      projectId,
      createdSince: '2027-01-02',
      createdBefore: Date.UTC(2027, 0, 3),
    });
    expect(between.tasks).toMatchObject([{ title: 'two' }]);
    expect((await step('task.list', { projectId, createdSince: '02/01/2027' })).message).toContain('createdSince');
    expect((await step('task.comment', { taskId: first.tasks[0].taskId, body: 'a\0b' })).message).toContain(
      'body holds NUL',
    );
  });
});

describe('notifications', () => {
  const emailsTo = (member: Member) => emails.filter(({ to }) => to.includes(member.email));

  test('notify.member fills the inbox, signals it, and sends one email in which the title stays text', async () => {
    const member = await tale.addMember('member');
    const listener = new pg.Client(tale.databaseConfig);
    const signals: string[] = [];
    await listener.connect();
    await listener.on('notification', ({ payload }) => signals.push(payload)).query('LISTEN tale');
    const notice = { title: 'Low stock\r\nBcc: other@example.com', message: 'Order more.', link: '/runs' };
    const { delivered } = await step('notify.member', {
      to: [member.email.toUpperCase(), member.id, 'run-starter'],
      ...notice,
    });
    expect(delivered).toMatchObject([{ userId: member.id }, { userId: member.id }, { to: 'run-starter' }]);
    expect(await inboxOf(member)).toMatchObject([{ ...notice, readAt: null }]);
    await eventually(() => signals.some((signal) => signal.startsWith('inbox ') && signal.endsWith(member.id)));
    await listener.end();
    const { to, source } = await eventually(() => emailsTo(member)[0]);
    const [headers] = source.split('\r\n\r\n');
    expect(to).toEqual([member.email]);
    expect(headers).toContain('From: Tale <tale@example.com>');
    expect(headers).not.toMatch(/^Bcc:/im);
    expect(source).toContain(`${tale.server.url}/runs`);
  });

  test('a bad recipient, a foreign link or the 101st message fails the call and tells nobody', async () => {
    const member = await tale.addMember('member');
    const stranger = await tale.addMember('member', 'other');
    const call = { to: [member.id], title: 'Hi' };
    expect((await step('notify.member', { ...call, to: [member.id, stranger.email] })).message).toContain('no member');
    for (const link of ['//example.com', 'javascript:void(0)']) {
      expect((await step('notify.member', { ...call, link })).message).toContain('link');
    }
    expect(await inboxOf(member)).toEqual([]);
    const crowd = await tale.sql(
      `WITH crowd AS (INSERT INTO people (id, email, name, password_hash) SELECT 'usr_' || n, n || '@example.com', n, '' FROM generate_series(1, 19) n RETURNING id)
       INSERT INTO memberships SELECT o.id, crowd.id, 'member' FROM crowd, organizations o WHERE slug = 'default' RETURNING person_id AS id`,
    );
    const to = [member.id, ...crowd.map(({ id }) => id)];
    const { message } = await step(
      'notify.member',
      { to, title: 'Item {{ item }}' },
      { forEach: '{{ [1, 2, 3, 4, 5, 6] }}' },
    );
    expect(message).toContain('at most 100');
    await tale.sql('DELETE FROM pending_emails');

    const [newest, ...older] = await pagesOf(member, '/api/v1/notifications?limit=2', 'notifications');
    expect([newest.title, older.length]).toEqual(['Item 5', 4]);
    await reader.post('/api/v1/notifications/read', { ids: older.map(({ id }) => id) });
    expect((await member.post('/api/v1/notifications/read', { ids: [newest.id] })).body).toEqual({ unread: 4 });
    expect(await inboxOf(member, '?unread=true')).toEqual(older);
    await member.post('/api/v1/notifications/read');
    expect((await member.get('/api/v1/notifications/unread')).body).toEqual({ unread: 0 });
  });

  test('an email that is put off is sent again, and one that is rejected for good is dropped', async () => {
    const [busy, gone] = [await tale.addMember('member'), await tale.addMember('member')];
    rejections.set(busy.email, 451).set(gone.email, 550);
    await step('notify.member', { to: [busy.id, gone.id], title: 'Hi' });
    const pending = () => tale.sql('SELECT attempts FROM pending_emails');
    await eventually(async () => rejections.size === 0 && (await pending()).length === 1);
    await tale.sql('UPDATE pending_emails SET due_at = now()');
    await eventually(async () => (await pending()).length === 0);
    expect([emailsTo(busy).length, emailsTo(gone).length]).toEqual([1, 0]);
  });
});
