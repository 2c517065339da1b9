import type { Sql } from '../infra/database/sql.js';

export interface Column {
  name: string;
  type: string;
  notNull: boolean;
}

/** Names are quoted where SQL needs it. */
export interface Table {
  name: string;
  columns: Column[];
  /** Those that no constraint stands behind. */
  indexes: { name: string; definition: string }[];
  constraints: { name: string; definition: string; isForeignKey: boolean }[];
  /** That its columns' types come from. */
  extensions: string[];
}

export interface Catalogue {
  tables: Table[];
  sequences: { name: string; value: string }[];
}

// Unlogged tables hold only what a crash may lose. The queue has a schema of its own, and is refilled from the runs.
const TABLES = `
  SELECT quote_ident(c.relname) AS name,
    (SELECT json_agg(json_build_object('name', quote_ident(attname), 'type', format_type(atttypid, atttypmod),
                                       'notNull', attnotnull) ORDER BY attnum)
     FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '') AS columns,
    ARRAY(SELECT json_build_object('name', indexrelid::regclass, 'definition', pg_get_indexdef(indexrelid, 0, true))
          FROM pg_index WHERE indrelid = c.oid
          AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND conindid = indexrelid)
          ORDER BY indexrelid) AS indexes,
    (SELECT coalesce(json_agg(json_build_object('name', quote_ident(conname), 'definition', pg_get_constraintdef(oid),
                                                'isForeignKey', contype = 'f') ORDER BY oid), '[]')
     FROM pg_constraint WHERE conrelid = c.oid AND contype IN ('p', 'u', 'f', 'c')) AS constraints,
    ARRAY(SELECT DISTINCT quote_ident(e.extname) FROM pg_attribute a
          JOIN pg_depend d ON d.classid = 'pg_type'::regclass AND d.objid = a.atttypid AND d.deptype = 'e'
          JOIN pg_extension e ON e.oid = d.refobjid WHERE a.attrelid = c.oid) AS extensions
  FROM pg_class c
  WHERE c.relnamespace = current_schema()::text::regnamespace AND c.relkind = 'r' AND c.relpersistence = 'p'
    AND c.relname <> 'migrations'
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
  ORDER BY c.relname`;

const SEQUENCES = `
  SELECT quote_ident(sequencename) AS name, last_value::text AS value FROM pg_sequences
  WHERE schemaname = current_schema() AND last_value IS NOT NULL AND sequencename <> 'migrations_id_seq'`;

export async function readCatalogue(sql: Sql): Promise<Catalogue> {
  return { tables: await sql.rows<Table>(TABLES), sequences: await sql.rows(SEQUENCES) };
}

/** For the rest of the transaction: values have one spelling on every server, and long statements may finish. */
export async function usePortableSettings(tx: Sql): Promise<void> {
  await tx.manager.query(
    `SET LOCAL datestyle = 'ISO'; SET LOCAL intervalstyle = 'postgres'; SET LOCAL timezone = 'UTC';
     SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex';
     SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0`,
  );
}
