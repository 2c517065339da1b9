import { Injectable } from '@nestjs/common';
import { Database } from '../../infra/database/database.js';
import { hashValue } from '../../infra/ids.js';
import { log } from '../../infra/telemetry/log.js';
import { NotificationsService } from '../../notifications/notifications.service.js';
import { describeLimit, type Limit } from './budget-policy.js';
import { UsageLedger } from './usage-ledger.js';

/** Tells the admins, once a period, that a budget has passed its warningThresholdPercent. */
@Injectable()
export class BudgetWarnings {
  constructor(
    private readonly db: Database,
    private readonly ledger: UsageLedger,
    private readonly notifications: NotificationsService,
  ) {}

  /** It never fails the call that was just paid for: the next call looks again. */
  async check(organizationId: string, limits: Limit[]): Promise<void> {
    const watched = limits.filter(({ warnAt }) => warnAt !== undefined);
    if (watched.length === 0) return;
    try {
      for (const [index, { used }] of (await this.ledger.spending(this.db, organizationId, watched)).entries()) {
        const limit = watched[index] as Limit;
        if (used >= (limit.warnAt as number)) await this.warnOnce(organizationId, limit, used);
      }
    } catch (err) {
      log.warn({ err }, 'A budget warning could not be sent');
    }
  }

  private warnOnce(organizationId: string, limit: Limit, used: number): Promise<void> {
    return this.db.transaction(async (tx) => {
      const isFirst = await tx.row(
        `INSERT INTO model_budget_warnings (organization_id, first_day, limit_hash)
         VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING true`,
        [organizationId, limit.firstDay, hashValue(limit)],
      );
      if (!isFirst) return;
      await this.notifications.notifyAdmins(tx, organizationId, {
        kind: 'budget.warning',
        title: 'A model budget is running out',
        message: `The ${describeLimit(limit)} has used ${used}.`,
        link: '/settings/policies/budgets',
      });
    });
  }
}
