import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { AuditService } from '../audit/audit.service.js';
import { HOUR_MS } from '../common/time.js';
import { Database } from '../infra/database/database.js';
import { Lifecycle } from '../infra/lifecycle.js';
import { Upkeep } from '../infra/queue/upkeep.js';
import { log } from '../infra/telemetry/log.js';
import { RunDeleter } from '../runs/run-deleter.js';
import { DAYS_IN_FORCE, readPeriod } from './periods.js';
import { pruneAudit } from './prune-audit.js';
import { pruneDocuments } from './prune-documents.js';
import { pruneConversations, pruneMemories, pruneUsage } from './prune-model-data.js';
import { pruneNotifications, pruneRuns } from './prune-runs.js';
import { pruneVersions } from './prune-versions.js';
import type { Expiry, Pruning } from './pruning.js';
import type { Subject } from './retention.dto.js';

const SWEEP_MS = HOUR_MS;

interface PeriodInForce {
  organizationId: string;
  subject: Subject;
  days: number;
  before: Date;
}

/** Deletes what has outlived its period. */
@Injectable()
export class RetentionSweeper {
  private readonly prunings: Record<Subject, Record<string, (expiry: Expiry) => Pruning>>;

  constructor(
    private readonly db: Database,
    private readonly lifecycle: Lifecycle,
    audit: AuditService,
    deleter: RunDeleter,
    upkeep: Upkeep,
  ) {
    this.prunings = {
      runs: {
        runs: (expiry) => pruneRuns(expiry, deleter),
        notifications: pruneNotifications,
        documents: pruneDocuments,
      },
      versions: { versions: pruneVersions, documents: pruneDocuments },
      audit: { events: (expiry) => pruneAudit(expiry, audit) },
      conversations: { conversations: (expiry) => pruneConversations(expiry, deleter) },
      memory: { exchanges: pruneMemories },
      usage: { rows: pruneUsage },
    };
    upkeep.every(SWEEP_MS, 'apply retention', () => this.sweep());
  }

  private async sweep(): Promise<void> {
    const periods = await this.db.rows<PeriodInForce>(
      `SELECT *, now() - days * interval '24 hours' AS before FROM (
         SELECT organization_id AS "organizationId", subject, ${DAYS_IN_FORCE} AS days FROM retention_periods) period
       WHERE days IS NOT NULL ORDER BY 1, 2`,
    );
    for (const period of periods) {
      const { organizationId, subject } = period;
      // The order is fixed, so a lasting error would otherwise keep all later periods from ever being applied.
      await this.apply(period).catch((err: unknown) =>
        log.warn({ err, organizationId, subject }, 'Retention failed and will be tried again'),
      );
    }
  }

  private async apply(period: PeriodInForce): Promise<void> {
    const { organizationId, subject, days, before } = period;
    const deleted: Record<string, number> = {};
    for (const [name, prune] of Object.entries(this.prunings[subject])) {
      deleted[name] = await this.follow(prune({ db: this.db, organizationId, before }), period);
    }
    const level = Object.values(deleted).some(Boolean) ? 'info' : 'debug';
    log[level]({ organizationId, subject, days, deleted }, 'Retention was applied');
  }

  /** Stops as soon as an admin changes the period, and rests as long as each batch took so that others get their turn. */
  private async follow(pruning: Pruning, { organizationId, subject, days }: PeriodInForce): Promise<number> {
    let deleted = 0;
    while (!this.lifecycle.stopping.aborted && (await readPeriod(this.db, organizationId, subject)).days === days) {
      const began = performance.now();
      const batch = await pruning.next();
      if (batch.done) break;
      deleted += batch.value;
      await sleep(Math.min(performance.now() - began, 1000));
    }
    return deleted;
  }
}
