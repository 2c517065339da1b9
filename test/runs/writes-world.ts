import type { Client } from '../support/client.ts';
import { documentOf } from '../support/documents.ts';
import { Installation } from '../support/installation.ts';
import { Receiver } from '../support/receiver.ts';
import { startRun } from '../support/runs.ts';
import { signIn } from '../support/sign-in.ts';

export let tale: Installation;
export let owner: Client;
export let person: Client;
export let outside: Receiver;

export async function start() {
  outside = await Receiver.start();
  owner = (tale = await Installation.start({ TALE_ALLOW_PRIVATE_HOSTS: outside.host })).owner;
  person = await signIn(tale);
}
export const stop = () => tale.close().finally(() => outside.close());

export async function deployAndStart(name: string, nodes: object[], input: unknown = {}, rest: object = {}) {
  await owner.deploy(documentOf(name, nodes, rest));
  return startRun(owner, name, input);
}

export const deployWrite = (name: string, body?: object) =>
  owner.deploy(documentOf(name, [outside.write('send', `/${name}`, body)]));

export const answering = (path: string, status: number) =>
  outside.on(path, (_, response) => void (response.statusCode = status));

export const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);

export const inboxKinds = async (client: Client) =>
  (await client.get('/api/v1/notifications')).body.notifications.map(({ kind }) => kind);
