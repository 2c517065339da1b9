import { Body, Controller, Get, Param, Patch, Post, Query } from '@nestjs/common';
import type { Actor } from '../../auth/actor.js';
import { Access, CurrentActor } from '../../auth/guards/access.js';
import { Answers } from '../../infra/http/answers.js';
import {
  CreateTaskDto,
  type TaskPage,
  taskPageSchema,
  taskSchema,
  TasksQuery,
  type TaskView,
  UpdateTaskDto,
} from './tasks.dto.js';
import { TasksService } from './tasks.service.js';

@Controller('api/v1')
export class TasksController {
  constructor(private readonly tasks: TasksService) {}

  @Get('projects/:projectId/tasks')
  @Access('member')
  @Answers("A project's tasks, newest first", taskPageSchema)
  list(
    @CurrentActor() actor: Actor,
    @Param('projectId') projectId: string,
    @Query() query: TasksQuery,
  ): Promise<TaskPage> {
    return this.tasks.list(actor, projectId, query);
  }

  @Post('projects/:projectId/tasks')
  @Access('editor')
  @Answers('Create a task', taskSchema, 201)
  create(
    @CurrentActor() actor: Actor,
    @Param('projectId') projectId: string,
    @Body() body: CreateTaskDto,
  ): Promise<TaskView> {
    return this.tasks.create(actor, projectId, body);
  }

  @Get('tasks/:taskId')
  @Access('member')
  @Answers('One task', taskSchema)
  get(@CurrentActor() actor: Actor, @Param('taskId') taskId: string): Promise<TaskView> {
    return this.tasks.get(actor, taskId);
  }

  @Patch('tasks/:taskId')
  @Access('member')
  @Answers('Change a task, as an editor of its project or as its assignee', taskSchema)
  update(
    @CurrentActor() actor: Actor,
    @Param('taskId') taskId: string,
    @Body() body: UpdateTaskDto,
  ): Promise<TaskView> {
    return this.tasks.update(actor, taskId, body);
  }
}
