import { readFileSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { readSmtpUrl } from '../../src/email-connector/smtp-url.js';
import { ok } from '../support/client.ts';
import { documentOf } from '../support/documents.ts';
import { onServers } from '../support/installation.ts';
import { Loopback } from '../support/loopback.ts';
import { SELF_SIGNED } from '../support/mail-server.ts';
import { decide, ended, pendingOf } from '../support/runs.ts';
import { signIn } from '../support/sign-in.ts';
import { runStep } from '../support/steps.ts';
import { eventually } from '../support/wait.ts';
import { ASKS_FOR } from './user-database.ts';
import {
  database,
  mail,
  openMail,
  owner,
  PASSWORD,
  plainMail,
  postgresUrl,
  query,
  send,
  smtpUrl,
  store,
  tale,
  trusted,
} from './world.ts';

const queryWith = async (url: string) => query('SELECT 1', [], { credential: await store(url) });
const sendWith = async (url: string) => send({ to: 'any@example.com' }, { credential: await store(url) });

async function refusalOf(secret: string) {
  const kind = secret.startsWith('smtp') ? 'smtp' : 'postgres';
  const { status, body } = await owner.post('/api/v1/credentials', { name: 'refused', kind, secret });
  expect(status).toBe(400);
  expect(JSON.stringify(body)).not.toContain('Tr0ub4dor');
  return JSON.stringify(body);
}

export function credentialCases() {
  describe('the credentials of databases and mail servers', () => {
    test('parameters that name another host or a local file are refused', async () => {
      for (const name of ['host', 'hostaddr', 'port', 'service', 'passfile', 'sslkey', 'sslcert', 'sslrootcert']) {
        expect(await refusalOf(postgresUrl(`?${name}=other`))).toContain(`The parameter ${name} `);
      }
      for (const name of ['host', 'proxy', 'service', 'sendmail', 'path', 'tls.rejectUnauthorized', 'ignoreTLS']) {
        expect(await refusalOf(smtpUrl(`?${name}=other`))).toContain(`The parameter ${name} `);
      }
      expect(await refusalOf(postgresUrl('?sslmode=yes'))).toContain('verify-full');
      expect(await refusalOf(smtpUrl('?from=shop'))).toContain('one address');
      expect(await refusalOf(postgresUrl('', '%2Fsockets'))).toContain('host');
    });

    test('a URL without a sign-in may name its sender, but a password that a ? cuts is refused', async () => {
      const sent = await sendWith(`smtp://127.0.0.1:${openMail.port}?from=reports@example.com`);
      expect(sent.output.messageId).toContain('@example.com>');
      expect(await refusalOf('smtp://mailer:25?Tr0ub4dor@127.0.0.1?from=reports@example.com')).toContain(
        'percent-encoded',
      );
    });

    test('a node that names no credential, or one of another kind, is warned of', async () => {
      const step = { type: 'sql.query', input: { sql: 'SELECT 1' } };
      const nodes = [
        { id: 'none', ...step },
        { id: 'other', ...step, credential: 'mail' },
      ];
      const automation = documentOf('unconnected', nodes, { output: '{{ [nodes.none.output, nodes.other.output] }}' });
      const { warnings } = await owner.call('validate_automation', { automation });
      expect(warnings).toMatchObject(nodes.map(({ id }) => ({ code: 'CONNECTOR_NOT_CONNECTED', nodeId: id })));
    });

    test('`live` blocks a node whose credential is missing or of another kind', async () => {
      const [rows, letter] = [{ sql: 'SELECT 1' }, { to: 'ada@example.com', subject: 'Hi' }];
      const nodes = [
        { id: 'write', type: 'sql.execute', input: rows, credential: await store(postgresUrl()) },
        { id: 'mail', type: 'email.send', input: letter, credential: 'mail' },
        { id: 'other', type: 'sql.query', input: rows, credential: 'mail' },
        { id: 'absent', type: 'email.send', input: letter, credential: 'nowhere' },
      ];
      const { live } = await owner.call('validate_automation', { automation: documentOf('foreseen', nodes) });
      expect(live.map(({ blocked }) => blocked)).toEqual([
        undefined,
        undefined,
        expect.stringContaining('postgres'),
        expect.stringContaining('nowhere'),
      ]);
    });

    test('the connection test signs in, sends nothing, and names what is wrong', async () => {
      const tested = async (url: string) => ok(owner.post(`/api/v1/credentials/${await store(url)}/test`, {}));
      const before = mail.emails.length;
      for (const url of [postgresUrl(), smtpUrl(), `smtp://127.0.0.1:${openMail.port}`]) {
        expect(await tested(url)).toMatchObject({ success: true });
      }
      expect((await tested(postgresUrl('?sslmode=require'))).error).toContain('does not support SSL');
      expect((await tested(smtpUrl().replace('Tr0ub', 'Tr1ub'))).error).toContain('refused the sign-in');
      expect((await tested(smtpUrl('', openMail))).error).toContain('offers no sign-in');
      expect(mail.emails).toHaveLength(before);
    });

    test('a private address that is not listed is refused', async () => {
      const unlisted = await Loopback.start();
      expect(await refusalOf(`postgres://shop@${unlisted.host}/shop`)).toContain('TALE_ALLOW_PRIVATE_HOSTS');
      expect(await refusalOf(`smtp://${unlisted.host}`)).toContain('TALE_ALLOW_PRIVATE_HOSTS');
      unlisted.close();
    });

    test("nothing comes from the server's own PG variables", async () => {
      database.behaviour.asks = ASKS_FOR.password;
      expect((await queryWith(postgresUrl())).status).toBe('success');
      expect(database.visits.at(-1).password).toBe(PASSWORD);
      const { failure } = await queryWith(postgresUrl().replace(/:[^:]*@/, '@'));
      expect(failure).toMatchObject({ reason: 'CONNECTOR_AUTH', message: expect.stringContaining('the URL has none') });
      expect(database.visits.map(({ startup, password }) => startup + password).join()).not.toMatch(
        /of-the-server|work_mem/,
      );
    });

    test('a way of signing in that cannot be used fails the step alone', async () => {
      database.behaviour.asks = ASKS_FOR.kerberos;
      expect((await queryWith(postgresUrl())).failure.message).toContain('authentication');
      database.behaviour = { asks: ASKS_FOR.password, tls: SELF_SIGNED };
      expect((await queryWith(postgresUrl('?sslmode=require&channel_binding=require'))).failure.message).toContain(
        'channel binding',
      );
      expect(database.visits.at(-1).password).toBeUndefined();
    });

    test.each<[string, boolean, boolean | string]>([
      ['', true, true],
      ['', false, false],
      ['?sslmode=disable', true, false],
      ['?sslmode=allow', true, false],
      ['?sslmode=require', true, true],
      ['?sslmode=require', false, 'does not support SSL'],
      ['?sslmode=verify-ca', true, 'certificate'],
      ['?sslmode=verify-full', true, 'certificate'],
    ])('the parameters "%s" with a server whose TLS is %s', async (parameters, hasTls, outcome) => {
      database.behaviour.tls = hasTls ? SELF_SIGNED : undefined;
      const { failure } = await queryWith(postgresUrl(parameters));
      expect(failure?.message ?? database.visits.at(-1).isEncrypted).toEqual(
        typeof outcome === 'string' ? expect.stringContaining(outcome) : outcome,
      );
    });

    (onServers ? test : test.skip)(
      'verify-full checks the name of a trusted certificate, and verify-ca does not',
      async () => {
        database.behaviour.tls = { key: readFileSync(trusted.key), cert: readFileSync(trusted.cert) };
        expect((await queryWith(postgresUrl('?sslmode=verify-full', 'localhost'))).status).toBe('success');
        expect((await queryWith(postgresUrl('?sslmode=verify-full'))).failure.message).toContain('does not match');
        expect((await queryWith(postgresUrl('?sslmode=verify-ca'))).status).toBe('success');
      },
    );

    test('a mail password needs verified TLS, except on loopback', async () => {
      const strict = { requireTLS: true, tls: { rejectUnauthorized: true } };
      expect(readSmtpUrl('smtp://shop:secret@mail.example.com').options).toMatchObject(strict);
      const before = mail.passwords.length;
      expect((await sendWith(smtpUrl('?requireTLS=true'))).failure.message).toContain('certificate');
      expect((await sendWith(smtpUrl('?requireTLS=true', plainMail))).failure.message).toContain('offers no TLS');
      expect([mail.passwords.length, plainMail.passwords]).toEqual([before, []]);
      expect((await sendWith(smtpUrl('', plainMail))).status).toBe('success');
    });

    test('a wrong password is named as the cause, and not shown', async () => {
      const { failure } = await sendWith(`smtp://mailer:Wrong-pass-1@127.0.0.1:${mail.port}`);
      expect(failure).toMatchObject({
        reason: 'CONNECTOR_AUTH',
        message: expect.stringContaining('535 [redacted] is wrong'),
      });
    });

    test('the writes wait for approval, which holds only for where they went when it was asked for', async () => {
      const admin = await tale.addMember('owner', 'careful');
      const person = await signIn(tale, admin.email);
      await ok(admin.post('/api/v1/credentials', { name: 'db', kind: 'postgres', secret: postgresUrl() }));
      await ok(admin.post('/api/v1/credentials', { name: 'mail', kind: 'smtp', secret: smtpUrl() }));
      expect((await runStep(admin, 'sql.query', { sql: 'SELECT 1' }, { credential: 'db' })).status).toBe('success');
      const cases = [
        ['sql.execute', { sql: 'CREATE TABLE approved ()' }, 'db', postgresUrl('', 'localhost')],
        ['email.send', { to: 'approved@example.com', subject: 'Hi' }, 'mail', smtpUrl('?from=boss@example.com')],
      ] as const;
      for (const [type, input, credential, secret] of cases) {
        const { runId, waitingFor } = await runStep(admin, type, input, { credential });
        expect(waitingFor).toBe('approval');
        await ok(admin.patch(`/api/v1/credentials/${credential}`, { secret }));
        const first = await decide(person, runId, 'approve');
        await eventually(async () => (await pendingOf(person, runId)).id !== first.id);
        await decide(person, runId, 'approve');
        expect((await ended(admin, runId)).status).toBe('success');
      }
      expect(mail.to('approved@example.com')).toMatchObject([{ from: 'boss@example.com' }]);
    });
  });
}
