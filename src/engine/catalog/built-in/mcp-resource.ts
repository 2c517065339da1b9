import { z } from 'zod';
import { boundedText, defineAction } from './define-action.js';

export const mcpResourceRead = defineAction({
  type: 'mcp_resource.read',
  description: 'Read a resource of a registered MCP server.',
  effect: 'read',
  input: z.strictObject({
    server: boundedText(1, 64).describe('The name that the server is registered under.'),
    uri: boundedText(1, 4096).describe('The URI of the resource.'),
  }),
  output: z.object({
    contents: z.array(
      z.object({
        uri: z.string(),
        mimeType: z.string().optional(),
        text: z.string().optional(),
        blob: z.string().optional().describe('Binary contents, in base64.'),
      }),
    ),
  }),
  mock: ({ uri }) => ({ contents: [{ uri, mimeType: 'text/plain', text: `Mock contents of ${uri}` }] }),
});
