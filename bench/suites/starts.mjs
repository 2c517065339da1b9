// The same run started through each door, each start with its own idempotency key. Workers run them meanwhile.
import { MCP_PATH } from '../../scripts/support/tale-server.mjs';
import { checked, requestOf, toolCall } from '../harness/http.mjs';
import { documentOf } from '../workloads.mjs';

const document = documentOf('started', [{ id: 'only', type: 'transform', code: 'return 1;' }]);
const { name } = document;
const input = { order: 1042, customer: 'Example', lines: [{ sku: 'A-1', quantity: 2 }] };

export default async function starts(bench) {
  const ours = { servers: await bench.onServers(), embedded: await bench.embedded() };
  for (const [who, tale] of Object.entries(ours).filter(([, server]) => server)) {
    await tale.deploy(document);
    const { url } = await tale.call('set_trigger', { name, trigger: { kind: 'webhook' } });
    const { headers } = tale;
    let sent = 0;
    const door = (requestFor) => ({
      program: tale.program,
      settle: () => tale.idle(),
      operation: () => checked(requestFor(`key-${sent++}`), 'runId'),
    });
    const doors = {
      webhook: door((key) => requestOf(url, { body: input, headers: { 'idempotency-key': key } })),
      REST: door((key) =>
        requestOf(`${tale.url}/api/v1/automations/${name}/runs`, {
          body: { input },
          headers: { ...headers, 'idempotency-key': key },
        }),
      ),
      MCP: door((idempotencyKey) =>
        requestOf(tale.url + MCP_PATH, { body: toolCall('start_run', { name, input, idempotencyKey }), headers }),
      ),
    };
    for (const connections of [1, 16]) {
      const results = await bench.compare(`start, ${who}`, connections, doors);
      for (const other of ['webhook', 'REST']) {
        bench.report.ratio(
          `${who} at ${connections}: ${other} starts over MCP's`,
          results[other].perSecond / results.MCP.perSecond,
        );
      }
    }
  }
}
