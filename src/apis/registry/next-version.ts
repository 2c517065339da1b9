import { setImmediate as breathe } from 'node:timers/promises';
import { stringify } from 'safe-stable-stringify';
import { apiConnector } from '../../engine/catalog/api-operation.js';
import { reconcile } from '../../pins/pins.js';
import { givesToModel, type User, usersOfAction } from '../../pins/users.js';
import type { PackedOperation } from '../document/packed-operation.js';
import type { ReadDocument } from '../document/read-document.js';
import { comparable } from './api-view.js';
import type { Api, PinnedOperation } from './api.js';

/**
 * The operations after an import. An API has too many to review each change, so one that keeps its route is taken over
 * at once if nothing uses it, or if only its wording changed and no model reads that.
 */
export async function operationsAfter(
  api: Api,
  { offers }: ReadDocument,
  users: readonly User[],
): Promise<PinnedOperation[]> {
  const connector = apiConnector(api.name);
  const operations: PinnedOperation[] = [];
  for (const operation of reconcile(api.operations, offers)) {
    const { offer: { hash, definition } = {}, ...kept } = operation;
    const pinned = kept.pin?.definition;
    let isHarmless = false;
    if (pinned && definition && addressOf(api, pinned) === addressOf(api, definition)) {
      const its = usersOfAction(users, connector, kept.name);
      const isWordingRead = its.some((user) => givesToModel(user, connector, kept.name));
      // What an admin called a read is always looked at again.
      const isWatched = its.length > 0 || Boolean(kept.readOnly);
      if (isWatched) await breathe();
      isHarmless = !isWatched || contractOf(pinned, isWordingRead) === contractOf(definition, isWordingRead);
    }
    operations.push(isHarmless ? { ...kept, pin: { hash: hash!, definition: definition! } } : operation);
  }
  return operations;
}

function addressOf({ baseUrl }: Api, { method, server, path }: PackedOperation): string {
  return `${method} ${baseUrl ?? server}${path}`;
}

function contractOf(operation: PackedOperation, withWording: boolean): string | undefined {
  const isWording = (key: string, value: unknown): boolean =>
    (key === 'description' || key === 'summary') && typeof value === 'string';
  const definition = { ...comparable(operation), server: null };
  return stringify(definition, (key, value: unknown) => (!withWording && isWording(key, value) ? undefined : value));
}
