import type { Config } from '../config/config.js';
import type { Database } from '../database/database.js';
import type { Transaction } from '../database/sql.js';
import { StartError } from '../start-error.js';
import { newKey, seal, unseal } from './cipher.js';
import { KeyFile } from './key-file.js';

const BINDING = 'data key';

export function fitsDataKey(operatorKey: Buffer, sealed: Buffer): boolean {
  return unseal(operatorKey, BINDING, sealed) !== undefined;
}

/** The key that seals every secret. It is stored sealed with the operator's key, so a rotation changes one row. */
export class DataKey {
  readonly file: KeyFile;
  private readonly givenKey?: Buffer;

  constructor(
    private readonly db: Database,
    config: Config,
  ) {
    this.file = new KeyFile(config.dataDir);
    const given = config.env.TALE_ENCRYPTION_KEY;
    this.givenKey = given ? Buffer.from(given, 'base64') : undefined;
  }

  /** Makes the key on an empty database. */
  async load(): Promise<Buffer> {
    const opened = await this.locked(async (tx, sealed) => {
      if (sealed) return this.open(sealed);
      await this.store(tx, newKey(), this.givenKey ?? this.proposeKey());
      return undefined;
    });
    return opened ?? this.load();
  }

  /** Without a `replacement`, a new key is generated into the data folder. Running servers are not disturbed. */
  async rotate(replacement?: Buffer): Promise<void> {
    await this.locked(async (tx, sealed) => {
      const isDone = sealed && replacement && fitsDataKey(replacement, sealed);
      if (isDone) return;
      const dataKey = sealed ? this.open(sealed) : newKey();
      await this.store(tx, dataKey, replacement ?? this.proposeKey());
    });
    if (!replacement) await this.load();
  }

  /** The lock covers the key files too. */
  private locked<Result>(work: (tx: Transaction, sealed?: Buffer) => Promise<Result>): Promise<Result> {
    return this.db.transaction(async (tx) => {
      await tx.lock('tale-mcp data key');
      return work(tx, (await tx.row<{ sealed: Buffer }>('SELECT sealed FROM data_key'))?.sealed);
    });
  }

  private open(sealed: Buffer): Buffer {
    const openWith = (key?: Buffer): Buffer | undefined => key && unseal(key, BINDING, sealed);
    if (!this.givenKey && openWith(this.file.proposed())) this.file.adoptProposal();
    const key = this.givenKey ?? this.file.current();
    const dataKey = openWith(key);
    if (dataKey) return dataKey;
    const source = this.givenKey ? 'TALE_ENCRYPTION_KEY' : `The encryption key file ${this.file.path}`;
    const problem = key
      ? "is not the key that this database's secrets are encrypted with"
      : 'is missing, and TALE_ENCRYPTION_KEY is not set';
    throw new StartError(`${source} ${problem}. Put the right key back; nothing was changed.`);
  }

  private proposeKey(): Buffer {
    const key = newKey();
    this.file.propose(key);
    return key;
  }

  private async store(tx: Transaction, dataKey: Buffer, operatorKey: Buffer): Promise<void> {
    await tx.rows('INSERT INTO data_key (sealed) VALUES ($1) ON CONFLICT (only_row) DO UPDATE SET sealed = $1', [
      seal(operatorKey, BINDING, dataKey),
    ]);
  }
}
