import { z } from 'zod';
import type { Door } from '../auth/actor.js';
import { epochMs, text } from '../infra/fields.js';
import { listingSchema } from '../infra/paging.js';

const DOORS = ['mcp', 'rest', 'app', 'cli', 'system'] as const satisfies Door[];
const LAST_MS = Date.UTC(9999, 0);

/** A whole number in a URL. */
const wholeNumber = (min: number, max: number): z.ZodType<number> => z.coerce.number().int().min(min).max(max);

export const sequenceNumber = wholeNumber(1, Number.MAX_SAFE_INTEGER);

const filters = z.strictObject({
  action: text(200).optional().describe('Such as setting.updated.'),
  subjectType: text(200).optional().describe('The part of the action before its dot.'),
  subjectId: text(1000).optional(),
  search: text(200).optional().describe("Part of the subject's id or name, or of the metadata, in any letter case."),
  personId: text(200).optional(),
  via: z.enum(DOORS).optional(),
  from: wholeNumber(0, LAST_MS).optional().describe('From this time on, in milliseconds since the epoch.'),
  to: wholeNumber(0, LAST_MS).optional().describe('Before this time, in milliseconds since the epoch.'),
});

export const listQuery = filters.extend({ limit: wholeNumber(1, 200).default(50), cursor: text(200).optional() });
export const exportQuery = filters.extend({ format: z.enum(['jsonl', 'csv']).default('jsonl') });

const auditEvent = z.object({
  organizationId: z.string(),
  sequence: z.int(),
  action: z.string(),
  personId: z.string().nullable(),
  personName: z.string().nullable(),
  personEmail: z.string().nullable(),
  subjectType: z.string(),
  subjectId: z.string(),
  via: z.enum(DOORS).describe('mcp is a coding agent, rest a key, app a signed-in person, cli the operator.'),
  metadata: z
    .record(z.string(), z.unknown())
    .describe('With via, and tool, apiKeyId, clientName, clientId and connectionId where known.'),
  createdAt: epochMs,
  integrityHash: z.string(),
});

export const namedEvent = auditEvent.extend({
  names: z.record(z.string(), z.string()).describe('The names for the ids in its subject and metadata.'),
});

export const eventPage = listingSchema('events', namedEvent);

export const choices = z.object({
  actions: z.array(z.string()),
  people: z.array(z.object({ id: z.string(), name: z.string(), email: z.string() })).describe('Former members too.'),
});

export const verification = z.object({
  ok: z.boolean(),
  checked: z.int().describe('How many events were found intact.'),
  head: z.object({ sequence: z.int(), integrityHash: z.string() }).describe('The recorded end of the chain.'),
  problem: z
    .object({ sequence: z.int(), kind: z.enum(['altered', 'missing', 'unexpected']), message: z.string() })
    .nullable()
    .describe('The first one.'),
});

export type AuditFilters = z.infer<typeof filters>;
export type ListQuery = z.infer<typeof listQuery>;
export type ExportQuery = z.infer<typeof exportQuery>;
export type AuditEvent = z.infer<typeof auditEvent>;
export type NamedEvent = z.infer<typeof namedEvent>;
export type Choices = z.infer<typeof choices>;
export type EventPage = z.infer<typeof eventPage>;
export type Verification = z.infer<typeof verification>;
