import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { ClientConfig } from 'pg';
import type { Config } from '../../config/config.js';
import { StartError } from '../../start-error.js';
import type { DatabaseServer } from '../database.js';
import { EmbeddedServer } from './embedded-server.js';
import { tryLockIn } from './folder-lock.js';
import { operatorClient, serveOperators } from './operator-socket.js';

// Spelled out so that PGSSLMODE and its kin, set for some other database, do not apply.
const LOGIN: ClientConfig = { user: 'postgres', database: 'postgres', ssl: false };

export function requireEmbedded(dataDir: string): void {
  if (existsSync(join(dataDir, 'postgres'))) return;
  throw new StartError(`There is no database in ${dataDir}; set TALE_DATA_DIR or DATABASE_URL as the server has it.`);
}

export async function openEmbedded({ dataDir, role }: Config): Promise<DatabaseServer> {
  if (role === 'api' || role === 'worker') {
    throw new StartError(`--role ${role} needs DATABASE_URL, because the embedded database serves one process.`);
  }
  // Two processes would corrupt the folder.
  const unlock = await tryLockIn(dataDir, 'lock');
  if (!unlock) {
    if (role === 'operator')
      return { client: { ...LOGIN, ...operatorClient(dataDir) }, close: () => Promise.resolve() };
    throw new StartError(`Another tale-mcp is using the data folder ${dataDir}; stop it or set TALE_DATA_DIR.`);
  }
  const server = await EmbeddedServer.start(join(dataDir, 'postgres'));
  const stopServingOperators = await serveOperators(dataDir, server);
  return {
    client: { ...LOGIN, stream: () => server.createSocket() },
    close: async () => {
      stopServingOperators();
      await server.close();
      unlock();
    },
  };
}
