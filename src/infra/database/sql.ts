import type { ClientBase, Pool, QueryResultRow } from 'pg';
import type { EntityManager } from 'typeorm';
import { merged } from '../../common/merged.js';
import type { Prepared } from './prepared.js';

/** Somewhere to run queries: the database, or one transaction. */
export class Sql {
  constructor(
    /** For entities. */
    readonly manager: EntityManager,
    private readonly connection: Pool | ClientBase,
  ) {}

  async rows<Row extends QueryResultRow = QueryResultRow>(
    statement: string | Prepared,
    values: unknown[] = [],
  ): Promise<Row[]> {
    // The driver would send NULL, and a forgotten scope must never look like an empty result.
    if (values.includes(undefined))
      throw new TypeError(`Query parameter $${values.indexOf(undefined) + 1} is undefined`);
    const query = typeof statement === 'string' ? { text: statement } : statement.next();
    return (await this.connection.query<Row>(merged(query, { values }))).rows;
  }

  async row<Row extends QueryResultRow = QueryResultRow>(
    statement: string | Prepared,
    values?: unknown[],
  ): Promise<Row | undefined> {
    return (await this.rows<Row>(statement, values))[0];
  }
}

/**
 * Inside a transaction, use only the transaction: the embedded database has one session, so waiting for another
 * connection or for slow I/O stalls every caller.
 */
export class Transaction extends Sql {
  readonly followUps: (() => void)[] = [];

  /** For waking workers and dropping caches. It is lost in a crash, so something durable must back it. */
  afterCommit(followUp: () => void): void {
    this.followUps.push(followUp);
  }

  /** Waits for other transactions that hold this name, and holds it until the end of this one. */
  async lock(name: string): Promise<void> {
    await this.rows('SELECT pg_advisory_xact_lock(hashtextextended($1, 0))', [name]);
  }
}

/** SQL that reads a timestamp as epoch milliseconds. */
export function asEpochMs(timestamp: string): string {
  return `floor(extract(epoch FROM ${timestamp}) * 1000)::bigint`;
}

/** SQL for what sorts before every id made at this time or later, and after every earlier one. */
export function firstIdAtSql(prefix: string, timestamp: string): string {
  return `('${prefix}_' || lpad(to_hex(${asEpochMs(timestamp)}), 12, '0'))`;
}

/** Turns rows into the arrays that `unnest` takes, one for each column. */
export function asColumns(rows: readonly (readonly unknown[])[]): unknown[][] {
  return (rows[0] ?? []).map((_, column) => rows.map((row) => row[column]));
}

const TEXT_TYPE = 25;

/** A `text[]` parameter in PostgreSQL's binary form, which spares long texts being escaped here and unescaped there. */
export function asTextList(texts: readonly (string | undefined)[]): Buffer {
  const bytes = texts.reduce((sum, text = '') => sum + 4 + Buffer.byteLength(text), 20);
  const list = Buffer.allocUnsafe(bytes);
  // One dimension, perhaps with nulls, of this type and length, counted from 1.
  let offset = [1, 1, TEXT_TYPE, texts.length, 1].reduce((at, word) => list.writeInt32BE(word, at), 0);
  for (const text of texts) {
    const length = text === undefined ? 0 : list.write(text, offset + 4);
    offset = list.writeInt32BE(text === undefined ? -1 : length, offset) + length;
  }
  return list;
}
