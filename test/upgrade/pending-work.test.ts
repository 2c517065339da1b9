import { afterAll, expect, test } from '@jest/globals';
import { type Installation, onServers } from '../support/installation.ts';
import { Program } from '../support/processes.ts';
import { eventually } from '../support/wait.ts';
import { Outside } from './outside.ts';

let outside: Outside;
let tale: Installation;
afterAll(() => tale?.close().finally(() => outside.close()));

(onServers ? test : test.skip)('background work that a release had left is done after the upgrade', async () => {
  outside = await Outside.start();
  tale = await outside.installation();
  const load = ['test/upgrade/programs/load-unmigrated.mjs', 'test/fixtures/releases/0.1.0/tale.backup'];
  await new Program(process.execPath, load, tale.env).succeeded();
  const documents = await tale.sql(`UPDATE knowledge_documents SET status = 'indexing' RETURNING id`);
  const emails = await tale.sql(`INSERT INTO pending_emails SELECT id, 3 FROM notifications LIMIT 1
                                 ON CONFLICT (notification_id) DO UPDATE SET attempts = 3 RETURNING notification_id AS id`);
  await tale.serve();
  const indexed = () => tale.sql(`SELECT FROM knowledge_documents WHERE status = 'indexed'`);
  await eventually(async () => (await indexed()).length === documents.length);
  expect(documents).not.toEqual([]);
  expect(await tale.sql('SELECT queue, tries FROM pending_jobs WHERE id = $1', [emails[0].id])).toEqual([
    { queue: 'emails', tries: 3 },
  ]);
});
