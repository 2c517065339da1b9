// The MCP SDK's stateless server with our tool definitions, no authentication, and handlers that only greet.
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, fromJsonSchema, McpServer } from '@modelcontextprotocol/server';
import express from 'express';

const listing = await fetch(`${process.env.TALE_URL}/api/v1/mcp`, {
  method: 'POST',
  headers: { authorization: `Bearer ${process.env.TALE_API_KEY}` },
  body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list' }),
});

// Compiled once, not for each request.
const tools = (await listing.json()).result.tools.map(({ inputSchema, outputSchema, ...rest }) => ({
  ...rest,
  inputSchema: fromJsonSchema(inputSchema),
  outputSchema: outputSchema && fromJsonSchema(outputSchema),
}));
const greet = ({ runId }) => ({ content: [{ type: 'text', text: `hello ${runId}` }] });

const handle = toNodeHandler(
  createMcpHandler(() => {
    const server = new McpServer({ name: 'peer', version: '1.0.0' });
    for (const tool of tools) server.registerTool(tool.name, tool, greet);
    return server;
  }),
);

express()
  .use(express.json())
  .post('/', (request, response) => handle(request, response, request.body))
  .listen(Number(process.env.PORT), '127.0.0.1', () => console.log('ready')).keepAliveTimeout = 120_000;
