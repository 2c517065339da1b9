import type { INestApplicationContext } from '@nestjs/common';
import { createApplication } from '../application.js';
import { Config } from '../infra/config/config.js';
import { openDatabase } from '../infra/database/open-database.js';

/** Lends an operator command the services, whether or not a server is running on the same data. */
export async function withApplication<Result>(use: (app: INestApplicationContext) => Promise<Result>): Promise<Result> {
  const config = new Config('operator');
  const database = await openDatabase(config);
  try {
    const app = await createApplication(config, database);
    return await use(app).finally(() => app.close());
  } finally {
    await database.close();
  }
}
