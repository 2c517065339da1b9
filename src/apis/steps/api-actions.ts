import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import type { JsonObject } from '../../common/json.js';
import { ActionError, refusingInput } from '../../connectors/action-error.js';
import { ActionRegistry, type ActionSource } from '../../connectors/action-registry.js';
import { type Connector, ConnectorDirectory } from '../../connectors/connector-directory.js';
import type { ActionContext, Destination, PreparedCall, RemoteAction } from '../../connectors/live-action.js';
import { HTTP_KINDS } from '../../credentials/credential-kinds.js';
import { lackOf } from '../../credentials/credential.entity.js';
import { CredentialsService } from '../../credentials/credentials.service.js';
import { findCredential } from '../../credentials/find-credential.js';
import type { UsableCredential } from '../../credentials/usable-credential.js';
import { apiConnector, OperationAction, operationType } from '../../engine/catalog/api-operation.js';
import { HttpSender } from '../../http-connector/http-sender.js';
import type { Sql } from '../../infra/database/sql.js';
import { approvalOf, findPinned, isStricter, whyHeld } from '../../pins/pins.js';
import { type PackedOperation, unpack } from '../document/packed-operation.js';
import { ApiStore } from '../registry/api-store.js';
import { type Api, OPERATION_WORDING, type PinnedOperation } from '../registry/api.js';
import { buildCall } from './build-call.js';

export const REVIEW_HINT = 'An admin or a developer sees to it under Settings > APIs.';
const NO_ACTIONS: readonly RemoteAction[] = [];

/** Imported APIs' operations as node types. One that is held stays in the catalog, and only a live call is refused. */
@Injectable()
export class ApiActions implements ActionSource {
  private readonly ofApi = new WeakMap<Api, RemoteAction[]>();
  private readonly ofOrganization = new LRUCache<string, { apis: Api[]; actions: RemoteAction[] }>({ max: 1000 });

  constructor(
    private readonly store: ApiStore,
    private readonly credentials: CredentialsService,
    private readonly sender: HttpSender,
    actions: ActionRegistry,
    directory: ConnectorDirectory,
  ) {
    actions.addSource(this);
    directory.sources.push((organizationId) => this.connectors(organizationId));
  }

  async actionsOf(organizationId: string, sql?: Sql): Promise<readonly RemoteAction[]> {
    const apis = await (sql ? this.store.all(organizationId, sql) : this.store.cached(organizationId));
    if (apis.length === 0) return NO_ACTIONS;
    const known = this.ofOrganization.get(organizationId);
    if (
      known?.apis.length === apis.length &&
      known.apis.every(({ revision }, index) => revision === apis[index]!.revision)
    ) {
      return known.actions;
    }
    const actions = apis.flatMap((api) => this.actionsOfApi(api));
    this.ofOrganization.set(organizationId, { apis, actions });
    return actions;
  }

  /** What granting an API gives an agent: the operations that are not held. */
  async grantable(organizationId: string, name: string): Promise<RemoteAction[]> {
    const api = (await this.store.cached(organizationId)).find((each) => each.name === name);
    if (!api) return [];
    const held = new Set(api.operations.flatMap((each) => (each.offer ? operationType(name, each.name) : [])));
    return this.actionsOfApi(api).filter(({ definition }) => !held.has(definition.type));
  }

  private actionsOfApi(api: Api): RemoteAction[] {
    if (!this.ofApi.has(api))
      this.ofApi.set(
        api,
        api.operations.flatMap((operation) => this.toAction(api, operation)),
      );
    return this.ofApi.get(api)!;
  }

  private toAction(api: Api, operation: PinnedOperation): RemoteAction[] {
    const packed = operation.pin?.definition;
    if (!packed) return [];
    const definition = new OperationAction(api.name, packed, operation.readOnly, () => unpack(packed));
    const approval = approvalOf(operation, definition.effect);
    return [
      {
        definition,
        approval,
        foresee: (_input, _organizationId, credential) => this.foresee(api, packed, credential),
        destination: approval && ((_input, context) => this.destination(api, packed, context)),
        prepare: (input, context) => this.prepare(api, operation, input, context),
      },
    ];
  }

  private async foresee(api: Api, packed: PackedOperation, name: string | undefined): Promise<void> {
    const credential = await this.credentialFor(api, { credential: name });
    const [start = '', ...variable] = (baseOf(api, packed) + packed.path).split('{');
    // A path's values may go on to spell the rest of the credential's base URL.
    const mayBeCovered = variable.length > 0 && credential?.mayCover(start);
    this.sender.foresee({ url: mayBeCovered ? '/' : start }, credential);
  }

  private async destination(api: Api, packed: PackedOperation, context: ActionContext): Promise<Destination> {
    const signed = (await this.credentialFor(api, context))?.destination;
    return {
      shown: { credential: signed?.shown?.credential, baseUrl: baseOf(api, packed) },
      hidden: [api.id, baseOf(api, packed), packed.method, packed.path, signed?.hidden],
    };
  }

  /** `api` and `operation` are as the run knows them: what its input was checked against and its approval decided by. */
  private async prepare(
    api: Api,
    operation: PinnedOperation,
    input: JsonObject,
    context: ActionContext,
  ): Promise<PreparedCall> {
    const current = (await this.store.cached(api.organizationId)).find(({ id }) => id === api.id);
    const refusal = whyRefused(api, operation, current);
    if (refusal) throw new ActionError('API_OPERATION_HELD', refusal, { hint: REVIEW_HINT });
    const packed = operation.pin!.definition;
    const call = refusingInput(() => buildCall(unpack(packed), baseOf(api, packed), input));
    call.onlyReads = operation.readOnly;
    return this.sender.prepare(call, context, await this.credentialFor(api, context));
  }

  private async credentialFor(
    api: Api,
    context: Pick<ActionContext, 'credential'>,
  ): Promise<UsableCredential | undefined> {
    const name = context.credential ?? api.credential;
    return name === null
      ? undefined
      : findCredential(await this.credentials.usableBy(api.organizationId), name, HTTP_KINDS);
  }

  private async connectors(organizationId: string): Promise<Connector[]> {
    const apis = await this.store.cached(organizationId);
    const stored = apis.length > 0 ? await this.credentials.usableBy(organizationId) : [];
    return apis.map((api) => ({
      slug: apiConnector(api.name),
      name: api.facts.title || api.name,
      description: `An imported API. Its calls ${api.credential ? `use the credential ${api.credential}` : 'go unsigned'}, unless a node names ${api.credential ? 'another' : 'a credential'}.`,
      connected:
        api.credential === null || stored.some(({ record }) => record.name === api.credential && !lackOf(record)),
      actions: this.actionsOfApi(api).map(({ definition }) => definition.type),
    }));
  }
}

function baseOf({ baseUrl }: Api, { server }: PackedOperation): string {
  return baseUrl ?? server!;
}

function whyRefused(api: Api, operation: PinnedOperation, current: Api | undefined): string | undefined {
  const now = current && findPinned(current.operations, operation.name);
  if (!current || !now?.pin) return `The API "${api.name}" no longer has the operation "${operation.name}".`;
  const [before, after] = [operation.pin!.definition, now.pin.definition];
  const hasMoved =
    baseOf(api, before) !== baseOf(current, after) || before.method !== after.method || before.path !== after.path;
  if (hasMoved || api.credential !== current.credential || isStricter(now, operation)) {
    return `The operation "${operation.name}" was changed while this step was starting.`;
  }
  return whyHeld(now, OPERATION_WORDING);
}
