import { type MiddlewareConsumer, Module, type NestModule, RequestMethod } from '@nestjs/common';
import { AuditModule } from '../audit/audit.module.js';
import { AuthModule } from '../auth/auth.module.js';
import { McpModule } from '../mcp/mcp.module.js';
import { FramingMiddleware } from './framing/framing.middleware.js';
import { KindRegistry } from './kind-registry.js';
import { DeploymentSettings } from './kinds/deployment-settings.js';
import { GovernanceKind } from './kinds/governance.kind.js';
import { PoliciesModule } from './policies/policies.module.js';
import { SettingsApplier } from './settings-applier.js';
import { SettingsPlanner } from './settings-planner.js';
import { SettingsReader } from './settings-reader.js';
import { SettingsController } from './settings.controller.js';
import { SettingsTools } from './settings.tools.js';
import { UploadsService } from './uploads/uploads.service.js';

const SHARED = [DeploymentSettings, KindRegistry, UploadsService];

@Module({
  imports: [AuditModule, AuthModule, McpModule, PoliciesModule],
  controllers: [SettingsController],
  providers: [GovernanceKind, SettingsApplier, SettingsPlanner, SettingsReader, SettingsTools, ...SHARED],
  exports: [PoliciesModule, ...SHARED],
})
export class SettingsModule implements NestModule {
  configure(consumer: MiddlewareConsumer): void {
    consumer.apply(FramingMiddleware).forRoutes({ path: '{*path}', method: RequestMethod.GET });
  }
}
