import { closeSync, mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { StartError } from '../../start-error.js';

/** Gives the way to unlock, or nothing if the lock is taken. The operating system frees it however we end. */
export async function tryLockIn(dataDir: string, name: string): Promise<(() => void) | undefined> {
  const { tryLock } = await import('fs-native-extensions');
  const descriptor = openLockFile(dataDir, name);
  if (tryLock(descriptor)) return () => closeSync(descriptor);
  closeSync(descriptor);
  return undefined;
}

function openLockFile(dataDir: string, name: string): number {
  try {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    return openSync(join(dataDir, name), 'a', 0o600);
  } catch (error) {
    throw new StartError(`The data folder ${dataDir} (TALE_DATA_DIR) cannot be written: ${(error as Error).message}.`);
  }
}
