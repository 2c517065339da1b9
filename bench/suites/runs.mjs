// Whole runs through run_deployed, against Restate and DBOS called directly.
import { installN8n, startN8n } from '../harness/n8n.mjs';
import { installPeers } from '../harness/peers.mjs';
import { prepareRestate, startRestate } from '../harness/restate.mjs';
import { APPROVE_WRITES, block100, chain, children100, each, rows20k, slow3, writes } from '../workloads.mjs';

/** `atLeast` is the target on servers, as a multiple of the faster of Restate and DBOS. */
const PARTS = {
  chain10: { workloadFor: () => chain(10), connections: 16, atLeast: 5, alsoAtOne: true },
  writes10: { workloadFor: (outside) => writes(10, outside), connections: 16, atLeast: 2, alsoAtOne: true },
  each1000: { workloadFor: () => each(1000), connections: 16, atLeast: 1.5, alsoAtOne: true },
  slow3: { workloadFor: slow3, connections: 1000, atLeast: 1.25 },
  rows20k: { workloadFor: rows20k, connections: 4, atLeast: 1.2 },
  children100: { workloadFor: children100, connections: 4, atLeast: 1.5 },
  block100: { workloadFor: block100, connections: 4, atLeast: 1.5, peersRun: children100 },
};

export function prepare({ systems }) {
  if (systems.includes('dbos')) installPeers();
  if (systems.includes('n8n')) installN8n();
  return systems.includes('restate') ? prepareRestate() : [];
}

/** By name, a function that gives the contender for a workload. */
async function startSystems(bench, outside) {
  const { systems, storage } = bench.options;
  const started = {};
  for (const kind of systems.includes('ours') ? storage : []) {
    const tale = await (kind === 'servers' ? bench.onServers(outside.env) : bench.embedded(outside.env));
    await tale.applySettings(APPROVE_WRITES);
    started[kind] = (workload) => tale.deployed(workload);
  }
  if (systems.includes('restate')) started.Restate = await startRestate(outside);
  if (systems.includes('dbos')) started.DBOS = await bench.dbos(outside);
  if (systems.includes('n8n')) started.n8n = await startN8n();
  return started;
}

function reportRatios({ report, options }, title, results, target) {
  const peers = ['Restate', 'DBOS'].filter((peer) => results[peer]);
  const [faster] = peers.toSorted((a, b) => results[b].perSecond - results[a].perSecond);
  for (const who of options.storage.filter((kind) => results[kind])) {
    for (const peer of [faster, 'n8n'].filter((name) => results[name])) {
      const judged = who === 'servers' && peer === faster && peers.length === 2;
      const ratio = results[who].perSecond / results[peer].perSecond;
      report.ratio(`${title}, ${who}: runs over ${peer}'s`, ratio, judged ? target : undefined);
    }
  }
}

export default async function runs(bench) {
  const { connections: chosenConnections, cpuProf } = bench.options;
  const wanted = Object.entries(PARTS).filter(([name]) => bench.wants(name));
  if (wanted.length === 0) throw new Error(`--only names none of ${Object.keys(PARTS).join(', ')}.`);
  const outside = await bench.outside();
  const systems = await startSystems(bench, outside);

  for (const [name, { workloadFor, connections, atLeast, alsoAtOne, peersRun = workloadFor }] of wanted) {
    const contenders = {};
    for (const [who, contenderFor] of Object.entries(systems))
      contenders[who] = await contenderFor((bench.options.storage.includes(who) ? workloadFor : peersRun)(outside));
    const compareAt = async (count) => {
      const results = await bench.compare(name, count, contenders);
      reportRatios(bench, `${name} at ${count}`, results, count === connections ? { atLeast } : undefined);
    };
    await compareAt(chosenConnections ?? connections);
    // A profile shows one load.
    if (alsoAtOne && !chosenConnections && !cpuProf) await compareAt(1);
  }
}
