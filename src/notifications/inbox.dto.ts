import { ArrayMaxSize, IsArray, IsString } from 'class-validator';
import { z } from 'zod';
import { epochMs } from '../infra/fields.js';
import { IsFlag, MayBeAbsent } from '../infra/http/dto-fields.js';
import { PageQuery } from '../infra/http/page-query.js';
import { listingSchema } from '../infra/paging.js';

export class InboxQuery extends PageQuery {
  @IsFlag()
  unread?: boolean;
}

export class MarkReadDto {
  @MayBeAbsent({ type: [String], maxItems: 200, description: 'Without it, every notification is marked.' })
  @IsString({ each: true })
  @ArrayMaxSize(200)
  @IsArray()
  ids?: string[];
}

const notificationSchema = z.object({
  id: z.string(),
  kind: z.string(),
  title: z.string(),
  message: z.string().nullable(),
  link: z.string().nullable().describe('A path in the app, or an https URL.'),
  readAt: epochMs.nullable(),
  createdAt: epochMs,
});

export const inboxSchema = listingSchema('notifications', notificationSchema);
export const unreadSchema = z.object({ unread: z.int() });

export type NotificationView = z.infer<typeof notificationSchema>;
export type Inbox = z.infer<typeof inboxSchema>;
export type Unread = z.infer<typeof unreadSchema>;
