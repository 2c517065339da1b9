import type { Database } from '../infra/database/database.js';
import type { Transaction } from '../infra/database/sql.js';
import { PACKAGE_VERSION } from '../infra/package.js';
import { StartError } from '../infra/start-error.js';
import { type Batch, FORMAT, type Header, writeBackupFile } from './backup-file.js';
import { readCatalogue, type Table, usePortableSettings } from './catalogue.js';

const BATCH_ROWS = 2000;
const BATCH_BYTES = 2 * 1024 * 1024;
const SMALL_ROW_BYTES = 8192;

interface Found {
  place: string;
  bytes: number;
  json: string | null;
}

/** Writes the database as of one moment, without holding up its writers. Gives the number of rows. */
export function dump(db: Database, path: string): Promise<number> {
  return db.transaction(async (tx) => {
    await tx.rows('SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY');
    await usePortableSettings(tx);
    const header = await readHeader(tx);
    let rowCount = 0;
    async function* batches(): AsyncGenerator<Batch> {
      for (const table of header.tables) {
        for await (const rows of rowsOf(tx, table)) {
          rowCount += rows.length;
          yield { table: table.name, rows };
        }
      }
    }
    await writeBackupFile(path, header, batches());
    return rowCount;
  });
}

async function readHeader(tx: Transaction): Promise<Header> {
  const catalogue = await readCatalogue(tx);
  const names = catalogue.tables.map(({ name }) => name);
  const key = names.includes('data_key') && (await tx.row<{ sealed: Buffer }>('SELECT sealed FROM data_key'));
  if (!key) throw new StartError('This database holds no tale-mcp installation, so there is nothing to back up.');
  // A table that was dropped or rewritten after the snapshot would read as empty.
  await tx.rows(`LOCK TABLE ${names.join()} IN ACCESS SHARE MODE`);
  const migrations = await tx.rows<{ name: string }>('SELECT name FROM migrations ORDER BY id');
  return {
    format: FORMAT,
    release: PACKAGE_VERSION,
    createdAt: new Date().toISOString(),
    migrations: migrations.map(({ name }) => name),
    sealedDataKey: key.sealed.toString('base64'),
    ...catalogue,
  };
}

/** Small rows come with the cursor. A large one is only located by it and read with its batch, which bounds memory. */
async function* rowsOf(tx: Transaction, { name, columns }: Table): AsyncGenerator<Batch['rows']> {
  const asJson = `to_json(ARRAY[${columns.map((column) => `${column.name}::text`).join()}])::text`;
  await tx.rows(
    `DECLARE backup NO SCROLL CURSOR FOR
     SELECT place, octet_length(json) AS bytes, CASE WHEN octet_length(json) <= ${SMALL_ROW_BYTES} THEN json END AS json
     FROM (SELECT ctid::text AS place, ${asJson} AS json FROM ${name} OFFSET 0) every_row`,
  );
  for (let found = await fetchNext(tx); found.length > 0; found = await fetchNext(tx)) {
    for (const group of inBatches(found)) {
      const small = group.filter(({ json }) => json !== null);
      const places = group.filter(({ json }) => json === null).map(({ place }) => place);
      const large =
        places.length > 0
          ? await tx.rows<Found>(`SELECT ${asJson} AS json FROM ${name} WHERE ctid = ANY($1::tid[])`, [places])
          : [];
      yield [...small, ...large].map(({ json }) => JSON.parse(json ?? '') as Batch['rows'][number]);
    }
  }
  await tx.rows('CLOSE backup');
}

function fetchNext(tx: Transaction): Promise<Found[]> {
  return tx.rows<Found>(`FETCH ${BATCH_ROWS} FROM backup`);
}

function* inBatches(rows: Found[]): Generator<Found[]> {
  let start = 0;
  let bytes = 0;
  for (const [index, row] of rows.entries()) {
    bytes += row.bytes;
    if (bytes < BATCH_BYTES && index < rows.length - 1) continue;
    yield rows.slice(start, index + 1);
    start = index + 1;
    bytes = 0;
  }
}
