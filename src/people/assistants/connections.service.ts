import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { AuditService } from '../../audit/audit.service.js';
import { type Actor, type Author, hasRole, requireRole, systemAuthor } from '../../auth/actor.js';
import { ENDPOINT_PATHS } from '../../auth/endpoints.js';
import { IdentitiesService } from '../../auth/identities.service.js';
import { userSchema } from '../../auth/me.controller.js';
import { SCOPES } from '../../auth/scope-names.js';
import { Refusal } from '../../common/refusal.js';
import { HOUR_MS } from '../../common/time.js';
import { Database } from '../../infra/database/database.js';
import { asEpochMs, type Transaction } from '../../infra/database/sql.js';
import { epochMs } from '../../infra/fields.js';
import type { PageQuery } from '../../infra/http/page-query.js';
import { newId } from '../../infra/ids.js';
import { type Listing, readCursor, toListing } from '../../infra/paging.js';
import { Upkeep } from '../../infra/queue/upkeep.js';
import { roleOf } from '../members/member-rules.js';

export const connectionSchema = z.object({
  id: z.string(),
  organizationId: z.string(),
  person: userSchema,
  clientId: z.string(),
  clientName: z.string().describe('As the client gives it.'),
  redirectHost: z.string(),
  endpoint: z.enum(ENDPOINT_PATHS),
  scopes: z.array(z.enum(SCOPES)),
  createdAt: epochMs,
  renewedAt: epochMs.nullable().describe('When it last got a token, which a client in use does every 5 minutes.'),
});
export type Connection = z.infer<typeof connectionSchema>;
export type Consent = Pick<Connection, 'clientId' | 'clientName' | 'redirectHost' | 'endpoint' | 'scopes'>;

const LIVE_CONNECTIONS = `
  SELECT c.id, organization_id AS "organizationId", json_build_object('id', p.id, 'email', p.email, 'name', p.name) AS person,
         client_id AS "clientId", client_name AS "clientName", redirect_host AS "redirectHost", endpoint, scopes,
         ${asEpochMs('c.created_at')} AS "createdAt", ${asEpochMs('renewed_at')} AS "renewedAt"
  FROM assistant_connections c JOIN people p ON p.id = c.person_id WHERE expires_at > now()`;

/** A connection is one person's consent to one assistant, for one organization and one endpoint. */
@Injectable()
export class ConnectionsService {
  constructor(
    private readonly db: Database,
    private readonly audit: AuditService,
    private readonly identities: IdentitiesService,
    upkeep: Upkeep,
  ) {
    upkeep.every(HOUR_MS, 'prune assistant connections', async () => {
      await db.rows('DELETE FROM assistant_connections WHERE expires_at < now()');
      await db.rows('DELETE FROM assistant_tokens WHERE expires_at < now()');
    });
  }

  async list(
    actor: Actor,
    { limit, cursor }: PageQuery,
    ofEveryone = false,
  ): Promise<Listing<'connections', Connection>> {
    if (ofEveryone) requireRole(actor, 'admin');
    const rows = await this.db.rows<Connection>(
      `${LIVE_CONNECTIONS} AND organization_id = $1 AND ($2 OR person_id = $3) AND c.id > $4 ORDER BY c.id LIMIT $5`,
      [actor.organizationId, ofEveryone, actor.personId, readCursor('connections', cursor) ?? '', limit + 1],
    );
    return toListing('connections', rows, limit);
  }

  find(id: string): Promise<Connection | undefined> {
    return this.db.row<Connection>(`${LIVE_CONNECTIONS} AND c.id = $1`, [id]);
  }

  /** It lapses soon, unless the assistant fetches its tokens. */
  async add(tx: Transaction, actor: Actor, consent: Consent, isBySignOn: boolean): Promise<string> {
    const id = newId('con');
    const { clientId, clientName, redirectHost, endpoint, scopes } = consent;
    await tx.rows(
      `INSERT INTO assistant_connections
         (id, organization_id, person_id, client_id, client_name, redirect_host, endpoint, scopes, is_by_sign_on, expires_at)
       VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, now() + interval '5 minutes')`,
      [id, actor.organizationId, actor.personId, clientId, clientName, redirectHost, endpoint, scopes, isBySignOn],
    );
    await this.audit.record(tx, { ...actor, clientId, clientName }, 'connection.created', id, {
      redirectHost,
      endpoint,
      scopes,
    });
    return id;
  }

  /** Whether it still stands. Then nothing ends it until the commit. */
  async hold(tx: Transaction, id: string): Promise<boolean> {
    return Boolean(await tx.row('SELECT 1 FROM assistant_connections WHERE id = $1 FOR KEY SHARE', [id]));
  }

  async renew(tx: Transaction, id: string, until: Date): Promise<void> {
    await tx.rows('UPDATE assistant_connections SET renewed_at = now(), expires_at = $2 WHERE id = $1', [id, until]);
  }

  async end(actor: Actor, id: string): Promise<void> {
    const found = await this.find(id);
    const isOwn = found?.person.id === actor.personId;
    if (found?.organizationId !== actor.organizationId || !(isOwn || hasRole(actor, 'admin'))) {
      throw new Refusal('absent', 'CONNECTION_NOT_FOUND', 'There is no such connection.');
    }
    if (!hasRole(actor, (await roleOf(this.db, actor.organizationId, found.person.id)) ?? 'disabled')) {
      throw new Refusal('forbidden', 'ROLE_FORBIDDEN', "Only an owner ends an owner's connection.");
    }
    await this.remove(actor, found, 'ended');
  }

  /** When its client revokes a token, or a code or a refresh token comes back. */
  async endFor(id: string, reason: 'revoked' | 'reused'): Promise<void> {
    const found = await this.find(id);
    if (found) await this.remove(systemAuthor(found.organizationId), found, reason);
  }

  /** Gives the ids of those that this ended. */
  async endIn(
    tx: Transaction,
    organizationId: string,
    personId: string,
    { onlyBySignOn = false } = {},
  ): Promise<string[]> {
    const ended = await tx.rows<{ id: string }>(
      `DELETE FROM assistant_connections WHERE organization_id = $1 AND person_id = $2 AND (is_by_sign_on OR NOT $3)
       RETURNING id`,
      [organizationId, personId, onlyBySignOn],
    );
    return ended.map(({ id }) => id);
  }

  private remove(author: Author, { id, person, clientId, clientName }: Connection, reason: string): Promise<void> {
    return this.db.transaction(async (tx) => {
      if (!(await tx.row('DELETE FROM assistant_connections WHERE id = $1 RETURNING id', [id]))) return;
      tx.afterCommit(() => this.identities.forgetAll());
      await this.audit.record(tx, { ...author, clientId, clientName }, 'connection.ended', id, {
        holderId: person.id,
        reason,
      });
    });
  }
}

export async function endConnectionsOf(tx: Transaction, personId: string): Promise<void> {
  await tx.rows('DELETE FROM assistant_connections WHERE person_id = $1', [personId]);
}

export async function endEveryConnection(tx: Transaction): Promise<void> {
  await tx.rows('DELETE FROM assistant_connections');
}
