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

/** A ChainedEvent with its `via` and `integrityHash`, for a query that has `audit_events` as `e`. */
export const EVENT_COLUMNS = `
  e.organization_id AS "organizationId", e.sequence, e.action, e.person_id AS "personId",
  e.subject_type AS "subjectType", e.subject_id AS "subjectId", e.via, e.metadata,
  round(date_part('epoch', e.created_at) * 1000) AS "createdAt", e.integrity_hash AS "integrityHash"`;
