import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { APIS, shop } from '../apis/documents.ts';
import { standInIssuer } from '../mcp-servers/oauth-world.ts';
import { readTool, register, SERVERS, Upstream, writeTool } from '../mcp-servers/upstream.ts';
import { FakeProvider } from '../support/fake-provider.ts';
import { Loopback, sendJson } from '../support/loopback.ts';
import { applySettings, setPolicy } from '../support/settings.ts';
import { deployStep } from '../support/steps.ts';
import { eventually } from '../support/wait.ts';
import { expectAccessible, expectText, fill, press, useConsole } from './browser.ts';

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
  provider.close();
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
  await press(page, 'Add an MCP server');
  await page.getByLabel(/^Name/).fill('Not a name!');
  await page.getByLabel('Display name').fill('Example Tools');
  await page.getByLabel(/^URL/).fill(upstream.url);
  await page.getByLabel('Authentication').selectOption('api_key');
  await press(page, 'Save the server');
  await page.locator('input[aria-invalid=true]').fill('example-tools');
  await expectAccessible(page);
  await press(page, 'Save the server');

  await page.getByLabel(/^API key/).fill('example-key');
  await press(page, 'Save and connect');
  await expectText(page, 'Discovering');
  answer();
  await expectText(page, /^Active$/);
  await expectText(page, HOSTILE);
  await page.getByLabel('refund requires approval').click();
  await page.getByRole('switch', { name: 'refund requires approval', checked: true }).waitFor();

  await page.getByRole('link', { name: 'Enable its tools on an agent' }).click();
  await press(page, 'New agent');
  await page.getByRole('dialog').getByLabel('Name').fill(HOSTILE);
  await press(page, 'Create the agent');
  await page.getByRole('heading', { name: HOSTILE }).waitFor();
  await page.getByLabel('Instructions', { exact: true }).fill('Be brief.');
  await page.getByRole('tab', { name: 'Skills' }).click();
  await page.getByRole('tab', { name: 'Instructions' }).click();
  const model = page.getByRole('combobox', { name: 'Model' });
  await model.fill('no-such-model');
  await model.press('Enter');
  await expectText(page, 'No provider serves the model "no-such-model"');
  await model.fill('default');
  await model.blur();
  await press(page, 'Save the agent');
  await expectText(page, 'The agent is saved.');
  await expectAccessible(page);
  await page.getByRole('tab', { name: 'Tools' }).click();
  await page.getByRole('checkbox', { name: 'Example Tools' }).check();
  await press(page, '2 of 2 tools');
  await page.getByRole('checkbox', { name: 'mcp.example-tools.refund' }).uncheck();
  await expectText(page.getByRole('group', { name: 'Example Tools' }), HOSTILE);
  await press(page, 'Save the tools');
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
  await press(page, 'Test again');
  await expectText(page, /^\+.*mails it/);
  await expectAccessible(page);
  await press(page, 'Accept the change');
  await expectText(page, 'Usable');
  await press(page, 'Edit');
  await fill(page, { URL: `${upstream.url}/elsewhere` });
  await expectText(page, 'It is taken off every project agent');
  await press(page, 'Cancel');
  await press(page, 'Disable');
  await expectText(page, 'Inactive');
  await press(page, 'Remove');
  await press(page, 'Remove the server');
  await page.waitForURL('**/settings/mcp-servers');
  expect((await owner.get(`${SERVERS}/wiki`)).status).toBe(404);
});

test('an API is imported from a file, a read is tried, a write is marked, and a new version is reviewed', async () => {
  const { owner } = site.installation;
  const document = shop({ servers: [{ url: loopback.url('/shop') }] });
  document.paths['/orders/{id}'].get.summary = HOSTILE;
  loopback.on('/shop/orders/7', (_request, response) => sendJson(response, { total: 4242 }));
  const page = await site.open('/settings/apis');
  const upload = () =>
    page.locator('input[type=file]').setInputFiles({
      name: 'shop.json',
      mimeType: 'application/json',
      buffer: Buffer.from(JSON.stringify(document)),
    });
  await press(page, 'Add an API');
  await page.getByRole('combobox', { name: 'Name' }).fill('shop');
  await press(page, 'Import the API');
  await expectText(page, /^Give the document or its address/);
  await upload();
  await expectAccessible(page);
  await press(page, 'Import the API');

  await page.getByRole('link', { name: 'orders_get' }).click();
  await fill(page, { 'Input to try': '{"path": {"id": "7"}}' });
  await press(page, 'Send the read');
  await expectText(page, '4242');
  await expectAccessible(page);
  await page.keyboard.press('Escape');
  await page.getByRole('link', { name: /^search/ }).click();
  await page.getByRole('switch', { name: 'It only reads' }).click();
  await expectText(page, 'Try it');
  await page.keyboard.press('Escape');

  const user = await deployStep(owner, 'api.shop.orders_list');
  document.paths['/orders'].get.parameters[0].name = 'after';
  await press(page, 'Import a new version');
  await upload();
  await press(page, 'Import it');
  await expectText(page, user);
  await page.getByRole('table', { name: 'Operations to review' }).getByRole('link').click();
  await expectText(page, /^\+\s+"after"/);
  await press(page, 'Accept the change');
  await eventually(async () => (await owner.get(`${APIS}/shop`)).body.held.length === 0);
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
  await press(page, 'Add an MCP server');
  await page.getByLabel('Authentication').selectOption('oauth2');
  await fill(page, {
    Name: 'guarded',
    URL: upstream.url,
    'Client ID': 'tale',
    'Token URL': tokenUrl,
    'Authorization URL': authorizationUrl,
  });
  await press(page, 'Save the server');
  await press(page, 'Authorize');
  await expectText(page, 'The authorization was not given (access_denied).');
  await page.getByRole('link', { name: 'guarded' }).click();
  await press(page, 'Authorize');
  await expectText(page, 'whoami');
  expect(loopback.at('/token')[0].body).toContain('code=agreed');
});

test('a server with client credentials asks for its secret, says that it is wrong, and connects with another', async () => {
  const upstream = new Upstream(loopback, '/machine', [readTool('count_stock')]);
  upstream.refuse = ({ headers }) => (headers.authorization === 'Bearer machine-token' ? undefined : 401);
  const tokenUrl = loopback.on('/machine-token', ({ headers }, response) =>
    headers.authorization === `Basic ${btoa('tale:right')}`
      ? sendJson(response, { access_token: 'machine-token', token_type: 'Bearer' })
      : sendJson(response, { error: 'invalid_client' }, 401),
  );
  const page = await site.open('/settings/mcp-servers');
  await press(page, 'Add an MCP server');
  await page.getByLabel('Authentication').selectOption('oauth2');
  await page.getByLabel('Grant').selectOption('client_credentials');
  await fill(page, { Name: 'machine', URL: upstream.url, 'Client ID': 'tale', 'Token URL': tokenUrl });
  await press(page, 'Save the server');

  await expectText(page, `sent only to ${tokenUrl}`);
  await fill(page, { 'Client secret': 'wrong' });
  await press(page, 'Save and connect');
  await expectText(page, 'invalid_client');
  await press(page, 'Edit');
  await fill(page.getByRole('dialog'), { 'Client secret': 'right' });
  await press(page, 'Save the server');
  await expectText(page, 'count_stock');
  expect(loopback.at('/machine-token').at(-1).body).toContain('grant_type=client_credentials');
});

test('a credential is connected, tested and emptied, and its users are named before it goes', async () => {
  const { owner } = site.installation;
  const answers = [{ error: 'invalid_client' }, { access_token: 'for-an-hour', expires_in: 3600 }];
  const { asked, urls } = standInIssuer(loopback, 'sheets', () => answers.shift());
  loopback.on('/sheets/me', (_, response) => sendJson(response, {}));
  loopback.on('/sheets/all', (_, response) => sendJson(response, { error: 'The scope is too narrow' }, 403));
  const page = await site.open('/settings/credentials');
  const dialog = page.getByRole('dialog');
  await press(page, 'Add a credential');
  await page.getByLabel('Kind').selectOption('oauth2');
  await dialog.getByLabel('Provider').selectOption('google');
  expect(await dialog.getByLabel('Token URL').inputValue()).toBe('https://oauth2.googleapis.com/token');
  await fill(dialog, {
    Name: 'sheets',
    'Base URL': loopback.url('/sheets'),
    'Client ID': 'tale',
    'Client secret': 'of-the-client',
    Scopes: 'read write',
    'Authorization URL': urls.authorizationUrl,
    'Token URL': urls.tokenUrl,
    'Extra parameters': 'hd=example.com',
  });
  await expectAccessible(page);
  await press(page, 'Save the credential');
  await press(page, 'Connect');
  await expectText(page, 'it does not accept the client id or secret');
  await press(page, 'Connect');
  await expectText(page, 'Its provider gave no refresh token');
  expect(asked[1]).toMatchObject({ scope: 'read write', hd: 'example.com', access_type: 'offline' });

  await press(page, 'Test');
  for (const [Path, shown] of Object.entries({ '/all': 'The scope is too narrow', '/me': 'It works' })) {
    await fill(dialog, { Path });
    await press(page, 'Run the test');
    await expectText(dialog, shown);
  }
  await press(page, 'Cancel');
  await press(page, 'Edit');
  await fill(dialog, { Scopes: '' });
  await press(page, 'Save the credential');
  await expectText(page, 'Not connected');
  const [stored] = (await owner.get('/api/v1/credentials')).body.credentials;
  expect([stored.oauth2Config.scopes, stored.hasSecret]).toEqual([undefined, true]);

  const user = await deployStep(owner, 'http.get', { url: '/me' }, { credential: 'sheets' });
  await press(page, 'Delete');
  await expectText(dialog, `${user} (automation)`);
  await press(dialog, 'Delete');
  await expectText(page, 'No credentials yet');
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
  const refund =
    (order: string) =>
    ({ tools }: { tools: string[] }) => ({
      toolCalls: [{ name: tools.find((name) => name.includes('refund')), input: { order } }],
    });
  provider.script(
    refund('A-17'),
    refund('B-18'),
    `Refunded. ${HOSTILE}\n\n| Order |\n|---|\n| **A-17** |\n\n![Receipt](${loopback.url('/receipt.png')})`,
  );

  const page = await site.open(`/agents/${projectId}/${agentId}`);
  await expectText(page, 'Share no card numbers.');
  await page.getByLabel('Message').fill('Refund order A-17');
  const send = page.getByRole('button', { name: 'Send' });
  expect(await send.isDisabled()).toBe(true);
  await press(page, 'I understand');
  await send.click();
  const card = page.getByRole('article', { name: 'Approve a call to mcp.billing.refund' });
  await expectText(card, 'A-17');
  await expectAccessible(page);
  expect(upstream.calls('refund')).toEqual([]);
  const approve = card.getByRole('button', { name: 'Approve' });
  const clicked = await approve.boundingBox();
  await approve.click();
  await expectText(card, 'B-18');
  const next = await approve.boundingBox();
  expect(Math.abs(next.y - clicked.y)).toBeGreaterThan(clicked.height);
  await press(card, 'Reject');
  await press(page, 'Reject the call');
  await expectText(page, `Refunded. ${HOSTILE}`);
  await expectText(page.locator('summary'), 'Rejected');
  await expectText(page.getByRole('cell').locator('strong'), 'A-17');
  await page.getByRole('link', { name: 'Receipt' }).waitFor();
  expect(upstream.calls('refund')).toMatchObject([{ params: { arguments: { order: 'A-17' } } }]);

  const message = page.getByLabel('Message');
  await message.fill('Thanks');
  await press(page, 'New conversation');
  await expectText(page, 'Talk to Refunds');
  expect(await message.inputValue()).toBe('');
  await page.getByRole('link', { name: 'Refund order A-17' }).click();
  await expectText(page, 'Refunded.');
  await send.click();
  await expectText(page, 'Echo: Thanks');
  await page.reload();
  await expectText(page, 'Echo: Thanks');
  expect(await page.getByRole('log').getByText('Refunded.').count()).toBe(1);
});

test('an answer is stopped, and a chat is deleted while the next one is under way', async () => {
  const admin = await site.installation.addMember('admin', 'chats');
  await provider.install(admin);
  const project = (await admin.post('/api/v1/projects', { name: 'Desk' })).body;
  const agent = (await admin.post(`/api/v1/projects/${project.id}/agents`, { name: 'Slow', model: 'fake-model' })).body;
  const page = await site.open(`/agents/${project.id}/${agent.id}`, { as: admin });
  const askInVain = async (text: string) => {
    provider.script(() => new Promise(() => {}));
    await page.getByLabel('Message').fill(text);
    await press(page, 'Send');
    return eventually(() => provider.chats.find(({ prompt }) => prompt.endsWith(text)));
  };

  const first = await askInVain('Count the stars');
  await press(page, 'Stop');
  await expectText(page, 'The answer was stopped.');
  await page.locator('textarea:focus').waitFor();
  await eventually(() => first.abandoned);

  const second = await askInVain('Count them again');
  await press(page, 'Delete this conversation');
  await press(page, 'Delete');
  await expectText(page, 'Your conversations will be listed here.');
  await expectText(page, 'Talk to Slow');
  await eventually(() => second.abandoned);
  expect((await admin.get('/api/v1/conversations')).body.conversations).toEqual([]);
});
