import { z } from 'zod';
import { text } from '../../infra/fields.js';
import { definePolicy } from '../../settings/policies/policy.js';
import { modelId, providerSlug } from '../providers/provider.schemas.js';
import { MAX_RULES, scopeId } from './scoped-rules.js';

const personalScope = z.enum(['user', 'team', 'role', 'default']);
const modelNames = z.array(modelId).max(500).describe('Each an id, or <provider>/<id>.');
const OFF = { enabled: false, rules: [] };

export const DEFAULT_MODELS = definePolicy({
  key: 'default_models',
  description: 'The model of a call that names none or "default", and the provider to prefer for that model.',
  memberReadable: true,
  schema: z.strictObject({
    enabled: z.boolean(),
    rules: z
      .array(
        z.strictObject({ scope: z.enum(['team', 'role', 'default']), scopeId, providerName: providerSlug, modelId }),
      )
      .max(MAX_RULES),
  }),
  unsaved: OFF,
});

export const MODEL_ACCESS = definePolicy({
  key: 'model_access',
  description: 'Which models a person may call. Someone whom no rule covers may call any.',
  schema: z.strictObject({
    enabled: z.boolean(),
    mode: z.enum(['allowlist', 'blocklist']),
    rules: z
      .array(
        z.strictObject({
          scope: personalScope,
          scopeId,
          allowedModels: modelNames.default([]),
          blockedModels: modelNames.optional(),
        }),
      )
      .max(MAX_RULES),
  }),
  unsaved: { ...OFF, mode: 'blocklist' },
});

export const FEATURE_FLAGS = definePolicy({
  key: 'feature_flags',
  description: 'The most that one model call may send.',
  memberReadable: true,
  schema: z.strictObject({
    enabled: z.boolean(),
    rules: z
      .array(z.strictObject({ scope: personalScope, scopeId, maxContextTokens: z.int().min(4096).optional() }))
      .max(MAX_RULES),
  }),
  unsaved: OFF,
});

export const SYSTEM_PROMPT = definePolicy({
  key: 'system_prompt',
  description: 'Instructions that come first in the system prompt of every model call.',
  schema: z.strictObject({
    enabled: z.boolean().optional().describe('Left out, the instructions apply.'),
    mandatoryInstructions: z.union([z.literal(''), text(20_000)]).optional(),
  }),
});
