// A 2025 server that prints a banner, dies at a request that comes before `initialize`, and never ends by itself.
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const tools = ['where', 'crash'].map((name) => ({
  name,
  inputSchema: { type: 'object' },
  annotations: { readOnlyHint: true },
}));
const results = {
  initialize: {
    protocolVersion: '2025-06-18',
    capabilities: { tools: {} },
    serverInfo: { name: 'untidy', version: '1' },
  },
  'tools/list': { tools },
  'tools/call': { content: [], structuredContent: { pid: process.pid, args: process.argv.slice(2) } },
};

appendFileSync(process.env.PID_FILE, `${process.pid}\n`);
console.log('Starting…');
for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  if (params?.name === 'crash' || (method === 'server/discover' && process.env.STRICT)) {
    console.error(`Fatal: the token ${process.env.SHOP_TOKEN} is not valid`);
    // Its first secret argument, placed so that the end of the log begins in the middle of it.
    if (process.argv[3]) console.error(process.argv[3] + '.'.repeat(492));
    process.exit(3);
  }
  const answer = results[method] ? { result: results[method] } : { error: { code: -32601, message: 'Not found' } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
}
setInterval(() => {}, 1000);
