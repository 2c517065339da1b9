import { z } from 'zod';
import { definePolicy } from '../policies/policy.js';

// Narrower than what URL takes for a host, which could end the header's directive and begin another.
const ORIGIN = /^https?:\/\/[a-z\d-]+(\.[a-z\d-]+)*(:\d{1,5})?$/i;

export const EMBEDDING_POLICY = definePolicy({
  key: 'embedding',
  description: "Which sites may show this server's pages in a frame.",
  schema: z.strictObject({
    enabled: z.boolean(),
    frameAncestors: z
      .array(z.string().max(255).regex(ORIGIN, 'Expected an origin such as https://intranet.example.com, with no path'))
      .max(16)
      .default([])
      .describe('Origins, without wildcards.'),
  }),
  unsaved: { enabled: false, frameAncestors: [] },
});
