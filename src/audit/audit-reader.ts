import { Injectable } from '@nestjs/common';
import type { Actor } from '../auth/actor.js';
import { Refusal } from '../common/refusal.js';
import { Database } from '../infra/database/database.js';
import { asEpochMs } from '../infra/database/sql.js';
import { readCursor, toPage } from '../infra/paging.js';
import { EVENT_COLUMNS } from './audit-chain.js';
import { choicesOf, idsNamedLike, withNames } from './audit-names.js';
import type { AuditEvent, AuditFilters, Choices, EventPage, ListQuery, NamedEvent } from './audit.schemas.js';
import { readAhead } from './read-ahead.js';

const LIST = 'audit';
const SEARCHED_AT_ONCE = 5000;
const POSITION = /^(\d{1,14})\.(\d{1,15})$/;

const COLUMNS = `${EVENT_COLUMNS},
  (SELECT name FROM people WHERE id = e.person_id) AS "personName",
  (SELECT email FROM people WHERE id = e.person_id) AS "personEmail"`;

/** Each has an index that ends in the order of the list, so any page costs the same. */
const COMPARISONS: Record<Exclude<keyof AuditFilters, 'search'>, string> = {
  action: 'action =',
  subjectType: 'subject_type =',
  subjectId: 'subject_id =',
  personId: 'person_id =',
  via: 'via =',
  from: 'created_at >=',
  to: 'created_at <',
};

type Position = Pick<AuditEvent, 'createdAt' | 'sequence'>;

interface Scope {
  organizationId: string;
  filters: Omit<AuditFilters, 'search'>;
  sought?: { words: string; subjectIds: string[] };
}

interface Stretch {
  order: 'ASC' | 'DESC';
  after?: Position;
  through?: Position;
}

@Injectable()
export class AuditReader {
  constructor(private readonly db: Database) {}

  /** Newest first. */
  async list(actor: Actor, { limit, cursor, ...filters }: ListQuery): Promise<EventPage> {
    const [, createdAt, sequence] = readCursor(LIST, cursor, POSITION)?.match(POSITION) ?? [];
    const after = sequence ? { createdAt: Number(createdAt), sequence: Number(sequence) } : undefined;
    const rows = await this.fetch(actor, filters, { order: 'DESC', after }, limit + 1);
    const { items, nextCursor } = toPage(LIST, rows, limit, (event) => `${event.createdAt}.${event.sequence}`);
    return { events: await withNames(this.db, actor.organizationId, items), nextCursor };
  }

  async get({ organizationId }: Actor, sequence: number): Promise<NamedEvent> {
    const event = await this.db.row<AuditEvent>(
      `SELECT ${COLUMNS} FROM audit_events e WHERE organization_id = $1 AND sequence = $2`,
      [organizationId, sequence],
    );
    if (!event) throw new Refusal('absent', 'AUDIT_EVENT_NOT_FOUND', 'There is no such audit event.');
    return (await withNames(this.db, organizationId, [event]))[0] as NamedEvent;
  }

  choices({ organizationId }: Actor): Promise<Choices> {
    return choicesOf(this.db, organizationId);
  }

  /** Every matching event, oldest first. */
  batches(actor: Actor, filters: AuditFilters): AsyncGenerator<AuditEvent[]> {
    return readAhead<AuditEvent>((after, limit) => this.fetch(actor, filters, { order: 'ASC', after }, limit));
  }

  /** A search reads the log a stretch at a time, since one long statement would hold up the embedded database. */
  private async fetch(
    actor: Actor,
    { search, ...filters }: AuditFilters,
    stretch: Stretch,
    limit: number,
  ): Promise<AuditEvent[]> {
    const scope = { organizationId: actor.organizationId, filters };
    if (search === undefined) return this.select(scope, stretch, limit);
    const sought = { words: search, subjectIds: await idsNamedLike(this.db, actor.organizationId, search) };
    const found: AuditEvent[] = [];
    for (let { after } = stretch; ;) {
      const through = await this.endOf(scope, { ...stretch, after });
      found.push(...(await this.select({ ...scope, sought }, { ...stretch, after, through }, limit - found.length)));
      if (!through || found.length === limit) return found;
      after = through;
    }
  }

  private select(scope: Scope, stretch: Stretch, limit: number): Promise<AuditEvent[]> {
    const { from, values } = eventsIn(scope, stretch);
    return this.db.rows<AuditEvent>(`SELECT ${COLUMNS} FROM ${from} LIMIT $${values.push(limit)}`, values);
  }

  /** The last event that one statement of a search reads. Nothing if the log ends before. */
  private endOf(scope: Scope, stretch: Stretch): Promise<Position | undefined> {
    const { from, values } = eventsIn(scope, stretch);
    return this.db.row<Position>(
      `SELECT ${asEpochMs('created_at')} AS "createdAt", sequence
       FROM (SELECT created_at, sequence FROM ${from} OFFSET ${SEARCHED_AT_ONCE} LIMIT 1) last`,
      values,
    );
  }
}

/** Follows FROM, with its order. */
function eventsIn(
  { organizationId, filters, sought }: Scope,
  { order, after, through }: Stretch,
): { from: string; values: unknown[] } {
  const values: unknown[] = [];
  const bind = (value: unknown): string => `$${values.push(value)}`;
  const conditions = [`organization_id = ${bind(organizationId)}`];
  for (const [name, comparison] of Object.entries(COMPARISONS)) {
    const value = filters[name as keyof typeof COMPARISONS];
    if (value !== undefined)
      conditions.push(`${comparison} ${bind(typeof value === 'number' ? new Date(value) : value)}`);
  }
  if (sought) {
    conditions.push(`(strpos(lower(subject_id || ' ' || metadata::text), lower(${bind(sought.words)})) > 0
      OR subject_id = ANY(${bind(sought.subjectIds)}))`);
  }
  const bound = (comparison: string, { createdAt, sequence }: Position): string =>
    `(created_at, sequence) ${comparison} (${bind(new Date(createdAt))}, ${bind(sequence)})`;
  if (after) conditions.push(bound(order === 'ASC' ? '>' : '<', after));
  if (through) conditions.push(bound(order === 'ASC' ? '<=' : '>=', through));
  return {
    from: `audit_events e WHERE ${conditions.join(' AND ')} ORDER BY created_at ${order}, sequence ${order}`,
    values,
  };
}
