import { Module } from '@nestjs/common';
import { SettingsModule } from '../settings/settings.module.js';
import { ModelDirectory } from './model-directory.js';
import { ModelGateway } from './model-gateway.js';
import { ModelHooks } from './model-hooks.js';
import { CallerRulesService } from './policies/caller-rules.js';
import { Standings } from './policies/scoped-rules.js';
import { CatalogsService } from './providers/catalogs.service.js';
import { CredentialRules } from './providers/credential-rules.js';
import { CredentialKind } from './providers/credential.kind.js';
import { ProviderStore } from './providers/provider-store.js';
import { ProviderKind } from './providers/provider.kind.js';
import { Wires } from './wire/wires.js';

const SHARED = [ModelDirectory, ModelGateway, ModelHooks, ProviderStore];

@Module({
  imports: [SettingsModule],
  providers: [
    CallerRulesService,
    Standings,
    CatalogsService,
    CredentialRules,
    CredentialKind,
    ProviderKind,
    Wires,
    ...SHARED,
  ],
  exports: SHARED,
})
export class ModelsModule {}
