import { Injectable } from '@nestjs/common';
import { AuditService } from '../../audit/audit.service.js';
import type { Actor } from '../../auth/actor.js';
import { apiConnector } from '../../engine/catalog/api-operation.js';
import { Database } from '../../infra/database/database.js';
import { MAX_AUDITED } from '../../pins/pins.js';
import { acceptOffer, applyMarks, type MarksChange, requirePinned } from '../../pins/review.js';
import { usersOf } from '../../pins/users.js';
import type { Acceptance, OperationQuery } from './api-input.js';
import { ApiStore } from './api-store.js';
import { type OperationPage, type OperationView, toOperationPage, toOperationView } from './api-view.js';
import { OPERATION_WORDING } from './api.js';

/** Browsing an API's operations, and what people decide about them. */
@Injectable()
export class OperationsService {
  constructor(
    private readonly db: Database,
    private readonly store: ApiStore,
    private readonly audit: AuditService,
  ) {}

  async list(actor: Actor, name: string, query: OperationQuery): Promise<OperationPage> {
    return toOperationPage(await this.store.require(actor, name), query);
  }

  async get(actor: Actor, name: string, operationName: string): Promise<OperationView> {
    const api = await this.store.require(actor, name);
    const operation = requirePinned(api.operations, operationName, OPERATION_WORDING);
    return toOperationView(api, operation, operation.offer ? await usersOf(this.db, actor, apiConnector(name)) : []);
  }

  async mark(actor: Actor, name: string, operationName: string, change: MarksChange): Promise<OperationView> {
    await this.store.change(actor, name, async (tx, api) => {
      const marked = applyMarks(actor, api.operations, operationName, change, OPERATION_WORDING);
      if (!marked) return;
      await this.store.save(tx, { ...api, operations: marked.all });
      await this.audit.record(tx, actor, 'api.approval_changed', name, { operation: operationName, ...marked.marks });
    });
    return this.get(actor, name, operationName);
  }

  /** All of them, or none. */
  accept(actor: Actor, name: string, { operations: changes }: Acceptance): Promise<void> {
    return this.store.change(actor, name, async (tx, api) => {
      const accepted = new Map(
        changes.map((change) => {
          const held = requirePinned(api.operations, change.name, OPERATION_WORDING);
          return [change.name, acceptOffer(actor, held, change.hash, OPERATION_WORDING) ?? []];
        }),
      );
      await this.store.save(tx, {
        ...api,
        operations: api.operations.flatMap((each) => accepted.get(each.name) ?? each),
      });
      const details = { count: accepted.size, operations: changes.slice(0, MAX_AUDITED) };
      await this.audit.record(tx, actor, 'api.drift_accepted', name, details);
    });
  }
}
