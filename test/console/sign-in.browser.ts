import { gzipSync } from 'node:zlib';
import { expect, test } from '@jest/globals';
import { TOTP } from 'otpauth';
import type { Page } from 'playwright-core';
import { single } from '../support/documents.ts';
import { OWNER } from '../support/installation.ts';
import { setPolicy } from '../support/settings.ts';
import { signIn } from '../support/sign-in.ts';
import { assistantCases, assistantsEnv } from './assistants.ts';
import { expectAccessible, expectText, press, useConsole } from './browser.ts';

const site = useConsole(assistantsEnv);

async function enter(page: Page, email: string, password = OWNER.password) {
  await page.getByLabel('Email').fill(email);
  await page.getByLabel('Password', { exact: true }).fill(password);
  await press(page, 'Sign in');
}

test('a first visit signs in by keyboard and leads to connecting a client', async () => {
  const page = await site.open('/', { as: null });
  await page.getByLabel('Email').waitFor();
  await page.keyboard.type(OWNER.email);
  await page.keyboard.press('Tab');
  await page.keyboard.type('wrong\n');
  await expectText(page, 'INVALID_CREDENTIALS');
  expect(await page.getByLabel('Email').inputValue()).toBe(OWNER.email);
  await expectAccessible(page);

  await page.getByLabel('Password', { exact: true }).fill(OWNER.password);
  await page.keyboard.press('Enter');
  await page.waitForURL('**/settings/api**');
  await page.goto('/');
  await page.waitForURL('**/inbox');
});

test.each([
  ['/', null, 'Sign in to tale-mcp'],
  ['/inbox', OWNER, 'Nothing is waiting for you'],
  ['/settings/api', OWNER, '/api/v1/mcp'],
  ['/runs', OWNER, 'No runs yet'],
])('a first load of %s is under 250 KB gzipped', async (path, as, text) => {
  const page = await site.open(path, { as });
  await expectText(page, text);
  const urls = await page.evaluate<string[]>(
    `[location.href, ...performance.getEntriesByType('resource').map(({ name }) => name)]`,
  );
  const files = await Promise.all(
    urls.filter((url) => !url.includes('/api/')).map(async (url) => (await fetch(url)).arrayBuffer()),
  );
  expect(files.length).toBeGreaterThan(3);
  expect(files.reduce((bytes, file) => bytes + gzipSync(file).length, 0)).toBeLessThan(250_000);
});

test('a lowered member loses the links to screens above their role, and is refused their URLs', async () => {
  const lowered = await site.installation.addMember('admin');
  const page = await site.open('/audit', { as: lowered });
  await expectText(page, 'Verify the log');
  await (await signIn(site.installation)).patch(`/api/v1/members/${lowered.id}`, { role: 'member' });
  await expectText(page, 'It needs the admin role or a higher one; yours is member.');
  expect(await page.getByRole('link', { name: 'Audit log' }).count()).toBe(0);
});

test('an invited person joins, changes their password and is asked for their new second factor', async () => {
  const email = 'invited@example.com';
  const { token } = (await (await signIn(site.installation)).post('/api/v1/invitations', { email, role: 'editor' }))
    .body;
  const page = await site.open(`/invitation#${token}`, { as: null });
  await page.getByLabel('Your name').fill('Invited');
  await page.getByLabel(/^Password/).fill('short');
  await press(page, 'Accept the invitation');
  await page.locator('[aria-invalid=true], [data-error]').first().waitFor();
  expect(await page.getByLabel('Your name').inputValue()).toBe('Invited');
  await page.getByLabel(/^Password/).fill(OWNER.password);
  await press(page, 'Accept the invitation');
  await page.waitForURL('**/settings/api**');

  await page.goto('/account');
  const password = 'Another-long-password-2';
  await page.getByLabel('Current password').fill(OWNER.password);
  await page.getByLabel('New password').fill(password);
  await press(page, 'Change password');
  await expectText(page, 'Your password is changed');
  await expectAccessible(page);
  await press(page, 'Set up');
  const [recoveryCode] = await enrol(page, password, async () => {
    await page.keyboard.press('Escape');
    await press(page, 'Keep it open');
  });

  await page.getByRole('button', { name: 'Signed in as editor' }).click();
  await page.getByRole('menuitem', { name: 'Sign out' }).click();
  await enter(page, email, password);
  await page.getByLabel('Code').fill(recoveryCode);
  await press(page, 'Verify');
  await expectText(page, 'Signed in as editor');
});

async function enrol(page: Page, password: string, atCodes?: () => Promise<void>) {
  await page.getByLabel('Your password').fill(password);
  await press(page, 'Continue');
  const secret = await page.getByRole('group', { name: 'key' }).innerText();
  await page.getByLabel('Code from the app').fill(new TOTP({ secret }).generate());
  await press(page, 'Turn on');
  await expectAccessible(page);
  const codes = (await page.getByRole('group', { name: 'recovery codes' }).innerText()).split('\n');
  await atCodes?.();
  await press(page, 'I have saved them');
  return codes;
}

test('an enforced second factor comes first, shows its recovery codes, and then the link is followed', async () => {
  const admin = await site.installation.addMember('admin', 'strict');
  await setPolicy(admin, 'two_factor_policy', { enforced: true, gracePeriodDays: 7 });
  const page = await site.open('/runs', { as: admin });
  await expectText(page, 'Your organization requires a second factor by');
  await setPolicy(admin, 'two_factor_policy', { enforced: true, gracePeriodDays: 0 });
  await page.reload();
  expect(await enrol(page, OWNER.password)).toHaveLength(10);
  await expectText(page, 'No runs yet');
});

test('a page without input signs itself out', async () => {
  const admin = await site.installation.addMember('admin', 'idle');
  await setPolicy(admin, 'session_idle_timeout', { enabled: true, idleTimeoutMinutes: 30 });
  const page = await site.open('/runs', { as: admin });
  await page.clock.install();
  await page.reload();
  await expectText(page, 'No runs yet');
  await page.clock.fastForward('20:00');
  await page.keyboard.press('Shift');
  await page.clock.fastForward('20:00');
  expect((await page.request.get('/api/auth/session')).status()).toBe(200);
  await page.clock.fastForward('11:00');
  await expectText(page, 'You were signed out');
  expect((await page.request.get('/api/auth/session')).status()).toBe(401);
});

test('a person switches organization, and links name the one that they are in', async () => {
  const { installation } = site;
  await installation.owner.deploy(single('only-in-default', 'return 1;'));
  await (await signIn(installation)).post('/api/v1/organizations', { slug: 'second', name: 'Second' });
  const page = await site.open('/automations?org=default');
  await expectText(page, 'only-in-default');
  await page.getByRole('navigation', { name: 'Screens' }).getByRole('button', { name: 'default' }).press('Enter');
  await page.getByRole('menuitem', { name: 'Second' }).press('Escape');
  await page.locator('[aria-haspopup=menu]:focus').press('Enter');
  await page.getByRole('menuitem', { name: 'Second' }).click();
  await page.waitForURL('**/inbox?org=second');
  await page.getByRole('link', { name: 'Automations' }).click();
  await expectText(page, 'No automations yet');
  await page.waitForURL('**/automations?org=second');

  // A link from an email opens in another tab, and this one keeps its organization.
  const fromEmail = await page.context().newPage();
  await fromEmail.goto('/automations?org=default');
  await expectText(fromEmail, 'only-in-default');
  await fromEmail.close();
  await page.goto('/automations');
  await page.waitForURL('**/automations?org=second');

  await page.goto('/automations?org=strict');
  await expectText(page, 'You have no access to "strict"');
});

test('a tab stays in its organization when its user is removed from it', async () => {
  const { installation } = site;
  const [owner, admin] = [await installation.addMember('owner', 'left'), await installation.addMember('admin', 'left')];
  const other = await installation.addMember('owner', 'stayed');
  await installation.sql(`INSERT INTO memberships VALUES ('org_stayed', $1, 'admin')`, [admin.id]);
  const page = await site.open('/settings/policies/password_policy?org=left', { as: admin });
  const named = new Set<string>();
  page.on('request', (request) => named.add(request.headers()['x-organization-slug']));
  await page.getByLabel('Min length').fill('20');
  await press(page, 'Review the change');
  await expectText(page, 'Apply the change');

  await (await signIn(installation, owner.email)).delete(`/api/v1/members/${admin.id}`);
  // The live stream may notice first, and take the button away.
  await page.evaluate(
    `[...document.querySelectorAll('button')].find((one) => one.innerText === 'Apply the change')?.click()`,
  );
  await expectText(page, 'You have no access to "left"');
  await expectAccessible(page);
  await page.goto('/settings/policies/password_policy');
  await expectText(page, 'You have no access to "left"');
  expect([...named]).not.toContain('stayed');
  for (const client of [owner, other]) {
    expect((await client.get('/api/v1/settings/kinds/governance')).body.resources).toEqual([]);
  }
  await page.getByRole('link', { name: 'Go to stayed' }).click();
  await page.waitForURL('**org=stayed');
});

test("a frame that one organization allows does not show another's console", async () => {
  const { installation } = site;
  await setPolicy(await installation.addMember('admin'), 'embedding', {
    enabled: true,
    frameAncestors: [installation.server.url],
  });
  const page = await site.open('/healthz', { as: await installation.addMember('admin', 'unframed') });
  // The browser reports the refused frame as an error, which would fail the test.
  await page.route('**/*org=unframed', (route) => route.fulfill({ body: 'Not framed' }));
  const reloaded = page.waitForRequest('**/runs?org=unframed');
  await page.evaluate(`document.body.append(Object.assign(document.createElement('iframe'), { src: '/runs' }))`);
  for (const url of [(await reloaded).url(), '/runs?org=unframed&org=default']) {
    expect((await page.request.get(url)).headers()['x-frame-options']).toBe('DENY');
  }
});

test("on a phone, an admin sees all of a member's keys and ends one", async () => {
  const { installation } = site;
  const [admin, member] = [
    await installation.addMember('admin', 'keyed'),
    await installation.addMember('editor', 'keyed'),
  ];
  const person = await signIn(installation, member.email);
  await person.patch('/api/auth/profile', { name: 'n'.repeat(60) });
  await installation.sql(
    `INSERT INTO api_keys (id, person_id, name, hash) SELECT 'key_spare' || n, $1, 'spare', 'spare' || n FROM generate_series(1, 40) n`,
    [member.id],
  );
  const page = await site.open('/settings/members', { as: admin, viewport: { width: 360, height: 740 } });
  const keys = page.getByRole('table', { name: 'The API keys of' });
  await press(page.getByRole('row', { name: member.email }), 'Keys');
  await keys.getByText('spare').nth(39).waitFor();
  expect((await page.getByRole('button', { name: 'Close' }).boundingBox()).x).toBeLessThan(340);
  await expectAccessible(page);
  const used = keys.getByRole('row', { name: /^test/ });
  await press(used, 'End');
  await press(page.getByRole('dialog', { name: 'End test?' }), 'End');
  await used.waitFor({ state: 'detached' });
  expect((await member.get('/api/v1/me')).status).toBe(401);
  await installation.sql(`DELETE FROM api_keys WHERE name = 'spare'`);
  await expectText(await site.open('/settings/api', { as: member }), 'Ended here');
});

assistantCases(site);
