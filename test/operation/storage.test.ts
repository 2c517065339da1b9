import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { Installation, onServers } from '../support/installation.ts';
import { Program } from '../support/processes.ts';

/** Runs module code beside the built application, outside the test runner's own module loader. */
async function inNode(code: string, env: object = {}) {
  const program = new Program(process.execPath, ['--input-type=module', '-e', code], { ...env });
  if ((await program.ended) !== 0) throw new Error(program.output);
  return JSON.parse(program.stdout);
}

let tale: Installation;
let report: any;

beforeAll(async () => {
  tale = await Installation.start();
  await tale.addMember('owner', 'other');
  report = await inNode(
    `import 'reflect-metadata';
     import { findAutomation } from './dist/src/automations/automation-lookup.js';
     import { Config } from './dist/src/infra/config/config.js';
     import { openDatabase } from './dist/src/infra/database/open-database.js';
     const db = await openDatabase(new Config('operator'));
     const throws = (lookup) => lookup().then(() => false, () => true);
     const lenient = [];
     const entities = [];
     for (const { target, tableName, columns } of db.dataSource.entityMetadatas) {
       entities.push(...columns.map((column) => [tableName, column.databaseName, column.isNullable]));
       for (const { propertyName } of columns.filter((column) => column.isPrimary || column.propertyName === 'organizationId')) {
         for (const method of ['findOneBy', 'findBy', 'existsBy', 'countBy', 'delete']) {
           if (!(await throws(async () => db.manager[method](target, { [propertyName]: undefined })))) lenient.push(tableName + '.' + method);
         }
       }
     }
     if (!(await throws(() => findAutomation(db, { role: 'owner' }, 'any')))) lenient.push('findAutomation');
     console.log(JSON.stringify({ lenient, entities }));
     await db.close();`,
    tale.env,
  );
});
afterAll(() => tale.close());

test('a lookup whose id or organization is undefined throws, for every entity and for plain SQL', () => {
  expect(report.entities.length).toBeGreaterThan(20);
  expect(report.lenient).toEqual([]);
});

test('the migrations make every column that an entity declares', async () => {
  const columns = await tale.sql(
    `SELECT table_name, column_name, is_nullable FROM information_schema.columns WHERE table_schema = 'public'`,
  );
  const made = columns.map((column) => [column.table_name, column.column_name, column.is_nullable === 'YES'].join());
  expect(report.entities.filter((column) => !made.includes(column.join()))).toEqual([]);
});

(onServers ? test.skip : test)('the embedded database passes each commit on to the disk', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'tale-'));
  const syncs = await inNode(
    `import fs from 'node:fs';
     import { syncBuiltinESMExports } from 'node:module';
     import { openEngine } from './dist/src/infra/database/embedded/engine.js';
     const engine = await openEngine(${JSON.stringify(join(folder, 'postgres'))});
     await engine.exec('CREATE TABLE t (n int)');
     let syncs = 0;
     const { fsyncSync } = fs;
     fs.fsyncSync = (descriptor) => (syncs++, fsyncSync(descriptor));
     syncBuiltinESMExports();
     for (let n = 0; n < 10; n++) await engine.exec('INSERT INTO t VALUES (1)');
     console.log(syncs);
     await engine.close();`,
  ).finally(() => rmSync(folder, { recursive: true }));
  expect(syncs).toBeGreaterThanOrEqual(10);
});
