import { Module } from '@nestjs/common';
import { AuditModule } from '../audit/audit.module.js';
import { ConnectorsModule } from '../connectors/connectors.module.js';
import { EventsModule } from '../events/events.module.js';
import { McpModule } from '../mcp/mcp.module.js';
import { NotificationsModule } from '../notifications/notifications.module.js';
import { SettingsModule } from '../settings/settings.module.js';
import { CommentsController } from './comments/comments.controller.js';
import { CommentsService } from './comments/comments.service.js';
import { InstructionKinds } from './instruction-kinds.js';
import { ProjectsController } from './projects.controller.js';
import { ProjectsService } from './projects.service.js';
import { ProjectTools } from './projects.tools.js';
import { TaskActions } from './tasks/task-actions.js';
import { TaskHooks } from './tasks/task-hooks.js';
import { TaskWriter } from './tasks/task-writer.js';
import { TasksController } from './tasks/tasks.controller.js';
import { TasksService } from './tasks/tasks.service.js';

@Module({
  imports: [AuditModule, ConnectorsModule, EventsModule, McpModule, NotificationsModule, SettingsModule],
  controllers: [ProjectsController, TasksController, CommentsController],
  providers: [
    CommentsService,
    InstructionKinds,
    ProjectsService,
    ProjectTools,
    TaskActions,
    TaskHooks,
    TasksService,
    TaskWriter,
  ],
  exports: [CommentsService, TaskHooks, TaskWriter],
})
export class ProjectsModule {}
