import { existsSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Config } from '../infra/config/config.js';
import { copyOnline } from '../infra/database/embedded/online-copy.js';
import { requireEmbedded } from '../infra/database/embedded/open-embedded.js';
import { connectDatabase } from '../infra/database/open-database.js';
import { StartError } from '../infra/start-error.js';
import { dump } from './dump.js';

/** The file appears only once it is whole. The database is not migrated, so any release can back up any other. */
export async function backUp(config: Config, path: string): Promise<number> {
  if (existsSync(path)) throw new StartError(`${path} exists already; choose another name.`);
  try {
    const workspace = mkdtempSync(join(dirname(path), '.tale-backup-'));
    process.once('exit', () => rmSync(workspace, { recursive: true, force: true }));
    const db = await connectDatabase(config.env.DATABASE_URL ? config : await copyOfEmbedded(config, workspace));
    const draft = join(workspace, 'backup');
    const rowCount = await dump(db, draft).finally(() => db.close());
    renameSync(draft, path);
    return rowCount;
  } catch (error) {
    const { path: failedAt, syscall, message } = error as NodeJS.ErrnoException;
    throw failedAt !== undefined || syscall === 'write'
      ? new StartError(`${path} could not be written: ${message}.`)
      : error;
  }
}

/** The embedded database has one session, so a long read of it would stall the server. A copy is read instead. */
async function copyOfEmbedded({ dataDir }: Config, workspace: string): Promise<Config> {
  requireEmbedded(dataDir);
  await copyOnline(dataDir, join(workspace, 'postgres'));
  return new Config('operator', { TALE_DATA_DIR: workspace });
}
