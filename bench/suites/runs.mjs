// Whole runs through run_deployed, against DBOS called directly.
import { startN8n } from '../harness/n8n.mjs';
import { APPROVE_WRITES, chain, each, TIMES_DBOS, writes10 } from '../workloads.mjs';

export default async function runs(bench) {
  const outside = await bench.outside();
  const servers = await bench.onServers(outside.env);
  const embedded = await bench.embedded(outside.env);
  const dbos = await bench.dbos(outside);
  const n8n = bench.options.n8n ? await startN8n() : undefined;
  const ours = Object.entries({ servers, embedded }).filter(([, tale]) => tale);
  for (const [, tale] of ours) await tale.applySettings(APPROVE_WRITES);

  for (const workload of [chain(10), each(1000), writes10(outside)]) {
    const { name } = workload.document;
    if (!bench.wants(name)) continue;
    for (const [, tale] of ours) await tale.deploy(workload.document);
    const contenders = {
      servers: servers.running(workload),
      embedded: embedded?.running(workload),
      DBOS: dbos(workload),
      n8n: n8n?.(workload),
    };
    const loaded = await bench.compare(name, 16, contenders);
    const alone = await bench.compare(name, 1, contenders);
    for (const [who] of ours) {
      const { perSecond } = loaded[who];
      bench.report.ratio(`${name}, ${who}: runs over DBOS's`, perSecond / loaded.DBOS.perSecond, TIMES_DBOS[name][who]);
      const target = who === 'servers' ? { below: 1 } : undefined;
      bench.report.ratio(`${name}, ${who}: p50 at one over DBOS's`, alone[who].p50 / alone.DBOS.p50, target);
      if (loaded.n8n) bench.report.ratio(`${name}, ${who}: runs over n8n's`, perSecond / loaded.n8n.perSecond);
    }
  }
}
