import { Injectable } from '@nestjs/common';
import { MINUTE_MS } from '../../common/time.js';
import type { Schedule } from '../../engine/triggers/schedules/schedule.js';
import { TriggerFault } from '../../engine/triggers/trigger-fault.js';
import type { ScheduleDefinition } from '../../engine/triggers/trigger-schema.js';
import { Database } from '../../infra/database/database.js';
import { isDatabaseOutage } from '../../infra/database/errors.js';
import { asEpochMs, type Transaction } from '../../infra/database/sql.js';
import { Lifecycle } from '../../infra/lifecycle.js';
import { Upkeep } from '../../infra/queue/upkeep.js';
import { log } from '../../infra/telemetry/log.js';
import { Firings } from '../firings.js';
import { recordSkip } from '../skips.js';
import { TriggerAlerts } from '../trigger-alerts.js';
import { FIRED_RUNS, TRIGGER_COLUMNS, type TriggerRow } from '../trigger-rows.js';
import { pileOf } from './waiting-runs.js';

const TICK_MS = 500;
const TICK_SIZE = 5000;
const LATE_LIMIT_MS = 10 * MINUTE_MS;

interface DueSchedule extends TriggerRow<ScheduleDefinition> {
  dueAt: number;
  /** By the database's clock, which all workers share. */
  now: number;
  /** Its last run waits for a concurrency slot, and more would pile up without end. */
  isBacklogged: boolean | null;
  /** Its last firing was refused too. */
  wasRefused: boolean | null;
  /** One was within a day, whatever has started since. */
  wasRefusedToday: boolean | null;
}

/** Every worker fires schedules. A firing, its run and the next due time commit together under the trigger's lock. */
@Injectable()
export class Scheduler {
  constructor(
    private readonly db: Database,
    private readonly firings: Firings,
    private readonly alerts: TriggerAlerts,
    private readonly lifecycle: Lifecycle,
    upkeep: Upkeep,
  ) {
    upkeep.every(TICK_MS, 'fire schedules', () => this.tick());
  }

  private async tick(): Promise<void> {
    const due = await this.db.rows<{ id: string }>(
      'SELECT id FROM triggers WHERE next_run_at <= now() ORDER BY next_run_at LIMIT $1',
      [TICK_SIZE],
    );
    for (const { id } of due) {
      if (this.lifecycle.stopping.aborted) return;
      const schedules = await import('../../engine/triggers/schedules/schedule.js');
      try {
        await this.db.transaction(async (tx) => {
          const trigger = await claim(tx, id);
          if (trigger) await this.advance(tx, trigger, schedules.Schedule);
        });
      } catch (err) {
        if (isDatabaseOutage(err)) throw err;
        log.error({ err, triggerId: id }, 'A schedule could not fire and will be tried again');
      }
    }
  }

  private async advance(tx: Transaction, trigger: DueSchedule, ScheduleOf: typeof Schedule): Promise<void> {
    let [latest, passed] = [trigger.dueAt, 0];
    let next: Date | null = null;
    try {
      for (const firing of new ScheduleOf(trigger.definition).firingsAfter(trigger.dueAt)) {
        if (firing > trigger.now) {
          next = new Date(firing);
          break;
        }
        [latest, passed] = [firing, passed + 1];
      }
      await this.fire(tx, trigger, latest, passed);
    } catch (error) {
      if (!(error instanceof TriggerFault)) throw error;
      await recordSkip(tx, trigger, { reason: 'unusable_cron', detail: `${error.path}: ${error.message}.` });
    }
    await tx.rows('UPDATE triggers SET next_run_at = $2 WHERE id = $1', [trigger.id, next]);
  }

  private async fire(tx: Transaction, trigger: DueSchedule, firedAt: number, passed: number): Promise<void> {
    const isTooLate = trigger.definition.catchUp === 'skip' && trigger.now - firedAt > LATE_LIMIT_MS;
    const missed = passed + Number(isTooLate);
    if (missed > 0) {
      const detail = `${missed} due ${missed === 1 ? 'time was' : 'times were'} missed, from ${new Date(trigger.dueAt).toISOString()} on.`;
      await recordSkip(tx, trigger, { reason: 'missed_occurrences', detail, count: missed });
    }
    if (isTooLate) return;
    if (trigger.isBacklogged) {
      const detail = "The schedule's last run is still waiting for a slot under the automation's concurrency limit.";
      await recordSkip(tx, trigger, { reason: 'start_refused', detail });
      return;
    }
    const pile = await pileOf(tx, trigger);
    if (pile) {
      await recordSkip(tx, trigger, { reason: 'start_refused', detail: pile });
      if (trigger.wasRefused || trigger.wasRefusedToday) return;
      await this.alerts.send(tx, trigger, 'is skipping its runs', { kind: 'trigger.refused', message: pile });
      return;
    }
    const refusal = await this.firings.fire(tx, trigger, { firedAt }, { dueAt: firedAt });
    if (!refusal || refusal.code === 'AUTOMATION_NOT_DEPLOYED' || trigger.wasRefused) return;
    await this.alerts.send(tx, trigger, 'cannot start its runs', { kind: 'trigger.refused', message: refusal.message });
  }
}

/** A change of the automation locks it before its trigger, so this waits for neither. */
function claim(tx: Transaction, id: string): Promise<DueSchedule | undefined> {
  return tx.row<DueSchedule>(
    `SELECT ${TRIGGER_COLUMNS}, ${asEpochMs('t.next_run_at')} AS "dueAt", ${asEpochMs('now()')} AS now,
            last.slot IS NOT NULL AND NOT last.holds_slot AS "isBacklogged",
            t.last_skip_reason = 'start_refused' AND t.last_skipped_at > coalesce(last.started_at, '-infinity') AS "wasRefused",
            t.last_skip_reason = 'start_refused' AND t.last_skipped_at > now() - interval '1 day' AS "wasRefusedToday"
     FROM triggers t JOIN automations a ON a.id = t.automation_id
     LEFT JOIN LATERAL (SELECT r.* FROM ${FIRED_RUNS} ORDER BY r.id DESC LIMIT 1) AS last ON true
     WHERE t.id = $1 AND t.next_run_at <= now()
     FOR KEY SHARE OF a SKIP LOCKED FOR UPDATE OF t SKIP LOCKED`,
    [id],
  );
}
