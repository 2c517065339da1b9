import { setTimeout as sleep } from 'node:timers/promises';
import type { Journal } from '../../engine/execution/host.js';
import { Batcher } from '../../infra/batcher.js';
import type { Database } from '../../infra/database/database.js';
import { isDatabaseOutage, isDeadlock, isDiskFull } from '../../infra/database/errors.js';
import type { Transaction } from '../../infra/database/sql.js';
import { journalLine } from '../journal-text.js';
import type { RunStatus } from '../run.js';
import { type Checkpoint, checkpoint, type Claim, LEASE_MS, type Release, release } from './lease-statements.js';

const OUTAGE_PATIENCE_MS = 60_000;
const OUTAGE_RETRY_MS = 200;
const COMMIT_SOON_MS = 10;
/** Far below a lease, so a worker that was suspended finds out before it calls anything. */
const PROOF_HOLDS_MS = 1000;
const STALE_PROOF_MS = LEASE_MS / 2;

/** Why a worker must stop working on a run. `lost` means that it is, or soon will be, another worker's. */
export type StopCause = 'cancelled' | 'shutdown' | 'lost';

/** The run must not go on here. What is in its journal is still committed. */
export class RunStopped extends Error {}

/** The round trips that all leases of a process share. */
export class LeaseWriter {
  readonly checkpoints: Batcher<Checkpoint, RunStatus | undefined>;
  readonly releases: Batcher<Release, RunStatus | undefined>;

  constructor(readonly db: Database) {
    const weigh = ({ entries }: Checkpoint): number => entries.length;
    this.checkpoints = new Batcher((items) => checkpoint(db, items), weigh);
    this.releases = new Batcher<Release, RunStatus | undefined>((items) => release(db, items), weigh);
  }
}

/** One worker's hold on one run: its journal, and the only ways to write it. Commits happen in order. */
export class Lease implements Journal {
  readonly openedAt = performance.now();
  stopCause?: StopCause;
  /** Whether something of this run may need tidying at its end: a request, a child or a slot. */
  hasTies: boolean;
  private readonly stopListeners = new Set<(cause: StopCause) => void>();
  private uncommitted = '';
  private holdsCostlyResult = false;
  private provenAt = Date.now();
  private sequence = 0;
  private lastTurn: Promise<unknown> = Promise.resolve();
  private nextCommit?: Promise<void>;
  private timer?: NodeJS.Timeout;

  constructor(
    readonly run: Claim,
    private readonly entries: Map<string, string>,
    private readonly writer: LeaseWriter,
  ) {
    this.hasTies = run.epoch > 1 || run.ancestors !== null;
  }

  get(key: string): string | undefined {
    return this.entries.get(key);
  }

  add(key: string, entry: string): void {
    this.entries.set(key, entry);
    this.uncommitted += journalLine(key, entry);
  }

  stop(cause: StopCause): void {
    if (this.stopCause && cause !== 'cancelled') return;
    this.stopCause = cause;
    for (const listener of this.stopListeners) listener(cause);
  }

  /** Returns the function that stops listening. */
  onStop(listener: (cause: StopCause) => void): () => void {
    this.stopListeners.add(listener);
    return () => this.stopListeners.delete(listener);
  }

  /** Makes the journal durable and proves that the run is still ours to go on with. Throws RunStopped if it is not. */
  async commit(): Promise<void> {
    const began = performance.now();
    await (this.nextCommit ??= this.inTurn(async () => {
      this.nextCommit = undefined;
      const pending = this.takeCheckpoint();
      const sentAt = Date.now();
      this.observe(await this.patiently(() => this.writer.checkpoints.add(pending)));
      this.provenAt = sentAt;
      this.holdsCostlyResult &&= this.uncommitted !== '';
    }));
    if (this.stopCause) throw new RunStopped();
    // A process that was frozen meanwhile reads an old answer, and must not send a write on the strength of it.
    if (performance.now() - began > STALE_PROOF_MS) await this.commit();
  }

  /** A read can be made again, so it waits for a commit only if something else must not be lost. */
  async clearToRead(): Promise<void> {
    if (this.holdsCostlyResult || this.stopCause || Date.now() - this.provenAt > PROOF_HOLDS_MS) return this.commit();
    if (this.uncommitted) this.commitSoon(true);
  }

  /** For a result, in case no other commit follows at once. */
  commitSoon(isRepeatable: boolean): void {
    this.holdsCostlyResult ||= !isRepeatable;
    this.timer ??= setTimeout(() => void this.commit().catch(() => undefined), COMMIT_SOON_MS);
  }

  /** Commits `work` and the entries that it returns together, and only while the run is ours. */
  async transact(work: (tx: Transaction) => Promise<Record<string, string>>, firstLock?: string): Promise<void> {
    await this.commit();
    await this.inTurn(async () => {
      const { id: runId, epoch } = this.run;
      const sequence = this.sequence++;
      const added = await this.writer.db.transaction(async (tx) => {
        if (firstLock) await tx.lock(firstLock);
        this.observe((await checkpoint(tx, [{ runId, epoch, sequence, entries: '' }]))[0]);
        if (this.stopCause) throw new RunStopped();
        const made = Object.entries(await work(tx));
        const entries = made.map(([key, entry]) => journalLine(key, entry)).join('');
        if (entries) await checkpoint(tx, [{ runId, epoch, sequence, entries }]);
        return made;
      });
      for (const [key, entry] of added) this.entries.set(key, entry);
    });
  }

  /** Lets go of the run, and gives its status then. `withIt` runs in the same transaction. */
  release(
    state: Omit<Release, keyof Checkpoint>,
    withIt?: (tx: Transaction, status: RunStatus) => Promise<void>,
  ): Promise<RunStatus | undefined> {
    return this.inTurn(() => {
      const pending = { ...this.takeCheckpoint(), ...state };
      if (!withIt) return this.patiently(() => this.writer.releases.add(pending));
      return this.patiently(() =>
        this.writer.db.transaction(async (tx) => {
          const [status] = await release(tx, [pending]);
          if (status) await withIt(tx, status);
          return status;
        }),
      );
    });
  }

  private takeCheckpoint(): Checkpoint {
    clearTimeout(this.timer);
    this.timer = undefined;
    const entries = this.uncommitted;
    this.uncommitted = '';
    return { runId: this.run.id, epoch: this.run.epoch, sequence: this.sequence++, entries };
  }

  private observe(status: RunStatus | undefined): void {
    if (status !== 'running') this.stop(status === 'cancelled' ? 'cancelled' : 'lost');
  }

  private inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const turn = this.lastTurn.then(work);
    this.lastTurn = turn.catch(() => undefined);
    return turn;
  }

  /** Outlasts a restart of the database, which would otherwise put a write that is known to have happened in doubt. */
  private async patiently<Result>(write: () => Promise<Result>): Promise<Result> {
    const deadline = Date.now() + OUTAGE_PATIENCE_MS;
    for (;;) {
      try {
        return await write();
      } catch (error) {
        const mayPass = (isDatabaseOutage(error) || isDeadlock(error)) && Date.now() < deadline;
        // No other worker would fare better on a full disk, however long it lasts.
        if (mayPass || isDiskFull(error)) await sleep(OUTAGE_RETRY_MS);
        else {
          // Entries are missing now, so nothing later may be committed on top of them.
          this.run.epoch = -1;
          this.stop('lost');
          throw error;
        }
      }
    }
  }
}
