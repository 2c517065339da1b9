import { copyFile, mkdir, readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { StartError } from '../../start-error.js';
import { tryLockIn } from './folder-lock.js';

/** Whoever holds it keeps the server from making a checkpoint, which would discard log that a copy needs. */
export const CHECKPOINT_LOCK = 'checkpoint.lock';

const CONTROL_FILE = join('global', 'pg_control');
const LOG_FOLDER = 'pg_wal';
const TRIES = 3;
const LOCK_POLL_MS = 200;

/**
 * Copies the embedded database while it runs, as a base backup of PostgreSQL does: the data files first, however they
 * change meanwhile, and then the log. Opening the copy replays the log from the last checkpoint, which makes it whole.
 */
export async function copyOnline(dataDir: string, target: string): Promise<void> {
  let unlock: (() => void) | undefined;
  while (!(unlock = await tryLockIn(dataDir, CHECKPOINT_LOCK))) await sleep(LOCK_POLL_MS);
  try {
    const source = join(dataDir, 'postgres');
    for (let tries = 0; tries < TRIES; tries++) {
      await rm(target, { recursive: true, force: true });
      const control = await readFile(join(source, CONTROL_FILE));
      await copyFolder(source, target, LOG_FOLDER);
      await copyFolder(join(source, LOG_FOLDER), join(target, LOG_FOLDER));
      // A start or a stop of the server makes a checkpoint in spite of the lock.
      if (control.equals(await readFile(join(source, CONTROL_FILE)))) return;
    }
    throw new StartError('The server kept starting or stopping while its database was being copied; try again.');
  } finally {
    unlock();
  }
}

async function copyFolder(source: string, target: string, except?: string): Promise<void> {
  await mkdir(target, { recursive: true, mode: 0o700 });
  for (const entry of await readdir(source, { withFileTypes: true })) {
    if (entry.name === except) continue;
    const copy = entry.isDirectory() ? copyFolder : copyFile;
    await copy(join(source, entry.name), join(target, entry.name)).catch((error: NodeJS.ErrnoException) => {
      // It was dropped meanwhile, and the log says so.
      if (error.code !== 'ENOENT') throw error;
    });
  }
}
