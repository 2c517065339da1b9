import { Module } from '@nestjs/common';
import { AuditModule } from '../audit/audit.module.js';
import { AuthModule } from '../auth/auth.module.js';
import { ConnectorsModule } from '../connectors/connectors.module.js';
import { McpModule } from '../mcp/mcp.module.js';
import { SettingsModule } from '../settings/settings.module.js';
import { AutomationHooks } from './automation-hooks.js';
import { AutomationsService } from './automations.service.js';
import { DocumentsService } from './documents.service.js';
import { EnvironmentsService } from './environments.service.js';
import { InstallationsService } from './installations/installations.service.js';
import { SANDBOX_FROM_SETTINGS } from './sandbox.provider.js';
import { HistoryService } from './versions/history.service.js';
import { VersionStore } from './versions/version-store.js';

const SHARED = [AutomationHooks, DocumentsService, EnvironmentsService, SANDBOX_FROM_SETTINGS];

@Module({
  imports: [AuditModule, AuthModule, ConnectorsModule, McpModule, SettingsModule],
  providers: [AutomationsService, HistoryService, InstallationsService, VersionStore, ...SHARED],
  exports: SHARED,
})
export class AutomationsModule {}
