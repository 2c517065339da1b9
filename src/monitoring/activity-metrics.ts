import { Counter, Histogram, type Registry } from 'prom-client';
import { observations } from '../infra/telemetry/observations.js';

const buckets = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300];

/** What this process does. Every label has few values: none names an organization, an automation or a run. */
export function countActivity(registry: Registry): void {
  const registers = [registry];
  const histogram = (name: string, help: string, labelNames: string[] = []): Histogram =>
    new Histogram({ name, help, labelNames, buckets, registers });

  const requests = histogram('tale_http_request_seconds', 'Time to answer a request.', ['method', 'route', 'status']);
  observations.on('request', ({ method, route, status, ms, isStream }) => {
    if (!isStream) requests.observe({ method, route, status }, ms / 1000);
  });

  const tools = histogram('tale_tool_call_seconds', 'Time to answer an MCP tool call.', ['tool', 'outcome']);
  observations.on('tool', ({ tool, code, ms }) => tools.observe({ tool, outcome: code ? 'refused' : 'ok' }, ms / 1000));

  const queued = histogram('tale_run_queue_seconds', 'Time from the start of a run until a worker first took it.');
  const held = histogram('tale_run_work_seconds', 'Time that a worker held a run, until it ended or waited.');
  const released = new Counter({
    name: 'tale_run_releases_total',
    help: 'Runs that this worker let go of, by the status that it left them in.',
    labelNames: ['mode', 'status'],
    registers,
  });
  observations.on('run', ({ mode, status, ms, queuedMs }) => {
    if (queuedMs !== undefined) queued.observe(queuedMs / 1000);
    held.observe(ms / 1000);
    released.inc({ mode, status });
  });
}
