import { Injectable } from '@nestjs/common';
import { AuditService } from '../../audit/audit.service.js';
import type { Actor, Author } from '../../auth/actor.js';
import { Refusal } from '../../common/refusal.js';
import { serverConnector } from '../../engine/catalog/mcp-tool.js';
import { Database } from '../../infra/database/database.js';
import { isUniqueViolation } from '../../infra/database/errors.js';
import type { Transaction } from '../../infra/database/sql.js';
import { hashValue, newId } from '../../infra/ids.js';
import { Outbound } from '../../infra/outbound/outbound.js';
import { SecretStore } from '../../infra/secrets/secret-store.js';
import { GrantStore } from '../../oauth/grant-store.js';
import { mergeOAuthSettings, requireAllowedUrls } from '../../oauth/oauth-settings.js';
import { withoutReadMarks } from '../../pins/pins.js';
import { requireRemovable } from '../../pins/review.js';
import { Trust } from '../../pins/trust.js';
import { usersOf } from '../../pins/users.js';
import { StdioRules } from '../connection/stdio-rules.js';
import { conceal, reveal } from './concealed-settings.js';
import { McpServer } from './mcp-server.entity.js';
import { mergeEnv, mergeSecrets, mergeSettings } from './merge-settings.js';
import { TOOL_WORDING } from './pinned-tool.js';
import {
  destinationOf,
  isSamePlace,
  type NewServer,
  type ServerChange,
  type ServerSettings,
} from './server-settings.js';
import { grantKeyOf, reconnecting, secretsAddress, serverNotFound, ServerStore } from './server-store.js';
import { type ServerView, toServerView } from './server-view.js';

const differ = (a: unknown, b: unknown): boolean => hashValue(a) !== hashValue(b);

@Injectable()
export class ServersService {
  constructor(
    private readonly db: Database,
    private readonly store: ServerStore,
    private readonly secrets: SecretStore,
    private readonly grants: GrantStore,
    private readonly outbound: Outbound,
    private readonly stdio: StdioRules,
    private readonly trust: Trust,
    private readonly audit: AuditService,
  ) {}

  async list(actor: Actor): Promise<ServerView[]> {
    return Promise.all((await this.store.all(actor.organizationId)).map((server) => this.view(actor, server)));
  }

  async get(actor: Actor, name: string): Promise<ServerView> {
    const server = await this.store.find({ organizationId: actor.organizationId, name });
    if (!server) throw serverNotFound();
    return this.view(actor, server);
  }

  create(author: Author | Actor, { name, ...given }: NewServer): Promise<ServerView> {
    const whole = mergeSettings(name, undefined, given);
    const server: McpServer = {
      id: newId('mcp'),
      organizationId: author.organizationId,
      name,
      settings: conceal(whole).settings,
      stored: { apiKey: false, clientSecret: false, consent: false, envNames: [] },
      enabled: true,
      revision: 0,
      grantId: newId('grt'),
      health: 'discovering',
      lastError: null,
      lastConnectedAt: null,
      discoveriesAsked: 0,
      discoveriesDone: 0,
      offers: null,
      tools: [],
      toolsVersion: 0,
      createdAt: new Date(),
    };
    this.checkDestination(whole, given);
    return this.db.transaction(async (tx) => {
      await tx.manager.insert<object>(McpServer, server).catch((error: unknown) => {
        if (!isUniqueViolation(error)) throw error;
        throw new Refusal('conflict', 'MCP_SERVER_EXISTS', `An MCP server is already named ${name}.`);
      });
      await this.configure(tx, server, whole, whole, given);
      await this.trust.begin(tx, author, serverConnector(name));
      await this.audit.record(tx, author, 'mcp_server.created', name, auditDetails(server.settings));
      return toServerView(server, []);
    });
  }

  async update(actor: Actor, name: string, change: ServerChange): Promise<ServerView> {
    await this.store.change(actor, name, async (tx, server) => {
      const before = reveal(server.settings, await this.store.secretsOf(server, tx));
      const settings = mergeSettings(name, before, change);
      this.checkDestination(settings, change);
      await this.configure(tx, server, before, settings, change);
      if (!isSamePlace(before, settings)) {
        await this.store.patch(tx, server, { tools: withoutReadMarks(server.tools) });
        await this.trust.end(tx, actor, serverConnector(name), 'moved');
      }
      const details = { ...auditDetails(settings), fields: Object.keys(change) };
      await this.audit.record(tx, actor, 'mcp_server.updated', name, details);
    });
    return this.get(actor, name);
  }

  /** Enabling does not discover again: the next connection compares the tools with their pins. */
  async setEnabled(actor: Actor, name: string, enabled: boolean): Promise<ServerView> {
    await this.store.change(actor, name, async (tx, server) => {
      if (server.enabled === enabled) return;
      server.enabled = enabled;
      const known = { revision: server.revision + 1, discoveriesDone: server.discoveriesAsked };
      await this.store.patch(tx, server, {
        enabled,
        ...(server.health === 'discovering' ? reconnecting(server) : known),
      });
      await this.audit.record(tx, actor, enabled ? 'mcp_server.enabled' : 'mcp_server.disabled', name);
    });
    return this.get(actor, name);
  }

  remove(actor: Actor, name: string, force: boolean): Promise<void> {
    return this.store.change(actor, name, async (tx, server) => {
      const usedBy = await requireRemovable(tx, actor, { name, pinned: server.tools, force }, TOOL_WORDING);
      await this.store.remove(tx, server);
      await this.trust.end(tx, actor, serverConnector(name), 'deleted');
      await this.audit.record(tx, actor, 'mcp_server.deleted', name, { usedBy });
    });
  }

  private async view(actor: Actor, server: McpServer): Promise<ServerView> {
    return toServerView(server, await usersOf(this.db, actor, serverConnector(server.name)));
  }

  private checkDestination({ url, command, args = [], oauth2Config }: ServerSettings, { env }: ServerChange): void {
    if (url) this.outbound.requireAllowed('url', url);
    requireAllowedUrls(this.outbound, oauth2Config);
    if (command) this.stdio.require({ command, args, env: mergeEnv({}, env) });
  }

  private async configure(
    tx: Transaction,
    server: McpServer,
    before: ServerSettings,
    after: ServerSettings,
    change: ServerChange,
  ): Promise<void> {
    const { settings, hidden } = conceal(after);
    const oldSecrets = await this.store.secretsOf(server, tx);
    const hasMoved = differ(destinationOf(before), destinationOf(after));
    const secrets = { ...mergeSecrets(after, hasMoved ? {} : oldSecrets, change), ...hidden };
    const reach = ({ displayName: _name, description: _text, ...rest }: ServerSettings): object => rest;
    if (server.revision > 0 && !differ([reach(before), oldSecrets], [reach(after), secrets])) {
      return this.store.patch(tx, server, { settings });
    }
    // Tokens were issued to one client, with these scopes, for this URL. A new client secret does not end a consent.
    const isSameClient = !differ(mergeOAuthSettings(before.oauth2Config), after.oauth2Config);
    const keepsGrant = isSamePlace(before, after) && isSameClient && server.stored.consent;
    const grantId = keepsGrant ? server.grantId : await this.grants.replace(tx, grantKeyOf(server));
    await this.secrets.remove(tx, secretsAddress(server));
    const stored = {
      apiKey: Boolean(secrets.apiKey),
      clientSecret: Boolean(secrets.clientSecret),
      consent: keepsGrant,
      envNames: Object.keys(secrets.env ?? {}),
    };
    const patch = { settings, stored, grantId };
    await this.store.patch(tx, server, { ...patch, ...reconnecting(Object.assign(server, patch)) });
    await this.secrets.put(tx, secretsAddress(server), JSON.stringify(secrets));
  }
}

// A path, a query or an argument can hold a key.
function auditDetails({ transportType, authType, url, command }: ServerSettings): Record<string, unknown> {
  return { transportType, authType, origin: url && new URL(url).origin, command };
}
