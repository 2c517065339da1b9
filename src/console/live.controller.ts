import { Controller, Get, Res } from '@nestjs/common';
import type { Response } from 'express';
import type { Actor } from '../auth/actor.js';
import { Access, CurrentActor } from '../auth/guards/access.js';
import { AnswersFile } from '../infra/http/answers.js';
import { EVENT_STREAM, eventFrame, HEARTBEAT, openEventStream } from '../infra/http/event-stream.js';
import { CurrentSession, type Session } from '../people/sessions/session.js';
import { LiveService } from './live.service.js';

@Controller('api/v1/live')
export class LiveController {
  constructor(private readonly live: LiveService) {}

  @Get()
  @Access('member', 'signed-in')
  @AnswersFile(
    'Server-sent events that say what to read again: `runs`, `requests`, `inbox`, `automations` and `role`',
    [EVENT_STREAM],
  )
  async stream(
    @CurrentActor() actor: Actor,
    @CurrentSession() session: Session,
    @Res() response: Response,
  ): Promise<void> {
    const closed = new AbortController();
    response.once('close', () => closed.abort());
    if (response.destroyed) return;
    for await (const event of this.live.follow(actor, session.hash, closed.signal)) {
      if (!response.headersSent) openEventStream(response);
      const hasRoom = response.write(event ? eventFrame(event.name, event.data) : HEARTBEAT);
      if (!hasRoom || response.req.method === 'HEAD') break;
    }
    response.end();
  }
}
