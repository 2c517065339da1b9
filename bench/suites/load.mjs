// Real loads with default settings: large values, thousands of waiting runs, long loops. All through the doors.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { request } from 'undici';
import { percentile, repeat, timed } from '../harness/load.mjs';
import { peakMb } from '../harness/memory.mjs';
import { until } from '../harness/tale.mjs';
import { APPROVE_WRITES, chain, customerSync, documentOf, handingOn } from '../workloads.mjs';

const PROBE_PAUSE_MS = 20;

/** Starts the runs and waits until all have succeeded. */
async function finish(tale, name, count, input = {}) {
  const counted = async (condition) =>
    (await tale.sql(`SELECT count(*)::int AS runs FROM runs WHERE name = $1 AND ${condition}`, [name]))[0].runs;
  const before = await counted(`status = 'success'`);
  await repeat(count, 16, tale.calling('start_run', { name, input }, '"runId"').operation);
  await until(async () => (await counted('finished_at IS NULL')) === 0);
  if ((await counted(`status = 'success'`)) === before + count) return;
  const [{ error }] = await tale.sql(`SELECT error FROM runs WHERE name = $1 AND status <> 'success' LIMIT 1`, [name]);
  throw new Error(`A run of ${name} failed: ${JSON.stringify(error)}`);
}

/** Reports how the endpoint and a small run fare while `work` goes on, and the most memory that it takes. */
async function beside({ report }, { tale, small }, title, work, targets = {}) {
  let isOver = false;
  const probe = async (operation) => {
    const times = [];
    for (; !isOver; await sleep(PROBE_PAUSE_MS)) times.push(await timed(operation));
    return times;
  };
  const probes = [async () => (await request(`${tale.url}/healthz`)).body.dump(), small.operation].map(probe);
  let peak;
  const ms = await timed(async () => (peak = await peakMb(tale.program, work))).finally(() => (isOver = true));
  const [health, runs] = await Promise.all(probes);
  report.figure(`${title}: time`, ms / 1000, ' s');
  report.figure(`${title}: peak memory`, peak, ' MB', targets.memory);
  report.figure(`${title}: slowest /healthz`, percentile(health, 1), ' ms', targets.stall);
  report.figure(`${title}: a small run, p50`, percentile(runs, 0.5), ' ms');
  report.figure(`${title}: a small run, slowest`, percentile(runs, 1), ' ms', targets.small);
  return { ms, peak };
}

async function oneHeavy(bench, setting) {
  await setting.tale.deploy(handingOn('steps100', bench.size(100)));
  await beside(bench, setting, '7 MB through 100 steps', () => finish(setting.tale, 'steps100', 1, { seed: 1 }), {
    stall: { atMost: 100 },
  });
}

async function manyHeavy(bench, setting) {
  await setting.tale.deploy(handingOn('steps5', 5));
  const work = () => finish(setting.tale, 'steps5', bench.size(100), { seed: 1 });
  await beside(bench, setting, '100 runs of 7 MB through five steps', work, { memory: { below: 1500 } });
}

async function answers(bench, setting) {
  const fetch = { id: 'fetch', type: 'http.get', input: { url: `${setting.outside.url}/rows` } };
  const count = {
    id: 'count',
    type: 'transform',
    code: 'return nodes.fetch.output.body.filter((row) => row.cents).length',
  };
  await setting.tale.deploy(documentOf('answers', [fetch, count]));
  await beside(bench, setting, '500 runs with a 2 MB answer', () => finish(setting.tale, 'answers', bench.size(500)));
}

async function waiting(bench, setting) {
  const { tale, outside } = setting;
  const count = bench.size(5000);
  const input = { url: `${outside.url}/held`, timeoutMs: 30_000 };
  await tale.deploy(documentOf('waiting', [{ id: 'slow', type: 'http.get', input }]));
  const ask = async (path) => (await request(outside.url + path)).body.json();
  const finished = finish(tale, 'waiting', count);
  await until(async () => (await ask('/holding')) === count);
  await beside(bench, setting, '5,000 runs that wait for an answer', () => sleep(10_000), { small: { atMost: 100 } });
  await ask('/release');
  await finished;
}

/** Holds the time of one run with ten times the items to about ten times that with a tenth. */
async function tenfold(bench, setting, name, items, node) {
  const list = {
    id: 'list',
    type: 'transform',
    input: { length: '{{ input.items }}' },
    code: 'return Array.from(input, (_, n) => n)',
  };
  await setting.tale.deploy(documentOf(name, [list, { id: 'loop', forEach: '{{ nodes.list.output }}', ...node }], 1));
  const run = (count) => finish(setting.tale, name, 1, { items: bench.size(count) });
  await run(items / 10);
  const tenth = await timed(() => run(items / 10));
  const { ms } = await beside(bench, setting, `one run of ${items} ${name}`, () => run(items), {
    stall: { atMost: 100 },
  });
  bench.report.ratio(`${items} ${name} over a tenth of them`, ms / tenth, { atMost: 12 });
}

function writes(bench, setting) {
  const input = { method: 'POST', url: `${setting.outside.url}/kilobyte`, body: { n: '{{ item }}' } };
  return tenfold(bench, setting, 'writes', 100_000, { type: 'http.send', concurrency: 20, input });
}

// Each hundred sleeps is one trip through the queue.
function sleeps(bench, setting) {
  return tenfold(bench, setting, 'sleeps', 10_000, { type: 'wait.sleep', concurrency: 100, input: { seconds: 0.25 } });
}

const CLIENTS = {
  fetch: async (url, options) => (await fetch(url, options)).json(),
  undici: async (url, options) => (await request(url, options)).body.json(),
};

async function syncByScript(call, url, pages) {
  const inTurn = pLimit(20);
  const put = (record) => call(`${url}/put?id=${record.id}`, { method: 'PUT', body: JSON.stringify(record) });
  for (let cursor = 0; cursor !== null;) {
    const { data, next } = await call(`${url}/page?of=${pages}&cursor=${cursor}`);
    await Promise.all(data.map((record) => inTurn(put, record)));
    cursor = next;
  }
}

async function sync(bench, { tale, outside }) {
  await tale.deploy(customerSync(outside));
  const pages = bench.size(300);
  const ours = (count) => finish(tale, 'sync', 1, { pages: count });
  const ways = [ours, ...Object.values(CLIENTS).map((call) => (count) => syncByScript(call, outside.url, count))];
  const rounds = [];
  for (const way of ways) await way(pages / 3);
  while (rounds.length < bench.options.rounds) {
    rounds.push([]);
    for (const way of ways) rounds.at(-1).push(await timed(() => way(pages)));
  }
  const [ourMs, fetchMs, undiciMs] = rounds.sort(([a, b], [c, d]) => a / b - c / d)[rounds.length >> 1];
  bench.report.figure('a sync of 30,000 records in 300 pages', ourMs / 1000, ' s');
  bench.report.ratio('the same over a plain script with fetch', ourMs / fetchMs, { atMost: 3 });
  bench.report.ratio("the same over a script with undici's request", ourMs / undiciMs);
  const [once, thrice] = [
    await peakMb(tale.program, () => ours(pages)),
    await peakMb(tale.program, () => ours(3 * pages)),
  ];
  bench.report.ratio('its peak memory at three times the pages', thrice / once, { atMost: 1.15 });
}

export default async function load(bench) {
  const outside = await bench.outside();
  for (const [name, part] of Object.entries({ oneHeavy, manyHeavy, answers, waiting, writes, sleeps, sync })) {
    if (!bench.wants(name)) continue;
    console.error(`> ${name}`);
    // A process of its own, so that no part inherits another's memory.
    const tale = await bench.onServers(outside.env);
    await tale.applySettings(APPROVE_WRITES);
    const small = await tale.deployed(chain(10));
    await repeat(200, 4, small.operation);
    await part(bench, { tale, outside, small });
    await tale.program.stop();
  }
}
