import { integrityHash } from '../../dist/src/audit/audit-chain.js';

/** Lengthens the one organization's chain to `count` events. */
export async function seedAudit(tale, count) {
  const [head] = await tale.sql('SELECT organization_id, sequence::int, integrity_hash FROM audit_heads');
  const { organization_id: organizationId } = head;
  const common = {
    organizationId,
    action: 'task.created',
    personId: null,
    subjectType: 'task',
    metadata: { via: 'system' },
  };
  const start = Date.now();
  let hash = head.integrity_hash;
  const events = Array.from({ length: count - head.sequence }, (_, index) => {
    const event = { ...common, sequence: head.sequence + index + 1, subjectId: `tsk_${index}`, createdAt: start };
    hash = integrityHash(hash, event);
    return { sequence: event.sequence, subject: event.subjectId, hash };
  });
  await tale.sql(
    `WITH moved AS (UPDATE audit_heads SET sequence = $4, integrity_hash = $5)
     INSERT INTO audit_events
       (organization_id, sequence, action, subject_type, subject_id, metadata, via, created_at, integrity_hash)
     SELECT $1, sequence, 'task.created', 'task', subject, '{"via":"system"}', 'system', $2, hash
     FROM json_to_recordset($3) AS event(sequence bigint, subject text, hash text)`,
    [organizationId, new Date(start), JSON.stringify(events), count, hash],
  );
}
