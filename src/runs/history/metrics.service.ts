import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import type { Actor } from '../../auth/actor.js';
import { modelUsageSchema, sumUsage } from '../../engine/record/model-usage.js';
import { Database } from '../../infra/database/database.js';
import { firstIdAt } from '../../infra/ids.js';
import { runVisibleTo } from '../run-access.js';
import { RunHooks } from '../run-hooks.js';
import { AGENT_RUN_PREFIX, RUN_MODES } from '../run.js';

const DAY_MS = 86_400_000;
const TOP_AUTOMATIONS = 10;

export const metricsRequestSchema = z.strictObject({
  periodDays: z.literal([7, 30, 90]).default(7).describe('Days in UTC, today included.'),
  mode: z.enum(RUN_MODES).default('live'),
});

const totalsSchema = z.object({
  total: z.int(),
  success: z.int(),
  failed: z.int(),
  cancelled: z.int(),
  active: z.int(),
  successRate: z.number().nullable().describe('Of the runs that succeeded or failed, from 0 to 1.'),
  averageDurationMs: z.number().nullable(),
  modelUsage: modelUsageSchema.optional().describe('Absent if no model was called.'),
});

export const metricsSchema = z.object({
  periodDays: z.int(),
  mode: z.enum(RUN_MODES),
  summary: totalsSchema,
  previousSummary: totalsSchema,
  series: z.array(totalsSchema.extend({ date: z.string() })),
  topAutomations: z.array(totalsSchema.extend({ name: z.string() })),
});

type Totals = z.infer<typeof totalsSchema>;

interface Group {
  /** Days since the epoch. */
  day: number;
  name: string;
  status: string;
  runs: number;
  durationMs: number;
}

@Injectable()
export class MetricsService {
  constructor(
    private readonly db: Database,
    private readonly hooks: RunHooks,
  ) {}

  async read(
    actor: Actor,
    { periodDays, mode }: z.infer<typeof metricsRequestSchema>,
  ): Promise<z.infer<typeof metricsSchema>> {
    const firstDay = Math.floor(Date.now() / DAY_MS) - periodDays + 1;
    const groups = await this.db.rows<Group>(
      `SELECT floor(date_part('epoch', started_at) / 86400)::int AS day, name, status, count(*) AS runs,
              coalesce(date_part('epoch', sum(finished_at - started_at)), 0) * 1000 AS "durationMs"
       FROM runs r WHERE organization_id = $1 AND id >= $2 AND mode = $3 AND ${runVisibleTo(actor)}
         AND NOT starts_with(name, '${AGENT_RUN_PREFIX}') GROUP BY 1, 2, 3`,
      [actor.organizationId, firstIdAt('run', (firstDay - periodDays) * DAY_MS), mode],
    );
    const usage = mode === 'live' ? await this.hooks.modelUsage(actor, firstDay - periodDays) : [];
    const totalsWhere = (counts: (group: { day: number; name: string }) => boolean): Totals => ({
      ...totalsOf(groups.filter(counts)),
      modelUsage: sumUsage(usage.filter(counts)),
    });
    const names = [...new Set(groups.filter(({ day }) => day >= firstDay).map(({ name }) => name))];
    return {
      periodDays,
      mode,
      summary: totalsWhere(({ day }) => day >= firstDay),
      previousSummary: totalsWhere(({ day }) => day < firstDay && day >= firstDay - periodDays),
      series: Array.from({ length: periodDays }, (_, index) => ({
        date: new Date((firstDay + index) * DAY_MS).toISOString().slice(0, 10),
        ...totalsWhere(({ day }) => day === firstDay + index),
      })),
      topAutomations: names
        .map((name) => ({ name, ...totalsWhere((group) => group.name === name && group.day >= firstDay) }))
        .sort((a, b) => b.total - a.total)
        .slice(0, TOP_AUTOMATIONS),
    };
  }
}

function totalsOf(groups: Group[]): Totals {
  const sum = (field: 'runs' | 'durationMs', ...statuses: string[]): number =>
    groups.reduce((total, group) => total + (statuses.includes(group.status) ? group[field] : 0), 0);
  const success = sum('runs', 'success');
  const failed = sum('runs', 'failed', 'quarantined');
  const cancelled = sum('runs', 'cancelled');
  const active = sum('runs', 'queued', 'running', 'waiting');
  const ended = success + failed;
  return {
    total: ended + cancelled + active,
    success,
    failed,
    cancelled,
    active,
    successRate: ended > 0 ? success / ended : null,
    averageDurationMs: ended > 0 ? Math.round(sum('durationMs', 'success', 'failed', 'quarantined') / ended) : null,
  };
}
