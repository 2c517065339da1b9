import { afterAll, afterEach, beforeAll } from '@jest/globals';
import type { Client } from '../support/client.ts';
import { FakeProvider } from '../support/fake-provider.ts';
import { Installation } from '../support/installation.ts';
import { llmAutomation, PRICED, runLive } from './fixtures.ts';

// Importing this gives a test file one server and two providers.

export const ENV_KEY = 'key-from-the-environment';
export const ENTERED_KEY = 'key-that-a-person-entered';
export const KEYED = { auth: [{ method: 'api-key' }, { method: 'env' }] };

export let provider: FakeProvider;
export let elsewhere: FakeProvider;
export let installation: Installation;
let organizations = 0;

beforeAll(async () => {
  [provider, elsewhere] = await Promise.all([FakeProvider.start(), FakeProvider.start()]);
  installation = await Installation.start({
    TALE_ALLOW_PRIVATE_HOSTS: `${provider.host},${elsewhere.host}`,
    TALE_PROVIDER_KEY_FIRST: ENV_KEY,
    TALE_PROVIDER_KEY_FIRST_ORIGIN: provider.url,
    TALE_PROVIDER_KEY_LISTED: ENV_KEY,
    TALE_PROVIDER_KEY_LISTED_ORIGIN: provider.url,
    TALE_PROVIDER_KEY_LISTED_ORGS: 'other, listed',
  });
});
afterAll(async () => {
  await installation?.close();
  provider.close();
  elsewhere.close();
});
afterEach(() => {
  for (const fake of [provider, elsewhere])
    Object.assign(fake, { key: undefined, models: ['fake-model', 'fake-embedding'] }).reset();
});

/** An admin of an organization of its own, which has the provider `fake` and the automation `ask`. */
export async function newOrganization(config: object = { catalog: PRICED }, slug = `org-${++organizations}`) {
  const admin = await installation.addMember('admin', slug);
  await provider.install(admin, config);
  await admin.deploy(llmAutomation('ask'));
  return Object.assign(admin, { slug });
}

export const envCredential = (name: string, envName: string, rest: object = {}) => ({
  kind: 'provider-credential',
  op: 'set',
  config: { providerSlug: 'fake', authMethod: 'env', name, envName, ...rest },
});
export const modelIds = async (client: Client, query: object = { nodeType: 'llm' }) =>
  (await client.call('list_models', query)).models.map(({ id }) => id);
export const reasonOf = async (client: Client, prompt = 'Hello') =>
  (await runLive(client, 'ask', { prompt })).failure?.reason ?? 'ok';
export const warningsOf = async (client: Client, node: object) =>
  (await client.call('validate_automation', { automation: llmAutomation('draft', node) })).warnings.filter(
    ({ code }) => code === 'LLM_MODEL_UNAVAILABLE',
  );
