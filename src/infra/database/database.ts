import type { ClientBase, ClientConfig, Pool, PoolConfig } from 'pg';
import type { DataSource } from 'typeorm';
import { isDeadlock } from './errors.js';
import { Sql, Transaction } from './sql.js';

const DEADLOCK_TRIES = 4;

export class Database extends Sql {
  readonly pool: Pool;

  constructor(
    readonly dataSource: DataSource,
    /** Opens a further connection to the same database. */
    readonly clientConfig: ClientConfig,
    private readonly release: () => Promise<void>,
  ) {
    const pool = (dataSource.driver as unknown as { master: Pool }).master;
    super(dataSource.manager, pool);
    this.pool = pool;
  }

  /** `work` is begun again if the database undoes it to end a deadlock, so its other effects go in `afterCommit`. */
  async transaction<Result>(work: (tx: Transaction) => Promise<Result>): Promise<Result> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.transactOnce(work);
      } catch (error) {
        if (tries === DEADLOCK_TRIES || !isDeadlock(error)) throw error;
      }
    }
  }

  private async transactOnce<Result>(work: (tx: Transaction) => Promise<Result>): Promise<Result> {
    const { tx, result } = await this.dataSource.transaction(async (manager) => {
      const opened = new Transaction(manager, (await manager.queryRunner?.connect()) as ClientBase);
      return { tx: opened, result: await work(opened) };
    });
    for (const followUp of tx.followUps) followUp();
    return result;
  }

  async close(): Promise<void> {
    await this.dataSource.destroy();
    await this.release();
  }
}

/** A PostgreSQL to connect to, and what to do once we are finished with it. */
export interface DatabaseServer {
  client: PoolConfig;
  close(): Promise<void>;
}
