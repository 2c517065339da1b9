import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Database } from '../infra/database/database.js';
import { Queues } from '../infra/queue/queues.js';

const DATABASE_PATIENCE_MS = 3000;

@Injectable()
export class Readiness {
  /** Callers share one, so that probes cannot pile up behind a database that hangs. */
  private probe?: Promise<boolean>;

  constructor(
    private readonly db: Database,
    private readonly queues: Queues,
  ) {}

  async check(): Promise<{ database: boolean; queue: boolean }> {
    this.probe ??= this.takesWrites().finally(() => (this.probe = undefined));
    const database = await Promise.race([this.probe, sleep(DATABASE_PATIENCE_MS, false, { ref: false })]);
    return { database, queue: this.queues.isUp() };
  }

  /** After a failover, the old address may still answer as a standby. */
  private async takesWrites(): Promise<boolean> {
    const sql = `SELECT WHERE current_setting('transaction_read_only') = 'off'`;
    return (await this.db.row(sql).catch(() => undefined)) !== undefined;
  }
}
