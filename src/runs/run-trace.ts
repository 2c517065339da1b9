import { crc32 } from 'node:zlib';
import type { StepObserver, StepOutline } from '../engine/execution/host.js';
import { timeOfId } from '../infra/ids.js';
import { type OpenSpan, type TraceHeaders, tracer } from '../infra/telemetry/tracing.js';
import type { Run, RunEnding } from './run.js';

/** What follows a step's path in the key of one of its calls: an item or a pass, and an agent's turn. */
const CALL_OF_STEP = /(\[[^[]*\])?(\/.*)?$/;
const STEP_IN_BLOCK = /(\[[^[]*\])?\.[^.]*$/;

/** A run's spans. Their ids follow from the run's, so each worker that holds it adds to the same trace. */
export class RunTrace implements StepObserver {
  private constructor(
    private readonly runId: string,
    private readonly span: OpenSpan,
  ) {}

  static of(run: Run): RunTrace | undefined {
    if (!tracer) return undefined;
    const span = tracer.start({
      name: `run ${run.name}`,
      parent: run.trace,
      ids: { traceId: run.id.slice(-32), spanId: run.id.slice(-16) },
      startMs: timeOfId(run.id),
      attributes: {
        'tale.organization.id': run.organizationId,
        'tale.run.id': run.id,
        'tale.run.mode': run.mode,
        'tale.run.started_via': run.startedVia,
        'tale.automation.name': run.name,
        'tale.automation.version': run.version,
      },
    });
    return new RunTrace(run.id, span);
  }

  /** Name the call's step as the parent of whatever the call causes. */
  headersOf(callKey: string): TraceHeaders {
    return this.span.headers(this.spanIdOf(callKey.replace(CALL_OF_STEP, '')));
  }

  stepEnded(path: string, { id, type }: { id: string; type: string }, entry: StepOutline): void {
    if (!this.span.isRecorded || entry.status === 'skipped') return;
    this.span.addEnded({
      name: `${type} ${id}`,
      spanId: this.spanIdOf(path),
      parentId: path === id ? undefined : this.spanIdOf(path.replace(STEP_IN_BLOCK, '')),
      startMs: entry.at,
      ms: entry.ms,
      attributes: path === id ? undefined : { 'tale.step.path': path },
      errorType: entry.failure?.reason,
    });
  }

  end({ status, error }: RunEnding): void {
    const errorType = error && (error.failure?.reason ?? status);
    this.span.end({ attributes: { 'tale.run.status': status }, errorType });
  }

  private spanIdOf(path: string): string {
    return this.runId.slice(-8) + crc32(path).toString(16).padStart(8, '0');
  }
}
