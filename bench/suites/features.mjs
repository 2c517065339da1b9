// Each feature through each of its doors, on an input of the usual size and on one ten times as large.
import { launchChromium } from '../../scripts/support/chromium.mjs';
import * as authoring from '../features/authoring.mjs';
import * as data from '../features/data.mjs';
import { Doors } from '../features/doors.mjs';
import * as operating from '../features/operating.mjs';
import * as starting from '../features/starting.mjs';
import { cpuMs, sum } from '../harness/cpu.mjs';
import { timed } from '../harness/load.mjs';
import { postmaster } from '../harness/postgres.mjs';

/**
 * A feature is `{usual, unit, cases(doors, size, name)}`. It sets itself up under `name`, and gives its cases by their
 * titles. A case is an operation, or `[prepare, operation]`, whose first half is not timed and hands its result on.
 */
const FEATURES = { ...authoring, ...data, ...operating, ...starting };
const TIMES = 10;
const MOST_TRIES = 4;
const ENOUGH_CPU_MS = 300;

/** The mean cost. A first try that is cheap does not count, since it may have loaded and compiled code. */
async function costOf(oneCase, { tale, window }, postgres) {
  const [prepare, operation] = Array.isArray(oneCase) ? oneCase : [() => {}, oneCase];
  const counters = () => [cpuMs(tale.program), cpuMs(postgres), cpuMs(process) - cpuMs(tale.redis)];
  await window.clear();
  const tries = [];
  while (tries.length < MOST_TRIES && sum(tries.map(({ cpu }) => cpu)) < ENOUGH_CPU_MS) {
    const prepared = await prepare();
    const before = counters();
    const wall = await timed(() => operation(prepared));
    const [server, database, withServer] = counters().map((now, index) => now - before[index]);
    tries.push({ wall, server, database, client: withServer - server, cpu: database + withServer });
  }
  const counted = tries.length > 1 ? tries.slice(1) : tries;
  const mean = (key) => Math.round(sum(counted.map((one) => one[key])) / counted.length);
  return Object.fromEntries(Object.keys(tries[0]).map((key) => [key, mean(key)]));
}

async function rowsOf(doors, feature, { usual, unit, cases }) {
  const postgres = await postmaster();
  const rows = new Map();
  for (const size of [usual, usual * TIMES]) {
    console.error(`> ${feature} at ${size} ${unit}`);
    for (const [title, oneCase] of Object.entries(await cases(doors, size, `${feature.toLowerCase()}-${size}`))) {
      try {
        const cost = await costOf(oneCase, doors, postgres);
        console.error(`  ${title}: ${cost.cpu} ms`);
        rows.set(title, [...(rows.get(title) ?? []), cost]);
      } catch (error) {
        fail(`${feature}, ${title}`, error);
      }
    }
  }
  const atBothSizes = [...rows].filter(([, costs]) => costs.length === 2);
  return atBothSizes.map(([title, [small, large]]) => ({
    Feature: `${feature}, ${usual * TIMES} ${unit}`,
    Case: title,
    'Wall ms': large.wall,
    'Server ms': large.server,
    'PostgreSQL ms': large.database,
    'Client ms': large.client,
    'All CPU ms': large.cpu,
    'At a tenth': small.cpu,
  }));
}

function fail(what, error) {
  console.error(`${what} failed: ${error.message.slice(0, 700)}`);
  process.exitCode = 1;
  return [];
}

export default async function features(bench) {
  const browser = await launchChromium();
  try {
    const doors = await Doors.open(bench, browser);
    const rows = [];
    for (const [name, feature] of Object.entries(FEATURES).filter(([part]) => bench.wants(part)))
      rows.push(...(await rowsOf(doors, name, feature).catch((error) => fail(name, error))));
    bench.report.table(rows);
  } finally {
    await browser.close();
  }
}
