// Every screen, route, tool and command, on a small installation and a large one.
import { launchChromium } from '../../scripts/support/chromium.mjs';
import { percentile, timed } from '../harness/load.mjs';
import { callCases } from '../wide/calls.mjs';
import { commandCases } from '../wide/commands.mjs';
import { screenCases } from '../wide/screens.mjs';
import { seededStage } from '../wide/seed.mjs';

/** Small, then large. */
const SIZES = {
  runs: [1000, 1_000_000],
  auditEvents: [1000, 200_000],
  notifications: [10, 100_000],
  tasks: [10, 10_000],
  documents: [10, 10_000],
  items: [10, 10_000],
  people: [10, 2000],
  versions: [10, 2000],
  messages: [10, 2000],
  automations: [10, 1000],
  requests: [10, 1000],
  nodes: [5, 500],
  settings: [10, 200],
  projects: [5, 200],
  tools: [5, 100],
  servers: [2, 50],
};
const TRIES = 3;
const TOO_SLOW_TO_REPEAT_MS = 3000;
const SHOWN = 40;

/** A case prepares an operation for a stage, untimed. The operation throws if it does not get its usual answer. */
async function medianMs({ prepare }, stage) {
  const times = [];
  while (times.length < TRIES && !(times[0] > TOO_SLOW_TO_REPEAT_MS)) times.push(await timed(await prepare(stage)));
  return percentile(times, 0.5);
}

async function timeAll({ report }, what, cases, [small, large]) {
  const measured = [];
  for (const one of cases) {
    try {
      measured.push({ name: one.name, smallMs: await medianMs(one, small), largeMs: await medianMs(one, large) });
    } catch (error) {
      console.error(`${one.name} failed: ${error.message}`);
      process.exitCode = 1;
    }
  }
  const largeTimes = measured.map(({ largeMs }) => largeMs);
  report.figure(`${measured.length} ${what}: the median`, percentile(largeTimes, 0.5), ' ms');
  for (const { name, smallMs, largeMs } of measured.sort((a, b) => b.largeMs - a.largeMs).slice(0, SHOWN)) {
    report.figure(name, largeMs, ` ms (small: ${smallMs.toFixed(1)} ms)`);
  }
}

async function screens(bench, stages) {
  const browser = await launchChromium();
  try {
    await timeAll(bench, 'screens', await screenCases(browser, stages), stages);
  } finally {
    await browser.close();
  }
}

const calls = (bench, stages) => timeAll(bench, 'calls', callCases(), stages);
const commands = (bench, stages) => timeAll(bench, 'commands', commandCases(), stages);

export default async function wide(bench) {
  const sizeBy = (pick) => Object.fromEntries(Object.entries(SIZES).map(([thing, pair]) => [thing, pick(pair)]));
  const stages = [];
  try {
    for (const pick of [([small]) => small, ([, large]) => bench.size(large)]) {
      stages.push(await seededStage(sizeBy(pick)));
    }
    await bench.runParts({ screens, calls, commands }, stages);
  } finally {
    for (const stage of stages) await stage.close();
  }
}
