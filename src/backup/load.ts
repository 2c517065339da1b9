import type { MigrationExecutor } from 'typeorm';
import { lockMigrations, migrationsIn } from '../infra/database/migrate.js';
import type { Transaction } from '../infra/database/sql.js';
import { PACKAGE_VERSION } from '../infra/package.js';
import { StartError } from '../infra/start-error.js';
import { type Batch, FORMAT, type Header } from './backup-file.js';
import { readCatalogue, type Table, usePortableSettings } from './catalogue.js';

/** Builds the schema that the backup was made at, and fills it. Gives the number of rows. */
export async function load(tx: Transaction, header: Header, batches: AsyncIterable<Batch>): Promise<number> {
  await usePortableSettings(tx);
  await lockMigrations(tx.manager);
  await requireEmpty(tx);
  await migrateTo(migrationsIn(tx.manager), header);

  const migrated = (await readCatalogue(tx)).tables;
  const madeAtRunTime = header.tables.filter((table) => !migrated.some(({ name }) => name === table.name));
  for (const table of madeAtRunTime) await createTable(tx, table);
  // Without foreign keys, rows may come in any order; adding the keys back checks them all at once.
  const foreignKeys = migrated.flatMap((table) => constraintsOf(table).filter(({ isForeignKey }) => isForeignKey));
  for (const { table, name } of foreignKeys) await tx.rows(`ALTER TABLE ${table} DROP CONSTRAINT ${name}`);
  // Building an index over all rows is several times quicker than adding them to it one by one.
  for (const { name } of migrated.flatMap(({ indexes }) => indexes)) await tx.rows(`DROP INDEX ${name}`);
  for (const { name } of migrated)
    await tx.manager.query(`DELETE FROM ${name}; ALTER TABLE ${name} DISABLE TRIGGER USER`);

  const rowCount = await insertAll(tx, header.tables, batches);

  for (const { name } of migrated) await tx.rows(`ALTER TABLE ${name} ENABLE TRIGGER USER`);
  for (const { definition } of [...migrated, ...madeAtRunTime].flatMap(({ indexes }) => indexes))
    await tx.rows(definition);
  for (const { table, name, definition } of [...madeAtRunTime.flatMap(constraintsOf), ...foreignKeys]) {
    await tx.rows(`ALTER TABLE ${table} ADD CONSTRAINT ${name} ${definition}`);
  }
  for (const { name, value } of header.sequences) await tx.rows('SELECT setval($1, $2)', [name, value]);
  for (const { name } of header.tables) await tx.rows(`ANALYZE ${name}`);
  return rowCount;
}

async function requireEmpty(tx: Transaction): Promise<void> {
  if ((await readCatalogue(tx)).tables.length === 0) return;
  throw new StartError(
    'The database is not empty; nothing was restored. Point TALE_DATA_DIR at a new folder, or DATABASE_URL at a new database.',
  );
}

async function migrateTo(executor: MigrationExecutor, { format, release, migrations }: Header): Promise<void> {
  const known = await executor.getPendingMigrations();
  const applied = known.filter(({ name }) => migrations.includes(name));
  if (format > FORMAT || applied.length < migrations.length) {
    throw new StartError(
      `The backup was made by a newer tale-mcp (${release}; this is ${PACKAGE_VERSION}); upgrade tale-mcp to restore it.`,
    );
  }
  for (const migration of applied) await executor.executeMigration(migration);
}

/** Such as the vectors of an embedding model. Constraints and indexes follow once it is full. */
async function createTable(tx: Transaction, { name, columns, extensions }: Table): Promise<void> {
  const definitions = columns.map((column) => `${column.name} ${column.type}${column.notNull ? ' NOT NULL' : ''}`);
  try {
    for (const extension of extensions) await tx.rows(`CREATE EXTENSION IF NOT EXISTS ${extension}`);
    // An old version of an extension may lack a column's type.
    await tx.rows(`CREATE TABLE ${name} (${definitions.join()})`);
  } catch (error) {
    if (extensions.length === 0) throw error;
    throw new StartError(
      `The backup needs the PostgreSQL extension ${extensions.join(', ')} (${(error as Error).message}); nothing was restored. Install or update it, and enable it first.`,
    );
  }
}

function constraintsOf({ name: table, constraints }: Table): (Table['constraints'][number] & { table: string })[] {
  return constraints.map((constraint) => ({ table, ...constraint }));
}

async function insertAll(tx: Transaction, tables: Table[], batches: AsyncIterable<Batch>): Promise<number> {
  const inserts = new Map(tables.map((table) => [table.name, insertInto(table)]));
  let rowCount = 0;
  for await (const { table, rows } of batches) {
    await tx.rows(inserts.get(table) as string, [JSON.stringify(rows)]);
    rowCount += rows.length;
  }
  return rowCount;
}

function insertInto({ name, columns }: Table): string {
  return `INSERT INTO ${name} (${columns.map((column) => column.name).join()}) OVERRIDING SYSTEM VALUE
          SELECT ${columns.map(({ type }, index) => `(given ->> ${index})::${type}`).join()}
          FROM jsonb_array_elements($1::jsonb) AS given`;
}
