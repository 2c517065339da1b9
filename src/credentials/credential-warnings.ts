import { Injectable } from '@nestjs/common';
import { type Actor, hasRole } from '../auth/actor.js';
import { AutomationHooks } from '../automations/automation-hooks.js';
import type { Automation, AutomationNode } from '../engine/document/automation.js';
import type { Issue } from '../engine/document/issue.js';
import { createIssue, quote } from '../engine/validation/issues.js';
import { AgentSecretsService } from './agent-secrets.service.js';
import { CredentialsService } from './credentials.service.js';

/** Warns of credentials and secrets that a document names and its organization lacks. */
@Injectable()
export class CredentialWarnings {
  constructor(
    private readonly credentials: CredentialsService,
    private readonly secrets: AgentSecretsService,
    hooks: AutomationHooks,
  ) {
    hooks.warnings.push(
      (actor, automation) => this.ofCredentials(actor, automation),
      (actor, automation) => this.ofSecrets(actor, automation),
    );
  }

  private async ofCredentials(actor: Actor, { nodes }: Automation): Promise<Issue[]> {
    if (!nodes.some(needsCredential)) return [];
    const stored = (await this.credentials.usableBy(actor.organizationId)).map(({ record }) => record);
    const names = stored.map(({ name }) => name);
    return nodes.flatMap((node, index): Issue[] => {
      const { id, credential: name } = node;
      const found = stored.find((credential) => (name === undefined ? credential.isDefault : credential.name === name));
      if (!needsCredential(node) || found?.hasSecret) return [];
      const lack =
        name === undefined
          ? 'The URL is a path, but no credential is named or is the default.'
          : `No credential is named ${quote(name)}.`;
      return [
        createIssue('CONNECTOR_NOT_CONNECTED', {
          message: found ? `The credential ${quote(found.name)} has no secret.` : lack,
          nodeId: id,
          at: { pointer: `/nodes/${index}/${name === undefined ? 'input/url' : 'credential'}` },
          params: { connector: 'http', credential: name ?? null },
          typo: name === undefined || found ? undefined : [name, names],
        }),
      ];
    });
  }

  private async ofSecrets(actor: Actor, { nodes }: Automation): Promise<Issue[]> {
    if (!hasRole(actor, 'developer') || !nodes.some(({ secrets }) => secrets?.length)) return [];
    const names = (await this.secrets.list(actor)).map(({ name }) => name);
    return nodes.flatMap(({ id, secrets = [] }, index) =>
      secrets.flatMap((secret, position): Issue[] => {
        if (names.includes(secret)) return [];
        return [
          createIssue('SECRET_UNKNOWN', {
            message: `No agent secret is named ${quote(secret)}.`,
            nodeId: id,
            at: { pointer: `/nodes/${index}/secrets/${position}` },
            params: { secret },
            typo: [secret, names],
          }),
        ];
      }),
    );
  }
}

function needsCredential({ type, credential, input }: AutomationNode): boolean {
  const isPath = typeof input?.url === 'string' && input.url.startsWith('/');
  return type.startsWith('http.') && (credential !== undefined || isPath);
}
