// Memory at rest and over many runs, and the time that a restart takes.
import { setTimeout as sleep } from 'node:timers/promises';
import { percentile, repeat, timed } from '../harness/load.mjs';
import { residentMb } from '../harness/memory.mjs';
import { chain } from '../workloads.mjs';

const IDLE_MB = { servers: 250, embedded: 500 };
const RESTARTS = 3;
const SOAK_RUNS = 200_000;

async function restart(tale) {
  await tale.program.stop();
  return timed(async () => (await tale.start()).rest('/readyz'));
}

/** The first tenths grow the heap to its working size, so the end is compared with the third. */
async function soak(bench, who, tale, runs) {
  const { operation } = tale.running(chain(10));
  const tenths = [];
  while (tenths.length < 10) {
    await repeat(runs / 10, 16, operation);
    tenths.push(await residentMb(tale.program));
  }
  console.error(`> ${who}, MB after each tenth: ${tenths.map(Math.round).join(' ')}`);
  bench.report.figure(`${who}: memory after ${runs} runs`, tenths[9], ' MB');
  bench.report.ratio(`${who}: that over the memory after 30% of them`, tenths[9] / tenths[2], { atMost: 1.1 });
}

export default async function footprint(bench) {
  for (const [who, start] of Object.entries({ servers: () => bench.onServers(), embedded: () => bench.embedded() })) {
    const tale = await start();
    if (!tale) continue;
    await tale.deploy(chain(10).document);
    const times = [];
    while (times.length < RESTARTS) times.push(await restart(tale));
    bench.report.figure(`${who}: restart until ready, median`, percentile(times, 0.5), ' ms', { atMost: 3000 });

    // After one run, so that the sandbox is loaded.
    await tale.running(chain(10)).operation();
    await sleep(bench.options.seconds * 1000);
    bench.report.figure(`${who}: idle memory`, await residentMb(tale.program), ' MB', { atMost: IDLE_MB[who] });

    const { soak: runs } = bench.options;
    if (runs) await soak(bench, who, tale, runs === true ? SOAK_RUNS : runs);
    await tale.program.stop();
  }
}
