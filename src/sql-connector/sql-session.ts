import pg from 'pg';
import { type JsonObject, setMember } from '../common/json.js';
import { LIMITS } from '../common/limits.js';
import { withTimeLimit } from '../common/time-limit.js';
import { connectorFailed, inputRefused } from '../connectors/action-error.js';
import type { SqlInput, SqlResult } from '../engine/catalog/built-in/sql.js';
import { jsonBytes } from '../engine/values/fit.js';
import type { ServerSockets } from '../infra/outbound/server-sockets.js';
import { PostgresLink } from './postgres-link.js';
import type { PostgresTarget } from './postgres-url.js';
import { sqlFailure, type Stage, tooLarge } from './sql-failures.js';
import { readValue, type SqlType, writeValue } from './sql-values.js';
import { describeStatement, runStatement } from './statement-messages.js';

const RESET_MS = 2000;
/** The server ends by itself what a lost worker leaves behind, a little after the step would have. */
const SERVER_GRACE_MS = 1000;
const IDLE_IN_TRANSACTION_MS = 60_000;
/** VACUUM and the like, and a procedure that commits. */
const NEEDS_NO_TRANSACTION = new Set<unknown>(['25001', '2D000']);
const TRANSACTION_CONTROL = /^(BEGIN|START TRANSACTION|COMMIT|ROLLBACK|SAVEPOINT|SET|RESET)\b/;
const TYPE_QUERY = `SELECT typbasetype::text AS base,
  CASE WHEN typinput = 'pg_catalog.array_in'::regproc AND typdelim = ',' THEN typelem ELSE 0 END::text AS element
  FROM pg_catalog.pg_type WHERE oid = $1`;

/** Runs one step's statement after another on a connection, each in a transaction of its own. It fails with ActionError. */
export class SqlSession {
  private stage: Stage = 'open';
  private isClean = true;
  private isWrite = false;
  private limitMs = 0;
  private readonly types = new Map<number, SqlType>();

  private constructor(
    private readonly link: PostgresLink,
    readonly target: PostgresTarget,
  ) {}

  static async open(sockets: ServerSockets, target: PostgresTarget, signal: AbortSignal): Promise<SqlSession> {
    try {
      return new SqlSession(await PostgresLink.open(sockets, target, signal), target);
    } catch (error) {
      throw sqlFailure(error as Error, target);
    }
  }

  get isOpen(): boolean {
    return !this.link.failure;
  }

  /** Ends the session if it fails. The settings are local, so they hold behind a pooler. */
  async begin(isWrite: boolean, limitMs: number, signal: AbortSignal): Promise<void> {
    [this.stage, this.isClean, this.isWrite, this.limitMs] = ['open', false, isWrite, limitMs];
    const text = `BEGIN${isWrite ? '' : ' READ ONLY'}; ${this.settings(true)}`;
    try {
      await this.link.until(signal, () => this.link.client.query(text));
    } catch (error) {
      this.end();
      throw sqlFailure(error as Error, this.target);
    }
  }

  /** A read is never committed, so even a write that READ ONLY lets through is undone. */
  async run(input: SqlInput, signal: AbortSignal): Promise<SqlResult> {
    const work = (): Promise<SqlResult> => (this.isWrite ? this.write(input) : this.resultOf(input));
    try {
      return await withTimeLimit(signal, this.limitMs, (limited) => this.link.until(limited, work));
    } catch (error) {
      throw sqlFailure(error as Error, this.target, this.stage);
    } finally {
      await this.reset();
    }
  }

  end(): void {
    this.link.end();
  }

  /** Leaves nothing for the next step: no transaction, setting, lock or temporary table. Closes it if that fails. */
  async reset(): Promise<void> {
    const { link } = this;
    if (this.isClean || link.failure) return;
    this.isClean = true;
    const discard = async (): Promise<void> => {
      if (this.stage !== 'committing') await link.client.query('ROLLBACK');
      await link.client.query('DISCARD ALL');
    };
    await link.until(AbortSignal.timeout(RESET_MS), discard).catch((error: Error) => link.interrupt(error));
  }

  private async write(input: SqlInput): Promise<SqlResult> {
    const { client } = this.link;
    let result: SqlResult;
    try {
      result = await this.resultOf(input);
    } catch (error) {
      if (!(error instanceof pg.DatabaseError && NEEDS_NO_TRANSACTION.has(error.code))) throw error;
      await client.query(`ROLLBACK; ${this.settings(false)}`);
      this.stage = 'outside-transaction';
      return this.resultOf(input);
    }
    this.stage = 'committing';
    await client.query('COMMIT');
    return result;
  }

  /** A limit that the database's owner has set stays. */
  private settings(isLocal: boolean): string {
    const set = (name: string, value: string | number): string => `set_config('${name}', '${value}', ${isLocal})`;
    const limit = (name: string, ms: number): string =>
      `CASE current_setting('${name}') WHEN '0' THEN ${set(name, ms)} END`;
    return `SELECT ${set('datestyle', 'ISO')}, ${set('bytea_output', 'hex')}, ${set('extra_float_digits', 3)},
      ${limit('statement_timeout', this.limitMs + SERVER_GRACE_MS)},
      ${limit('idle_in_transaction_session_timeout', IDLE_IN_TRANSACTION_MS)}`;
  }

  private async resultOf({ sql, params = [] }: SqlInput): Promise<SqlResult> {
    if (sql.includes('\0')) throw inputRefused('The statement holds a NUL character.');
    const { parameterTypes, columns } = await describeStatement(this.link, sql);
    // READ ONLY lets COPY write a file, and lets COMMIT end the transaction.
    if (!columns && !this.isWrite) {
      throw inputRefused('sql.query only reads, and this statement gives no rows.', 'Use sql.execute to write.');
    }
    const names = columnNames(columns ?? []);
    const values = writeParams(params, await this.typesOf(parameterTypes));
    const types = await this.typesOf((columns ?? []).map(({ dataTypeID }) => dataTypeID));
    const rows: JsonObject[] = [];
    let bytes = 0;
    const tag = await runStatement(this.link, sql, values, (cells) => {
      const row = readRow(cells, names, types);
      if ((bytes += jsonBytes(row) + 1) > LIMITS.valueBytes - 100) throw tooLarge();
      rows.push(row);
    });
    if (TRANSACTION_CONTROL.test(tag)) {
      const hint = 'Join changes that belong together in one statement, with WITH, or call a procedure.';
      throw inputRefused(`${tag} does nothing here, as each step has a transaction and a session of its own.`, hint);
    }
    return { rows, rowCount: Number(/ (\d+)$/.exec(tag)?.[1] ?? rows.length) };
  }

  private async typesOf(oids: number[]): Promise<SqlType[]> {
    const types: SqlType[] = [];
    for (const oid of oids) types.push(await this.typeOf(oid));
    return types;
  }

  private async typeOf(oid: number): Promise<SqlType> {
    let type = this.types.get(oid);
    if (type) return type;
    const { rows } = await this.link.client.query<{ base: string; element: string }>(TYPE_QUERY, [oid]);
    const [base, element] = [Number(rows[0]?.base), Number(rows[0]?.element)];
    type = base ? await this.typeOf(base) : { oid, element: element ? await this.typeOf(element) : undefined };
    this.types.set(oid, type);
    return type;
  }
}

function columnNames(columns: pg.FieldDef[]): string[] {
  const names = columns.map(({ name }) => name);
  const repeated = names.find((name, at) => names.indexOf(name) < at);
  if (repeated === undefined) return names;
  throw inputRefused(`Two columns are named "${repeated}", so one would be lost.`, 'Name each with AS.');
}

function writeParams(params: NonNullable<SqlInput['params']>, types: SqlType[]): (string | null)[] {
  if (params.length !== types.length) {
    const hint = '`$1` is the first of `params`. Write it without quotes.';
    throw inputRefused(`The statement takes ${types.length} params, and has been given ${params.length}.`, hint);
  }
  return params.map((value, at) => {
    try {
      return writeValue(value, types[at] as SqlType);
    } catch (error) {
      throw inputRefused(`$${at + 1} ${(error as Error).message}.`);
    }
  });
}

function readRow(cells: (string | null)[], names: string[], types: SqlType[]): JsonObject {
  const row: JsonObject = {};
  for (const [at, name] of names.entries()) {
    try {
      setMember(row, name, readValue(cells[at] ?? null, types[at] as SqlType));
    } catch (error) {
      throw connectorFailed(`The column "${name}" cannot be read. ${(error as Error).message}.`, 'Cast it to text.');
    }
  }
  return row;
}
