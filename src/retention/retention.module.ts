import { Module } from '@nestjs/common';
import { AuditModule } from '../audit/audit.module.js';
import { NotificationsModule } from '../notifications/notifications.module.js';
import { RunsModule } from '../runs/runs.module.js';
import { RetentionSweeper } from './retention-sweeper.js';
import { RetentionController } from './retention.controller.js';
import { RetentionService } from './retention.service.js';

@Module({
  imports: [AuditModule, NotificationsModule, RunsModule],
  controllers: [RetentionController],
  providers: [RetentionService, RetentionSweeper],
})
export class RetentionModule {}
