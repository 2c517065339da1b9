// A third party's MCP server, built on the official SDK: over stdio with `--stdio`, otherwise over HTTP on PORT.
import { createServer } from 'node:http';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, Server } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

const PAGE = 500;
const count = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] };
const NOUNS = ['invoice', 'ticket', 'contact', 'order', 'shipment', 'page', 'meeting'];

const tools = Array.from({ length: Number(process.env.TOOLS ?? 1) }, (_, index) => ({
  name: index === 0 ? 'add' : `read_${NOUNS[index % NOUNS.length]}_${index}`,
  description: index === 0 ? 'Adds one.' : `Reads one ${NOUNS[index % NOUNS.length]} from register ${index}.`,
  // No two schemas are the same, so that none can be compiled once for all.
  inputSchema: { ...count, properties: { ...count.properties, [`filter${index}`]: { type: 'string' } } },
  outputSchema: count,
  annotations: { readOnlyHint: true },
}));

function create() {
  const server = new Server({ name: 'tools', version: '1.0.0' }, { capabilities: { tools: {} } });
  server.setRequestHandler('tools/list', ({ params }) => {
    const end = Number(params?.cursor ?? 0) + PAGE;
    return { tools: tools.slice(end - PAGE, end), ...(end < tools.length && { nextCursor: String(end) }) };
  });
  server.setRequestHandler('tools/call', ({ params }) => {
    const structuredContent = { n: params.arguments.n + 1 };
    return { content: [{ type: 'text', text: JSON.stringify(structuredContent) }], structuredContent };
  });
  return server;
}

if (process.argv.includes('--stdio')) serveStdio(create);
else {
  const server = createServer({ keepAliveTimeout: 120_000 }, toNodeHandler(createMcpHandler(create)));
  server.listen(Number(process.env.PORT), '127.0.0.1', () => console.log('ready'));
}
