// What a run costs each program as worker processes are added. Once they outnumber the cores, the rate says little, but
// the costs still give the ceilings of the two that all workers share: PostgreSQL, and an api process.
import { cpuMs, sum } from '../harness/cpu.mjs';
import { drive } from '../harness/load.mjs';
import { postmaster } from '../harness/postgres.mjs';
import { Tale } from '../harness/tale.mjs';
import { APPROVE_WRITES, chain, writes } from '../workloads.mjs';

/** Most first, so that all warm up together. */
const WORKERS = [4, 2, 1];
const CONNECTIONS = 64;

/** Counters that only grow. A transaction takes an id only if it writes. */
async function countersOf(tale, workers) {
  const [counts] = await tale.sql(
    `SELECT pg_snapshot_xmax(pg_current_snapshot())::text::float8 AS commits,
            (SELECT xact_commit::float8 FROM pg_stat_database WHERE datname = current_database()) AS transactions,
            (pg_current_wal_insert_lsn() - '0/0')::float8 AS wal`,
  );
  return {
    ...counts,
    api: cpuMs(tale.program),
    workers: sum(workers.map(({ program }) => cpuMs(program))),
    postgres: cpuMs(await postmaster()),
    redis: cpuMs(tale.redis),
  };
}

async function loadFor(seconds, { operation }, connections) {
  const start = performance.now();
  const { length: runs } = await drive(operation, connections, () => performance.now() - start < seconds * 1000);
  return { runs, perSecond: (runs / (performance.now() - start)) * 1000 };
}

async function costOfRun({ options }, tale, workers, contender, warmups) {
  const { connections = CONNECTIONS, warmup, seconds } = options;
  await loadFor(warmup * warmups, contender, connections);
  const before = await countersOf(tale, workers);
  const { runs, perSecond } = await loadFor(seconds, contender, connections);
  const after = await countersOf(tale, workers);
  const each = (counter) => (after[counter] - before[counter]) / runs;
  return {
    'Runs a second': perSecond,
    'api ms': each('api'),
    'Workers ms': workers.length > 0 ? each('workers') : NaN,
    'PostgreSQL ms': each('postgres'),
    'Redis ms': each('redis'),
    'Commits that write': each('commits'),
    'All transactions': each('transactions'),
    'WAL bytes': each('wal'),
    'Ceiling: a core of PostgreSQL': 1000 / each('postgres'),
    'Ceiling: an api process': workers.length > 0 ? 1000 / each('api') : NaN,
  };
}

export default async function workers(bench) {
  const outside = await bench.outside();
  const workloads = [chain(10), writes(10, outside)].filter(({ document }) => bench.wants(document.name));
  const rows = [];

  for (const [role, counts] of Object.entries({ all: [0], api: WORKERS })) {
    const tale = await bench.onServers(outside.env, role);
    await tale.applySettings(APPROVE_WRITES);
    for (const { document } of workloads) await tale.deploy(document);
    const startWorker = () => new Tale({ ...tale.env, PORT: undefined }, tale.nodeFlags).start('worker');
    const started = await Promise.all(Array.from({ length: counts[0] }, startWorker));

    for (const count of counts) {
      for (const { program } of started.splice(count)) await program.stop();
      for (const workload of workloads) {
        const row = { Workload: workload.document.name, Workers: count > 0 ? count : 'in the api' };
        console.error(`> ${row.Workload}, workers: ${row.Workers}`);
        // Each fresh process has its own code to compile.
        const warmups = count === counts[0] ? Math.max(count, 1) + 1 : 0.25;
        rows.push({ ...row, ...(await costOfRun(bench, tale, started, tale.running(workload), warmups)) });
      }
    }
    await tale.program.stop();
  }
  console.log('Times are CPU time, and all but rates and ceilings are for one run. Ceilings are runs a second.');
  bench.report.table(rows.toSorted((a, b) => a.Workload.localeCompare(b.Workload)));
}
