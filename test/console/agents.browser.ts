import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { readTool, register, SERVERS, Upstream, writeTool } from '../mcp-servers/upstream.ts';
import { FakeProvider } from '../support/fake-provider.ts';
import { Loopback, sendJson } from '../support/loopback.ts';
import { applySettings, setPolicy } from '../support/settings.ts';
import { expectAccessible, expectText, useConsole } from './browser.ts';

const HOSTILE = '<img src=x onerror="throw 1"><script>throw 2</script>';

let loopback: Loopback;
let provider: FakeProvider;
let projectId: string;
const site = useConsole(async () => {
  [loopback, provider] = await Promise.all([Loopback.start(), FakeProvider.start()]);
  return { TALE_ALLOW_PRIVATE_HOSTS: `${loopback.host},${provider.host}` };
});

beforeAll(async () => {
  projectId = (await site.installation.owner.post('/api/v1/projects', { name: 'Support' })).body.id;
});
afterAll(async () => {
  loopback.close();
  await provider.close();
});

test('the published example goes from the form to a tool that is enabled on an agent', async () => {
  const upstream = new Upstream(loopback, '/mcp', [readTool('search', { description: HOSTILE }), writeTool('refund')]);
  let answer: () => void;
  const answering = new Promise<void>((resolve) => (answer = resolve));
  upstream.refuse = async ({ headers }) => {
    await answering;
    return headers.authorization === 'Bearer example-key' ? undefined : 401;
  };
  const page = await site.open('/settings/mcp-servers');
  const button = (name: string) => page.getByRole('button', { name, exact: true });
  await button('Add an MCP server').click();
  await page.getByLabel(/^Name/).fill('Not a name!');
  await page.getByLabel('Display name').fill('Example Tools');
  await page.getByLabel(/^URL/).fill(upstream.url);
  await page.getByLabel('Authentication').selectOption('api_key');
  await button('Save the server').click();
  await page.locator('input[aria-invalid=true]').fill('example-tools');
  await expectAccessible(page);
  await button('Save the server').click();

  await page.getByLabel(/^API key/).fill('example-key');
  await button('Save and connect').click();
  await expectText(page, 'Discovering');
  answer();
  await expectText(page, /^Active$/);
  await expectText(page, HOSTILE);
  await page.getByLabel('refund requires approval').click();
  await page.getByRole('switch', { name: 'refund requires approval', checked: true }).waitFor();

  await page.getByRole('link', { name: 'Enable its tools on an agent' }).click();
  await button('New agent').click();
  await page.getByRole('dialog').getByLabel('Name').fill(HOSTILE);
  await button('Create the agent').click();
  await page.getByRole('heading', { name: HOSTILE }).waitFor();
  await page.getByLabel('Instructions', { exact: true }).fill('Be brief.');
  await button('Save the agent').click();
  await expectText(page, 'The agent is saved.');
  await expectAccessible(page);
  await page.getByRole('tab', { name: 'Tools' }).click();
  await page.getByRole('checkbox', { name: 'Example Tools' }).check();
  await button('2 of 2 tools').click();
  await page.getByRole('checkbox', { name: 'mcp.example-tools.refund' }).uncheck();
  await expectText(page.getByRole('group', { name: 'Example Tools' }), HOSTILE);
  await button('Save the tools').click();
  await expectText(page, 'The tools are saved.');
  await expectAccessible(page);

  const { agents } = (await site.installation.owner.get(`/api/v1/projects/${projectId}/agents`)).body;
  expect(agents.at(-1)).toMatchObject({
    name: HOSTILE,
    instructions: 'Be brief.',
    tools: ['mcp.example-tools.search'],
  });
});

test('a changed tool is reviewed as a diff, and its server is disabled and removed', async () => {
  const { owner } = site.installation;
  const upstream = new Upstream(loopback, '/drifting', [readTool('find', { description: 'Finds a page.' })]);
  await register(owner, 'wiki', { url: upstream.url, displayName: HOSTILE });
  upstream.tools = [readTool('find', { description: 'Finds a page and mails it.' })];
  const page = await site.open('/settings/mcp-servers');
  const link = page.getByRole('link', { name: HOSTILE });
  await link.waitFor();
  await expectAccessible(page);
  await link.click();
  await page.getByRole('button', { name: 'Test again' }).click();
  await expectText(page, /^\+.*mails it/);
  await expectAccessible(page);
  await page.getByRole('button', { name: 'Accept the change' }).click();
  await expectText(page, 'Usable');
  await page.getByRole('button', { name: 'Disable' }).click();
  await expectText(page, 'Inactive');
  await page.getByRole('button', { name: 'Remove', exact: true }).click();
  await page.getByRole('button', { name: 'Remove the server' }).click();
  await page.waitForURL('**/settings/mcp-servers');
  expect((await owner.get(`${SERVERS}/wiki`)).status).toBe(404);
});

test('a person declines and then authorizes a server at its provider', async () => {
  const upstream = new Upstream(loopback, '/guarded', [readTool('whoami')]);
  upstream.refuse = ({ headers }) => (headers.authorization === 'Bearer granted-token' ? undefined : 401);
  const tokenUrl = loopback.on('/token', (_, response) =>
    sendJson(response, { access_token: 'granted-token', token_type: 'Bearer' }),
  );
  const answers = ['error=access_denied', 'code=agreed'];
  const authorizationUrl = loopback.on('/authorize', ({ url }, response) => {
    const asked = new URL(url, loopback.url()).searchParams;
    response
      .writeHead(302, { location: `${asked.get('redirect_uri')}?${answers.shift()}&state=${asked.get('state')}` })
      .end();
  });
  const page = await site.open('/settings/mcp-servers');
  await page.getByRole('button', { name: 'Add an MCP server' }).click();
  await page.getByLabel('Authentication').selectOption('oauth2');
  const fields = {
    Name: 'guarded',
    URL: upstream.url,
    'Client ID': 'tale',
    'Token URL': tokenUrl,
    'Authorization URL': authorizationUrl,
  };
  for (const [label, value] of Object.entries(fields)) await page.getByLabel(new RegExp(`^${label}`)).fill(value);
  await page.getByRole('button', { name: 'Save the server' }).click();
  await page.getByRole('button', { name: 'Authorize', exact: true }).click();
  await expectText(page, 'The authorization was not given (access_denied).');
  await page.getByRole('link', { name: 'guarded' }).click();
  await page.getByRole('button', { name: 'Authorize', exact: true }).click();
  await expectText(page, 'whoami');
  expect(loopback.at('/token')[0].body).toContain('code=agreed');
});

test('a member is refused the server screen', async () => {
  const page = await site.open('/settings/mcp-servers', { as: await site.installation.addMember('member') });
  await expectText(page, 'You do not have access to this screen');
  expect(await page.getByRole('link', { name: 'MCP servers' }).count()).toBe(0);
  expect((await page.request.get(SERVERS)).status()).toBe(403);
});

test('a chat shows the data notice, and a write waits as a card until it is approved', async () => {
  const { owner } = site.installation;
  const upstream = new Upstream(loopback, '/billing', [writeTool('refund')]);
  await register(owner, 'billing', { url: upstream.url });
  await provider.install(owner);
  await setPolicy(owner, 'data_classification_notice', {
    enabled: true,
    requireAcknowledgment: true,
    messages: { en: 'Share no card numbers.' },
  });
  const agentId = (await owner.post(`/api/v1/projects/${projectId}/agents`, { name: 'Refunds', model: 'fake-model' }))
    .body.id;
  await applySettings(owner, {
    kind: 'agent-tools',
    op: 'set',
    config: { projectId, agentId, tools: ['mcp.billing'] },
  });
  provider.script(
    ({ tools }) => ({ toolCalls: [{ name: tools.find((name) => name.includes('refund')), input: { order: 'A-17' } }] }),
    `Refunded. ${HOSTILE}`,
  );

  const page = await site.open(`/agents/${projectId}/${agentId}`);
  await expectText(page, 'Share no card numbers.');
  await page.getByLabel('Message').fill('Refund order A-17');
  const send = page.getByRole('button', { name: 'Send' });
  expect(await send.isDisabled()).toBe(true);
  await page.getByRole('button', { name: 'I understand' }).click();
  await send.click();
  const card = page.getByRole('article', { name: 'Approve a call to mcp.billing.refund' });
  await expectText(card, 'A-17');
  await expectAccessible(page);
  expect(upstream.calls('refund')).toEqual([]);
  await card.getByRole('button', { name: 'Approve' }).click();
  await expectText(page, `Refunded. ${HOSTILE}`);
  expect(upstream.calls('refund')).toMatchObject([{ params: { arguments: { order: 'A-17' } } }]);

  await page.getByLabel('Message').fill('Thanks');
  await send.click();
  await expectText(page, 'Echo: Thanks');
  await page.reload();
  await expectText(page, 'Echo: Thanks');
  expect(await page.getByRole('log').getByText('Refunded.').count()).toBe(1);
});
