import { Injectable } from '@nestjs/common';
import { AuditService } from '../audit/audit.service.js';
import type { Actor } from '../auth/actor.js';
import { Refusal } from '../common/refusal.js';
import { DAY_MS } from '../common/time.js';
import { Database } from '../infra/database/database.js';
import type { Sql, Transaction } from '../infra/database/sql.js';
import { type Notice, NotificationsService, retract } from '../notifications/notifications.service.js';
import { DELAY_DAYS, readPeriod, writePeriod } from './periods.js';
import { type Period, type Retention, type Subject, subjectSchema } from './retention.dto.js';

const LINK = '/settings/policies?tab=retention';
const NAMES: Record<Subject, string> = {
  runs: 'Runs',
  versions: 'Automation versions',
  audit: 'Audit events',
  conversations: 'Conversations',
  memory: "Agents' memories",
  usage: 'Records of model usage',
};

@Injectable()
export class RetentionService {
  constructor(
    private readonly db: Database,
    private readonly audit: AuditService,
    private readonly notifications: NotificationsService,
  ) {}

  async get({ organizationId }: Actor, sql: Sql = this.db): Promise<Retention> {
    const periods = {} as Record<Subject, Period>;
    for (const subject of subjectSchema.options) periods[subject] = await readPeriod(sql, organizationId, subject);
    return { ...periods, delayDays: DELAY_DAYS };
  }

  /** A longer period is in force at once. A shorter one waits, and every admin is told. */
  set(actor: Actor, subject: Subject, days: number | null): Promise<Retention> {
    return this.change(actor, subject, async (tx, current) => {
      if (days === (current.pending ?? current).days) return;
      const isShorter = days !== null && days < (current.days ?? Infinity);
      const pending = isShorter ? { days, effectiveAt: Date.now() + DELAY_DAYS * DAY_MS } : null;
      await writePeriod(tx, actor.organizationId, subject, { days: pending ? current.days : days, pending });
      if (current.pending) await this.callOff(tx, actor, subject, current.pending.days);
      if (pending) await this.notifications.notifyAdmins(tx, actor.organizationId, warningOf(subject, pending.days));
      const details = { previousDays: current.days, days, effectiveAt: pending?.effectiveAt };
      await this.audit.record(tx, actor, pending ? 'retention.scheduled' : 'retention.changed', subject, details);
    });
  }

  withdraw(actor: Actor, subject: Subject): Promise<Retention> {
    return this.change(actor, subject, async (tx, { days, pending }) => {
      if (!pending) {
        throw new Refusal('conflict', 'RETENTION_NOT_PENDING', `No shorter period is waiting for ${subject}.`, {
          hint: 'To stop a period that is in force, set a longer one, or null.',
        });
      }
      await writePeriod(tx, actor.organizationId, subject, { days, pending: null });
      await this.callOff(tx, actor, subject, pending.days);
      await this.audit.record(tx, actor, 'retention.withdrawn', subject, { days: pending.days });
    });
  }

  private change(
    actor: Actor,
    subject: Subject,
    work: (tx: Transaction, current: Period) => Promise<void>,
  ): Promise<Retention> {
    return this.db.transaction(async (tx) => {
      await tx.lock(`retention ${actor.organizationId}`);
      await work(tx, await readPeriod(tx, actor.organizationId, subject));
      return this.get(actor, tx);
    });
  }

  /** The warning may have gone out by email too, so its end is told as well. */
  private async callOff(tx: Transaction, actor: Actor, subject: Subject, days: number): Promise<void> {
    await retract(tx, actor.organizationId, warningOf(subject, days));
    await this.notifications.notifyAdmins(tx, actor.organizationId, {
      kind: 'retention.withdrawn',
      title: `${NAMES[subject]}: the period of ${daysOf(days)} was withdrawn`,
      link: LINK,
    });
  }
}

function daysOf(days: number): string {
  return `${days} ${days === 1 ? 'day' : 'days'}`;
}

function warningOf(subject: Subject, days: number): Notice {
  return {
    kind: 'retention.scheduled',
    title: `${NAMES[subject]} older than ${daysOf(days)} will be deleted`,
    message: `This begins in ${DELAY_DAYS} days. Until then, any admin can withdraw it.`,
    link: LINK,
  };
}
