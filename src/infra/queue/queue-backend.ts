import { type ConnectionOptions, createPostgresBackend, runMigrations, setDefaultBackendFactory } from 'bullmq';
import type { Config } from '../config/config.js';
import type { Database } from '../database/database.js';
import { StartError } from '../start-error.js';

const RECONNECT_MS = 500;
/** A host that vanishes closes no connection. This is longer than a worker's blocking read. */
const SILENCE_MS = 15_000;
const POSTGRES_POOL_SIZE = 4;

export interface QueueBackend {
  producer: ConnectionOptions;
  consumer: ConnectionOptions;
  isUp(): boolean;
  close(): void;
}

export function openQueueBackend(config: Config, db: Database): Promise<QueueBackend> {
  return config.env.REDIS_URL ? onRedis(config.env.REDIS_URL) : onPostgres(db);
}

async function onRedis(url: string): Promise<QueueBackend> {
  const { Redis } = await import('ioredis');
  const reconnecting = { retryStrategy: (): number => RECONNECT_MS, socketTimeout: SILENCE_MS };
  // While Redis is away, adding a job fails at once instead of piling up; the sweep adds it later.
  const producer = new Redis(url, { lazyConnect: true, enableOfflineQueue: false, ...reconnecting });
  let lastError: Error | undefined;
  producer.on('error', (error: Error) => (lastError = error));
  await producer.connect().catch((error: Error) => {
    producer.disconnect();
    throw new StartError(`Redis at ${new URL(url).host} (REDIS_URL) cannot be used: ${(lastError ?? error).message}.`);
  });
  return {
    producer: producer as ConnectionOptions,
    consumer: { url, ...reconnecting, maxRetriesPerRequest: null },
    isUp: () => producer.status === 'ready',
    close: () => producer.disconnect(),
  };
}

async function onPostgres(db: Database): Promise<QueueBackend> {
  setDefaultBackendFactory(createPostgresBackend);
  const client = await db.pool.connect();
  await runMigrations(client).finally(() => client.release());
  const connection = { ...db.clientConfig, max: POSTGRES_POOL_SIZE } as ConnectionOptions;
  return { producer: connection, consumer: connection, isUp: () => true, close: () => undefined };
}
