import { closeSync, existsSync, fsyncSync, openSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/**
 * The operator's key in the data folder. A new key is first written beside the current one, and replaces it only once
 * the database has accepted it, so one of the two always fits.
 */
export class KeyFile {
  readonly path: string;
  private readonly proposalPath: string;

  constructor(private readonly folder: string) {
    this.path = join(folder, 'encryption.key');
    this.proposalPath = `${this.path}.new`;
  }

  current(): Buffer | undefined {
    return readKey(this.path);
  }

  proposed(): Buffer | undefined {
    return readKey(this.proposalPath);
  }

  propose(key: Buffer): void {
    writeFileSync(this.proposalPath, `${key.toString('base64')}\n`, { mode: 0o600, flush: true });
    this.syncFolder();
  }

  adoptProposal(): void {
    renameSync(this.proposalPath, this.path);
    this.syncFolder();
  }

  private syncFolder(): void {
    // Windows cannot open a folder, and does not need to.
    if (process.platform === 'win32') return;
    const folder = openSync(this.folder, 'r');
    fsyncSync(folder);
    closeSync(folder);
  }
}

function readKey(path: string): Buffer | undefined {
  return existsSync(path) ? Buffer.from(readFileSync(path, 'utf8'), 'base64') : undefined;
}
