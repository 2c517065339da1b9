import { describe, expect, test } from '@jest/globals';
import pg from 'pg';
import { documentOf } from '../support/documents.ts';
import { signIn } from '../support/sign-in.ts';
import { eventually } from '../support/wait.ts';
import { inboxOf, mail, type Member, pagesOf, reader, step, tale } from './world.ts';

/** Does not wait the two minutes: to the queue, the job looks lost. */
async function sendPutOffEmail() {
  const pending = () => tale.sql(`SELECT holder FROM pending_jobs WHERE subject = 'email'`);
  await eventually(async () => JSON.stringify(await pending()) === '[{"holder":null}]');
  await tale.sql(`UPDATE pending_jobs SET ticket = gen_random_uuid(), free_at = now() WHERE subject = 'email'`);
  await eventually(async () => (await pending()).length === 0);
}

export function notificationCases() {
  describe('notifications', () => {
    const emailsTo = (member: Member) => mail.to(member.email);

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
    });

    test('a bad recipient, a foreign link or the 101st message fails the call and tells nobody', async () => {
      const member = await tale.addMember('member');
      const stranger = await tale.addMember('member', 'other');
      const call = { to: [member.id], title: 'Hi' };
      expect((await step('notify.member', { ...call, to: [member.id, stranger.email] })).message).toContain(
        'no member',
      );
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
      await tale.sql('DELETE FROM pending_jobs WHERE subject = $1', ['email']);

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
      mail.rejections.set(busy.email, 451).set(gone.email, 550);
      await step('notify.member', { to: [busy.id, gone.id], title: 'Hi' });
      await eventually(() => mail.rejections.size === 0);
      await sendPutOffEmail();
      expect([emailsTo(busy).length, emailsTo(gone).length]).toEqual([1, 0]);
    });

    test('an email that was put off is not sent to someone who was disabled meanwhile', async () => {
      const member = await tale.addMember('member');
      mail.rejections.set(member.email, 451);
      await step('notify.member', { to: [member.id], title: 'Hi' });
      await eventually(() => !mail.rejections.has(member.email));
      await (await signIn(tale)).patch(`/api/v1/members/${member.id}`, { role: 'disabled' });
      await sendPutOffEmail();
      expect(emailsTo(member)).toEqual([]);
    });

    test.each([
      ['/runs?status=failed#top', '/runs?status=failed&org=second#top'],
      [undefined, '/inbox?tab=notifications&org=second'],
      ['https://example.com/stock?id=1', 'https://example.com/stock?id=1'],
    ])('an email names its organization, and the link %s becomes %s', async (link, expected) => {
      const admin = await tale.addMember('admin', 'second');
      const input = { to: [admin.id], title: 'Hi', link };
      await admin.deploy(documentOf('tells', [{ id: 'tell', type: 'notify.member', input }]));
      await admin.call('run_deployed', { name: 'tells' });
      const { source } = await eventually(() => emailsTo(admin)[0]);
      expect(source).toContain(`\r\n${new URL(expected, tale.server.url).href}\r\n\r\nOrganization: second`);
    });
  });
}
