import { Injectable } from '@nestjs/common';
import { PoliciesService } from '../../settings/policies/policies.service.js';
import { PolicyRegistry } from '../../settings/policies/policy-registry.js';
import type { ModelCaller } from '../model-call.js';
import { ModelError } from '../model-error.js';
import { invalidSetting } from '../providers/setting-issues.js';
import { DEFAULT_MODELS, FEATURE_FLAGS, MODEL_ACCESS, SYSTEM_PROMPT } from './model-policies.js';
import { checkScopes, narrowest, type ScopedRule, Standings } from './scoped-rules.js';

/** What default_models, model_access, feature_flags and system_prompt mean for one caller. */
export interface CallerRules {
  defaultModel?: { providerName: string; modelId: string };
  mandatoryInstructions?: string;
  maxContextTokens: number;
  mayCall(provider: string, model: string): boolean;
}

export function requireWithinContext({ maxContextTokens }: CallerRules, tokens: number): void {
  if (tokens <= maxContextTokens) return;
  throw new ModelError(
    'LLM_CONTEXT_TOO_LARGE',
    `The call would send about ${tokens} tokens, and feature_flags allows ${maxContextTokens}.`,
    {
      params: { tokens, maxContextTokens },
      hint: 'Send less, or ask an admin to raise maxContextTokens.',
    },
  );
}

@Injectable()
export class CallerRulesService {
  constructor(
    registry: PolicyRegistry,
    private readonly policies: PoliciesService,
    private readonly standings: Standings,
  ) {
    registry.add(SYSTEM_PROMPT);
    registry.add(FEATURE_FLAGS, { check: checkScopes });
    registry.add(MODEL_ACCESS, {
      check(context, before, after) {
        const idle =
          after.mode === 'blocklist' ? after.rules.findIndex(({ allowedModels }) => allowedModels.length > 0) : -1;
        if (idle < 0) return checkScopes(context, before, after);
        throw invalidSetting(
          `/config/rules/${idle}/allowedModels`,
          'Must be empty in the mode blocklist, which reads blockedModels',
        );
      },
    });
  }

  async of(caller: ModelCaller): Promise<CallerRules> {
    const { organizationId } = caller;
    const [defaults, access, flags, prompt] = await Promise.all([
      this.policies.get(organizationId, DEFAULT_MODELS),
      this.policies.get(organizationId, MODEL_ACCESS),
      this.policies.get(organizationId, FEATURE_FLAGS),
      this.policies.get(organizationId, SYSTEM_PROMPT),
    ]);
    const standing =
      defaults.enabled || access.enabled || flags.enabled ? await this.standings.of(caller) : { teamIds: [] };
    const inForce = <Rule extends ScopedRule>(enabled: boolean, rules: Rule[]): Rule[] =>
      enabled ? narrowest(rules, standing) : [];
    const accessRules = inForce(access.enabled, access.rules);
    const contextRules = inForce(
      flags.enabled,
      flags.rules.filter((rule) => rule.maxContextTokens),
    );
    return {
      defaultModel: inForce(defaults.enabled, defaults.rules)[0],
      mandatoryInstructions: prompt.enabled === false ? undefined : prompt.mandatoryInstructions,
      maxContextTokens: Math.min(...contextRules.map((rule) => rule.maxContextTokens as number)),
      mayCall(provider, model) {
        const isAmong = (names: string[] = []): boolean =>
          names.some((name) => [model, `${provider}/${model}`].some((own) => isSameModel(name, own)));
        if (accessRules.some((rule) => isAmong(rule.blockedModels))) return false;
        return (
          access.mode === 'blocklist' ||
          accessRules.length === 0 ||
          accessRules.some((rule) => isAmong(rule.allowedModels))
        );
      },
    };
  }
}

/** Ollama lists `name:latest` for what people call `name`. */
function isSameModel(name: string, id: string): boolean {
  return name === id || `${name}:latest` === id || name === `${id}:latest`;
}
