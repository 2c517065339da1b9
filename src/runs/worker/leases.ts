import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { Database } from '../../infra/database/database.js';
import { Signals } from '../../infra/database/signals.js';
import { Lifecycle } from '../../infra/lifecycle.js';
import { log } from '../../infra/telemetry/log.js';
import { journalOf, readJournal } from '../journal-text.js';
import { CANCEL_SIGNAL } from '../run-closer.js';
import { type Claim, LEASE_MS, renewLeases } from './lease-statements.js';
import { Lease, LeaseWriter, type StopCause } from './lease.js';

/** The runs that this process holds. It renews their leases, and passes on a cancel or a shutdown. */
@Injectable()
export class Leases implements OnApplicationShutdown {
  private readonly held = new Set<Lease>();
  private readonly writer: LeaseWriter;
  // Not a chore of Upkeep, which ends before the last calls under way do.
  private readonly heartbeat = setInterval(() => void this.renew(), LEASE_MS / 4).unref();

  constructor(
    private readonly db: Database,
    private readonly lifecycle: Lifecycle,
    signals: Signals,
  ) {
    this.writer = new LeaseWriter(db);
    signals.on(CANCEL_SIGNAL, (runId) => this.stop(runId, 'cancelled'));
    lifecycle.stopping.addEventListener('abort', () => this.held.forEach((lease) => lease.stop('shutdown')));
  }

  async open(run: Claim): Promise<Lease> {
    // Read apart from the claim, whose snapshot may predate the former holder's last commit.
    const hasJournal = run.epoch > 1 || run.replayOf !== null;
    const stored = hasJournal
      ? await this.db.row<{ text: string }>(`SELECT ${journalOf('$1')} AS text`, [run.id])
      : undefined;
    const lease = new Lease(run, readJournal(stored?.text ?? '').entries, this.writer);
    if (this.lifecycle.stopping.aborted) lease.stop('shutdown');
    this.held.add(lease);
    return lease;
  }

  close(lease: Lease): void {
    this.held.delete(lease);
  }

  onApplicationShutdown(): void {
    clearInterval(this.heartbeat);
  }

  private stop(runId: string, cause: StopCause): void {
    for (const lease of this.held) if (lease.run.id === runId) lease.stop(cause);
  }

  private async renew(): Promise<void> {
    if (this.held.size === 0) return;
    try {
      const renewed = await renewLeases(
        this.db,
        [...this.held].map(({ run }) => run),
      );
      for (const { id, status } of renewed) if (status === 'cancelled') this.stop(id, 'cancelled');
    } catch (err) {
      log.warn({ err }, 'Leases could not be renewed');
    }
  }
}
