import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { Refusal } from '../common/refusal.js';
import { text } from '../infra/fields.js';
import { ModelDirectory } from '../models/model-directory.js';
import { longText } from '../projects/instruction-kinds.js';
import { PolicyRegistry } from '../settings/policies/policy-registry.js';
import { definePolicy } from '../settings/policies/policy.js';
import { HARNESS } from './harness.js';

export const STANDARD_AGENT_POLICY = definePolicy({
  key: 'standard_agent',
  description:
    "The agent that every project has. It only reads. Without a model here it uses the caller's default model.",
  schema: z
    .strictObject({
      enabled: z.boolean().default(true),
      harness: text(64).optional(),
      providerSlug: text(64).optional(),
      modelId: text(200).optional(),
      instructions: longText.optional(),
    })
    .refine(({ providerSlug, modelId }) => (providerSlug === undefined) === (modelId === undefined), {
      path: ['modelId'],
      error: 'Give both providerSlug and modelId, or neither',
    }),
});

export const REVIEW_POLICY = definePolicy({
  key: 'review_policy',
  description: 'Whether an agent may review a task that it has worked on.',
  schema: z.strictObject({ requireIndependentReviewer: z.boolean().default(false) }),
  effects: (before, after) =>
    before.requireIndependentReviewer && !after.requireIndependentReviewer ? ['removes-human-approval'] : [],
});

export const SANDBOX_QUOTA = definePolicy({
  key: 'sandbox_quota',
  description: "The organization's agents that work at once, across workers. The others wait for room.",
  schema: z.strictObject({ maxWorkflowSessionsPerOrg: z.int().min(1).max(500).default(2) }),
});

export const DATA_NOTICE_POLICY = definePolicy({
  key: 'data_classification_notice',
  description: 'A notice in the chat about what may be shared with an agent. Raise its version to ask everyone again.',
  memberReadable: true,
  schema: z.strictObject({
    enabled: z.boolean().default(false),
    requireAcknowledgment: z.boolean().default(false).describe('A person sends no message before acknowledging it.'),
    messages: z.record(z.string().regex(/^[a-z]{2,3}(-[A-Za-z0-9]{2,8}){0,2}$/), text(280)).optional(),
    version: z.int().min(1).max(1_000_000).default(1),
  }),
});

@Injectable()
export class AgentPolicies {
  constructor(registry: PolicyRegistry, models: ModelDirectory) {
    registry.add(STANDARD_AGENT_POLICY, {
      codes: { STANDARD_AGENT_HARNESS_INVALID: 'standard_agent names a harness that list_harnesses does not list.' },
      check: async (context, before, { harness = HARNESS.slug, modelId, providerSlug }) => {
        if (modelId && (modelId !== before.modelId || providerSlug !== before.providerSlug))
          await models.requireKnown(context, '/config/modelId', { model: modelId, providerSlug });
        if (harness === HARNESS.slug) return;
        throw new Refusal('invalid', 'STANDARD_AGENT_HARNESS_INVALID', 'This server has no such harness.', {
          hint: `Leave harness out, or use "${HARNESS.slug}".`,
        });
      },
    });
    registry.add(REVIEW_POLICY);
    registry.add(SANDBOX_QUOTA);
    registry.add(DATA_NOTICE_POLICY);
  }
}
