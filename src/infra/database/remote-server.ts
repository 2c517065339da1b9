import { Socket } from 'node:net';
import pg, { type PoolConfig } from 'pg';
import type { DataSource } from 'typeorm';
import { log } from '../telemetry/log.js';
import type { DatabaseServer } from './database.js';

const PATIENCE_MS = 10_000;
const HEARTBEATS_IN_PATIENCE = 5;
/** The driver gives this error no code. */
const NO_ANSWER = 'Query read timeout';
const OLDEST_POSTGRES = 15;
const SESSION_SETTINGS = [
  // The driver reads only ISO dates.
  `SET datestyle = 'ISO'`,
  `SET timezone = 'UTC'`,
  // A process that freezes in a transaction would otherwise hold its locks for hours.
  `SET idle_in_transaction_session_timeout = '30s'`,
  // Access checks raise a query's estimated cost so far that compiling it would take longer than running it.
  'SET jit = off',
].join(';');

/**
 * A host that vanishes closes no connection, and TCP takes a quarter of an hour to give up on one. Honest statements
 * can be slow too, so a heartbeat on a connection of its own tells the two apart, and then ends all of them.
 */
export function openRemote(url: string, patienceMs = PATIENCE_MS): DatabaseServer {
  const sockets = new Set<Socket>();
  const client: PoolConfig = {
    connectionString: url,
    connectionTimeoutMillis: PATIENCE_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: PATIENCE_MS,
    stream: () => {
      const socket: Socket = new Socket().once('close', () => sockets.delete(socket));
      sockets.add(socket);
      return socket;
    },
  };

  const heart = new pg.Pool({ ...client, max: 1, idleTimeoutMillis: 0, query_timeout: patienceMs });
  heart.on('error', () => undefined);
  const beat = async (): Promise<void> => {
    if (heart.idleCount < heart.totalCount) return;
    try {
      await heart.query('SELECT');
    } catch (error) {
      if ((error as Error).message !== NO_ANSWER) return;
      log.warn('The database does not answer, so its connections are being opened again');
      for (const socket of sockets) socket.destroy();
    }
  };
  const heartbeat = setInterval(() => void beat(), patienceMs / HEARTBEATS_IN_PATIENCE).unref();
  void beat();

  return {
    // oxlint-disable-next-line typescript/no-misused-promises -- The pool awaits it, though its types do not say so.
    client: { ...client, onConnect: (connection) => connection.query(SESSION_SETTINGS) },
    close: () => {
      clearInterval(heartbeat);
      return heart.end();
    },
  };
}

/** Either would fail only later, in some statement or on some user's text. */
export async function requireSupported(dataSource: DataSource): Promise<void> {
  const [{ major, encoding }] = await dataSource.query<[{ major: number; encoding: string }]>(
    `SELECT current_setting('server_version_num')::int / 10000 AS major, current_setting('server_encoding') AS encoding`,
  );
  if (major < OLDEST_POSTGRES) throw new Error(`it is PostgreSQL ${major}, and ${OLDEST_POSTGRES} or later is needed`);
  if (encoding !== 'UTF8') throw new Error(`its encoding is ${encoding}; create one with ENCODING 'UTF8'`);
}
