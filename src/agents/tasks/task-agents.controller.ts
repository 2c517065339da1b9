import { Body, Controller, Get, Param, Post, Query } from '@nestjs/common';
import type { Actor } from '../../auth/actor.js';
import { BUDGETS } from '../../auth/budgets/budget.js';
import { BudgetsService } from '../../auth/budgets/budgets.service.js';
import { Access, CurrentActor } from '../../auth/guards/access.js';
import { Answers } from '../../infra/http/answers.js';
import { PageQuery } from '../../infra/http/page-query.js';
import {
  type AgentStart,
  agentStartSchema,
  StartAgentDto,
  type TaskRunPage,
  taskRunPageSchema,
} from './task-agents.dto.js';
import { TaskAgentsService } from './task-agents.service.js';

@Controller('api/v1/tasks/:taskId/agent-runs')
export class TaskAgentsController {
  constructor(
    private readonly tasks: TaskAgentsService,
    private readonly budgets: BudgetsService,
  ) {}

  @Get()
  @Access('member')
  @Answers("Agents' work on a task and their reviews of it, newest first", taskRunPageSchema)
  list(@CurrentActor() actor: Actor, @Param('taskId') taskId: string, @Query() page: PageQuery): Promise<TaskRunPage> {
    return this.tasks.list(actor, taskId, page);
  }

  @Post()
  @Access('member')
  @Answers('Start an agent on a task, as an editor of its project or as its assignee', agentStartSchema)
  async start(
    @CurrentActor() actor: Actor,
    @Param('taskId') taskId: string,
    @Body() body: StartAgentDto,
  ): Promise<AgentStart> {
    await this.budgets.spend(BUDGETS.execute, actor.personId);
    return this.tasks.start(actor, taskId, body);
  }
}
