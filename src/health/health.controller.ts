import { Controller, Get } from '@nestjs/common';
import { z } from 'zod';
import { Access } from '../auth/guards/access.js';
import { Refusal } from '../engine/refusal.js';
import { Answers } from '../infra/http/answers.js';
import { Readiness } from './readiness.js';

const healthSchema = z.object({ status: z.literal('ok') });
type Health = z.infer<typeof healthSchema>;

@Controller()
export class HealthController {
  constructor(private readonly readiness: Readiness) {}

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
    const { database, queue } = await this.readiness.check();
    if (database && queue) return { status: 'ok' };
    const message = `The ${database ? 'queue' : 'database'} does not answer.`;
    throw new Refusal('unavailable', 'NOT_READY', message, { data: { database, queue } });
  }
}
