import { expect, test } from '@jest/globals';
import { OWNER } from '../support/installation.ts';
import { expectAccessible, expectText, useConsole } from './browser.ts';

const site = useConsole();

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
  await expectAccessible(page);
});

test('a member sees no link to a screen above their role, and is refused its URL', async () => {
  const page = await site.open('/audit', { as: await site.installation.addMember('member') });
  await expectText(page, 'It needs the admin role or a higher one; yours is member.');
  expect(await page.getByRole('link', { name: 'Audit log' }).count()).toBe(0);
});
