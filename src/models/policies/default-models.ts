import { Injectable } from '@nestjs/common';
import { PolicyRegistry } from '../../settings/policies/policy-registry.js';
import { ModelDirectory } from '../model-directory.js';
import { ProviderStore } from '../providers/provider-store.js';
import { invalidSetting } from '../providers/setting-issues.js';
import { DEFAULT_MODELS } from './model-policies.js';
import { checkScopes } from './scoped-rules.js';

/** Checks the names that a change adds to default_models. One that is already there may outlive what it names. */
@Injectable()
export class DefaultModels {
  constructor(registry: PolicyRegistry, store: ProviderStore, directory: ModelDirectory) {
    registry.add(DEFAULT_MODELS, {
      async check(context, before, after) {
        await checkScopes(context, before, after);
        for (const [index, { providerName, modelId }] of after.rules.entries()) {
          const path = `/config/rules/${index}`;
          const kept = before.rules.filter((rule) => rule.providerName === providerName);
          if (kept.length === 0 && !(await store.find(context, providerName)))
            throw invalidSetting(`${path}/providerName`, 'No shipped or stored provider has this name');
          if (!kept.some((rule) => rule.modelId === modelId))
            await directory.requireKnown(context, `${path}/modelId`, { model: modelId, providerSlug: providerName });
        }
      },
    });
  }
}
