import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import { Config } from '../config/config.js';
import { log } from '../telemetry/log.js';

interface Chore {
  intervalMs: number;
  name: string;
  work(): Promise<unknown>;
}

/** Chores that every worker repeats. Workers do not coordinate, so each chore must be safe to run twice at once. */
@Injectable()
export class Upkeep implements OnModuleDestroy {
  private readonly chores: Chore[] = [];
  private readonly stopped = new AbortController();
  private loops: Promise<void>[] = [];

  constructor(private readonly config: Config) {}

  /** Runs at start, and then `intervalMs` after each end. */
  every(intervalMs: number, name: string, work: () => Promise<unknown>): void {
    this.chores.push({ intervalMs, name, work });
  }

  start(): void {
    if (this.config.takesJobs) this.loops = this.chores.map((chore) => this.repeat(chore));
  }

  async onModuleDestroy(): Promise<void> {
    this.stopped.abort();
    await Promise.all(this.loops);
  }

  private async repeat(chore: Chore): Promise<void> {
    const signal = AbortSignal.any([this.stopped.signal]);
    let failing = false;
    while (!signal.aborted) {
      try {
        await chore.work();
        failing = false;
      } catch (err) {
        if (!failing) log.warn({ err, chore: chore.name }, 'A chore failed and will be tried again');
        failing = true;
      }
      await sleep(chore.intervalMs, undefined, { signal }).catch(() => undefined);
    }
  }
}
