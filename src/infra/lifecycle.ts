import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';

const GRACE_MS = 20_000;

@Injectable()
export class Lifecycle {
  private readonly controller = new AbortController();
  /** Aborted when the process begins to stop: long waits answer now, and runs go back to the queue. */
  readonly stopping: AbortSignal = this.controller.signal;
  private readonly underWay = new Set<Promise<unknown>>();

  constructor() {
    setMaxListeners(0, this.stopping);
  }

  /** The modules stay whole until this work, which must not reject, has ended. */
  awaitBeforeStop(work: Promise<unknown>): void {
    this.underWay.add(work);
    void work.then(() => this.underWay.delete(work));
  }

  /** Resolves when the work under way has ended, or has had its time. */
  async beginStop(): Promise<void> {
    this.controller.abort();
    const timeIsUp = sleep(GRACE_MS, false, { ref: false });
    while (this.underWay.size > 0 && (await Promise.race([Promise.all(this.underWay), timeIsUp])));
  }
}
