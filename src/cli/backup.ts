import { backUp } from '../backup/back-up.js';
import { restore } from '../backup/restore.js';
import { Config } from '../infra/config/config.js';
import { KeyFile } from '../infra/secrets/key-file.js';

export async function backupCommand(path: string): Promise<void> {
  // A plain exit removes what was half written.
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));
  const config = new Config('operator');
  const rowCount = await backUp(config, path);
  const key = config.env.TALE_ENCRYPTION_KEY ? 'the value of TALE_ENCRYPTION_KEY' : new KeyFile(config.dataDir).path;
  console.log(`Wrote ${rowCount} rows to ${path}.`);
  console.log(
    `It does not hold the encryption key, and cannot be restored without it: keep ${key} safe, apart from it.`,
  );
}

export async function restoreCommand(path: string): Promise<void> {
  const { createdAt, rowCount, unfinishedRuns } = await restore(new Config('operator'), path);
  console.log(`Restored ${rowCount} rows as of ${createdAt}. Start the server with the same encryption key.`);
  if (unfinishedRuns === 0) return;
  console.log(
    `Unfinished runs, which go on from that moment: ${unfinishedRuns}. If the old installation ran on after it, ` +
      'they may repeat its writes: see "Backup and restore" in docs/operations.md before you start.',
  );
}
