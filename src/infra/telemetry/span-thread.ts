// Sends spans by OTLP. The SDK reads the other OTEL_* variables itself: headers, batching and the resource.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { type Attributes, SpanStatusCode, TraceFlags } from '@opentelemetry/api';
import { getNumberFromEnv, millisToHrTime, setGlobalErrorHandler, TraceState } from '@opentelemetry/core';
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BatchSpanProcessor, type ReadableSpan } from '@opentelemetry/sdk-trace-base';
import { PACKAGE_VERSION } from '../package.js';
import type { SpanRow } from './span-sender.js';

/** The SDK's 2,048 are a tenth of a second of a busy worker's steps. */
const QUEUED_SPANS = 32_768;
const NONE: never[] = [];

const port = parentPort as MessagePort;
const exporter = workerData === 'http/json' ? new JsonExporter() : new ProtobufExporter();
const maxQueueSize = getNumberFromEnv('OTEL_BSP_MAX_QUEUE_SIZE') ?? QUEUED_SPANS;
const processor = new BatchSpanProcessor(exporter, { maxQueueSize });
const instrumentationScope = { name: 'tale-mcp', version: PACKAGE_VERSION };
const resource = defaultResource()
  .merge(resourceFromAttributes({ 'service.name': 'tale-mcp', 'service.version': PACKAGE_VERSION }))
  .merge(detectResources({ detectors: [envDetector] }));

// An error of the exporter may quote the collector's answer, so only its kind is told.
setGlobalErrorHandler((error) => port.postMessage(typeof error === 'object' ? (error.code ?? error.name) : undefined));

port.on('message', (rows: string | null) => {
  if (rows === null) void processor.shutdown().then(exit, exit);
  else for (const row of JSON.parse(rows) as SpanRow[]) processor.onEnd(spanOf(row));
});

function exit(): void {
  process.exit();
}

function spanOf([
  traceId,
  state,
  spanId,
  parentId,
  name,
  kind,
  startMs,
  ms,
  errorType,
  ...parts
]: SpanRow): ReadableSpan {
  const traceFlags = TraceFlags.SAMPLED;
  const context = { traceId, spanId, traceFlags, traceState: state ? new TraceState(state) : undefined };
  return {
    name,
    kind,
    spanContext: () => context,
    parentSpanContext: parentId ? { traceId, spanId: parentId, traceFlags } : undefined,
    startTime: millisToHrTime(startMs),
    endTime: millisToHrTime(startMs + ms),
    duration: millisToHrTime(ms),
    ended: true,
    status: { code: errorType ? SpanStatusCode.ERROR : SpanStatusCode.UNSET },
    attributes: Object.assign(errorType ? { 'error.type': errorType } : {}, ...parts) as Attributes,
    links: NONE,
    events: NONE,
    droppedAttributesCount: 0,
    droppedEventsCount: 0,
    droppedLinksCount: 0,
    resource,
    instrumentationScope,
  };
}
