import { type DataSource, type EntityManager, MigrationExecutor } from 'typeorm';
import { StartError } from '../start-error.js';

/** The lock ends with the transaction, so a killed process frees it. */
export async function lockMigrations(manager: EntityManager): Promise<void> {
  await manager.query(`SELECT pg_advisory_xact_lock(hashtext('tale-mcp migrations'))`);
}

/** Applies what is pending in one transaction. */
export async function migrate(dataSource: DataSource): Promise<void> {
  await dataSource.transaction(async (manager) => {
    await lockMigrations(manager);
    const executor = new MigrationExecutor(dataSource, manager.queryRunner);
    const known = new Set(dataSource.migrations.map((migration) => migration.constructor.name));
    const unknown = (await executor.getExecutedMigrations()).find(({ name }) => !known.has(name));
    if (unknown) {
      throw new StartError(
        `This database was made by a newer tale-mcp (it has the migration ${unknown.name}); upgrade tale-mcp to open it.`,
      );
    }
    await executor.executePendingMigrations();
  });
}
