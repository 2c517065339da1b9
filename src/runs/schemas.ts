import { z } from 'zod';
import { WAITS } from '../engine/execution/suspension.js';
import { anyJson } from '../engine/values/any-json.js';
import { epochMs, openObject } from '../infra/fields.js';
import { REQUEST_KINDS } from './requests/request.js';
import { RUN_KINDS, RUN_MODES, RUN_STATUSES } from './run.js';

/** The answers that tools and routes share. */

export const runSummarySchema = z.object({
  id: z.string(),
  runId: z.string(),
  kind: z.enum(RUN_KINDS).describe("An agent's run has a name that is no automation's."),
  name: z.string(),
  version: z.int(),
  projectId: z.string().nullable(),
  status: z.enum(RUN_STATUSES),
  mode: z.enum(RUN_MODES),
  startedBy: z.string().describe("A person's id, or `trigger:<kind>`."),
  startedVia: z.string(),
  parentRunId: z.string().optional(),
  childCount: z.int().optional().describe('In a list with rootOnly or parentRunId.'),
  replayOf: z.string().optional(),
  replayedBy: z
    .array(z.object({ runId: z.string(), status: z.enum(RUN_STATUSES), deleted: z.literal(true).optional() }))
    .optional()
    .describe('Its live replays, newest first.'),
  labels: z.record(z.string(), z.string()).optional(),
  detail: z.string().optional().describe('Why it failed, or what it waits for.'),
  failureCode: z.string().optional(),
  waitingFor: z.enum(WAITS).optional(),
  resumesAt: epochMs.optional(),
  startedAt: epochMs,
  finishedAt: epochMs.optional(),
});

export const askSchema = z.object({
  askId: z.string(),
  runId: z.string().describe('The run that asks: this one, or a child.'),
  nodeId: z.string(),
  question: z.string(),
  to: z.array(z.string()).optional().describe('The emails and teams who alone may answer.'),
  choices: z.array(z.string()).optional().describe('The only answers that it takes.'),
  createdAt: epochMs,
  expiresAt: epochMs.nullable(),
});

export const runViewSchema = runSummarySchema.extend({
  needsPerson: z
    .object({
      kind: z.enum(REQUEST_KINDS),
      id: z.string(),
      runId: z.string(),
      nodeId: z.string(),
      url: z.string(),
    })
    .optional()
    .describe('The oldest request that holds this run up, in a child too. The person settles it at url.'),
  ask: askSchema.optional(),
  error: z
    .object({
      nodeId: z.string().optional(),
      message: z.string(),
      hint: z.string().optional(),
      failure: openObject.optional(),
    })
    .optional(),
  input: anyJson.optional(),
  output: anyJson.optional(),
  trace: z.array(openObject).optional(),
  effects: z
    .array(openObject)
    .optional()
    .describe('Writes and model calls. One with outcome "unknown" may or may not have taken effect.'),
  omitted: openObject.optional().describe('What was cut to keep the answer small, and how to fetch it.'),
});

export const startedSchema = z.object({
  runId: z.string(),
  name: z.string(),
  version: z.int(),
  projectId: z.string().nullable(),
  mode: z.enum(RUN_MODES),
  duplicate: z.literal(true).optional(),
});

export const cancelledSchema = z.object({ cancelled: z.boolean(), status: z.enum(RUN_STATUSES), note: z.string() });

export type RunSummary = z.infer<typeof runSummarySchema>;
export type Ask = z.infer<typeof askSchema>;
export type RunView = z.infer<typeof runViewSchema>;
export type StartedView = z.infer<typeof startedSchema>;
export type Cancelled = z.infer<typeof cancelledSchema>;
