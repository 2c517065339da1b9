import { makeCertificate } from '../support/certificate.ts';
import { type Client, ok } from '../support/client.ts';
import { Installation, onServers } from '../support/installation.ts';
import { Loopback } from '../support/loopback.ts';
import { MailServer } from '../support/mail-server.ts';
import { setPolicy } from '../support/settings.ts';
import { runStep } from '../support/steps.ts';
import { UserDatabase } from './user-database.ts';

export const PASSWORD = 'Tr0ub4dor/&#@3';
export const database = new UserDatabase();
/** It offers STARTTLS, with a certificate that nobody vouches for. */
export const mail = new MailServer(PASSWORD);
export const plainMail = new MailServer(PASSWORD, { disabledCommands: ['STARTTLS'] });
export const openMail = new MailServer(PASSWORD, { disabledCommands: ['STARTTLS', 'AUTH'] });

export let tale: Installation;
export let owner: Client;
export let bank: Loopback;
/** One that the installation trusts. To make it takes openssl, so only the pass on servers has it. */
export let trusted: { cert: string; key: string } | undefined;

const LOGIN = `:${encodeURIComponent(PASSWORD)}@`;
export const postgresUrl = (query = '', host = '127.0.0.1') =>
  `postgresql://${database.user}${LOGIN}${host}:${database.port}/${database.name}${query}`;
export const smtpUrl = (query = '', server = mail) => `smtp://mailer${LOGIN}127.0.0.1:${server.port}${query}`;

let serial = 0;

/** Gives its name. */
export async function store(secret: string, name = `server-${++serial}`) {
  await ok(owner.post('/api/v1/credentials', { name, kind: secret.startsWith('smtp') ? 'smtp' : 'postgres', secret }));
  return name;
}

export const query = (sql: string, params?: unknown[], rest: object = {}) =>
  runStep(owner, 'sql.query', { sql, params }, { credential: 'shop', ...rest });
export const execute = (sql: string, params?: unknown[], rest: object = {}) =>
  runStep(owner, 'sql.execute', { sql, params }, { credential: 'shop', ...rest });
export const send = (input: object, rest: object = {}) =>
  runStep(owner, 'email.send', { subject: 'Hello', text: 'Hi', ...input }, { credential: 'mail', ...rest });

const LIFTED = { rules: ['sql', 'email'].map((connector) => ({ connector, decision: 'auto_approve' })) };

export async function start() {
  tale = await Installation.create({
    PGPASSWORD: 'of-the-server',
    PGAPPNAME: 'of-the-server',
    PGOPTIONS: '-c work_mem=7MB',
  });
  await Promise.all([database.start(tale.folder), mail.start(), plainMail.start(), openMail.start()]);
  bank = await Loopback.start();
  const hosts = [database, mail, plainMail, openMail].map(({ port }) => `127.0.0.1:${port}`);
  tale.env.TALE_ALLOW_PRIVATE_HOSTS = [...hosts, bank.host, `localhost:${database.port}`].join();
  if (onServers) tale.env.NODE_EXTRA_CA_CERTS = (trusted = makeCertificate(tale, 'trusted')).cert;
  await tale.serve();
  owner = tale.owner;
  await store(postgresUrl(), 'shop');
  await store(smtpUrl('?from=Shop%20%3Cshop@example.com%3E'), 'mail');
  await setPolicy(owner, 'approval_policy', LIFTED);
}

export async function stop() {
  await tale.server.stop('SIGKILL');
  await Promise.all([database.close(), mail.close(), plainMail.close(), openMail.close()]);
  bank.close();
  await tale.close();
}
