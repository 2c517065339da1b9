import type { Client } from '../support/client.ts';
import { documentOf } from '../support/documents.ts';
import { Installation } from '../support/installation.ts';
import { MailServer } from '../support/mail-server.ts';

export type Member = Awaited<ReturnType<Installation['addMember']>>;

export const mail = new MailServer('', { disabledCommands: ['STARTTLS', 'AUTH'] });

export let tale: Installation;
export let owner: Client;
export let insider: Member, outsider: Member, reader: Member;
export let open: string, closed: string;

export const newProject = async (fields: object) => (await owner.post('/api/v1/projects', fields)).body.id;
export const newTask = async (projectId: string, fields = {}) =>
  (await owner.post(`/api/v1/projects/${projectId}/tasks`, { title: 'Task', ...fields })).body;
export const inboxOf = async (client: Client, query = '') =>
  (await client.get(`/api/v1/notifications${query}`)).body.notifications;

export async function pagesOf(client: Client, path: string, field: string) {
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
export async function step(
  type: string,
  input: object,
  { projectId, ...node }: { projectId?: string; forEach?: string } = {},
) {
  const name = `step-${deployed++}`;
  await owner.deploy(documentOf(name, [{ id: 'only', type, input, ...node }]), { projectId });
  const { answer } = await owner.attempt('run_deployed', { name });
  return answer.error ?? answer.output;
}

export async function start() {
  const { port } = await mail.start();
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
}
export async function stop() {
  await tale.close();
  await mail.close();
}
