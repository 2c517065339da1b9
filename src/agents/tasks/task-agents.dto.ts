import { IsBoolean } from 'class-validator';
import { z } from 'zod';
import { epochMs } from '../../infra/fields.js';
import { IsText, MayBeAbsent } from '../../infra/http/dto-fields.js';
import { listingSchema } from '../../infra/paging.js';
import { RUN_STATUSES } from '../../runs/run.js';

export const VERDICTS = ['approved', 'changes_requested'] as const;

export class StartAgentDto {
  @MayBeAbsent({ description: 'Default: the agent that last worked on the task, else the standard agent.' })
  @IsText(200)
  agentId?: string;

  @MayBeAbsent()
  @IsText(10_000, { mayBeBlank: true })
  feedback?: string;

  @MayBeAbsent({ default: true })
  @IsBoolean()
  moveToInProgress?: boolean;
}

export const agentStartSchema = z.object({
  started: z.boolean(),
  runId: z.string().nullable().describe('The new run, or the one that is already under way.'),
  taskId: z.string(),
  agentId: z.string(),
  reason: z
    .enum(['already_running', 'in_review', 'closed', 'paused'])
    .optional()
    .describe('`paused` is given only to a run.'),
  taskStatus: z.string(),
});

const taskRunSchema = z.object({
  runId: z.string(),
  agentId: z.string(),
  kind: z.enum(['work', 'review']),
  status: z.enum(RUN_STATUSES),
  verdict: z.enum(VERDICTS).nullable(),
  text: z.string().nullable().describe('Its answer, or why it failed.'),
  startedAt: epochMs,
  finishedAt: epochMs.nullable(),
});

export const taskRunPageSchema = listingSchema('agentRuns', taskRunSchema);

export type AgentStart = z.infer<typeof agentStartSchema>;
export type TaskRun = z.infer<typeof taskRunSchema>;
export type TaskRunPage = z.infer<typeof taskRunPageSchema>;
