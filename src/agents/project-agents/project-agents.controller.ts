import { Body, Controller, Delete, Get, Param, Patch, Post, Query } from '@nestjs/common';
import type { Actor } from '../../auth/actor.js';
import { Access, CurrentActor } from '../../auth/guards/access.js';
import { Answers } from '../../infra/http/answers.js';
import { PageQuery } from '../../infra/http/page-query.js';
import { type ToolGroups, toolGroupsSchema, ToolPicker } from '../tools/tool-picker.js';
import {
  type AgentPage,
  agentPageSchema,
  agentSchema,
  CreateAgentDto,
  type ProjectAgent,
  UpdateAgentDto,
} from './project-agents.dto.js';
import { ProjectAgentsService } from './project-agents.service.js';

@Controller('api/v1/projects/:projectId')
export class ProjectAgentsController {
  constructor(
    private readonly agents: ProjectAgentsService,
    private readonly picker: ToolPicker,
  ) {}

  @Get('agents')
  @Access('member')
  @Answers("A project's agents, the standard one first", agentPageSchema)
  list(
    @CurrentActor() actor: Actor,
    @Param('projectId') projectId: string,
    @Query() page: PageQuery,
  ): Promise<AgentPage> {
    return this.agents.list(actor, projectId, page);
  }

  @Post('agents')
  @Access('editor')
  @Answers('Create an agent', agentSchema, 201)
  create(
    @CurrentActor() actor: Actor,
    @Param('projectId') projectId: string,
    @Body() body: CreateAgentDto,
  ): Promise<ProjectAgent> {
    return this.agents.create(actor, projectId, body);
  }

  @Get('agents/:agentId')
  @Access('member')
  @Answers('One agent', agentSchema)
  get(
    @CurrentActor() actor: Actor,
    @Param('projectId') projectId: string,
    @Param('agentId') agentId: string,
  ): Promise<ProjectAgent> {
    return this.agents.get(actor, projectId, agentId);
  }

  @Patch('agents/:agentId')
  @Access('editor')
  @Answers('Change an agent. A key changes only its name and skills', agentSchema)
  update(
    @CurrentActor() actor: Actor,
    @Param('projectId') projectId: string,
    @Param('agentId') agentId: string,
    @Body() body: UpdateAgentDto,
  ): Promise<ProjectAgent> {
    return this.agents.update(actor, projectId, agentId, body);
  }

  @Delete('agents/:agentId')
  @Access('editor')
  @Answers('Delete an agent', undefined, 204)
  remove(
    @CurrentActor() actor: Actor,
    @Param('projectId') projectId: string,
    @Param('agentId') agentId: string,
  ): Promise<void> {
    return this.agents.remove(actor, projectId, agentId);
  }

  @Get('agent-tools')
  @Access('member')
  @Answers("All that can be granted to this project's agents", toolGroupsSchema)
  tools(@CurrentActor() actor: Actor, @Param('projectId') projectId: string): Promise<ToolGroups> {
    return this.picker.list(actor, projectId);
  }
}
