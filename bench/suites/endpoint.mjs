// The endpoint's own cost, against the MCP SDK's server.
import { MCP_PATH } from '../../scripts/support/tale-server.mjs';
import { chain } from '../workloads.mjs';

const LIST = { jsonrpc: '2.0', id: 1, method: 'tools/list' };

export default async function endpoint(bench) {
  const servers = await bench.onServers();
  const embedded = await bench.embedded();
  const sdk = await bench.sdkServer(servers);

  async function againstSdk(workload, contenderFor, peer, targets) {
    const results = await bench.compare(workload, 16, {
      servers: await contenderFor(servers),
      embedded: embedded && (await contenderFor(embedded)),
      SDK: peer,
    });
    for (const who of ['servers', 'embedded'].filter((name) => results[name])) {
      const ratio = results[who].perSecond / results.SDK.perSecond;
      bench.report.ratio(`${workload}, ${who}: calls over the SDK's`, ratio, targets[who]);
    }
  }

  if (bench.wants('tools/list')) {
    const { result } = await servers.rest(MCP_PATH, { body: LIST });
    const lastTool = `"name":"${result.tools.at(-1).name}"`;
    const targets = { servers: { atLeast: 2 }, embedded: { atLeast: 2 } };
    const listing = (tale) => tale.requesting(MCP_PATH, LIST, lastTool);
    await againstSdk('tools/list', listing, sdk.sending(LIST, lastTool), targets);
  }
  if (bench.wants('get_run'))
    await againstSdk('get_run', readingSmallRun, sdk.trivialCall, { servers: { atLeast: 1 } });
}

async function readingSmallRun(tale) {
  const { document, input } = chain(3);
  await tale.deploy(document);
  const { runId } = await tale.call('run_deployed', { name: document.name, input });
  return tale.calling('get_run', { runId }, '"output":{"n":3}');
}
