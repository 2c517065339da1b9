import { z } from 'zod';
import { epochMs, text } from '../../infra/fields.js';
import { definePolicy } from '../../settings/policies/policy.js';

export const TASK_AUTOMATION = definePolicy({
  key: 'task_automation',
  description:
    'While it is off, the events of tasks and comments start no runs, and are not made up for later; task.start_agent starts nothing and answers `paused`.',
  schema: z.strictObject({
    enabled: z.boolean(),
    pausedBy: text(200).optional().describe('Who turned it off; shown with each firing that it skips.'),
    pausedAt: epochMs.min(0).max(8.64e15).optional().describe('When, in epoch ms; shown likewise.'),
    reason: text(500).optional().describe('Why; shown likewise.'),
  }),
  unsaved: { enabled: true },
});
