import { setTimeout as sleep } from 'node:timers/promises';
import { Controller, Get } from '@nestjs/common';
import { z } from 'zod';
import { Access } from '../auth/guards/access.js';
import { Refusal } from '../engine/refusal.js';
import { Database } from '../infra/database/database.js';
import { Answers } from '../infra/http/answers.js';
import { Queues } from '../infra/queue/queues.js';

const DATABASE_PATIENCE_MS = 3000;
const healthSchema = z.object({ status: z.literal('ok') });
type Health = z.infer<typeof healthSchema>;

@Controller()
export class HealthController {
  constructor(
    private readonly db: Database,
    private readonly queues: Queues,
  ) {}

  @Get('healthz')
  @Access('public')
  @Answers('The process is alive', healthSchema)
  alive(): Health {
    return { status: 'ok' };
  }

  @Get('readyz')
  @Access('public')
  @Answers('The database and the queue answer', healthSchema)
  async ready(): Promise<Health> {
    const database = await Promise.race([
      this.db.rows('SELECT 1').then(Boolean, () => false),
      sleep(DATABASE_PATIENCE_MS, false, { ref: false }),
    ]);
    const queue = this.queues.isUp();
    if (database && queue) return { status: 'ok' };
    const message = `The ${database ? 'queue' : 'database'} does not answer.`;
    throw new Refusal('unavailable', 'NOT_READY', message, { data: { database, queue } });
  }
}
