import { Injectable } from '@nestjs/common';
import { Database } from '../infra/database/database.js';
import { type ChainedEvent, EVENT_COLUMNS, integrityHash } from './audit-chain.js';
import type { Verification } from './audit.schemas.js';
import { readAhead } from './read-ahead.js';

type Problem = NonNullable<Verification['problem']>;
type StoredEvent = ChainedEvent & { via: string; integrityHash: string };

/** Where a chain says that it starts and ends, and which events exist, at one moment. */
interface Extent {
  anchor: number;
  anchorHash: string;
  head: number;
  headHash: string;
  firstStored: number | null;
  firstBeyondHead: number | null;
}

const FINDINGS = { altered: 'was altered', missing: 'is missing', unexpected: 'lies outside the recorded chain' };

@Injectable()
export class AuditVerifier {
  constructor(private readonly db: Database) {}

  /** Checks the chain up to its end at the time of the call. Changes go on meanwhile. */
  async verify(organizationId: string): Promise<Verification> {
    const extent = await this.extentOf(organizationId);
    const problem = await this.firstProblem(organizationId, extent);
    // Old events that were dropped while we read are not missing.
    if (problem && (await this.extentOf(organizationId)).anchor > extent.anchor) return this.verify(organizationId);
    const lastIntact = problem ? Math.min(problem.sequence - 1, extent.head) : extent.head;
    return {
      ok: !problem,
      checked: Math.max(0, lastIntact - extent.anchor),
      head: { sequence: extent.head, integrityHash: extent.headHash },
      problem,
    };
  }

  private async firstProblem(organizationId: string, extent: Extent): Promise<Problem | null> {
    const { anchor, head, firstStored, firstBeyondHead } = extent;
    if (firstStored !== null && firstStored <= anchor) return found('unexpected', firstStored);
    let hash = extent.anchorHash;
    let next = anchor + 1;
    const batches = readAhead<StoredEvent>((after, limit) =>
      this.db.rows<StoredEvent>(
        `SELECT ${EVENT_COLUMNS} FROM audit_events e
         WHERE organization_id = $1 AND sequence > $2 AND sequence <= $3 ORDER BY sequence LIMIT $4`,
        [organizationId, after?.sequence ?? anchor, head, limit],
      ),
    );
    for await (const batch of batches) {
      for (const { via, integrityHash: stored, ...event } of batch) {
        if (event.sequence !== next) return found('missing', next);
        hash = integrityHash(hash, event);
        if (hash !== stored || via !== event.metadata.via) return found('altered', next);
        next += 1;
      }
    }
    if (next <= head) return found('missing', next);
    if (hash !== extent.headHash) return found('altered', head);
    return firstBeyondHead === null ? null : found('unexpected', firstBeyondHead);
  }

  private async extentOf(organizationId: string): Promise<Extent> {
    const first = 'SELECT min(sequence) FROM audit_events e WHERE e.organization_id = $1';
    return (await this.db.row<Extent>(
      `SELECT coalesce(h.anchor_sequence, 0) AS anchor, coalesce(h.anchor_hash, '') AS "anchorHash",
         coalesce(h.sequence, 0) AS head, coalesce(h.integrity_hash, '') AS "headHash",
         (${first}) AS "firstStored", (${first} AND e.sequence > coalesce(h.sequence, 0)) AS "firstBeyondHead"
       FROM (VALUES (1)) AS always LEFT JOIN audit_heads h ON h.organization_id = $1`,
      [organizationId],
    )) as Extent;
  }
}

function found(kind: Problem['kind'], sequence: number): Problem {
  return { sequence, kind, message: `Event ${sequence} ${FINDINGS[kind]}.` };
}
