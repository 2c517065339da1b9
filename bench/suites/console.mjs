// The console in Chromium: each screen on a large input, against the same screen on a tiny one.
import { launchChromium } from '../../scripts/support/chromium.mjs';
import { percentile } from '../harness/load.mjs';
import { chain, chainOf, documentOf } from '../workloads.mjs';

const LOADS = 5;
const ROW = 'tbody tr[data-index]';
const NODE = '.react-flow__node';
const ITEM = '[aria-label="value"] > div > div';

/** The median time from navigation to the first painted match, with a warm cache, and how many matches are drawn. */
async function timeLoads(page, url, selector) {
  const times = [];
  for (let load = 0; load <= LOADS; load++) {
    await page.goto(url, { waitUntil: 'commit' });
    const shown = await page.waitForFunction((wanted) => document.querySelector(wanted) && performance.now(), selector);
    times.push(await shown.jsonValue());
  }
  return {
    ms: percentile(times.slice(1), 0.5),
    drawn: await page.locator(selector).count(),
  };
}

/** A chain in which every node also reads the first one, which is the costly shape to lay out. */
function tangle(length) {
  const nodeFor = (n) => ({
    type: 'transform',
    input: { n, first: '{{ nodes.s0.output }}' },
    code: 'return { n: input.n + 1 };',
  });
  const workload = chainOf(`tangle${length}`, length, 'n', nodeFor);
  delete workload.document.nodes[0].input.first;
  return workload;
}

/** Each node reads three of the forty before it. */
function mesh(length) {
  const nodes = Array.from({ length }, (_, index) => {
    const sources = [7, 13, 29].map((stride) => index - 1 - ((index * stride) % 40)).filter((source) => source >= 0);
    const input = Object.fromEntries(sources.map((source) => [`s${source}`, `{{ nodes.s${source}.output }}`]));
    return { id: `s${index}`, type: 'transform', input, code: 'return 1;' };
  });
  return { document: documentOf(`mesh${length}`, nodes), input: {} };
}

function items(count) {
  const nodes = [
    { id: 'items', type: 'transform', code: `return Array.from({ length: ${count} }, (_, i) => i);` },
    {
      id: 'map',
      type: 'transform',
      forEach: '{{ nodes.items.output }}',
      input: { i: '{{ item }}' },
      code: 'return { id: input.i, twice: input.i * 2 };',
    },
  ];
  return { document: documentOf(`items${count}`, nodes), input: {} };
}

export default async function consoleScreens(bench) {
  const tale = await bench.onServers();
  const run = async ({ document, input }) => {
    await tale.deploy(document);
    const { runId } = await tale.call('start_run', { name: document.name, input });
    await tale.idle();
    return runId;
  };
  const browser = await launchChromium();
  try {
    const context = await browser.newContext({ baseURL: tale.url, viewport: { width: 1360, height: 860 } });
    await context.request.post('/api/auth/sign-in', { data: tale.owner });
    const page = await context.newPage();
    const report = (name, tiny, large) => {
      bench.report.figure(`${name}: tiny input`, tiny.ms, ' ms');
      bench.report.figure(`${name}: large input`, large.ms, ' ms');
      bench.report.ratio(`${name}: large over tiny`, large.ms / tiny.ms, { atMost: 3 });
      bench.report.figure(`${name}: drawn`, large.drawn, '', { atMost: 100 });
    };
    const compare = async (name, selector, tinyUrl, largeUrl) =>
      report(name, await timeLoads(page, tinyUrl, selector), await timeLoads(page, largeUrl, selector));

    const smallRun = await run(chain(3));
    if (bench.wants('list')) {
      const tiny = await timeLoads(page, '/runs', ROW);
      const count = bench.size(100_000);
      await tale.sql(
        `INSERT INTO runs SELECT (jsonb_populate_record(r, jsonb_build_object('id', 'run_' || lpad(n::text, 32, '0')))).*
         FROM runs r, generate_series(1, $2::int) n WHERE r.id = $1`,
        [smallRun, count],
      );
      await tale.sql('ANALYZE runs');
      report(`Run list at ${count} runs`, tiny, await timeLoads(page, '/runs', ROW));
    }
    for (const workload of bench.wants('graph') ? [chain(500), tangle(500), mesh(500)] : []) {
      const { name } = workload.document;
      const largeRun = await run(workload);
      await compare(`Graph of ${name}`, NODE, '/automations/chain3', `/automations/${name}`);
      await compare(`Run of ${name}`, NODE, `/runs/${smallRun}`, `/runs/${largeRun}`);
    }
    if (bench.wants('items')) {
      const count = bench.size(10_000);
      await compare(`Run of ${count} items`, ITEM, `/runs/${await run(items(3))}`, `/runs/${await run(items(count))}`);
    }
  } finally {
    await browser.close();
  }
}
