import { z } from 'zod';
import type { Pinned } from './pins.js';

/** What is shown of a tool and of an operation alike. */
export const pinnedViewSchema = z.object({
  name: z.string(),
  status: z.enum(['usable', 'held', 'rejected']),
  requiresApproval: z.boolean(),
  readOnly: z.boolean().optional().describe('An admin has said that it only reads.'),
  type: z.string().optional().describe('Its node type.'),
  effect: z.enum(['read', 'write']).optional(),
  reason: z.string().optional().describe('Why it is rejected.'),
});

type PinnedView = z.infer<typeof pinnedViewSchema>;

export function toPinnedView({ name, offer, requiresApproval, readOnly }: Pinned<unknown>): PinnedView {
  const reason = offer?.rejection;
  return { name, status: offer ? (reason ? 'rejected' : 'held') : 'usable', requiresApproval, readOnly, reason };
}
