import { z } from 'zod';
import { boundedText, defineAction, type InputOf } from './define-action.js';

export const notifyMember = defineAction({
  type: 'notify.member',
  description:
    'Send a notification to members of the organization: an alert, a reminder or a message. At most 100 a run; a recipient who is no member fails the call.',
  effect: 'write',
  input: z.strictObject({
    to: z.array(boundedText(1, 320)).min(1).max(20).describe('Emails, user ids or `run-starter`.'),
    title: boundedText(1, 120).describe('The headline.'),
    message: z.string().max(2000).optional().describe('The text.'),
    link: z.string().max(2000).optional().describe('A path in the app, or an https URL.'),
  }),
  output: z.object({
    delivered: z.array(z.object({ to: z.string(), userId: z.string() })),
    skipped: z.array(
      z.object({
        to: z.string(),
        userId: z.string().optional(),
        reason: z.enum(['preference', 'no_starter']).describe('A triggered run has no starter.'),
      }),
    ),
  }),
  mock: (input) => ({
    delivered: input.to.map((to, index) => ({ to, userId: `usr_mock_${index + 1}` })),
    skipped: [],
  }),
});

export type NotifyMemberInput = InputOf<typeof notifyMember>;
