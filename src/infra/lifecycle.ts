import { setMaxListeners } from 'node:events';
import { Injectable } from '@nestjs/common';

@Injectable()
export class Lifecycle {
  private readonly controller = new AbortController();
  /** Aborted when the process begins to stop: long waits answer now, and runs go back to the queue. */
  readonly stopping: AbortSignal = this.controller.signal;

  constructor() {
    setMaxListeners(0, this.stopping);
  }

  beginStop(): void {
    this.controller.abort();
  }
}
