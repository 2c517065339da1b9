// Every screen, route, tool and command, on a small installation and a large one.
import { launchChromium } from '../../scripts/support/chromium.mjs';
import { cpuMs } from '../harness/cpu.mjs';
import { percentile, timed } from '../harness/load.mjs';
import { postmaster } from '../harness/postgres.mjs';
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
async function medianCost({ prepare }, stage, postgres) {
  const tries = [];
  while (tries.length < TRIES && !(tries[0]?.wall > TOO_SLOW_TO_REPEAT_MS)) {
    const operation = await prepare(stage);
    const before = [stage.tale.server, postgres].map(cpuMs);
    const wall = await timed(operation);
    const [server, database] = [stage.tale.server, postgres].map((program, index) => cpuMs(program) - before[index]);
    tries.push({ wall, server, database });
  }
  const median = (key) =>
    percentile(
      tries.map((one) => one[key]),
      0.5,
    );
  return { wall: median('wall'), server: median('server'), database: median('database') };
}

async function timeAll({ report }, what, cases, [small, large]) {
  const postgres = await postmaster();
  const measured = [];
  for (const one of cases) {
    try {
      const [little, much] = [await medianCost(one, small, postgres), await medianCost(one, large, postgres)];
      measured.push({
        Case: one.name,
        'Large ms': much.wall,
        'Small ms': little.wall,
        'Server CPU ms': much.server,
        'PostgreSQL CPU ms': much.database,
      });
    } catch (error) {
      console.error(`${one.name} failed: ${error.message}`);
      process.exitCode = 1;
    }
  }
  const largeTimes = measured.map((row) => row['Large ms']);
  report.figure(`${measured.length} ${what}: the median`, percentile(largeTimes, 0.5), ' ms');
  report.table(measured.sort((a, b) => b['Large ms'] - a['Large ms']).slice(0, SHOWN));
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
