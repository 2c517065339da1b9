import { Injectable } from '@nestjs/common';
import { In, IsNull, LessThan } from 'typeorm';
import type { Actor } from '../auth/actor.js';
import { Database } from '../infra/database/database.js';
import { Signals } from '../infra/database/signals.js';
import { readCursor, toPage } from '../infra/paging.js';
import type { Inbox, InboxQuery, NotificationView, Unread } from './inbox.dto.js';
import { Notification } from './notification.entity.js';
import { INBOX_SIGNAL } from './notifications.service.js';

const LIST = 'notifications';

@Injectable()
export class InboxService {
  constructor(
    private readonly db: Database,
    private readonly signals: Signals,
  ) {}

  async list({ organizationId, personId }: Actor, { unread, limit, cursor }: InboxQuery): Promise<Inbox> {
    const before = readCursor(LIST, cursor);
    const rows = await this.db.manager.find(Notification, {
      where: {
        organizationId,
        personId,
        ...(before !== undefined && { id: LessThan(before) }),
        ...(unread && { readAt: IsNull() }),
      },
      order: { id: 'DESC' },
      take: limit + 1,
    });
    const { items, nextCursor } = toPage(LIST, rows, limit, ({ id }) => id);
    return { notifications: items.map(toView), nextCursor };
  }

  async countUnread({ organizationId, personId }: Actor): Promise<Unread> {
    return { unread: await this.db.manager.countBy(Notification, { organizationId, personId, readAt: IsNull() }) };
  }

  async markRead(actor: Actor, ids: string[] | undefined): Promise<Unread> {
    const { organizationId, personId } = actor;
    const chosen = { organizationId, personId, readAt: IsNull(), ...(ids && { id: In(ids) }) };
    const { affected } = await this.db.manager.update(Notification, chosen, { readAt: new Date() });
    if (affected) await this.signals.send(this.db, INBOX_SIGNAL, `${organizationId} ${personId}`);
    return this.countUnread(actor);
  }
}

function toView({ id, kind, title, message, link, readAt, createdAt }: Notification): NotificationView {
  return { id, kind, title, message, link, readAt: readAt?.getTime() ?? null, createdAt: createdAt.getTime() };
}
