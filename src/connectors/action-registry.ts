import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { type Catalog, createCatalog } from '../engine/catalog/action.js';
import { BUILT_IN_ACTIONS } from '../engine/catalog/built-in/index.js';
import type { Sql } from '../infra/database/sql.js';
import { Registry } from '../infra/registry.js';
import type { LiveAction } from './live-action.js';

/** Actions that differ between organizations. */
export interface ActionSource {
  /**
   * Asked for every run, so it answers from a cache, and with the same array until something changes. A caller in a
   * transaction gives it, and it is then the only way to the database.
   */
  actionsOf(organizationId: string, sql?: Sql): Promise<readonly LiveAction[]>;
}

export interface OrganizationActions {
  catalog: Catalog;
  live(type: string): LiveAction | undefined;
}

/** Feature modules add the live sides of their actions here, in their constructors. */
@Injectable()
export class ActionRegistry {
  private readonly builtIn = new Registry<string, LiveAction>('action');
  private readonly sources: ActionSource[] = [];
  private readonly merged = new LRUCache<string, { from: (readonly LiveAction[])[]; actions: OrganizationActions }>({
    max: 1000,
  });

  add(action: LiveAction): void {
    this.builtIn.set(action.definition.type, action);
  }

  addSource(source: ActionSource): void {
    this.sources.push(source);
  }

  async live(organizationId: string, type: string): Promise<LiveAction | undefined> {
    return this.builtIn.get(type) ?? (await this.of(organizationId)).live(type);
  }

  async of(organizationId: string, sql?: Sql): Promise<OrganizationActions> {
    const from = await Promise.all(this.sources.map((source) => source.actionsOf(organizationId, sql)));
    const known = this.merged.get(organizationId);
    if (known?.from.every((actions, index) => actions === from[index])) return known.actions;
    const own = new Map(from.flat().map((action) => [action.definition.type, action]));
    const actions: OrganizationActions = {
      catalog: createCatalog([...BUILT_IN_ACTIONS, ...[...own.values()].map(({ definition }) => definition)]),
      live: (type) => this.builtIn.get(type) ?? own.get(type),
    };
    this.merged.set(organizationId, { from, actions });
    return actions;
  }
}
