import { cpuMs } from './cpu.mjs';

/** A closed loop: each connection starts an operation when its last one ends, for as long as `goOn` says. */
export async function drive(operation, connections, goOn) {
  const latencies = [];
  let started = 0;
  let failed = false;
  const connection = async () => {
    while (!failed && goOn(started)) {
      const sent = performance.now();
      await operation(started++).catch((error) => {
        failed = true;
        throw error;
      });
      latencies.push(performance.now() - sent);
    }
  };
  await Promise.all(Array.from({ length: connections }, connection));
  return latencies;
}

export const repeat = (times, connections, operation) => drive(operation, connections, (started) => started < times);

/** Operations still in flight at the deadline are awaited, and their time counts. */
async function slice({ operation, program, settle }, connections, seconds) {
  const cpuBefore = cpuMs(program);
  const start = performance.now();
  const latencies = await drive(operation, connections, () => performance.now() - start < seconds * 1000);
  const elapsed = performance.now() - start;
  await settle?.();
  return { latencies, elapsed, cpu: cpuMs(program) - cpuBefore };
}

export function percentile(latencies, share) {
  return Float64Array.from(latencies).sort()[Math.ceil(share * latencies.length) - 1];
}

function summarise(slices) {
  const latencies = slices.flatMap((one) => one.latencies);
  const rates = slices.map((one) => (one.latencies.length / one.elapsed) * 1000);
  return {
    perSecond: percentile(rates, 0.5),
    p50: percentile(latencies, 0.5),
    p99: percentile(latencies, 0.99),
    cpu: slices.reduce((sum, one) => sum + one.cpu, 0) / latencies.length,
  };
}

/**
 * Measures contenders `{operation, program?, settle?}` by name. They take turns, in an order that flips each round, so
 * that the machine's drift falls on all alike. `settle` awaits work that a turn leaves behind. One wrong answer throws.
 */
export async function measure(contenders, { connections, rounds, seconds, warmup }) {
  const turns = Object.entries(contenders).map(([name, contender]) => ({ name, contender, slices: [] }));
  for (const { contender } of turns) await slice(contender, connections, warmup);
  for (let round = 0; round < rounds; round++) {
    for (const { contender, slices } of round % 2 ? turns.toReversed() : turns) {
      slices.push(await slice(contender, connections, seconds / rounds));
    }
  }
  return Object.fromEntries(turns.map(({ name, slices }) => [name, summarise(slices)]));
}

export async function timed(operation) {
  const start = performance.now();
  await operation();
  return performance.now() - start;
}
