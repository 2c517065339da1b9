import { z } from 'zod';

const about = { name: z.string(), description: z.string().optional() };
const mimeType = z.string().optional();

/** What a server offers besides its tools. It is listed, not pinned. */
export const offersSchema = z.object({
  protocolVersion: z.string().optional(),
  capabilities: z.object({ tools: z.boolean(), resources: z.boolean(), prompts: z.boolean() }),
  discoveredResources: z.array(z.object({ uri: z.string(), ...about, mimeType })),
  discoveredResourceTemplates: z.array(z.object({ uriTemplate: z.string(), ...about, mimeType })),
  discoveredPrompts: z.array(z.object(about)),
});

export type Offers = z.infer<typeof offersSchema>;
