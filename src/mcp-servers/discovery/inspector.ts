import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { systemAuthor } from '../../auth/actor.js';
import { ActionError, connectorFailed, unreachable } from '../../connectors/action-error.js';
import { Database } from '../../infra/database/database.js';
import type { Transaction } from '../../infra/database/sql.js';
import { Lifecycle } from '../../infra/lifecycle.js';
import { log } from '../../infra/telemetry/log.js';
import { newlyHeld, reconcile, samePins } from '../../pins/pins.js';
import { Trust } from '../../pins/trust.js';
import { ConnectionPool, type Loan } from '../connection/connection-pool.js';
import type { Connection } from '../connection/connection.js';
import type { McpServer } from '../registry/mcp-server.entity.js';
import { ServerStore } from '../registry/server-store.js';
import { listOffers, listTools } from './listing.js';
import { MAX_TOOLS, TOOL_WORDING } from '../registry/pinned-tool.js';
import { readTools } from './read-tools.js';

const DEADLINE_MS = 25_000;
/** A server that announces no changes is compared with its pins this often while it is in use. */
const TRUST_MS = 300_000;
/** Changes come in bursts, and some servers announce one after every listing. */
const SETTLE_MS = 1000;
const MAX_ERROR_LENGTH = 1000;

/** By tool name. */
type Hashes = ReadonlyMap<string, string>;

export interface CheckedLoan extends Loan {
  /** What this very connection lists. Another worker's may list something else, and the record shows only the last. */
  listed: Hashes;
}

interface Check {
  doubts: number;
  at: number;
  done: Promise<Hashes>;
}

/** Compares what a server lists with what is pinned, and keeps its status. No call goes over an unchecked connection. */
@Injectable()
export class Inspector {
  private readonly checks = new WeakMap<Connection, Check>();
  private readonly settling = new Set<string>();

  constructor(
    private readonly db: Database,
    private readonly store: ServerStore,
    private readonly pool: ConnectionPool,
    private readonly trust: Trust,
    private readonly lifecycle: Lifecycle,
  ) {
    pool.onListChange = (id) =>
      void this.followListChange(id).catch((err: unknown) => log.debug({ err }, 'A list change was not followed'));
  }

  /** For a step. Give the loan back. */
  borrowChecked(server: McpServer): Promise<CheckedLoan> {
    return this.borrow(server, (connection, signal) => {
      const check = this.checks.get(connection);
      // Another worker may have found it in error, which only a new check can clear.
      const trustMs = server.health === 'active' ? TRUST_MS : SETTLE_MS;
      const isTrusted = check?.doubts === connection.doubts && Date.now() - check.at < trustMs;
      return isTrusted ? check.done : this.startCheck(server, connection, signal(), false);
    });
  }

  async discover(server: McpServer): Promise<void> {
    (await this.borrow(server, (connection, signal) => this.startCheck(server, connection, signal(), true))).giveBack();
  }

  /** Sets `error`, unless the server has been changed since. */
  async recordFailure(server: McpServer, { message, details }: ActionError): Promise<void> {
    if (this.lifecycle.stopping.aborted) return;
    const text = [message.slice(0, MAX_ERROR_LENGTH), details.hint].filter(Boolean).join(' ');
    const lastError = text.toWellFormed().replaceAll('\0', '');
    if (server.lastError === lastError) return;
    await this.ifUnchanged(server, (tx, row) => this.store.patch(tx, row, { health: 'error', lastError }));
  }

  private async borrow(
    server: McpServer,
    check: (connection: Connection, deadline: () => AbortSignal) => Promise<Hashes>,
  ): Promise<CheckedLoan> {
    const startedAt = Date.now();
    const deadline = (): AbortSignal => AbortSignal.timeout(Math.max(1, startedAt + DEADLINE_MS - Date.now()));
    for (let isFirstTry = true; ; isFirstTry = false) {
      let loan: Loan | undefined;
      try {
        loan = await this.pool.borrow(server);
        return { ...loan, listed: await check(loan.connection, deadline) };
      } catch (error) {
        if (loan) loan.connection.isSpent = true;
        loan?.giveBack();
        if (!(error instanceof ActionError)) throw error;
        // A kept connection may have died unnoticed, which says nothing about the server.
        if (isFirstTry && loan?.wasKept && Date.now() - startedAt < SETTLE_MS) continue;
        await this.recordFailure(server, error);
        throw new ActionError(error.reason, error.message, { ...error.details, outcomeUnknown: false });
      }
    }
  }

  private startCheck(server: McpServer, connection: Connection, signal: AbortSignal, whole: boolean): Promise<Hashes> {
    const done = this.inspect(server, connection, signal, whole).catch((error: unknown) => {
      throw signal.aborted ? unreachable(`Discovery timed out after ${DEADLINE_MS / 1000} seconds.`) : error;
    });
    this.checks.set(connection, { doubts: connection.doubts, at: Date.now(), done });
    return done;
  }

  private async inspect(
    server: McpServer,
    connection: Connection,
    signal: AbortSignal,
    whole: boolean,
  ): Promise<Hashes> {
    const listed = await readTools(await listTools(connection, signal), server.tools, signal);
    const offers = whole ? await listOffers(connection, signal) : undefined;
    await this.ifUnchanged(server, async (tx, row) => {
      const tools = reconcile(row.tools, listed);
      if (tools.length > 2 * MAX_TOOLS)
        throw connectorFailed('Too many of its pinned tools are gone. Register it anew.');
      const drifted = newlyHeld(row.tools, tools);
      await this.store.patch(tx, row, {
        health: 'active',
        lastError: null,
        lastConnectedAt: new Date(),
        ...(offers && { offers }),
        ...(!samePins(row.tools, tools) && { tools }),
      });
      await this.trust.reportHeld(tx, systemAuthor(row.organizationId), row.name, drifted, TOOL_WORDING);
    });
    return new Map([...listed].map(([name, { hash }]) => [name, hash]));
  }

  /** Handled where it was heard: a local program's tools are those of this worker's copy. */
  private async followListChange(id: string): Promise<void> {
    if (this.settling.has(id)) return;
    this.settling.add(id);
    await sleep(SETTLE_MS, undefined, { ref: false });
    this.settling.delete(id);
    const server = await this.store.find({ id });
    if (server?.enabled && this.pool.holds(server)) await this.discover(server);
  }

  private ifUnchanged(server: McpServer, work: (tx: Transaction, row: McpServer) => Promise<void>): Promise<void> {
    return this.db.transaction(async (tx) => {
      const row = await this.store.lock(tx, { id: server.id });
      if (row?.revision === server.revision) await work(tx, row);
    });
  }
}
