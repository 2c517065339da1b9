import { ApiProperty } from '@nestjs/swagger';
import { Type } from 'class-transformer';
import { IsInt, Max, Min } from 'class-validator';
import { z } from 'zod';
import { anyObject, epochMs } from '../../infra/fields.js';
import { IsText, MayBeAbsent } from '../../infra/http/dto-fields.js';
import { PageQuery } from '../../infra/http/page-query.js';
import { listingSchema } from '../../infra/paging.js';
import { requestViewSchema } from '../../runs/requests/request-schemas.js';

const ID_LENGTH = 200;
const LAST_EVENT_ID = 2 ** 31 - 1;

export class CreateConversationDto {
  @IsText(ID_LENGTH)
  projectId!: string;

  @MayBeAbsent({ description: "Default: the project's standard agent." })
  @IsText(ID_LENGTH)
  agentId?: string;
}

export class ConversationsQuery extends PageQuery {
  @MayBeAbsent()
  @IsText(ID_LENGTH)
  projectId?: string;

  @MayBeAbsent()
  @IsText(ID_LENGTH)
  agentId?: string;
}

export class MessageDto {
  @IsText(20_000)
  text!: string;
}

export class StreamQuery {
  @MayBeAbsent({
    type: Number,
    description: 'The id of the last event that you have. A Last-Event-ID header overrides it.',
  })
  @Type(() => Number)
  @Max(LAST_EVENT_ID)
  @Min(0)
  @IsInt()
  after?: number;
}

export class AcknowledgmentDto {
  @ApiProperty({ description: 'The version that the person read.' })
  @IsInt()
  version!: number;
}

const eventBodySchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('user'), text: z.string() }),
  z.object({
    type: z.literal('text'),
    text: z
      .string()
      .describe('A piece of the answer that is being written. The next `assistant` event replaces all pieces.'),
    first: z.boolean().describe('It begins the answer anew, so drop the pieces before it.'),
  }),
  z.object({
    type: z.literal('assistant'),
    text: z.string(),
    toolCalls: z.array(
      z.object({
        id: z.string(),
        name: z.string().describe('As the model knows it.'),
        tool: z.string(),
        input: anyObject,
      }),
    ),
  }),
  z.object({
    type: z.literal('tool_result'),
    toolCallId: z.string(),
    tool: z.string(),
    text: z.string(),
    isError: z.boolean(),
  }),
  z.object({
    type: z.literal('end'),
    status: z.enum(['success', 'failed', 'cancelled', 'quarantined']),
    error: z.object({ reason: z.string(), message: z.string(), hint: z.string().optional() }).optional(),
  }),
]);

const eventSchema = z.object({ id: z.int(), runId: z.string(), at: epochMs }).and(eventBodySchema);

export const conversationSchema = z.object({
  id: z.string(),
  projectId: z.string(),
  agentId: z.string(),
  title: z.string().describe('The start of its first message.'),
  activeRunId: z.string().nullable().describe('While the agent is answering.'),
  lastEventId: z.int(),
  createdAt: epochMs,
});

export const conversationPageSchema = listingSchema('conversations', conversationSchema);

export const wholeConversationSchema = conversationSchema.extend({
  events: z.array(eventSchema).describe('Oldest first.'),
  nextCursor: z.string().nullable(),
  waiting: z.array(requestViewSchema).describe('The approvals and questions that hold the agent up.'),
});

export const sentSchema = z.object({
  runId: z.string(),
  eventId: z.int().describe('Stream the answer after this event.'),
});

export const noticeSchema = z.object({
  enabled: z.boolean(),
  messages: z.record(z.string(), z.string()).describe('By locale.'),
  version: z.int(),
  requireAcknowledgment: z.boolean(),
  acknowledged: z.boolean(),
});

export type EventBody = z.infer<typeof eventBodySchema>;
export type ConversationEvent = z.infer<typeof eventSchema>;
export type Conversation = z.infer<typeof conversationSchema>;
export type ConversationPage = z.infer<typeof conversationPageSchema>;
export type WholeConversation = z.infer<typeof wholeConversationSchema>;
export type Sent = z.infer<typeof sentSchema>;
export type Notice = z.infer<typeof noticeSchema>;
