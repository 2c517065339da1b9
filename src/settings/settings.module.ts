import { type MiddlewareConsumer, Module, type NestModule, RequestMethod } from '@nestjs/common';
import { AuditModule } from '../audit/audit.module.js';
import { AuthModule } from '../auth/auth.module.js';
import { McpModule } from '../mcp/mcp.module.js';
import { FramingMiddleware } from './framing/framing.middleware.js';
import { KindRegistry } from './kind-registry.js';
import { DeploymentSettings } from './kinds/deployment-settings.js';
import { GovernanceKind } from './kinds/governance.kind.js';
import { PoliciesService } from './policies/policies.service.js';
import { PolicyRegistry } from './policies/policy-registry.js';
import { SettingHashes } from './setting-hashes.js';
import { SettingsApplier } from './settings-applier.js';
import { SettingsPlanner } from './settings-planner.js';
import { SettingsReader } from './settings-reader.js';
import { SettingsController } from './settings.controller.js';
import { SettingsTools } from './settings.tools.js';
import { UploadsService } from './uploads/uploads.service.js';

const SHARED = [DeploymentSettings, KindRegistry, PoliciesService, PolicyRegistry, UploadsService];

@Module({
  imports: [AuditModule, AuthModule, McpModule],
  controllers: [SettingsController],
  providers: [
    GovernanceKind,
    SettingHashes,
    SettingsApplier,
    SettingsPlanner,
    SettingsReader,
    SettingsTools,
    ...SHARED,
  ],
  exports: SHARED,
})
export class SettingsModule implements NestModule {
  configure(consumer: MiddlewareConsumer): void {
    consumer.apply(FramingMiddleware).forRoutes({ path: '{*path}', method: RequestMethod.GET });
  }
}
