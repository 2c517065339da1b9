import { Injectable } from '@nestjs/common';
import { AuditService } from '../audit/audit.service.js';
import { type Actor, type Author, hasRole } from '../auth/actor.js';
import type { Transaction } from '../infra/database/sql.js';
import { NotificationsService } from '../notifications/notifications.service.js';
import { type LapseCause, LapsedApprovals } from '../runs/requests/lapsed-approvals.js';
import { MAX_AUDITED, type Wording } from './pins.js';

const MAX_NAMED = 10;

/** What follows when an MCP server or an API is no longer what people trusted. */
@Injectable()
export class Trust {
  /** Run in the transaction after which a connector's name no longer means the same. */
  readonly onLapse: ((tx: Transaction, actor: Actor, connector: string) => Promise<void>)[] = [];

  constructor(
    private readonly approvals: LapsedApprovals,
    private readonly notifications: NotificationsService,
    private readonly audit: AuditService,
  ) {}

  /** What was allowed under this name does not pass to whatever has it next. */
  async end(tx: Transaction, actor: Actor, connector: string, cause: LapseCause): Promise<void> {
    const lapse = await this.approvals.withdraw(tx, actor.organizationId, connector);
    for (const onLapse of this.onLapse) await onLapse(tx, actor, connector);
    await this.approvals.report(tx, actor, lapse, cause);
  }

  /** Only an admin says which server or API a rule that was saved beforehand is for. */
  async begin(tx: Transaction, author: Author | Actor, connector: string): Promise<void> {
    if ('role' in author && !hasRole(author, 'admin')) await this.end(tx, author, connector, 'registered');
  }

  /** Steps that call these now fail, so every admin hears of it. */
  async reportHeld(tx: Transaction, author: Author, source: string, names: string[], wording: Wording): Promise<void> {
    if (names.length === 0) return;
    const { action, audit, page } = wording;
    const more = names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : '';
    await this.notifications.notifyAdmins(tx, author.organizationId, {
      kind: 'drift.held',
      title: `${names.length === 1 ? `One ${action}` : `${names.length} ${action}s`} of ${source} changed`,
      message: `Until someone reviews the change, no step or agent can call ${names.slice(0, MAX_NAMED).join(', ')}${more}.`,
      link: `${page}/${source}`,
    });
    await this.audit.record(tx, author, `${audit}.drift_held`, source, { [`${action}s`]: names.slice(0, MAX_AUDITED) });
  }
}
