import { Body, Controller, Get, Param, Post, Query } from '@nestjs/common';
import type { Actor } from '../../auth/actor.js';
import { Access, CurrentActor } from '../../auth/guards/access.js';
import { Answers } from '../../infra/http/answers.js';
import { PageQuery } from '../../infra/http/page-query.js';
import {
  type CommentPage,
  commentPageSchema,
  commentSchema,
  type CommentView,
  PostCommentDto,
} from './comments.dto.js';
import { CommentsService } from './comments.service.js';

@Controller('api/v1/tasks/:taskId/comments')
export class CommentsController {
  constructor(private readonly comments: CommentsService) {}

  @Get()
  @Access('member')
  @Answers("A task's comments, oldest first", commentPageSchema)
  list(@CurrentActor() actor: Actor, @Param('taskId') taskId: string, @Query() query: PageQuery): Promise<CommentPage> {
    return this.comments.list(actor, taskId, query);
  }

  @Post()
  @Access('member')
  @Answers('Comment on a task', commentSchema, 201)
  post(
    @CurrentActor() actor: Actor,
    @Param('taskId') taskId: string,
    @Body() { body }: PostCommentDto,
  ): Promise<CommentView> {
    return this.comments.post(actor, taskId, body);
  }
}
