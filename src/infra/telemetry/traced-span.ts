import { type SpanContext, SpanKind } from '@opentelemetry/api';
import type { SpanSender } from './span-sender.js';
import type { EndedSpan, OpenSpan, SpanAttributes, SpanEnd, TraceHeaders } from './tracing.js';

/** The SDK's own span takes longer to start and end than a small step takes to run. */
export class TracedSpan implements OpenSpan {
  private readonly traceState: string | undefined;

  constructor(
    private readonly sender: SpanSender,
    private readonly context: SpanContext,
    private readonly parentId: string | undefined,
    private readonly name: string,
    private readonly kind: SpanKind,
    private readonly startMs: number,
    private readonly attributes: SpanAttributes | undefined,
  ) {
    this.traceState = context.traceState?.serialize();
  }

  get isRecorded(): boolean {
    return this.context.traceFlags === 1;
  }

  headers(spanId: string = this.context.spanId): TraceHeaders {
    const { traceId, traceFlags } = this.context;
    const traceparent = `00-${traceId}-${spanId}-0${traceFlags}`;
    return this.traceState ? { traceparent, tracestate: this.traceState } : { traceparent };
  }

  addEnded({ name, spanId, parentId = this.context.spanId, startMs, ms, errorType, attributes }: EndedSpan): void {
    if (!this.isRecorded) return;
    const { context, traceState = '' } = this;
    const kind = SpanKind.INTERNAL;
    this.sender.add([context.traceId, traceState, spanId, parentId, name, kind, startMs, ms, errorType, attributes]);
  }

  end({ name = this.name, attributes, errorType }: SpanEnd = {}): void {
    if (!this.isRecorded) return;
    const { context, traceState = '', parentId = '', kind, startMs } = this;
    const { traceId, spanId } = context;
    const ms = Date.now() - startMs;
    this.sender.add([
      traceId,
      traceState,
      spanId,
      parentId,
      name,
      kind,
      startMs,
      ms,
      errorType,
      this.attributes,
      attributes,
    ]);
  }
}
