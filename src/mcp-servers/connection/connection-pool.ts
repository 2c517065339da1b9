import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { Signals } from '../../infra/database/signals.js';
import { Outbound } from '../../infra/outbound/outbound.js';
import { Upkeep } from '../../infra/queue/upkeep.js';
import type { McpServer } from '../registry/mcp-server.entity.js';
import { REVISION_TOPIC } from '../registry/server-store.js';
import type { Connection } from './connection.js';
import { Endpoints } from './endpoints.js';

export interface Loan {
  connection: Connection;
  /** Whether it was open before this loan. */
  wasKept: boolean;
  giveBack(): void;
}

interface Link {
  serverId: string;
  revision: number;
  opening: Promise<Connection>;
  connection?: Connection;
  loans: number;
  idleSince: number;
}

const IDLE_MS = 300_000;
const IDLE_CHECK_MS = 30_000;
const FIRST_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 4000;
const SHUTDOWN_WAIT_MS = 2000;

/** One kept connection a server. One that is replaced stays open until its calls have ended. */
@Injectable()
export class ConnectionPool implements OnApplicationShutdown {
  onListChange: (serverId: string) => void = () => undefined;
  private readonly links = new Map<string, Link>();
  private readonly latestRevisions = new LRUCache<string, number>({ max: 10_000 });
  private readonly failures = new LRUCache<string, { count: number; at: number }>({ max: 10_000 });

  constructor(
    private readonly outbound: Outbound,
    private readonly endpoints: Endpoints,
    signals: Signals,
    upkeep: Upkeep,
  ) {
    signals.on(REVISION_TOPIC, (payload) => {
      const [id = '', revision] = payload.split(' ');
      this.latestRevisions.set(id, Number(revision));
      this.failures.delete(id);
      const link = this.links.get(id);
      if (link && link.revision < Number(revision)) this.retire(link);
    });
    upkeep.every(IDLE_CHECK_MS, 'close idle MCP connections', async () => {
      for (const link of this.links.values()) {
        if (link.loans === 0 && Date.now() - link.idleSince > IDLE_MS) this.retire(link);
      }
    });
  }

  holds({ id, revision }: McpServer): boolean {
    const link = this.links.get(id);
    return link?.revision === revision && !link.connection?.isSpent;
  }

  async borrow(server: McpServer): Promise<Loan> {
    const link = this.holds(server) ? this.links.get(server.id)! : this.link(server);
    const wasKept = link.connection !== undefined;
    const giveBack = (): void => {
      link.loans--;
      link.idleSince = Date.now();
      if (!link.connection || link.connection.isSpent || this.links.get(server.id) !== link) this.retire(link);
    };
    link.loans++;
    try {
      return { connection: (link.connection ??= await link.opening), wasKept, giveBack };
    } catch (error) {
      giveBack();
      throw error;
    }
  }

  async onApplicationShutdown(): Promise<void> {
    const closed = Promise.all([...this.links.values()].map((link) => close(link)));
    await Promise.race([closed, sleep(SHUTDOWN_WAIT_MS, undefined, { ref: false })]);
  }

  private link(server: McpServer): Link {
    const { id, revision } = server;
    const link: Link = { serverId: id, revision, opening: this.open(server), loans: 0, idleSince: Date.now() };
    if (!server.enabled || revision < (this.latestRevisions.get(id) ?? 0)) return link;
    const previous = this.links.get(id);
    if (previous) this.retire(previous);
    this.links.set(id, link);
    return link;
  }

  /** After a failure, callers wait out the back-off together instead of failing untried. */
  private async open(server: McpServer): Promise<Connection> {
    const { count = 0, at = 0 } = this.failures.get(server.id) ?? {};
    const waitMs = at + Math.min(FIRST_BACKOFF_MS * 2 ** (count - 1), MAX_BACKOFF_MS) - Date.now();
    if (waitMs > 0) await sleep(waitMs);
    try {
      const [{ Connection }, endpoint] = await Promise.all([import('./connection.js'), this.endpoints.of(server)]);
      const connection = await Connection.open(this.outbound, endpoint, () => this.onListChange(server.id));
      this.failures.delete(server.id);
      return connection;
    } catch (error) {
      this.failures.set(server.id, { count: count + 1, at: Date.now() });
      throw error;
    }
  }

  private retire(link: Link): void {
    if (this.links.get(link.serverId) === link) this.links.delete(link.serverId);
    if (link.loans === 0) void close(link);
  }
}

async function close({ opening }: Link): Promise<void> {
  await (await opening.catch(() => undefined))?.close();
}
