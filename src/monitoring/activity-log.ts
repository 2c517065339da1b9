import { Injectable } from '@nestjs/common';
import type { Level } from 'pino';
import { log } from '../infra/telemetry/log.js';
import { NO_ROUTE, observations } from '../infra/telemetry/observations.js';

const SLOW_MS = 5000;
/** Anyone can cause a refusal, so a flood of them must not fill the disk. */
const LINES_PER_SECOND = 100;

/** A line for each refused or slow request and each failed run, and for all the others at the debug level. */
@Injectable()
export class ActivityLog {
  private linesThisSecond = 0;

  constructor() {
    observations.on('request', ({ isStream, ...request }) => {
      // Every start and stop turns health probes away before they reach a route.
      const isExpected = request.code === 'NOT_READY' && request.route === NO_ROUTE;
      if (request.code && !isExpected) {
        this.write(request.status >= 500 ? 'warn' : 'info', request, 'A request was refused');
      } else if (request.ms >= SLOW_MS && !isStream) this.write('info', request, 'A request was slow');
      else this.write('debug', request, 'A request ended');
    });
    observations.on('tool', (call) => {
      if (call.code) this.write('info', call, 'A tool call was refused');
      else if (call.ms >= SLOW_MS) this.write('info', call, 'A tool call was slow');
      else this.write('debug', call, 'A tool call was answered');
    });
    observations.on('run', (run) => {
      if (run.status === 'failed' || run.status === 'quarantined') log.warn(rounded(run), 'A run failed');
      else this.write('debug', run, 'A worker let go of a run');
    });
  }

  private write(level: Level, fields: { ms: number }, message: string): void {
    if (log.isLevelEnabled(level) && (log.level === 'debug' || this.hasRoom())) log[level](rounded(fields), message);
  }

  private hasRoom(): boolean {
    if (this.linesThisSecond === 0) setTimeout(() => this.endSecond(), 1000).unref();
    return ++this.linesThisSecond <= LINES_PER_SECOND;
  }

  private endSecond(): void {
    const lines = this.linesThisSecond - LINES_PER_SECOND;
    if (lines > 0) log.warn({ lines }, 'Lines about requests were left out');
    this.linesThisSecond = 0;
  }
}

function rounded(fields: { ms: number }): object {
  return { ...fields, ms: Math.round(fields.ms) };
}
