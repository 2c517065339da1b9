import { Module } from '@nestjs/common';
import { ConnectorsModule } from '../connectors/connectors.module.js';
import { EmailsService } from './emails.service.js';
import { InboxController } from './inbox.controller.js';
import { InboxService } from './inbox.service.js';
import { NotificationsService } from './notifications.service.js';
import { NotifyMemberAction } from './notify-member.action.js';

@Module({
  imports: [ConnectorsModule],
  controllers: [InboxController],
  providers: [EmailsService, InboxService, NotificationsService, NotifyMemberAction],
  exports: [NotificationsService],
})
export class NotificationsModule {}
