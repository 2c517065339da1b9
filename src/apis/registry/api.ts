import { Refusal } from '../../common/refusal.js';
import { apiConnector } from '../../engine/catalog/api-operation.js';
import type { Pinned, Wording } from '../../pins/pins.js';
import type { PackedOperation } from '../document/packed-operation.js';
import type { DocumentFacts } from '../document/read-document.js';

export type PinnedOperation = Pinned<PackedOperation>;

/** An imported API. One that was read is shared between callers, so a change makes a new one. */
export interface Api {
  readonly id: string;
  readonly organizationId: string;
  readonly name: string;
  /** New with every change, so it names the content. */
  readonly revision: string;
  /** Overrides the document's servers. */
  readonly baseUrl: string | null;
  readonly credential: string | null;
  /** Where the next version is fetched from. */
  readonly documentUrl: string | null;
  readonly facts: DocumentFacts;
  readonly operations: readonly PinnedOperation[];
  readonly createdAt: Date;
  readonly importedAt: Date;
}

export const OPERATION_WORDING: Wording = {
  action: 'operation',
  source: 'API',
  code: 'API_OPERATION',
  staleCode: 'API_DRIFT_STALE',
  inUseCode: 'API_IN_USE',
  connectorOf: apiConnector,
  audit: 'api',
  page: '/settings/apis',
};

/** Every base URL that its operations go to, or would once their changes are accepted. */
export function basesOf({ baseUrl, operations }: Pick<Api, 'baseUrl' | 'operations'>): string[] {
  if (baseUrl) return [baseUrl];
  return [
    ...new Set(operations.flatMap(({ pin, offer }) => [pin, offer].flatMap((each) => each?.definition?.server ?? []))),
  ];
}

export function apiNotFound(): Refusal {
  return new Refusal('absent', 'API_NOT_FOUND', 'No API has this name.');
}
