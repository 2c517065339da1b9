import { Body, Controller, Get, Headers, Param, Post, Query } from '@nestjs/common';
import { ApiHeader } from '@nestjs/swagger';
import { z } from 'zod';
import type { Actor } from '../../auth/actor.js';
import { BUDGETS } from '../../auth/budgets/budget.js';
import { BudgetsService } from '../../auth/budgets/budgets.service.js';
import { Access, CurrentActor, Scoped } from '../../auth/guards/access.js';
import { ANY_SCOPE } from '../../auth/scopes.js';
import { NAME_IN_PATH } from '../../automations/fields.js';
import { Answers } from '../../infra/http/answers.js';
import { listingSchema, toPage } from '../../infra/paging.js';
import { causeSchema } from '../history/failure-causes.js';
import { RunListService } from '../history/run-list.service.js';
import { RunViewsService } from '../history/run-views.service.js';
import { RunsService } from '../runs.service.js';
import { startedSchema, type StartedView } from '../schemas.js';
import { causesQuerySchema, listQuerySchema, readKeyHeader, runPageSchema, startBodySchema } from './rest-schemas.js';
import { PathProject, SCOPES } from './scopes.js';

const causesSchema = listingSchema('causes', causeSchema);

type ListQuery = z.infer<typeof listQuerySchema>;
type RunPage = z.infer<typeof runPageSchema>;

/** A page that includes values ends early once it holds this much. */
const PAGE_CHARS = 8 * 1024 * 1024;

@Controller(SCOPES)
export class RunsController {
  constructor(
    private readonly runs: RunsService,
    private readonly list: RunListService,
    private readonly views: RunViewsService,
    private readonly budgets: BudgetsService,
  ) {}

  @Post('automations/:name/runs')
  @Access('member')
  @Scoped(ANY_SCOPE)
  @ApiHeader({ name: 'Idempotency-Key', required: false })
  @Answers('Start a run; a live one needs the developer role, or `runBy`', startedSchema, 202)
  async start(
    @CurrentActor() actor: Actor,
    @PathProject() projectId: string | undefined,
    @Param('name', NAME_IN_PATH) name: string,
    @Body({ schema: startBodySchema }) body: z.infer<typeof startBodySchema>,
    @Headers() headers: Record<string, string | undefined>,
  ): Promise<StartedView> {
    const idempotencyKey = readKeyHeader(headers['idempotency-key']);
    await this.budgets.spend(BUDGETS.execute, actor.personId);
    return this.runs.start(actor, { ...body, name, projectId, infersProject: false, idempotencyKey });
  }

  @Get('runs')
  @Access('member')
  @Scoped('tale:mcp')
  @Answers('Runs, newest first', runPageSchema)
  all(
    @CurrentActor() actor: Actor,
    @PathProject() projectId: string | undefined,
    @Query({ schema: listQuerySchema }) query: ListQuery,
  ): Promise<RunPage> {
    return this.page(actor, query, { projectId });
  }

  @Get('automations/:name/runs')
  @Access('member')
  @Scoped('tale:mcp')
  @Answers("One automation's runs, newest first", runPageSchema)
  ofAutomation(
    @CurrentActor() actor: Actor,
    @PathProject() projectId: string | undefined,
    @Param('name', NAME_IN_PATH) name: string,
    @Query({ schema: listQuerySchema }) query: ListQuery,
  ): Promise<RunPage> {
    return this.page(actor, query, { projectId, name });
  }

  @Get('run-failures')
  @Access('member')
  @Scoped('tale:mcp')
  @Answers('The newest 1,000 failed runs, grouped by cause', causesSchema)
  causes(
    @CurrentActor() actor: Actor,
    @PathProject() projectId: string | undefined,
    @Query({ schema: causesQuerySchema }) query: z.infer<typeof causesQuerySchema>,
  ): Promise<z.infer<typeof causesSchema>> {
    return this.list.causes(actor, { ...query, projectId });
  }

  private async page(
    actor: Actor,
    { status, include, limit, ...filter }: ListQuery,
    scope: { projectId?: string; name?: string },
  ): Promise<RunPage> {
    const statuses = status?.length ? status : undefined;
    const { items, nextCursor } = await this.list.list(actor, { ...filter, ...scope, statuses }, limit);
    if (!include?.length) return { runs: items, isDone: nextCursor === null, continueCursor: nextCursor };
    const runs: RunPage['runs'] = [];
    let chars = 0;
    for (const { runId, childCount } of items) {
      if (chars > PAGE_CHARS) break;
      const { run } = await this.views.get(actor, { runId }, { detail: include });
      chars += JSON.stringify(run).length;
      runs.push({ ...run, childCount });
    }
    const continueCursor =
      runs.length < items.length ? toPage('runs', items, runs.length, ({ id }) => id).nextCursor : nextCursor;
    return { runs, isDone: continueCursor === null, continueCursor };
  }
}
