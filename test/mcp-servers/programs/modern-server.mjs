import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

serveStdio(() => {
  const server = new McpServer({ name: 'modern', version: '1' });
  server.registerTool('greet', { annotations: { readOnlyHint: true } }, () => ({
    content: [{ type: 'text', text: 'Hello' }],
  }));
  return server;
});
