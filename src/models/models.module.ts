import { Module } from '@nestjs/common';
import { AuditModule } from '../audit/audit.module.js';
import { AutomationsModule } from '../automations/automations.module.js';
import { ConnectorsModule } from '../connectors/connectors.module.js';
import { McpModule } from '../mcp/mcp.module.js';
import { NotificationsModule } from '../notifications/notifications.module.js';
import { ReadersModule } from '../readers/readers.module.js';
import { RunsModule } from '../runs/runs.module.js';
import { SettingsModule } from '../settings/settings.module.js';
import { ModelFiles } from './attachments.js';
import { BudgetWarnings } from './budgets/budget-warnings.js';
import { ModelBudgets } from './budgets/model-budgets.js';
import { UsageLedger } from './budgets/usage-ledger.js';
import { ModelsController } from './doors/models.controller.js';
import { ModelTools } from './doors/models.tools.js';
import { ProvidersController } from './doors/providers.controller.js';
import { ModerationKeys } from './filters/moderation-keys.js';
import { Moderator } from './filters/moderator.js';
import { ScreensService } from './filters/screens.service.js';
import { LlmRunner } from './llm-runner.js';
import { ModelDirectory } from './model-directory.js';
import { ModelGateway } from './model-gateway.js';
import { ModelHooks } from './model-hooks.js';
import { ModelWarnings } from './model-warnings.js';
import { ModelsService } from './models.service.js';
import { CallerRulesService } from './policies/caller-rules.js';
import { DefaultModels } from './policies/default-models.js';
import { Standings } from './policies/scoped-rules.js';
import { ProviderTester } from './provider-tester.js';
import { CatalogsService } from './providers/catalogs.service.js';
import { CredentialRules } from './providers/credential-rules.js';
import { CredentialKind } from './providers/credential.kind.js';
import { ProviderStore } from './providers/provider-store.js';
import { ProviderKind } from './providers/provider.kind.js';
import { ProvidersService } from './providers/providers.service.js';
import { Wires } from './wire/wires.js';

const PROVIDERS = [
  CatalogsService,
  CredentialKind,
  CredentialRules,
  ProviderKind,
  ProvidersService,
  ProviderTester,
  Wires,
];
const POLICIES = [
  BudgetWarnings,
  CallerRulesService,
  DefaultModels,
  ModelBudgets,
  ModerationKeys,
  Moderator,
  ScreensService,
  Standings,
  UsageLedger,
];
const SHARED = [LlmRunner, ModelDirectory, ModelFiles, ModelGateway, ModelHooks, ProviderStore];

@Module({
  imports: [
    ConnectorsModule,
    AuditModule,
    AutomationsModule,
    McpModule,
    NotificationsModule,
    ReadersModule,
    RunsModule,
    SettingsModule,
  ],
  controllers: [ModelsController, ProvidersController],
  providers: [ModelsService, ModelTools, ModelWarnings, ...PROVIDERS, ...POLICIES, ...SHARED],
  exports: [...SHARED, UsageLedger],
})
export class ModelsModule {}
