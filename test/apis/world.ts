import { type Client, ok } from '../support/client.ts';
import { FakeProvider } from '../support/fake-provider.ts';
import { Installation } from '../support/installation.ts';
import { Loopback } from '../support/loopback.ts';
import { signIn } from '../support/sign-in.ts';
import { APIS, shop } from './documents.ts';

export let tale: Installation;
export let owner: Client;
export let person: Client;
export let web: Loopback;
export let model: FakeProvider;

export async function start() {
  [web, model] = await Promise.all([Loopback.start(), FakeProvider.start()]);
  tale = await Installation.start({ TALE_ALLOW_PRIVATE_HOSTS: `${web.host},${model.host}` });
  owner = tale.owner;
  person = await signIn(tale);
  await model.install(owner);
}

export const stop = () => tale.close().finally(() => [model, web].forEach((server) => server.close()));

/** The shop, answering below `/<name>`. */
export const addShop = (name: string, rest: object = {}, document: object = shop()) =>
  ok(owner.post(APIS, { name, document: JSON.stringify(document), baseUrl: web.url(`/${name}`), ...rest }));
