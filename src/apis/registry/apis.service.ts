import { Injectable } from '@nestjs/common';
import { AuditService } from '../../audit/audit.service.js';
import type { Actor, Author } from '../../auth/actor.js';
import { HTTP_KINDS, isHttpKind } from '../../credentials/credential-kinds.js';
import { baseUrlsOf, Credential, originsOf } from '../../credentials/credential.entity.js';
import { describeWrongKind } from '../../credentials/find-credential.js';
import { apiConnector } from '../../engine/catalog/api-operation.js';
import { Database } from '../../infra/database/database.js';
import type { Sql, Transaction } from '../../infra/database/sql.js';
import { newId } from '../../infra/ids.js';
import { invalidField } from '../../infra/input-issues.js';
import { Outbound } from '../../infra/outbound/outbound.js';
import { newlyHeld, reconcile, withoutReadMarks } from '../../pins/pins.js';
import { requireRemovable } from '../../pins/review.js';
import { Trust } from '../../pins/trust.js';
import { usersOf } from '../../pins/users.js';
import { DocumentReader } from '../document/document-reader.js';
import { routeOf } from '../document/operation-names.js';
import type { ReadDocument } from '../document/read-document.js';
import { WELL_KNOWN_APIS, wellKnownApi } from '../well-known.js';
import type { ApiChange, NewApi, NewVersion } from './api-input.js';
import { apiExists, ApiStore } from './api-store.js';
import { type ApiSummary, type ApiView, toApiSummary, toApiView } from './api-view.js';
import { type Api, basesOf, OPERATION_WORDING } from './api.js';
import { operationsAfter } from './next-version.js';

type Draft = Omit<Api, 'revision'>;
type Imported = ReadDocument & Pick<Api, 'documentUrl'>;

@Injectable()
export class ApisService {
  constructor(
    private readonly db: Database,
    private readonly store: ApiStore,
    private readonly reader: DocumentReader,
    private readonly outbound: Outbound,
    private readonly trust: Trust,
    private readonly audit: AuditService,
  ) {}

  async list({ organizationId }: Author): Promise<ApiSummary[]> {
    return (await this.store.all(organizationId)).map(toApiSummary);
  }

  async get(actor: Actor, name: string): Promise<ApiView> {
    return toApiView(await this.store.require(actor, name), await usersOf(this.db, actor, apiConnector(name)));
  }

  async create(author: Author | Actor, { name, baseUrl, credential, ...source }: NewApi): Promise<ApiView> {
    const { organizationId } = author;
    if (await this.store.find(organizationId, name)) throw apiExists(name);
    if (baseUrl) this.outbound.requireAllowed('baseUrl', baseUrl);
    const { facts, offers, documentUrl } = await this.read(source, wellKnownApi(name)?.documentUrl);
    const now = new Date();
    const draft: Draft = {
      id: newId('api'),
      organizationId,
      name,
      baseUrl: baseUrl ?? null,
      credential: credential ?? null,
      documentUrl,
      facts,
      operations: reconcile([], offers),
      createdAt: now,
      importedAt: now,
    };
    requireBases(draft);
    await requireCredential(this.db, draft);
    return this.db.transaction(async (tx) => {
      const api = await this.store.save(tx, draft);
      await this.trust.begin(tx, author, apiConnector(name));
      await this.audit.record(tx, author, 'api.created', name, auditDetails(api));
      return toApiView(api, []);
    });
  }

  async importVersion(actor: Actor, name: string, source: NewVersion): Promise<ApiView> {
    const known = await this.store.require(actor, name);
    const earlierNames = new Map(
      known.operations.flatMap(({ pin }) => (pin ? [[routeOf(pin.definition), pin.definition.name]] : [])),
    );
    const read = await this.read(source, known.documentUrl, earlierNames);
    await this.store.change(actor, name, async (tx, api) => {
      const operations = await operationsAfter(api, read, await usersOf(tx, actor, apiConnector(name)));
      const { facts, documentUrl } = read;
      const saved = await this.save(tx, actor, api, { ...api, facts, documentUrl, operations, importedAt: new Date() });
      await this.audit.record(tx, actor, 'api.imported', name, auditDetails(saved));
      await this.trust.reportHeld(tx, actor, name, newlyHeld(api.operations, operations), OPERATION_WORDING);
    });
    return this.get(actor, name);
  }

  async update(actor: Actor, name: string, change: ApiChange): Promise<ApiView> {
    if (change.baseUrl) this.outbound.requireAllowed('baseUrl', change.baseUrl);
    await this.store.change(actor, name, async (tx, api) => {
      const { baseUrl = api.baseUrl, credential = api.credential } = change;
      const draft = { ...api, baseUrl, credential };
      await requireCredential(tx, draft);
      const saved = await this.save(tx, actor, api, draft);
      await this.audit.record(tx, actor, 'api.updated', name, { ...auditDetails(saved), fields: Object.keys(change) });
    });
    return this.get(actor, name);
  }

  remove(actor: Actor, name: string, force: boolean): Promise<void> {
    return this.store.change(actor, name, async (tx, api) => {
      const usedBy = await requireRemovable(tx, actor, { name, pinned: api.operations, force }, OPERATION_WORDING);
      await this.store.remove(tx, api);
      await this.trust.end(tx, actor, apiConnector(name), 'deleted');
      await this.audit.record(tx, actor, 'api.deleted', name, { usedBy });
    });
  }

  /** An API that can call a base URL which it could not before is, for all that was allowed to it, another API. */
  private async save(tx: Transaction, actor: Actor, before: Api, after: Draft): Promise<Api> {
    requireBases(after);
    const earlier = basesOf(before);
    if (basesOf(after).every((base) => earlier.includes(base))) return this.store.save(tx, after);
    const saved = await this.store.save(tx, { ...after, operations: withoutReadMarks(after.operations) });
    await this.trust.end(tx, actor, apiConnector(before.name), 'moved');
    return saved;
  }

  private async read(
    source: NewVersion,
    usualUrl: string | null | undefined,
    earlierNames?: Map<string, string>,
  ): Promise<Imported> {
    if (source.document !== undefined) {
      return { ...(await this.reader.read({ bytes: source.document }, { earlierNames })), documentUrl: null };
    }
    const documentUrl = source.documentUrl ?? usualUrl;
    if (!documentUrl) {
      const names = WELL_KNOWN_APIS.map(({ name }) => name).join(', ');
      throw invalidField(
        'documentUrl',
        `Give the document or its address${earlierNames ? '' : `, or one of the names ${names}`}`,
      );
    }
    const read = await this.reader.read(await this.reader.fetch(documentUrl), { documentUrl, earlierNames });
    return { ...read, documentUrl: /[?#]/.test(documentUrl) ? null : documentUrl };
  }
}

function requireBases({ baseUrl, operations }: Draft): void {
  const lacking = operations.find(({ pin, offer }) =>
    [pin, offer].some((each) => each?.definition && !each.definition.server),
  );
  if (lacking && !baseUrl)
    throw invalidField('baseUrl', `Required, as the document gives no whole address for ${lacking.name}`);
}

async function requireCredential(sql: Sql, api: Draft): Promise<void> {
  const { organizationId, credential: name } = api;
  if (name === null) return;
  const found = await sql.manager.findOneBy(Credential, { organizationId, name });
  if (!found) throw invalidField('credential', 'No credential has this name');
  if (!isHttpKind(found.kind)) throw invalidField('credential', describeWrongKind(found, HTTP_KINDS).slice(0, -1));
  const origins = basesOf(api).map((base) => new URL(base).origin);
  if (origins.length > 0 && !originsOf(found).some((origin) => origins.includes(origin))) {
    throw invalidField(
      'credential',
      `It is sent only to ${baseUrlsOf(found).join(' or ')}, and the API is at ${origins[0]}`,
    );
  }
}

function auditDetails(api: Api): Record<string, unknown> {
  const { version, counts, credential, servers } = toApiSummary(api);
  // A path can hold a key.
  const origins = [...new Set(servers.map((base) => new URL(base).origin))].slice(0, 20);
  return { version, operations: counts, credential, origins };
}
