import { type EventLoopUtilization, performance } from 'node:perf_hooks';
import { RUN_MEMORY_BYTES } from '../../common/memory-budget.js';
import type { Run } from '../run.js';
import { Account, Footprint, type FootprintOwner, LEAST_RUN_BYTES } from './run-memory.js';

/** Runs that may want the processor at once. More would only wait for it here, where no other worker can take them. */
const BUSY_RUNS = 256;
/** What each automation gets, however much the others take. */
const LEAST_RUNS = 4;
/** The rest of the budget is for runs to grow into. */
const ADMIT_BYTES = 0.75 * RUN_MEMORY_BYTES;
const LOAD_WINDOW_MS = 25;
const SATURATED = 0.98;
/** While the processor is the limit, this part of the runs that end is replaced, so those under way become fewer. */
const REPLACED = 0.9;

export type ShareName = Pick<Run, 'organizationId' | 'name'>;

/** The runs of one automation in this process. */
export class Share implements FootprintOwner, ShareName {
  underWay = 0;
  /** Of those, the ones that are not waiting for the outside. */
  busy = 0;
  /** Places that ended runs have left to others. */
  vacated = 0;
  /** It may have queued runs that no job stands for. */
  hasBacklog = false;
  isTakingBacklog = false;
  /** What its recent runs grew to. */
  private expectedBytes = LEAST_RUN_BYTES;

  constructor(
    readonly organizationId: string,
    readonly name: string,
    readonly account: Account,
  ) {}

  get bytesPerRun(): number {
    return Math.min(Math.ceil(this.expectedBytes * 1.25), RUN_MEMORY_BYTES / 2);
  }

  learn(bytes: number): void {
    this.expectedBytes = Math.max(this.expectedBytes, bytes);
  }

  changeBusy(by: number): void {
    this.busy += by;
  }

  /** Sets room aside for runs that are about to be claimed. */
  reserve(count: number): Footprint[] {
    const { bytesPerRun } = this;
    this.underWay += count;
    this.busy += count;
    this.vacated = Math.max(0, this.vacated - count);
    this.account.add(count * bytesPerRun);
    return Array.from({ length: count }, () => new Footprint(this, bytesPerRun));
  }

  giveBack(footprint: Footprint, hasEnded: boolean): void {
    footprint.close();
    this.underWay--;
    this.vacated += hasEnded ? REPLACED : 1;
    if (hasEnded) this.expectedBytes = Math.max(footprint.peakBytes, LEAST_RUN_BYTES, this.expectedBytes * 0.9);
  }
}

/** Divides a worker's memory and processor evenly between the organizations that have runs, then between their automations. */
export class Shares {
  readonly account = new Account();
  private readonly organizations = new Map<string, Map<string, Share>>();
  private load: { since: number; from: EventLoopUtilization; isSaturated: boolean } = {
    since: 0,
    from: performance.eventLoopUtilization(),
    isSaturated: false,
  };

  all(): Share[] {
    return [...this.organizations.values()].flatMap((shares) => [...shares.values()]);
  }

  find({ organizationId, name }: ShareName): Share | undefined {
    return this.organizations.get(organizationId)?.get(name);
  }

  of({ organizationId, name }: ShareName): Share {
    const shares = this.organizations.get(organizationId) ?? new Map<string, Share>();
    const share = shares.get(name) ?? new Share(organizationId, name, new Account(this.account));
    this.organizations.set(organizationId, shares.set(name, share));
    return share;
  }

  dropIfIdle(share: Share): void {
    const shares = this.organizations.get(share.organizationId);
    if (share.underWay > 0 || share.hasBacklog || shares?.get(share.name) !== share) return;
    shares.delete(share.name);
    if (shares.size === 0) this.organizations.delete(share.organizationId);
  }

  /** How many more runs of this automation may begin now. */
  roomIn(share: Share): number {
    const part = 1 / this.organizations.size / (this.organizations.get(share.organizationId)?.size ?? 1);
    const places = Math.max(LEAST_RUNS, Math.floor(BUSY_RUNS * part));
    // When the processor is the limit, every answer seems slow to come.
    const isFull = share.underWay >= places && this.isSaturated();
    return Math.min(places - share.busy, isFull ? Math.floor(share.vacated) : Infinity, this.fitting(share, part));
  }

  private fitting({ account, bytesPerRun, underWay }: Share, part: number): number {
    const used = this.account.bytes;
    const isLight = bytesPerRun <= 4 * LEAST_RUN_BYTES;
    const least = (isLight ? LEAST_RUNS : used < RUN_MEMORY_BYTES ? 1 : 0) - underWay;
    const ownRoom = used < RUN_MEMORY_BYTES ? ADMIT_BYTES * part - account.bytes : 0;
    return Math.max(least, Math.floor(Math.max(ADMIT_BYTES - used, ownRoom) / bytesPerRun));
  }

  private isSaturated(): boolean {
    const now = performance.now();
    if (now - this.load.since > LOAD_WINDOW_MS) {
      const from = performance.eventLoopUtilization();
      const isSaturated = performance.eventLoopUtilization(from, this.load.from).utilization > SATURATED;
      this.load = { since: now, from, isSaturated };
    }
    return this.load.isSaturated;
  }
}
