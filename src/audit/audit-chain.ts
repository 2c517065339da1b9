import { stringify } from 'safe-stable-stringify';
import { sha256 } from '../infra/ids.js';

/** The fields of an audit event that its hash covers. */
export interface ChainedEvent {
  organizationId: string;
  /** Counts from 1 within the organization, without gaps. */
  sequence: number;
  action: string;
  personId: string | null;
  subjectType: string;
  subjectId: string;
  metadata: Record<string, unknown>;
  createdAt: number;
}

export function integrityHash(previousHash: string, event: ChainedEvent): string {
  return sha256(previousHash + stringify(event));
}
