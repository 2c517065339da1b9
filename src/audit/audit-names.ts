import type { Sql } from '../infra/database/sql.js';
import type { AuditEvent, Choices, NamedEvent } from './audit.schemas.js';

const ID = /\b(?:usr|key|team|proj|agt|aut|tsk|doc|fld|inv|skl|run|apr|ask)_[\w-]+/g;

/** Members, and those who once were. `$1` is the organization, here and below. */
const isKnownHere = (person: string): string => `(
  EXISTS (SELECT FROM memberships WHERE organization_id = $1 AND person_id = ${person})
  OR EXISTS (SELECT FROM audit_events WHERE organization_id = $1 AND subject_id = ${person} AND action = 'member.removed'))`;

/** The `id` and `name` of all that events refer to by id. */
const NAMED = `(
  SELECT id::text, name FROM people p WHERE ${isKnownHere('p.id')}
  UNION ALL SELECT id, name FROM api_keys k WHERE ${isKnownHere('k.person_id')}
  UNION ALL SELECT t.id, t.title FROM tasks t JOIN projects p ON p.id = t.project_id WHERE p.organization_id = $1
  ${['teams', 'projects', 'project_agents', 'automations']
    .map((table) => `UNION ALL SELECT id, name FROM ${table} WHERE organization_id = $1`)
    .join(' ')})`;

const idsIn = ({ subjectId, metadata }: AuditEvent): string[] => JSON.stringify([subjectId, metadata]).match(ID) ?? [];

/** A run goes by its automation's name. Runs are too many to be among `NAMED`, which a search reads whole. */
const NAMED_RUNS = 'SELECT id::text, name FROM runs WHERE organization_id = $1 AND id = ANY($2) AND private_to IS NULL';

/** Where an event has the name of its subject. */
const NAME_FIELDS = ['name', 'email', 'automation', 'slug'];

/** What is gone, or has no name of its own, has the one that its last event gave it. */
export async function withNames(sql: Sql, organizationId: string, events: AuditEvent[]): Promise<NamedEvent[]> {
  const rows = await sql.rows<{ id: string; name: string | null; last: AuditEvent['metadata'] | null }>(
    `SELECT id, named.name, (SELECT metadata FROM audit_events
       WHERE named.name IS NULL AND organization_id = $1 AND subject_id = wanted.id
       ORDER BY created_at DESC, sequence DESC LIMIT 1) AS last
     FROM unnest($2::text[]) AS wanted (id) 
     LEFT JOIN (SELECT * FROM ${NAMED} n WHERE id = ANY($2) UNION ALL ${NAMED_RUNS}) named USING (id)`,
    [organizationId, [...new Set(events.flatMap(idsIn))]],
  );
  const known = new Map(
    rows.map(({ id, name, last }) => [id, name ?? NAME_FIELDS.map((field) => last?.[field]).find(Boolean)]),
  );
  return events.map((event) => {
    const names: NamedEvent['names'] = {};
    for (const id of idsIn(event)) {
      const name = known.get(id);
      if (typeof name === 'string') names[id] = name;
    }
    return { ...event, names };
  });
}

export async function idsNamedLike(sql: Sql, organizationId: string, words: string): Promise<string[]> {
  const query = `SELECT id FROM ${NAMED} named WHERE strpos(lower(name), lower($2)) > 0`;
  return (await sql.rows<{ id: string }>(query, [organizationId, words])).map(({ id }) => id);
}

/** Leaps from value to value in the column's index, so that the length of the log does not matter. */
function valuesOf(column: 'action' | 'person_id'): string {
  const least = `SELECT min(${column}) FROM audit_events WHERE organization_id = $1`;
  return `WITH RECURSIVE found (value) AS (
            (${least}) UNION ALL SELECT (${least} AND ${column} > found.value) FROM found WHERE value IS NOT NULL)
          SELECT value FROM found WHERE value IS NOT NULL`;
}

export async function choicesOf(sql: Sql, organizationId: string): Promise<Choices> {
  const actions = await sql.rows<{ value: string }>(valuesOf('action'), [organizationId]);
  const people = await sql.rows<Choices['people'][number]>(
    `SELECT id, name, email FROM people WHERE id IN (${valuesOf('person_id')}) ORDER BY name, email`,
    [organizationId],
  );
  return { actions: actions.map(({ value }) => value), people };
}
