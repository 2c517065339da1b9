import { randomUUID } from 'node:crypto';
import { ROOT_CONTEXT, type SpanContext, SpanKind, TraceFlags } from '@opentelemetry/api';
import { getNumberFromEnv, getStringFromEnv, parseTraceParent, TraceState } from '@opentelemetry/core';
import { SamplingDecision, TraceIdRatioBasedSampler } from '@opentelemetry/sdk-trace-base';
import type { Variables } from '../config/environment.js';
import { StartError } from '../start-error.js';
import { SpanSender } from './span-sender.js';
import { TracedSpan } from './traced-span.js';
import type { OpenSpan, SpanStart, Tracer } from './tracing.js';

const KINDS = { server: SpanKind.SERVER, client: SpanKind.CLIENT, internal: SpanKind.INTERNAL };
const PROTOCOLS = new Set(['http/protobuf', 'http/json']);
const SAMPLER = /^(parentbased_)?(always_on|always_off|traceidratio)$/;

/** Starts spans, and decides which are recorded. */
export class OtlpTracer implements Tracer {
  private readonly sender: SpanSender;
  private readonly isSampled = readSampler();

  constructor(env: Variables) {
    const protocol = env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL ?? env.OTEL_EXPORTER_OTLP_PROTOCOL;
    if (!PROTOCOLS.has(protocol) || (env.OTEL_TRACES_EXPORTER ?? 'otlp') !== 'otlp') {
      throw new StartError('Check the OTEL_* variables: the exporter must be otlp, by http/protobuf or http/json.');
    }
    this.sender = new SpanSender(protocol);
  }

  start({ name, kind, parent: sent, ids, startMs = Date.now(), attributes }: SpanStart): OpenSpan {
    const parent = readParent(sent);
    const traceId = parent?.traceId ?? ids?.traceId ?? randomUUID().replaceAll('-', '');
    const context = {
      traceId,
      spanId: ids?.spanId ?? randomSpanId(),
      traceFlags: Number(this.isSampled(traceId, parent)),
      traceState: parent?.traceState,
    };
    return new TracedSpan(this.sender, context, parent?.spanId, name, KINDS[kind ?? 'internal'], startMs, attributes);
  }

  close(): Promise<void> {
    return this.sender.close();
  }
}

function randomSpanId(): string {
  const uuid = randomUUID();
  return uuid.slice(0, 8) + uuid.slice(-8);
}

function readParent(sent: SpanStart['parent']): SpanContext | undefined {
  const parent = typeof sent?.traceparent === 'string' ? parseTraceParent(sent.traceparent) : null;
  if (parent && typeof sent?.tracestate === 'string') parent.traceState = new TraceState(sent.tracestate);
  return parent ?? undefined;
}

/** The SDK reads these two variables only for spans of its own. */
function readSampler(): (traceId: string, parent?: SpanContext) => boolean {
  const [, followsParent, rule] =
    SAMPLER.exec(getStringFromEnv('OTEL_TRACES_SAMPLER') ?? 'parentbased_always_on') ?? [];
  if (!rule)
    throw new StartError(
      'Check OTEL_TRACES_SAMPLER: it must be always_on, always_off or traceidratio, or one of them after parentbased_.',
    );
  const ratio =
    rule === 'traceidratio' ? (getNumberFromEnv('OTEL_TRACES_SAMPLER_ARG') ?? 1) : Number(rule === 'always_on');
  const root = new TraceIdRatioBasedSampler(ratio);
  return (traceId, parent) =>
    followsParent && parent
      ? (parent.traceFlags & TraceFlags.SAMPLED) !== 0
      : ratio === 1 || root.shouldSample(ROOT_CONTEXT, traceId).decision === SamplingDecision.RECORD_AND_SAMPLED;
}
