import { Body, Controller, Get, Post, Query } from '@nestjs/common';
import type { Actor } from '../auth/actor.js';
import { Access, CurrentActor } from '../auth/guards/access.js';
import { Answers } from '../infra/http/answers.js';
import { type Inbox, InboxQuery, inboxSchema, MarkReadDto, type Unread, unreadSchema } from './inbox.dto.js';
import { InboxService } from './inbox.service.js';

@Controller('api/v1/notifications')
export class InboxController {
  constructor(private readonly inbox: InboxService) {}

  @Get()
  @Access('member')
  @Answers('Your notifications, newest first', inboxSchema)
  list(@CurrentActor() actor: Actor, @Query() query: InboxQuery): Promise<Inbox> {
    return this.inbox.list(actor, query);
  }

  @Get('unread')
  @Access('member')
  @Answers('How many of your notifications are unread', unreadSchema)
  countUnread(@CurrentActor() actor: Actor): Promise<Unread> {
    return this.inbox.countUnread(actor);
  }

  @Post('read')
  @Access('member')
  @Answers('Mark notifications as read', unreadSchema)
  markRead(@CurrentActor() actor: Actor, @Body() { ids }: MarkReadDto): Promise<Unread> {
    return this.inbox.markRead(actor, ids);
  }
}
