import { Injectable } from '@nestjs/common';
import type { Request, Response } from 'express';
import type { Interaction } from 'oidc-provider';
import { z } from 'zod';
import type { Actor } from '../../auth/actor.js';
import type { EndpointPath } from '../../auth/endpoints.js';
import { notSignedIn } from '../../auth/guards/authentication.guard.js';
import type { Scope } from '../../auth/scope-names.js';
import { Refusal } from '../../common/refusal.js';
import { Config } from '../../infra/config/config.js';
import { Database } from '../../infra/database/database.js';
import { invalidInput } from '../../infra/input-issues.js';
import type { Session } from '../sessions/session.js';
import { SessionsService } from '../sessions/sessions.service.js';
import { endpointAt, redirectHostOf } from './addresses.js';
import { AuthorizationServer } from './authorization-server.js';
import { connectionSchema, ConnectionsService } from './connections.service.js';

export const pendingConsentSchema = connectionSchema
  .pick({ clientId: true, clientName: true, redirectHost: true, endpoint: true, scopes: true })
  .extend({ publisher: z.string().nullable().describe("The host of the client's metadata document, if it has one.") });
export type PendingConsent = z.infer<typeof pendingConsentSchema>;

function consentNotFound(): Refusal {
  return new Refusal(
    'absent',
    'CONSENT_NOT_FOUND',
    'This request is answered, has expired or began in another browser.',
    {
      hint: 'Start again from the assistant.',
    },
  );
}

/** The person's answer to an assistant. Only the browser in which the request began can give it. */
@Injectable()
export class ConsentsService {
  constructor(
    private readonly server: AuthorizationServer,
    private readonly connections: ConnectionsService,
    private readonly sessions: SessionsService,
    private readonly config: Config,
    private readonly db: Database,
  ) {}

  async open(request: Request, response: Response, id: string): Promise<Interaction> {
    const provider = await this.server.provider();
    const pending = await provider.interactionDetails(request, response).catch((error: Error) => {
      throw error.name === 'SessionNotFound' ? consentNotFound() : error;
    });
    if (pending.uid !== id || pending.result) throw consentNotFound();
    return pending;
  }

  async describe({ params }: Interaction): Promise<PendingConsent> {
    const asked = params as Record<'client_id' | 'redirect_uri' | 'resource' | 'scope', string>;
    const client = await (await this.server.provider()).Client.find(asked.client_id).catch(() => undefined);
    if (!client) throw consentNotFound();
    const publisher = URL.canParse(client.clientId) ? new URL(client.clientId).host : null;
    return {
      clientId: client.clientId,
      clientName: client.clientName ?? publisher ?? 'An unnamed client',
      publisher,
      redirectHost: redirectHostOf(asked.redirect_uri),
      endpoint: endpointAt(this.config, asked.resource) as EndpointPath,
      scopes: asked.scope.split(' ') as Scope[],
    };
  }

  /** This and `deny` give the address at which the browser goes on. */
  async allow(actor: Actor, { hash, identity }: Session, pending: Interaction, scopes: Scope[]): Promise<string> {
    const asked = await this.describe(pending);
    if (scopes.some((scope) => !asked.scopes.includes(scope))) {
      throw invalidInput('INVALID_BODY', [
        { path: 'scopes', code: 'custom', message: `The client asked only for ${asked.scopes.join(', ')}` },
      ]);
    }
    const grantId = await this.db.transaction(async (tx) => {
      // A removal that races with this either ends the session first or finds the connection.
      if ((await this.sessions.lockEndings(tx, hash)).includes(actor.organizationId)) throw notSignedIn();
      return this.connections.add(tx, actor, { ...asked, scopes }, identity.onlyIn !== null);
    });
    return this.finish(pending, { login: { accountId: actor.personId, remember: false }, consent: { grantId } });
  }

  deny(pending: Interaction): Promise<string> {
    return this.finish(pending, { error: 'access_denied', error_description: 'the person declined' });
  }

  private async finish(pending: Interaction, result: Interaction['result']): Promise<string> {
    pending.result = result;
    await pending.persist();
    return pending.returnTo;
  }
}
