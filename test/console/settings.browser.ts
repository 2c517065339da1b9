import { afterAll, expect, test } from '@jest/globals';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { readFileSync } from 'node:fs';
import { type Locator, type Page } from 'playwright-core';
import { documentOf } from '../support/documents.ts';
import { FakeProvider } from '../support/fake-provider.ts';
import { OWNER } from '../support/installation.ts';
import { Loopback } from '../support/loopback.ts';
import { policyChange, setPolicy } from '../support/settings.ts';
import { signIn } from '../support/sign-in.ts';
import { eventually } from '../support/wait.ts';
import { expectAccessible, expectText, fill, press, useConsole } from './browser.ts';

const HOSTILE = '<img src=x onerror="throw 1">';

let provider: FakeProvider;
let web: Loopback;
const site = useConsole(async () => {
  [provider, web] = await Promise.all([FakeProvider.start(), Loopback.start()]);
  return {
    TALE_ALLOW_PRIVATE_HOSTS: `${provider.host},${web.host}`,
    TALE_PROVIDER_KEY_HOUSE: 'key-of-the-environment',
    TALE_PROVIDER_KEY_HOUSE_ORIGIN: provider.url,
  };
});
afterAll(async () => {
  web.close();
  provider.close();
});

const follow = (page: Page, name: string) =>
  page.getByRole('navigation', { name: 'Screens' }).getByRole('link', { name }).click();

async function applyChange(page: Page) {
  await press(page, 'Review the change');
  await press(page, 'Apply the change');
}

async function savedPolicy(id: string) {
  return (await site.installation.owner.get(`/api/v1/settings/kinds/governance?id=${id}`)).body.resources[0]?.config;
}

test('a policy is saved through its plan, and a stale hash keeps what was typed', async () => {
  const page = await site.open('/settings/policies');
  await expectText(page, 'Passwords');
  await expectAccessible(page);
  await page.getByRole('link', { name: 'Passwords' }).click();
  await page.getByLabel('Rotation days').fill('99999');
  await press(page, 'Review the change');
  await expectText(page.getByRole('alert'), /^Rotation days: /);
  await page.locator('input[aria-invalid=true]').fill('90');
  await press(page, 'Review the change');
  await expectText(page, /^\+.*rotationDays.*90/);
  await expectText(page, 'Critical risk');
  await expectText(page, 'Members may be unable to sign in');
  await expectAccessible(page);
  expect(await savedPolicy('password_policy')).toBeUndefined();

  await setPolicy(site.installation.owner, 'password_policy', { minLength: 14 });
  await press(page, 'Apply the change');
  await expectText(page, 'This was changed meanwhile');
  await press(page, 'Back to the form');
  expect(await page.getByLabel('Rotation days').inputValue()).toBe('90');
  expect(await page.getByLabel('Min length').inputValue()).toBe('14');

  await page.route('**/settings/apply', (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await applyChange(page);
  await expectText(page, 'it may have been saved');
  await press(page, 'Apply the change');
  await expectText(page, 'The change is saved.');
  expect(await savedPolicy('password_policy')).toMatchObject({ minLength: 14, rotationDays: 90 });
});

test('a number is saved as it was typed, or refused', async () => {
  const admin = await site.installation.addMember('admin', 'numbers');
  await setPolicy(admin, 'upload_policy', { enabled: true, maxFileSizeBytes: 500_000 });
  const page = await site.open('/settings/policies/upload_policy', { as: admin });
  const size = page.getByLabel('Max file size (bytes)');
  for (const typed of ['1.5', '1,000', '1.000', '9007199254740993']) {
    await size.clear();
    await size.pressSequentially(typed);
    await press(page, 'Review the change');
    await expectText(page, 'Enter a whole number');
    expect(await size.inputValue()).toBe(typed);
    await page.reload();
  }
  for (const key of ['Home', 'Delete', '8']) await size.press(key);
  await applyChange(page);
  await expectText(page, 'The change is saved.');
  const { resources } = (await admin.get('/api/v1/settings/kinds/governance')).body;
  expect(resources[0].config.maxFileSizeBytes).toBe(800_000);
});

test('a retention period is whole days, and saving a pending one again keeps it', async () => {
  const admin = await site.installation.addMember('admin', 'periods');
  const period = async () => (await admin.get('/api/v1/retention')).body.runs;
  const page = await site.open('/settings/policies?tab=retention', { as: admin });
  const change = () => page.getByRole('button', { name: 'Change' }).first().click();
  const days = page.getByLabel('Days to keep');
  await change();
  await days.pressSequentially('1.5');
  await press(page, 'Save the period');
  await expectText(page, 'Enter a whole number');
  expect(await period()).toEqual({ days: null, pending: null });

  await days.fill('30');
  await press(page, 'Save the period');
  await expectText(page, 'A period of 30 days comes into force');
  await days.waitFor({ state: 'detached' });
  const pending = await period();
  await change();
  expect(await days.inputValue()).toBe('30');
  await press(page, 'Save the period');
  await days.waitFor({ state: 'detached' });
  expect(await period()).toEqual(pending);

  await press(page, 'Withdraw');
  await expectText(page, 'Withdrawn.');
  await follow(page, 'Inbox');
  await page.getByRole('tab', { name: 'Notifications' }).click();
  await expectText(page, 'the period of 30 days was withdrawn');
  expect(await page.getByText('will be deleted').count()).toBe(0);
});

/** Answers "no" to the question that leaving raises, and gives its kind. */
async function refuse(page: Page, leave: () => Promise<unknown>) {
  const refused = page.waitForEvent('dialog').then((dialog) => dialog.dismiss().then(() => dialog.type()));
  await leave();
  return refused;
}

test('what is typed outlasts a look at another tab, and a link or a reload asks first', async () => {
  const { id } = (await site.installation.owner.post('/api/v1/projects', { name: 'Drafts' })).body;
  const page = await site.open(`/projects/${id}?tab=settings`);
  const instructions = page.getByRole('textbox', { name: 'Standing instructions' });
  await instructions.fill('Be brief.');
  await page.getByRole('tab').first().click();
  await instructions.waitFor({ state: 'hidden' });
  await page.getByRole('tab', { name: 'Settings' }).click();
  expect(await instructions.inputValue()).toBe('Be brief.');

  expect(await refuse(page, () => page.evaluate('setTimeout(() => location.reload())'))).toBe('beforeunload');
  await page.getByRole('tab').first().click();
  await instructions.waitFor({ state: 'hidden' });
  expect(await refuse(page, () => follow(page, 'Runs'))).toBe('confirm');
  await page.getByRole('tab', { name: 'Settings' }).click();
  expect(await instructions.inputValue()).toBe('Be brief.');
  page.once('dialog', (dialog) => void dialog.accept());
  await follow(page, 'Runs');
  await page.waitForURL('**/runs');
});

test('Back and Forward ask before they drop what is typed on a screen or in a panel, and a save goes on unasked', async () => {
  const page = await site.open('/projects', { as: await site.installation.addMember('admin', 'history') });
  const go = (steps: number) => () => page.evaluate(`history.go(${steps})`);
  const expectKept = async (steps: number, field: Locator) => {
    const url = page.url();
    await field.fill('Half a thought');
    expect(await refuse(page, go(steps))).toBe('confirm');
    await eventually(async () => (await page.evaluate('location.href')) === url);
    expect(await field.inputValue()).toBe('Half a thought');
  };
  await press(page, 'New project');
  await fill(page, { Name: 'Notes' });
  await press(page, 'Create the project');
  await press(page, 'New task');
  await expectKept(-1, page.getByLabel('Title'));
  await press(page, 'Create the task');
  await page.getByRole('link', { name: 'Half a thought' }).click();

  const comment = page.getByLabel('Your comment');
  await expectKept(-1, comment);
  page.once('dialog', (dialog) => void dialog.accept());
  await go(-1)();
  await comment.waitFor({ state: 'detached' });

  await follow(page, 'Runs');
  await expectText(page, 'No runs yet');
  await go(-1)();
  await page.getByRole('tab', { name: 'Settings' }).click();
  await expectKept(1, page.getByRole('textbox', { name: 'Standing instructions' }));
  page.once('dialog', (dialog) => void dialog.accept());
  await go(1)();
  await expectText(page, 'No runs yet');
});

test('a default model is one that its provider serves', async () => {
  const admin = await site.installation.addMember('admin', 'defaults');
  await provider.install(admin);
  const page = await site.open('/settings/policies/default_models', { as: admin });
  await page.getByRole('switch', { name: 'Enabled' }).click();
  await press(page, 'Add to rules');
  await page.getByLabel('Scope').selectOption({ label: 'Default' });
  const providers = page.getByRole('combobox', { name: 'Provider' });
  await providers.selectOption({ index: 1 });
  expect(await providers.locator('option').count()).toBe(1);
  const model = page.getByRole('combobox', { name: 'Model' });
  await model.fill('no-such-model');
  await expectText(page, 'offers you no model of this name');
  await press(page, 'Review the change');
  await page.locator('input:invalid:focus').fill('fake-model');
  await model.blur();
  await applyChange(page);
  await expectText(page, 'The change is saved.');
  expect((await admin.call('list_models')).models).toContainEqual(
    expect.objectContaining({ id: 'fake-model', isDefault: true }),
  );
});

test('a secret address is stored from the address alone', async () => {
  const page = await site.open('/settings/credentials', { as: await site.installation.addMember('admin', 'hooks') });
  await press(page, 'Add a credential');
  await page.getByLabel('Kind').selectOption('secret-url');
  await fill(page.getByRole('dialog'), { Name: 'chat', Address: `${provider.url}/hooks/part-that-is-secret` });
  const rate = page.getByLabel('Calls a minute');
  await rate.pressSequentially('1.5');
  await press(page, 'Save the credential');
  await expectText(page, 'Enter a whole number');
  await rate.clear();
  await press(page, 'Save the credential');
  await expectText(page.getByRole('table', { name: 'Credentials' }), provider.url);
  expect(await page.locator('main').innerText()).not.toContain('part-that-is-secret');
});

test("a policy's list of rules is made from its schema", async () => {
  const page = await site.open('/settings/policies/model_access');
  await press(page, 'Add to rules');
  await page.getByLabel('Scope').selectOption({ label: 'Role' });
  await page.getByRole('combobox', { name: 'Role' }).selectOption({ label: 'Editor' });
  await page.getByLabel('Blocked models').pressSequentially('a\nb');
  await expectAccessible(page);
  const theirs = { scope: 'role', scopeId: 'member', allowedModels: [], blockedModels: ['c'] };
  await setPolicy(site.installation.owner, 'model_access', { enabled: false, mode: 'blocklist', rules: [theirs] });
  await applyChange(page);
  await expectText(page, 'The change is saved.');
  expect((await savedPolicy('model_access')).rules).toMatchObject([
    { scope: 'role', scopeId: 'editor', blockedModels: ['a', 'b'] },
    theirs,
  ]);
});

test("a provider's key is named from the environment, a variable that is not set says so, and a test shows a refusal", async () => {
  await provider.install(site.installation.owner, { name: 'gateway', auth: [{ method: 'env' }] });
  const page = await site.open('/settings/providers');
  const card = page.locator('main section', { has: page.getByRole('heading', { name: 'gateway' }) });
  await press(card, 'Use a variable');
  await expectText(page.getByRole('dialog'), `TALE_PROVIDER_KEY_GATEWAY_ORIGIN=${provider.url}`);
  await applyChange(page);
  await expectText(card, "TALE_PROVIDER_KEY_GATEWAY is not set in the server's environment");

  await press(card.getByRole('table'), 'Edit');
  await fill(page, { 'Environment variable': 'TALE_PROVIDER_KEY_HOUSE' });
  await applyChange(page);
  await expectText(card, '2 models');
  expect(provider.requests.at(-1).headers.authorization).toBe('Bearer key-of-the-environment');
  expect(await page.content()).not.toContain('key-of-the-environment');

  provider.script({ error: { status: 401 } });
  await press(card, 'Test');
  await press(page, 'Make the call');
  await expectText(page.getByRole('dialog'), 'does not accept the key');
  await expectText(card.getByRole('table'), 'Refused');
  await expectAccessible(page);
  await press(page, 'Make the call');
  await expectText(page.getByRole('dialog'), 'fake-model answered in');
  await expectText(card.getByRole('table'), 'Active');
});

test('a moderation key is entered after its endpoint, reaches the service and is removed', async () => {
  const admin = await site.installation.addMember('admin', 'moderated');
  await provider.install(admin);
  const page = await site.open('/settings/policies/moderation_provider', { as: admin });
  await expectText(page, 'Save the endpoint first');
  await page.getByRole('switch', { name: 'Enabled' }).click();
  await fill(page, { URL: `${provider.url}/v1/moderations` });
  await applyChange(page);
  await fill(page, { Key: 'key-of-the-moderator' });
  await press(page, 'Store the key');
  await expectText(page, `A key is stored, and goes only to ${provider.url}.`);

  await admin.deploy(documentOf('asks', [{ id: 'ask', type: 'llm', model: 'fake-model', prompt: 'Hello' }]));
  await admin.call('run_deployed', { name: 'asks' });
  const asked = provider.requests.find(({ path }) => path === '/v1/moderations');
  expect(asked.headers.authorization).toBe('Bearer key-of-the-moderator');
  await press(page, 'Remove');
  await press(page.getByRole('dialog'), 'Remove');
  await expectText(page, 'None is stored.');
});

test("a new key works with Cursor's set-up, and its change is found in the audit log", async () => {
  const page = await site.open('/settings/api?client=cursor');
  await press(page, 'Create a key');
  await page.getByRole('dialog').getByLabel('Name').fill(HOSTILE);
  await press(page, 'Create the key');
  const key = await page.getByRole('group', { name: 'the key' }).innerText();
  await press(page, 'Done');
  await expectText(page, HOSTILE);
  await expectAccessible(page);
  const setUp = await page.getByRole('group', { name: 'the set-up for Cursor' }).innerText();
  const { url, headers } = JSON.parse(setUp.replace('${env:TALE_API_KEY}', key)).mcpServers.tale;
  const client = new Client({ name: 'cursor-test', version: '1' }, { versionNegotiation: { mode: 'auto' } });
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
  await client.callTool({
    name: 'apply_settings',
    arguments: {
      changes: [policyChange('review_policy', { requireIndependentReviewer: true })],
      expected: { 'governance/review_policy': null },
    },
  });
  await client.close();

  await follow(page, 'Audit log');
  await page.getByLabel('Source').selectOption('Coding agent');
  await page.getByLabel('Action').selectOption('Setting: created');
  await page.getByLabel('Subject').fill('Review');
  await page.waitForURL(/search=/);
  await press(page, 'Verify the log');
  await expectText(page, 'The log is intact');
  await press(page, 'Export');
  const download = page.waitForEvent('download');
  await page.getByRole('menuitem', { name: 'JSON Lines' }).click();
  expect(JSON.parse(readFileSync(await (await download).path(), 'utf8'))).toMatchObject({
    via: 'mcp',
    subjectId: 'governance/review_policy',
  });
  await expectAccessible(page);
  await page.getByRole('link', { name: 'governance/review_policy' }).click();
  await expectText(page.getByRole('dialog'), 'Coding agent');
  await expectText(page.getByRole('dialog'), 'cursor-test');
  await expectText(page.getByRole('dialog'), HOSTILE);
  await expectAccessible(page);
});

test('an editor is offered only what works, and the log names them after they have left', async () => {
  const { installation } = site;
  const [admin, editor] = [
    await installation.addMember('admin', 'offers'),
    await installation.addMember('editor', 'offers'),
  ];
  await installation.addMember('member', 'offers');
  const team = (await admin.post('/api/v1/teams', { name: 'Desk' })).body;
  await admin.post('/api/v1/teams', { name: 'Board' });
  await admin.put(`/api/v1/teams/${team.id}/members/${editor.id}`);
  const page = await site.open('/projects', { as: editor });
  const dialog = page.getByRole('dialog');
  await page.route('**/api/v1/teams?*', (route) => route.fulfill({ status: 400, json: { error: 'No teams today.' } }));
  await press(page, 'New project');
  await expectText(dialog.getByRole('group', { name: 'Teams' }), 'No teams today.');
  await press(page, 'Cancel');
  await dialog.waitFor({ state: 'detached' });
  await page.unrouteAll();
  await press(page, 'New project');
  await dialog.getByLabel('Desk').check();
  expect(await dialog.getByRole('checkbox').count()).toBe(1);
  await fill(dialog, { Name: 'Tickets' });
  await press(page, 'Create the project');
  await press(page, 'New task');
  await dialog.getByLabel('Assignee').selectOption('editor');
  expect(await dialog.getByLabel('Assignee').locator('option').allInnerTexts()).not.toContain('member');

  await (await signIn(installation, admin.email)).delete(`/api/v1/members/${editor.id}`);
  const audit = await site.open('/audit', { as: admin });
  await expectText(audit.getByRole('row', { name: 'Team: member added' }), 'Key: test');
  await audit.getByRole('link', { name: 'Team: member added Desk' }).click();
  await expectText(audit.getByRole('dialog'), `editor (${editor.id})`);
  await press(audit, 'Close');
  await audit.getByLabel('Person').selectOption(`editor (${editor.email})`);
  await audit.getByRole('link', { name: 'Team: member added' }).waitFor({ state: 'detached' });
  await audit.getByRole('link', { name: 'Project: created Tickets' }).waitFor();
});

test("a task's link opens it with its comments, and an uploaded file is found", async () => {
  const { owner } = site.installation;
  const project = (await owner.post('/api/v1/projects', { name: HOSTILE })).body;
  const task = (await owner.post(`/api/v1/projects/${project.id}/tasks`, { title: HOSTILE })).body;
  const { organization } = (await owner.get('/api/v1/me')).body;
  const page = await site.open(`/dashboard/${organization.id}/projects/${project.id}/tasks?task=${task.id}`);
  await page.getByLabel('Your comment').fill(`See ${HOSTILE}`);
  await page.mouse.click(300, 400);
  await press(page, 'Keep it open');
  await press(page, 'Comment');
  await expectText(page.getByRole('article'), `See ${HOSTILE}`);
  await press(page, 'Edit');
  await page.getByRole('dialog').getByLabel('Status').selectOption('done');
  await press(page, 'Save the task');
  await expectText(page.getByRole('definition'), 'Done');
  await expectAccessible(page);
  await page.keyboard.press('Escape');

  await follow(page, 'Knowledge');
  const upload = (text: string) =>
    page
      .locator('input[type=file]')
      .setInputFiles({ name: 'returns.md', mimeType: 'text/markdown', buffer: Buffer.from(text) });
  await upload('Returns are free.');
  await expectText(page, 'Indexed');
  await upload(`Parcels come back within thirty days. ${HOSTILE}`);
  await expectText(page, 'Replace a file to change its content');
  await expectAccessible(page);
  await press(page, 'Replace it');
  await eventually(
    async () => (await owner.post('/api/v1/knowledge/search', { query: 'parcels' })).body.passages.length > 0,
  );
  await page
    .locator('input[type=file]')
    .setInputFiles({ name: 'miasta.csv', mimeType: 'text/csv', buffer: Buffer.from('\xa3\xf3d\x9f', 'latin1') });
  await press(page, 'Read as…');
  await page.getByRole('menuitem', { name: 'Central European' }).click();
  await eventually(
    async () => (await owner.post('/api/v1/knowledge/search', { query: 'Łódź' })).body.passages.length > 0,
  );
  await page.getByRole('tab', { name: 'Search' }).click();
  await page.getByLabel('Search knowledge').fill('parcels');
  await press(page, 'Search');
  await expectText(page.getByRole('article'), HOSTILE);

  const found = (query: string) => async () =>
    (await owner.post('/api/v1/knowledge/search', { query })).body.passages.length > 0;
  let news = 'Letters are free.';
  const url = web.on('/news', (_, response) => response.writeHead(200, { 'content-type': 'text/plain' }).end(news));
  await owner.post('/api/v1/knowledge/pages', { url });
  await eventually(found('letters'));
  news = 'Parcels go by bicycle.';
  await page.getByRole('tab', { name: 'Documents' }).click();
  await press(page, 'Refresh');
  await eventually(found('bicycle'));
  await page.getByRole('tab', { name: 'Search' }).click();
  await press(page, 'Search');
  await expectText(page.getByRole('article'), news);
});

test('an admin invites, fills a team and enters secrets, on screens that are accessible', async () => {
  const { owner } = site.installation;
  const page = await site.open('/settings/members');
  const dialog = page.getByRole('dialog');
  const submit = async (opener: string, fields: Record<string, string>) => {
    await page.getByRole('button', { name: opener }).first().click();
    await fill(dialog, fields);
    await page.keyboard.press('Enter');
  };
  const visit = async (screen: string, act: () => Promise<unknown>) => {
    await follow(page, screen);
    await page.getByRole('heading', { name: screen, level: 1 }).waitFor();
    await act();
    await expectAccessible(page);
  };
  await visit('Members', async () => {
    const lastOwner = page.getByRole('row', { name: OWNER.email });
    await expectText(lastOwner, 'Keys');
    expect(await lastOwner.getByRole('button').count()).toBe(1);
    await submit('Invite someone', { Email: 'new@example.com' });
    await expectText(dialog, /\/invitation#\S{20}/);
    await press(page, 'Done');
    await site.installation.sql('UPDATE invitations SET expires_at = now()');
    await page.getByRole('tab', { name: 'Invitations' }).click();
    await expectText(page, 'No longer works');
  });
  await visit('Teams', async () => {
    await submit('New team', { Name: 'Finance' });
    await page.getByRole('link', { name: 'Finance' }).click();
    await dialog.getByLabel('Add a member').click();
    await page.getByRole('option').first().click();
    await expectText(page, '1 member');
    await press(dialog, 'Close');
  });
  await visit('Credentials', async () => {
    await submit('Add a credential', {
      Name: 'shop',
      'Base URL': 'https://shop.example.com/v1',
      Secret: 'shop-secret-value',
      'Calls a minute': '90',
    });
    await expectText(page.getByRole('table'), 'https://shop.example.com/v1');
    await expectText(page.getByRole('table'), '90 a minute');
    await submit('Add a secret', { Name: 'CRM_TOKEN', Origin: 'https://crm.example.com', Value: 'crm-secret-value' });
    await expectText(page.getByRole('table'), 'CRM_TOKEN');
  });
  await visit('Providers', () => expectText(page, 'Needs a key'));
  await visit('Branding', async () => {
    const upload = (buffer: Buffer) =>
      page.locator('input[type=file]').setInputFiles({ name: 'R&D logo, dark.png', mimeType: 'image/png', buffer });
    const image = readFileSync('docs/console.png');
    await upload(image);
    await page.getByLabel('Logo', { exact: true }).selectOption('R&D logo, dark.png');
    await applyChange(page);
    await upload(image);
    await expectText(page.getByRole('table'), 'R&D logo, dark (2).png');
    await upload(Buffer.concat([image], 2 ** 21 + 1));
    await expectText(page, 'is larger than 2 MB.');
  });
  await visit('Deployment', () => expectText(page, 'Threads'));
  await visit('Projects', () => expectText(page, 'Show archived'));
  await visit('Agents', () => expectText(page, 'Skills'));
  await page.setViewportSize({ width: 360, height: 740 });
  await page.goto('/settings/credentials');
  expect((await page.getByRole('cell', { name: 'CRM_TOKEN' }).boundingBox()).width).toBeGreaterThan(200);
  await expectAccessible(page);

  expect((await owner.get('/api/v1/credentials')).body.credentials).toMatchObject([{ name: 'shop', hasSecret: true }]);
});

test('a variable is added through a plan that names who reads it', async () => {
  const { owner } = site.installation;
  await owner.deploy(documentOf('limited', [{ id: 'limit', type: 'transform', code: 'return vars.limit;' }]));
  const page = await site.open('/settings/variables');
  await press(page, 'Add a variable');
  await page.getByLabel('Name').fill('limit');
  await page.getByLabel('Value').fill('{"eur": 50}');
  await press(page, 'Review the change');
  await expectText(page, 'Read by limited.');
  await press(page, 'Apply the change');
  await expectText(page.getByRole('table'), /"eur": 50/);
  await expectAccessible(page);
  expect((await owner.call('run_deployed', { name: 'limited' })).output).toEqual({ eur: 50 });
});
