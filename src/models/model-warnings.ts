import { Injectable } from '@nestjs/common';
import type { Actor } from '../auth/actor.js';
import { AutomationHooks } from '../automations/automation-hooks.js';
import type { AutomationNode } from '../engine/document/automation.js';
import type { Issue } from '../engine/document/issue.js';
import { ModelDirectory } from './model-directory.js';
import { ModelError } from './model-error.js';

/** Warns of each model that a live run, started by the author, could not call. */
@Injectable()
export class ModelWarnings {
  constructor(
    hooks: AutomationHooks,
    private readonly directory: ModelDirectory,
  ) {
    hooks.warnings.push(async (actor, { nodes }) =>
      (await Promise.all(nodes.map((node, index) => this.of(actor, node, index)))).flat(),
    );
  }

  private async of(actor: Actor, { id, type, model, modelProvider }: AutomationNode, index: number): Promise<Issue[]> {
    if (type !== 'llm' && type !== 'agent') return [];
    try {
      await this.directory.resolve(actor, { model, providerSlug: modelProvider });
      return [];
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      const { message, details } = error;
      const at = { pointer: `/nodes/${index}/model` };
      return [
        {
          level: 'warning',
          code: 'LLM_MODEL_UNAVAILABLE',
          message,
          hint: details.hint,
          nodeId: id,
          at,
          params: { model: model ?? null, ...details.params },
        },
      ];
    }
  }
}
