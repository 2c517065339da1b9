import { readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { afterAll, expect, test } from '@jest/globals';
import type { Page } from 'playwright-core';
import { parse, stringify } from 'yaml';
import { chain, documentOf, single, YEARLY } from '../support/documents.ts';
import { Receiver } from '../support/receiver.ts';
import { decide, ended, pendingOf, runWhere, settled, startRun } from '../support/runs.ts';
import { signIn } from '../support/sign-in.ts';
import { eventually } from '../support/wait.ts';
import { expectAccessible, expectText, fill, press, useConsole } from './browser.ts';

let receiver: Receiver;
const site = useConsole(async () => ({ TALE_ALLOW_PRIVATE_HOSTS: (receiver = await Receiver.start()).host }));
afterAll(() => receiver.close());

const openTab = (page: Page, name: string) => page.getByRole('tab', { name }).click();
const details = (page: Page) => page.getByRole('region', { name: 'Details' });
const ask = (question: string) => ({ id: 'ask', type: 'human.ask', input: { question } });

async function run(document: { name: string }, input: unknown = {}) {
  const { owner } = site.installation;
  await owner.deploy(document);
  return (await settled(owner, await startRun(owner, document.name, input))).runId as string;
}

test('an approval appears on a phone with its exact call, and lets the waiting run finish in view', async () => {
  const phone = await site.open('/inbox', { viewport: { width: 360, height: 740 } });
  await expectText(phone, 'Nothing is waiting for you');
  const runId = await run(documentOf('pay', [receiver.write('pay', '/pay', { cents: 4200, note: 'x'.repeat(300) })]));
  await expectText(phone.getByRole('group', { name: 'the exact call' }), '4200');
  expect(await phone.evaluate('document.documentElement.scrollWidth')).toBe(360);
  await expectAccessible(phone);
  const desk = await site.open(`/runs/${runId}`);
  await expectText(desk, 'Waits for an approval');
  expect(receiver.count('/pay')).toBe(0);

  await press(phone, 'Approve');
  await expectText(phone.getByRole('article'), 'Approved');
  await desk.getByRole('button', { name: /^Output.*Succeeded/ }).waitFor();
  expect(receiver.count('/pay')).toBe(1);
  await expectAccessible(desk);
});

test('after a restore, a held run is released by itself, and the rest are cancelled at once', async () => {
  const { installation } = site;
  await installation.owner.deploy(single('overdue', 'return 1;'));
  await installation.owner.call('set_trigger', { name: 'overdue', trigger: YEARLY });
  await installation.sql('INSERT INTO restores DEFAULT VALUES');
  const page = await site.open('/inbox');
  const cards = page.getByRole('article').filter({ hasText: 'Let this restored run go on?' });
  for (const index of [0, 1, 2]) {
    await installation.sql(`UPDATE triggers SET next_run_at = now() - interval '1 hour' WHERE next_run_at IS NOT NULL`);
    await cards.nth(index).waitFor();
  }
  await expectAccessible(page);
  await press(cards.first(), 'Release');
  await expectText(cards.first(), 'Released');
  await press(page, 'Cancel all');
  await press(page, 'Cancel them');
  await expectText(cards.last(), 'Cancelled');
  const { runs } = await installation.owner.call('list_runs', { name: 'overdue' });
  const endings = await Promise.all(runs.map(({ id }) => ended(installation.owner, id)));
  expect(endings.map(({ status }) => status)).toEqual(['cancelled', 'cancelled', 'success']);
});

test('a question is answered with the keyboard alone', async () => {
  const runId = await run(documentOf('asks', [ask('Which colour?')]));
  const page = await site.open('/inbox');
  await expectText(page, 'Which colour?');
  // The skip link, then past the tabs and the link to the run.
  for (const key of ['Tab', 'Enter', 'Tab', 'Tab', 'Tab']) await page.keyboard.press(key);
  await page.keyboard.type('Blue');
  for (const key of ['Tab', 'Enter']) await page.keyboard.press(key);
  expect((await ended(site.installation.owner, runId)).output).toMatchObject({ answer: 'Blue' });
});

test("a loop's calls are approved at once, but for one; choices are buttons", async () => {
  const each = receiver.write('each', '/many', { customer: '{{ item }}' }, { forEach: '{{ input.names }}' });
  const question = { ...ask(''), input: { question: 'Close the month?', choices: ['Close it', 'Not yet'] } };
  const runId = await run(documentOf('many', [each, question]), { names: ['north', 'south', 'east'] });
  const page = await site.open('/inbox');
  await page.getByRole('checkbox', { name: 'Item 1' }).uncheck();
  await expectAccessible(page);
  await press(page, 'Approve 2 of 3');
  await press(page, 'Not yet');
  expect((await ended(site.installation.owner, runId)).output.answer).toBe('Not yet');
  expect(receiver.bodies('/many')).toEqual([{ customer: 'north' }, { customer: 'east' }]);
});

test("a request's page shows the run's other requests, and decides the selected ones together", async () => {
  const { owner } = site.installation;
  const body = { n: '{{ item }}', nonce: '{{ Math.random() }}' };
  const each = receiver.write('each', '/lanes', body, { forEach: '{{ [0, 1, 2] }}', concurrency: 3 });
  const runId = await run(documentOf('lanes', [each]));
  const page = await site.open(`/inbox/${(await pendingOf(owner, runId)).id}`);
  await page.getByRole('checkbox', { name: 'Select all 3 shown' }).check();
  await expectAccessible(page);
  await press(page, 'Approve 3 calls');
  await press(page, 'Approve them');
  expect((await ended(owner, runId)).status).toBe('success');
  expect(receiver.count('/lanes')).toBe(3);
});

test('a write in doubt is settled with the output that the person gives', async () => {
  receiver.on('/lost', (_, response) => void response.destroy());
  const runId = await run(documentOf('lost', [receiver.write('send', '/lost')]));
  await decide(await signIn(site.installation), runId, 'approve');
  const page = await site.open('/inbox');
  await press(page, 'It happened');
  await page.getByLabel("The step's output").fill('{"id": ');
  await press(page, 'Go on without sending');
  await page.locator('[aria-invalid=true]').waitFor();
  await page.getByLabel("The step's output").fill('{"id": 12345678901234567890}');
  await press(page, 'Go on without sending');
  expect((await ended(site.installation.owner, runId)).output).toEqual({ id: '12345678901234567890' });
  expect(receiver.count('/lost')).toBe(1);
});

test("a request's link rejects the call with a reason, and nothing is sent", async () => {
  const runId = await run(documentOf('refused', [receiver.write('send', '/refused')]));
  const page = await site.open(`/inbox/${(await pendingOf(site.installation.owner, runId)).id}`);
  await press(page, 'Reject');
  await page.getByLabel('Reason').fill('Wrong account');
  await press(page, 'Reject the call');
  await expectText(page.getByRole('article'), 'Rejected');
  expect((await ended(site.installation.owner, runId)).error.message).toContain('Wrong account');
  expect(receiver.count('/refused')).toBe(0);
});

test('an automation is installed in a project and run there', async () => {
  const { owner } = site.installation;
  const project = (await owner.post('/api/v1/projects', { name: 'Warehouse' })).body;
  await owner.deploy(single('installed', 'return "stocked";'));
  const page = await site.open('/automations/installed?tab=projects');
  await page.getByLabel('Warehouse').check();
  await press(page, 'Save');
  await expectText(page, 'Its projects are saved.');
  await press(page, 'Run');
  await page.getByLabel('Mode').selectOption('live');
  await press(page, 'Start a live run');
  await expectText(details(page), '"stocked"');
  expect((await owner.call('list_runs', { name: 'installed' })).runs).toMatchObject([
    { projectId: project.id, mode: 'live' },
  ]);
});

test('a member finds what they may run, and runs its deployed version', async () => {
  const { owner } = site.installation;
  await owner.deploy(single('for-developers', 'return 1;'));
  await owner.deploy(single('for-everyone', 'return "deployed";', { runBy: 'members' }));
  await owner.call('save_automation', { automation: single('for-everyone', 'return "draft";') });
  const page = await site.open('/automations', { as: await site.installation.addMember('member') });
  await expectText(page, 'for-developers');
  await page.getByRole('switch', { name: 'Only those that I can run' }).click();
  await page.getByText('for-developers').waitFor({ state: 'detached' });
  await expectAccessible(page);
  await page.getByRole('link', { name: 'for-everyone' }).click();
  await expectText(page, 'All members');
  await press(page, 'Run');
  await press(page, 'Start a live run');
  await expectText(details(page), '"deployed"');
});

test('a waiting run is cancelled', async () => {
  const runId = await run(documentOf('stopped', [ask('Go on?')]));
  const page = await site.open(`/runs/${runId}`);
  await press(page, 'Cancel run');
  await press(page, 'Cancel the run');
  await expectText(details(page), 'Stopped');
  expect((await ended(site.installation.owner, runId)).status).toBe('cancelled');
});

test('a failed step says what it read; a replay with other input succeeds and is compared with it', async () => {
  const node = {
    id: 'label',
    type: 'transform',
    input: { city: '{{ input.address.city }}' },
    code: 'return input.city;',
  };
  const runId = await run(documentOf('labels', [node]), { address: null });
  const page = await site.open('/runs?status=failed');
  await expectText(page.getByRole('table'), 'labels');
  expect(await page.getByRole('table').innerText()).not.toMatch(/Succeeded|Cancelled/);
  await expectAccessible(page);
  await page.getByRole('link', { name: 'labels' }).click();
  await page.waitForURL(`**/runs/${runId}`);
  await expectText(details(page), "cannot read property 'city' of null");
  await expectText(details(page), 'input.address was null');
  await expectAccessible(page);

  await press(page, 'Replay');
  await page.getByLabel('All of it, with another input').check();
  await page.getByRole('textbox', { name: 'Input' }).fill('{"address": {"city": "Bern"}}');
  await press(page, 'Start the replay');
  await expectText(details(page), '"Bern"');
  await page.getByRole('link', { name: 'compare with the original' }).click();
  await expectText(page, '+ input/address: {"city":"Bern"}');
  await expectAccessible(page);

  const again = await site.open(`/runs/${runId}`);
  await press(again, 'Replay');
  await press(again, 'Start the replay');
  await expectText(again, 'Tick this to go ahead.');
  await again.getByLabel('This run was replayed live before').check();
  await press(again, 'Start the replay');
  await again.getByRole('link', { name: 'compare with the original' }).waitFor();
});

test('a notice leads to the failures by cause, which go on together on the mended version', async () => {
  const { owner } = site.installation;
  const total = { id: 'total', type: 'transform', input: { order: '{{ input.order }}' } };
  const invoicing = (code: string) => documentOf('invoicing', [{ ...total, code }]);
  await owner.deploy(invoicing('throw new Error("No tax rate for order " + input.order);'));
  const runIds = await Promise.all([1, 2, 3].map((order) => startRun(owner, 'invoicing', { order })));
  await Promise.all(runIds.map((runId) => ended(owner, runId)));
  await owner.deploy(invoicing('return { billed: input.order };'));
  const page = await site.open('/inbox?tab=notifications');
  await expectText(page, /of invoicing failed/);

  await page.goto('/runs?tab=failures&automation=invoicing');
  await expectText(page.getByRole('article'), 'No tax rate for order');
  await press(page, 'Replay 3 runs');
  await expectText(page.getByRole('dialog'), 'total of invoicing v2, in 3 runs');
  await expectAccessible(page);
  await press(page, 'Start 3 replays');
  await expectText(page, 'No failure is left');

  await page.goto(`/runs/${runIds[0]}`);
  await page.getByRole('alert').filter({ hasText: 'This run was replayed' }).getByRole('link').click();
  await expectText(details(page), 'billed');
  await page.getByRole('link', { name: 'compare with the original' }).click();
  await expectText(page.getByRole('group', { name: 'output', exact: true }), 'billed');
  await page.goto('/inbox?tab=notifications');
  await page.getByRole('link', { name: 'invoicing works again' }).click();
  await expectText(page, 'No failure is left');
});

test('on a phone, children are folded under their root, and selected runs are cancelled', async () => {
  const { owner } = site.installation;
  await owner.deploy(documentOf('dozing', [{ id: 'nap', type: 'wait.sleep', input: { seconds: 3600 } }]));
  const family = documentOf('family', [{ id: 'call', type: 'subautomation', automation: 'dozing' }]);
  await owner.deploy(family);
  const runIds = [await startRun(owner, 'family'), await startRun(owner, 'family')];
  for (const runId of runIds) await runWhere(owner, runId, ({ waitingFor }) => waitingFor === 'child');
  const page = await site.open('/runs?status=waiting', { viewport: { width: 360, height: 740 } });
  const table = page.getByRole('table');
  await expectText(table, 'just now');
  expect(await table.innerText()).not.toContain('dozing');
  await table.getByRole('button', { name: 'Show 1 child run' }).first().click();
  await expectText(table, 'dozing');

  await press(page, 'Filters (1)');
  await page.getByLabel('Until').fill('2020-01-01T00:00');
  await expectText(page, 'No run matches');
  await press(page, 'Clear');
  await expectText(table, 'family');
  expect(await page.getByLabel('Until').inputValue()).toBe('');
  await page.goto('/runs?automation=family');
  await table.getByRole('checkbox').first().check();
  await press(page, 'Select all, up to 1,000');
  await expectText(page, '2 selected');
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
  await expectAccessible(page);
  await press(page, 'Cancel 2 runs');
  await press(page, 'Cancel them');
  await expectText(page, 'Cancelled 2 runs.');
  for (const runId of runIds) expect((await ended(owner, runId)).status).toBe('cancelled');
});

test('a list of objects is typed in rows; a double click answers once, and the run shows who said what', async () => {
  const items = {
    type: 'object',
    properties: { sku: { type: 'string' }, amount: { type: 'number' } },
    required: ['sku'],
  };
  const inputs = { type: 'object', properties: { lines: { type: 'array', items } }, required: ['lines'] };
  const each = {
    id: 'each',
    type: 'transform',
    forEach: '{{ input.lines }}',
    input: { line: '{{ item }}' },
    onItemError: 'continue',
  };
  const nodes = [
    { ...each, code: 'return input.line.amount.toFixed(2);' },
    { ...ask(''), input: { question: 'Ship it?', choices: ['By air', 'By sea'] } },
  ];
  await site.installation.owner.deploy(documentOf('packing', nodes, { inputs }));
  const page = await site.open('/automations/packing');
  await press(page, 'Run');
  for (const [at, sku] of ['007', 'dropped', 'B'].entries()) {
    await press(page, 'Add an entry');
    await page.getByLabel('sku').nth(at).fill(sku);
  }
  await page.getByLabel('amount').first().fill('2.5');
  await press(page, 'Remove entry 2');
  await page.getByLabel('Mode').selectOption('live');
  await expectAccessible(page);
  await press(page, 'Start a live run');
  await page.waitForURL('**/runs/*');
  const runPath = new URL(page.url()).pathname;
  await page.getByRole('link', { name: 'Open the request' }).click();
  let answers = 0;
  page.on('request', (request) => (answers += Number(request.method() === 'POST')));
  await page.getByRole('button', { name: 'By sea' }).evaluate((button: any) => (button.click(), button.click()));
  await expectText(page.getByRole('article'), 'Answer: By sea');
  expect(answers).toBe(1);
  const { input } = await ended(site.installation.owner, runPath.split('/').at(-1));
  expect(input).toEqual({ lines: [{ sku: '007', amount: 2.5 }, { sku: 'B' }] });

  await page.goto(runPath);
  await expectText(details(page), 'by Owner');
  await expectText(details(page), 'Answer: By sea');
  await page.goto(`${runPath}?step=each&item=1`);
  await details(page).getByText('Failed', { exact: true }).waitFor();
});

test('a failed loop goes on from the item that failed', async () => {
  const { owner } = site.installation;
  receiver.on('/items', (_, response) => void (response.statusCode = receiver.count('/items') === 3 ? 422 : 200));
  const send = receiver.write('send', '/items', { n: '{{ item }}' }, { forEach: '{{ input }}' });
  const runId = await run(documentOf('items', [send]), [0, 1, 2, 3]);
  await decide(await signIn(site.installation), runId, 'approve', { allCalls: true });
  await ended(owner, runId);
  const page = await site.open(`/runs/${runId}`);
  await press(page, 'Replay');
  await expectText(page, 'send keeps 2 of 4 items. It repeats no write.');
  await expectAccessible(page);
  await press(page, 'Start the replay');
  await page.getByRole('link', { name: 'compare with the original' }).waitFor();
  const [{ id }] = (await owner.call('list_runs', { name: 'items' })).runs;
  await decide(await signIn(site.installation), id, 'approve', { allCalls: true });
  await ended(owner, id);
  expect(receiver.bodies('/items').map(({ n }) => n)).toEqual([0, 1, 2, 2, 3]);
});

test("a person pauses, fires and sets an automation's triggers, and replaces an address", async () => {
  const { owner } = site.installation;
  const automation = single('hooked', 'return 1;', { triggers: { orders: { kind: 'webhook' } } });
  const { url } = (await owner.call('deploy_automation', { automation })).triggers.orders;
  const deliver = async (to: string) => (await fetch(to, { method: 'POST' })).status;
  const page = await site.open('/automations/hooked?tab=trigger');
  const dialog = page.getByRole('dialog');
  await press(page, 'Pause');
  await expectText(page, 'Paused');
  expect(await deliver(url)).toBe(404);
  await press(page, 'Fire now');
  await press(dialog, 'Start the run');
  await expectText(page, 'Started nothing while the trigger was off');
  await page.getByRole('link', { name: /^Run / }).waitFor();
  await press(page, 'Resume');
  await press(page, 'Replace the address');
  await press(dialog, 'Replace it');
  const [replaced] = /http\S+whk_[\w-]{43}/.exec(await dialog.filter({ hasText: 'whk_' }).innerText());
  expect([await deliver(url), await deliver(replaced)]).toEqual([404, 202]);
  await press(page.getByRole('dialog', { name: 'The address of' }), 'Close');
  await press(page, 'Keep it open');
  await press(page, 'Done');

  await press(page, 'Add a trigger');
  await fill(dialog, { 'Time zone': 'Mars' });
  await press(dialog, 'Save the trigger');
  await expectText(dialog, /Must be an IANA name/);
  await expectAccessible(page);
  await fill(dialog, { 'Time zone': 'UTC+2' });
  await press(dialog, 'Save the trigger');
  await expectText(page, 'Next firings, in UTC+2');
  await expectText(page, / at 9:00/);
  await expectAccessible(page);
  await press(page, 'Delete');
  await press(dialog, 'Delete');
  await page.getByRole('button', { name: 'Add a trigger' }).waitFor();
  await page.goto('/automations');
  await expectText(page.getByRole('row').filter({ hasText: 'hooked' }), 'Webhook');
});

test('a form is filled in on a phone without scripts, and keeps what was typed when it is refused', async () => {
  const { owner } = site.installation;
  const { inputs } = parse(readFileSync(new URL('../../examples/receipt-form.yaml', import.meta.url), 'utf8'));
  const automation = single('receipts', 'return input.value;', { inputs, triggers: { page: { kind: 'form' } } });
  const { url } = (await owner.call('deploy_automation', { automation })).triggers.page;
  const page = await site.open('/inbox', { viewport: { width: 360, height: 740 } });
  await page.goto(url);
  const choose = (name: string, mimeType: string) =>
    page.getByLabel('Receipt', { exact: true }).setInputFiles({ name, mimeType, buffer: Buffer.from('%PDF-1.7') });
  await fill(page, { 'Your email address': 'zoe@example.com', Amount: '12.5', Note: '\n<b>Lunch</b>' });
  await page.getByLabel('Meals').check();
  await choose('notes.txt', 'text/plain');
  await press(page, 'Send');
  await expectText(page.getByRole('alert'), 'Receipt: This kind of file is not taken.');
  await expectAccessible(page);
  expect(await page.evaluate('[document.scripts.length, document.documentElement.scrollWidth]')).toEqual([0, 360]);
  await choose('Café.pdf', 'application/pdf');
  await press(page, 'Send');
  await expectText(page, 'Your answers were sent.');
  await page.reload();
  const { runs } = await owner.call('list_runs', { name: 'receipts' });
  expect(await Promise.all(runs.map(async ({ id }) => (await ended(owner, id)).output))).toMatchObject([
    { amount: 12.5, category: 'Meals', note: '\n<b>Lunch</b>', receipt: { name: 'Café.pdf', size: 8 } },
  ]);
});

test('a version is compared with the one before it, and rolled back', async () => {
  const { owner } = site.installation;
  const tests = [{ name: 'runs', input: {}, expect: { nodes: { only: 'ran' } } }];
  await owner.deploy(single('prices/list', 'return 100;', { tests }));
  await owner.deploy(single('prices/list', 'return 999;', { tests }), { message: 'Raise the price' });
  await owner.call('set_trigger', {
    name: 'prices/list',
    trigger: { kind: 'schedule', cron: '0 6 1 1 *', timezone: 'Asia/Tokyo' },
  });
  const page = await site.open('/automations');
  await page.getByRole('link', { name: 'prices/list' }).click();
  await page.getByRole('button', { name: /^only/ }).press('Enter');
  await expectText(details(page), 'return 999;');
  await expectAccessible(page);
  await openTab(page, 'YAML');
  await expectText(page, 'name: prices/list');
  await openTab(page, 'Warnings and tests');
  const tested = page.waitForResponse('**/test?version=2');
  await press(page, 'Run the tests');
  expect(await (await tested).json()).toMatchObject({ passed: 1, failed: 0 });
  await openTab(page, 'Triggers');
  await expectText(page, /January 1, \d+ at 6:00/);
  await openTab(page, 'Changes');
  await expectText(page, /^\+ +code: return 999;/);
  await openTab(page, 'Versions');
  await expectText(page, 'Raise the price');
  await expectAccessible(page);

  await press(page, 'Roll back to v1');
  await press(page, 'Roll back');
  await expectText(page, 'Rolled back to v1, from v2');
  await expectText(page, 'v1 deployed');
  expect((await owner.call('run_deployed', { name: 'prices/list', input: {} })).output).toBe(100);
});

test('an open automation follows saves and rollbacks, and says why a deploy is refused', async () => {
  const { owner } = site.installation;
  const name = 'followed';
  const tests = (output: number) => [{ name: 'gives the sum', input: {}, expect: { output } }];
  const nodes = [
    receiver.write('pay', '/pay', {}),
    { id: 'get', type: 'http.get', credential: 'absent', input: { url: '/a' } },
  ];
  const source = (output: number, expected: number) =>
    `# Keep me\n${stringify(documentOf(name, nodes, { output, tests: tests(expected) }))}`;
  await owner.deploy(source(1, 1));
  await owner.deploy(source(2, 2));
  const page = await site.open(`/automations/${name}?tab=yaml`);
  await expectText(page, '# Keep me');
  await openTab(page, 'Warnings and tests');
  await expectText(page.getByRole('row', { name: /^pay/ }), 'Waits for approval');
  await expectText(page.getByRole('row', { name: /^get/ }), 'No credential is named');
  await expectAccessible(page);
  await owner.call('deploy_automation', { name, version: 1 });
  await expectText(page, 'v1 deployed');

  await owner.call('save_automation', { automation: source(3, 4) });
  await press(page, 'Show the latest v3');
  await expectText(page, 'expected 4, got 3');
  await press(page, 'Deploy v3');
  await press(page, 'Deploy');
  await expectText(page.getByRole('dialog'), 'The test “gives the sum” fails. The output differs');
  await press(page, 'Cancel');

  await owner.call('save_automation', { automation: `${source(4, 4)}triggers: { hook: { kind: webhook } }\n` });
  await press(page, 'Deploy v4');
  await press(page, 'Deploy');
  await expectText(page.getByRole('dialog', { name: 'The address of hook' }), '/api/automations/webhook/');
});

test('the run form follows the input schema, and keeps what was typed when it is refused', async () => {
  const properties = {
    'a.b': { type: 'string' },
    amount: { type: 'number', minimum: 1 },
    rush: { type: 'boolean' },
    tags: { type: 'array' },
  };
  await site.installation.owner.deploy(
    single('form', 'return JSON.stringify(input.value);', { inputs: { type: 'object', properties } }),
  );
  const page = await site.open('/automations/form');
  await press(page, 'Run');
  await page.getByLabel('a.b').fill('007');
  await page.getByLabel('amount').fill('0');
  await page.getByLabel('rush').selectOption('false');
  await press(page, 'Start a mock run');
  await expectText(page, 'must be >= 1');
  expect(await page.getByLabel('amount').getAttribute('aria-invalid')).toBe('true');
  await expectAccessible(page);
  await page.getByLabel('amount').fill('2.5');
  await press(page, 'Start a mock run');
  await expectText(details(page), JSON.stringify('{"a.b":"007","amount":2.5,"rush":false}'));
});

test('markup in names, questions, outputs and notifications stays text', async () => {
  const markup = '<img src=/planted onerror=alert(1)><script>alert(2)</script>';
  const person = await signIn(site.installation);
  await person.patch('/api/auth/profile', { name: markup });
  const nodes = [
    { id: 'constructor', type: 'transform', input: { text: markup }, code: 'return { [input.text]: "a\\u202eb" };' },
    { id: 'tell', type: 'notify.member', input: { to: ['run-starter'], title: markup, message: markup } },
    ask(markup),
  ];
  const runId = await run(documentOf('markup', nodes, { description: markup }));
  const page = await site.open('/account');
  for (const path of [
    '/inbox',
    '/inbox?tab=notifications',
    '/automations',
    '/automations/markup',
    '/runs',
    `/runs/${runId}?step=constructor`,
  ]) {
    await page.goto(path);
    await expectText(page.getByRole('main'), markup);
    expect(await page.locator('img[src*=planted], main script').count()).toBe(0);
  }
  await expectText(details(page), 'a\\u{202e}b');
  await person.patch('/api/auth/profile', { name: 'Owner' });
});

test('only the nodes, steps and items in view are drawn', async () => {
  const page = await site.open(`/runs/${await run(chain('long', 500), { n: 0 })}`);
  await page.getByRole('button', { name: /^s499/ }).waitFor();
  expect(await page.locator('.react-flow__node').count()).toBeLessThan(20);
  await page.getByLabel('Go to a step').selectOption('s250');
  await page.getByRole('button', { name: /^s251/ }).waitFor();
  await openTab(page, 'Timeline');
  await page.getByRole('link', { name: 's0', exact: true }).waitFor();
  expect(await page.getByRole('row').count()).toBeLessThan(60);

  const nodes = [
    {
      id: 'each',
      type: 'transform',
      forEach: '{{ input.list }}',
      input: { n: '{{ item }}' },
      code: 'return { twice: input.n * 2 };',
    },
  ];
  const list = Array.from({ length: 10_000 }, (_, index) => index);
  await page.goto(`/runs/${await run(documentOf('many', nodes), { list })}?step=each`);
  await expectText(details(page), '9,900 more items');
  await page.getByLabel('Show one item').pressSequentially('1.5');
  await expectText(page, 'Enter a whole number from 0 to');
  await page.getByLabel('Show one item').fill('7777');
  await expectText(details(page), '15554');
});

test('metrics are drawn as charts, and follow new runs', async () => {
  await run(single('counted', 'return 1;'));
  const page = await site.open('/run-metrics');
  await page.locator('.recharts-bar-rectangle path').first().waitFor();
  await expectText(page.getByRole('table'), 'counted');
  await run(single('counted', 'return 2;'));
  await expectText(page.getByRole('row', { name: 'counted' }), /^2$/);
  await expectAccessible(page);
});

test('the run form carries its input between fields and JSON, or says why it cannot', async () => {
  const properties = { note: { type: 'string' }, amount: { type: 'number' }, tags: { type: 'array' } };
  await site.installation.owner.deploy(single('echoes', 'return 1;', { inputs: { type: 'object', properties } }));
  const page = await site.open('/automations/echoes');
  await press(page, 'Run');
  const form = page.getByRole('dialog');
  const [json, asJson] = [form.getByLabel('Input', { exact: true }), form.getByRole('switch')];
  await form.getByLabel('tags').fill('["a",');
  await asJson.click();
  await expectText(form, 'not valid JSON');
  await form.getByLabel('tags').fill('["a"]');
  await asJson.click();
  expect(JSON.parse(await json.inputValue())).toEqual({ tags: ['a'] });

  for (const [name, value] of [
    ['extra', 1],
    ['note', 'Two\nlines'],
    ['amount', '5'],
  ] as const) {
    await json.fill(JSON.stringify({ [name]: value }));
    await asJson.click();
    await expectText(form, `No field can hold "${name}"`);
  }
  const input = { note: ' ', amount: 1.5, tags: ['b'] };
  await json.fill(JSON.stringify(input));
  await asJson.click();
  expect(await form.getByLabel('amount').inputValue()).toBe('1.5');
  await press(form, 'Start a mock run');
  await page.waitForURL('**/runs/*');
  const runId = new URL(page.url()).pathname.split('/').at(-1);
  expect((await site.installation.owner.get(`/api/v1/runs/${runId}`)).body.input).toEqual(input);
});

test("a file that is chosen in the run form is downloaded from the run's page", async () => {
  const inputs = { type: 'object', properties: { report: { type: 'object', required: ['storageId'] } } };
  await site.installation.owner.deploy(single('filed', 'return input.value;', { inputs }));
  const page = await site.open('/automations/filed');
  await press(page, 'Run');
  const uploaded = page.waitForResponse('**/api/v1/files?*');
  await page
    .locator('input[type=file]')
    .setInputFiles({ name: 'Zoë <b>.csv', mimeType: 'text/csv', buffer: Buffer.from('a,b') });
  await uploaded;
  await page.getByRole('button', { name: 'Remove' }).waitFor();
  await expectAccessible(page);
  await press(page, 'Start a mock run');
  await openTab(page, 'Files');
  await expectText(page.getByRole('table'), 'text/csv');
  await expectAccessible(page);
  const [download] = await Promise.all([page.waitForEvent('download'), press(page, 'Download Zoë <b>.csv')]);
  expect(await text(await download.createReadStream())).toBe('a,b');
});

test("a step's panel shows what its code logged, and the graph stays in the middle of a frame that changes", async () => {
  const runId = await run(single('logger', 'console.log("rows", [1, 2]); return 1;'));
  const page = await site.open(`/runs/${runId}`);
  await page.getByRole('button', { name: /^only/i }).first().click();
  await expectText(page.getByRole('group', { name: 'log', exact: true }), 'rows [1, 2]');
  await page.setViewportSize({ width: 360, height: 740 });
  await eventually(async () => {
    const { x, width } = await page.locator('.react-flow__node[data-id=only]').boundingBox();
    return Math.abs(x + width / 2 - 180) < 2;
  });
});

test("a run's label leads to the runs that share it", async () => {
  const document = single('regional', 'return 1;', { labels: { region: '{{ input.region }}' } });
  await run(document, { region: 'us' });
  const page = await site.open(`/runs/${await run(document, { region: 'eu' })}`);
  await page.getByRole('link', { name: 'region:eu' }).click();
  await expectText(page.getByRole('table'), 'region:eu');
  expect(await page.getByRole('row').count()).toBe(2);
  await page.getByLabel('Filter by label').fill('region:us');
  await expectText(page.getByRole('table'), 'region:us');
  await expectAccessible(page);
});

test("a block is drawn around its nodes, and a loop's failed items lead to their calls", async () => {
  receiver.on('/rows/b1', () => ({ refused: true }));
  const page0 = {
    id: 'page',
    type: 'transform',
    code: 'const n = previous?.n ?? 0; return { n: n + 1, ids: ["a" + n, "b" + n] }',
  };
  const row = receiver.read('row', '/rows/{{ item }}', {
    forEach: '{{ nodes.page.output.ids }}',
    onItemError: 'continue',
    failWhen: 'output.body.refused',
  });
  const tell = { id: 'tell', type: 'transform', code: 'return nodes.row.errors.length' };
  const report = { id: 'report', type: 'block', when: 'nodes.row.errors.length > 0', nodes: [tell], output: 1 };
  const pages = {
    id: 'pages',
    type: 'block',
    repeatUntil: 'output.n === 3',
    nodes: [page0, row, report],
    output: '{{ nodes.page.output }}',
  };
  const runId = await run(documentOf('paging', [pages]));

  const page = await site.open('/automations/paging');
  const boxOf = (id: string) => page.locator(`.react-flow__node[data-id=${id}]`).boundingBox();
  for (const [outer, inner] of [
    ['pages', 'row'],
    ['pages', 'report'],
    ['report', 'tell'],
  ]) {
    const [frame, box] = [await boxOf(outer), await boxOf(inner)];
    const margins = [
      box.x - frame.x,
      box.y - frame.y,
      frame.x + frame.width - box.x - box.width,
      frame.y + frame.height - box.y - box.height,
    ];
    expect(Math.min(...margins)).toBeGreaterThan(0);
  }
  await page.getByRole('button', { name: /^tell/ }).click();
  await expectText(details(page), 'return nodes.row.errors.length');

  await page.goto(`/runs/${runId}?step=pages`);
  await expectText(details(page), 'Pass 2 met');
  await press(details(page), 'row');
  await page.getByRole('button', { name: /^row.*1 of 6 failed/ }).waitFor();
  await expectText(page.getByRole('list', { name: 'Failed items' }), 'FAIL_WHEN');

  await expectAccessible(page);
  await press(page, 'Item 1 in pass 1 of pages');
  await expectText(details(page).getByRole('group', { name: 'input' }), 'b1');
  expect(await page.getByLabel('Show one item').inputValue()).toBe('1');
  await page.getByLabel('In pass of pages').fill('2');
  await expectText(details(page).getByRole('group', { name: 'input' }), 'b2');
});
