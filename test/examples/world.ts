import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Client, ok } from '../support/client.ts';
import { FakeProvider } from '../support/fake-provider.ts';
import { Installation } from '../support/installation.ts';
import { Loopback } from '../support/loopback.ts';
import { freePort } from '../support/processes.ts';
import { runWhere, startRun } from '../support/runs.ts';
import { applySettings } from '../support/settings.ts';
import { eventually } from '../support/wait.ts';
import { secretOf, Services, SERVICES } from './services.ts';

export const EXAMPLES = ['archive-invoice', 'customer-sync', 'new-reviews', 'news-feed', 'print-order', 'expense-approval'];
export const sourceOf = (name: string) => readFileSync(new URL(`../../examples/${name}.yaml`, import.meta.url), 'utf8');

/** The customer whom the CRM answers with `ok: false`, which an idempotent write tries again. */
export const LOCKED = 151;

type Member = Awaited<ReturnType<Installation['addMember']>>;

export let tale: Installation;
export let owner: Client;
export let manager: Member;
export let accountant: Member;
export let services: Services;
export let model: FakeProvider;
/** Where the tutorial starts its billing API. */
export let tutorialPort: number;
let loopback: Loopback;

/** Sets up what the examples' first lines ask for, and nothing else. */
export async function start() {
  services = new Services((loopback = await Loopback.start()));
  model = await FakeProvider.start();
  tutorialPort = await freePort();
  const hosts = [loopback.host, model.host, `127.0.0.1:${tutorialPort}`];
  tale = await Installation.start({ TALE_ALLOW_PRIVATE_HOSTS: hosts.join(), TALE_RATE_LIMIT_SCALE: undefined });
  owner = tale.owner;
  for (const name of SERVICES) {
    const baseUrl = loopback.url(`/${name}`);
    await ok(owner.post('/api/v1/credentials', { name, kind: 'bearer', baseUrl, secret: secretOf(name) }));
  }
  [manager, accountant] = [await tale.addMember('member'), await tale.addMember('member')];
  const team = await ok(owner.post('/api/v1/teams', { name: 'Finance' }));
  await ok(owner.put(`/api/v1/teams/${team.id}/members/${accountant.id}`));
  await applySettings(owner, { kind: 'variable', op: 'set', config: { name: 'finance_team', value: 'Finance' } });
  for (const name of EXAMPLES) await owner.deploy(sourceOf(name));
  const grant = { kind: 'automation-approval', op: 'act', act: 'grant', args: { types: ['http.send'] } };
  await applySettings(owner, ...EXAMPLES.map((id) => ({ ...grant, id })));
  services.on('POST', '/chat/messages', () => [201, {}]);
  services.on('POST', '/printer/jobs', ({ reference }) => [201, { id: `job-${reference}` }]);
}

export async function stop() {
  await tale.close();
  loopback.close();
  model.close();
}

/** The run once it has ended, or needs a person. */
export const outcomeOf = (runId: string) =>
  eventually(async () => {
    const { run } = await owner.call('get_run', { runId, waitMs: 30_000 });
    return (run.finishedAt || run.waitingFor === 'in_doubt') && run;
  }, 100_000);

/** Fills the shop. The CRM refuses one customer in 997 with a status, and one more with `ok: false`. */
export function stockCustomers(prefix: string, count: number) {
  const customers = Array.from({ length: count }, (_, n) => ({
    id: `${prefix}${n}`,
    name: `Zoë ${n}`,
    email: `${prefix}${n}@example.com`,
  }));
  const cursors: (string | null)[] = [null];
  while (cursors.length * 100 < count) cursors.push(`${randomUUID()}+/=`);
  services.on('GET', '/shop/customers', (_, query) => {
    const page = cursors.indexOf(query.get('cursor'));
    if (page < 0 || query.get('limit') !== '100') return [400, 'an unknown cursor or limit'];
    return [200, { data: customers.slice(page * 100, page * 100 + 100), next: cursors[page + 1] ?? null }];
  });
  const bad: { id: string; why: string }[] = [];
  for (const [n, { id, name, email }] of customers.entries()) {
    const why = n === LOCKED ? 'Locked' : n % 997 === 150 ? 'Not an email' : undefined;
    if (why) bad.push({ id, why });
    services.on('PUT', `/crm/contacts/${id}`, (body) => {
      if (body.name !== name || body.email !== email) return [400, "another customer's fields"];
      return [why === 'Not an email' ? 422 : 200, { ok: !why, error: why }];
    });
  }
  return { copied: count - bad.length, bad };
}

export function showReviews(...ids: string[]) {
  services.on('GET', '/shop/reviews', () => [200, ids.map((id) => ({ id, stars: 4, text: id }))]);
}

/** The ids of the reviews that reached the chat. */
export const posted = (prefix: string) =>
  services
    .writesTo('/chat/messages')
    .map(({ body }) => body.text.replace('4/5: ', ''))
    .filter((id) => id.startsWith(prefix));

/** Starts print-order, and gives the order once the printer has its job. */
export async function orderPrint(orderId: string, { isClosed = false } = {}) {
  const proofPath = `/shop/orders/${orderId}/proof`;
  const jobPath = `/printer/jobs/job-${orderId}`;
  services.on('PUT', proofPath, () => (isClosed ? [409, { error: 'The order is closed' }] : [200, {}]));
  services.on('DELETE', jobPath, () => [200, {}]);
  const runId = await startRun(owner, 'print-order', { orderId });
  const jobs = () => services.writesTo('/printer/jobs').filter(({ body }) => body.reference === orderId);
  const printer = new Client((await eventually(() => jobs()[0])).body.callbackUrl);
  return {
    runId,
    jobs,
    proofs: () => services.writesTo(proofPath),
    cancellations: () => services.writesTo(jobPath),
    callBack: (status = 'ready') => printer.post('', { status, proofUrl: `https://example.com/${orderId}.pdf` }),
  };
}

export async function fileExpense(expenseId: string, rest: object = {}) {
  const path = `/books/expenses/${expenseId}/decision`;
  services.on('PUT', path, () => [200, {}]);
  const runId = await startRun(owner, 'expense-approval', { expenseId, amount: 120, manager: manager.email, ...rest });
  const asked = (text: string) => runWhere(owner, runId, (run) => run.ask?.question.includes(text));
  return {
    runId,
    asked,
    bookings: () => services.writesTo(path),
    answer: (person: Client, { ask }: any, answer: string) =>
      person.attempt('answer_run_ask', { runId, askId: ask.askId, answer }),
  };
}
