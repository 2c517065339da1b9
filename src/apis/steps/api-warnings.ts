import { Injectable } from '@nestjs/common';
import { AutomationHooks } from '../../automations/automation-hooks.js';
import { CredentialHooks } from '../../credentials/credential-hooks.js';
import { apiConnector } from '../../engine/catalog/api-operation.js';
import { parseExternal } from '../../engine/catalog/external.js';
import type { Automation } from '../../engine/document/automation.js';
import type { Issue } from '../../engine/document/issue.js';
import { placedNodes } from '../../engine/document/node-places.js';
import { createIssue } from '../../engine/validation/issues.js';
import { findPinned, whyHeld } from '../../pins/pins.js';
import { ApiStore } from '../registry/api-store.js';
import { OPERATION_WORDING } from '../registry/api.js';
import { REVIEW_HINT } from './api-actions.js';

/** Warns of operations that are held, and of the APIs that a credential's removal would stop. */
@Injectable()
export class ApiWarnings {
  constructor(
    private readonly store: ApiStore,
    automationHooks: AutomationHooks,
    credentialHooks: CredentialHooks,
  ) {
    automationHooks.warnings.push(({ organizationId }, automation) => this.find(organizationId, automation));
    credentialHooks.users.push(async ({ organizationId }, credential) =>
      (await store.cached(organizationId))
        .filter((api) => api.credential === credential)
        .map(({ name }) => ({ kind: 'api', name })),
    );
  }

  private async find(organizationId: string, automation: Automation): Promise<Issue[]> {
    const nodes = placedNodes(automation).filter(({ node }) => parseExternal(node.type)?.family === 'api');
    if (nodes.length === 0) return [];
    const apis = await this.store.cached(organizationId);
    return nodes.flatMap(({ node, pointer }) => {
      const { source, action = '' } = parseExternal(node.type)!;
      const api = apis.find(({ name }) => name === source);
      const operation = api && findPinned(api.operations, action);
      const message = operation && whyHeld(operation, OPERATION_WORDING);
      if (!message) return [];
      return createIssue('CONNECTOR_NOT_CONNECTED', {
        message,
        hint: `${REVIEW_HINT} Mock runs work meanwhile.`,
        nodeId: node.id,
        at: { pointer: `${pointer}/type` },
        params: { connector: apiConnector(source) },
      });
    });
  }
}
