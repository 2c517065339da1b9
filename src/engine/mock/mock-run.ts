import type { Json, JsonObject } from '../../common/json.js';
import { LIMITS } from '../../common/limits.js';
import { Refusal } from '../../common/refusal.js';
import { allNodes, type Automation } from '../document/automation.js';
import { parseClock } from '../document/clock.js';
import type { Environment } from '../environment.js';
import { compiling } from '../execution/execute.js';
import { allSteps } from '../execution/inner-steps.js';
import type { StepEntry } from '../execution/journal-entries.js';
import { OPENED_GROWTH, wholeValue } from '../execution/open-values.js';
import { RunState, type StoredRun } from '../execution/run-state.js';
import type { StopReason } from '../execution/suspension.js';
import { notRunRow, readTrace, type TraceRow } from '../execution/trace.js';
import type { SandboxShare } from '../sandbox/sandbox.js';
import { leastBytes } from '../values/fit.js';
import { applyBench, type Bench, benchRefusal, hasStandIn } from './bench.js';
import { withStoredFiles } from './inline-files.js';
import { MemoryFiles } from './mock-files.js';
import { MockHost } from './mock-host.js';
import { type Place, UnstoredRoom } from './unstored-room.js';
import { runUnstored, type UnstoredResult } from './unstored-run.js';

export interface MockRunOptions extends Bench {
  /** A valid document. */
  automation: Automation;
  environment: Environment;
  sandbox: SandboxShare;
  /** Laid over the organization's variables. */
  vars?: JsonObject;
  /** Default `{}`. */
  input?: Json;
  /** The fixed clock: ISO 8601 text or epoch ms. */
  now?: string | number;
  /** Default `LIMITS.mockRunMs`. */
  timeLimitMs?: number;
  signal?: AbortSignal;
  /** Whether large values are whole in the trace and the effects, however long that takes. */
  isWhole?: boolean;
}

export interface MockRunResult extends Omit<UnstoredResult, 'status'> {
  status: 'success' | 'error';
  focus?: { node: string; kind: 'upTo' | 'only'; item?: number };
  unusedMocks?: string[];
}

export interface MockRun {
  /** What a caller is told. */
  result: MockRunResult;
  /** What the record is read from. */
  stored: StoredRun;
}

const room = new UnstoredRoom();

/**
 * Runs a document with every outside call mocked. Throws the `Refusal` BENCH_INVALID for a bad bench, and RATE_LIMITED
 * if other runs take the memory that it needs.
 */
export function mockRun(options: MockRunOptions): Promise<MockRun> {
  return room.during((place) => runAt(place, options));
}

async function runAt(place: Place, options: MockRunOptions): Promise<MockRun> {
  const { automation, environment, sandbox, failures = {}, vars, signal } = options;
  const files = new MemoryFiles((bytes) => place.hold(bytes));
  const given = { input: options.input, mocks: options.mocks, sequences: options.sequences };
  const {
    input = {},
    mocks = {},
    sequences = {},
  } = await withStoredFiles(given, automation, files, (message) =>
    benchRefusal('FILE_INVALID', [], message, 'Give plain text under `text`.'),
  );
  const whole = await compiling(automation).inSlices();
  const { program, pinned } = applyBench(whole, options);
  const journal = place.newJournal();
  for (const id of pinned) {
    const entry: StepEntry = { status: 'ok', at: Date.now(), ms: 0, output: mocks[id] ?? null };
    journal.add(id, JSON.stringify(entry));
  }
  const deadline = performance.now() + (options.timeLimitMs ?? LIMITS.mockRunMs);
  const stopRequested = (): StopReason | undefined => {
    if (signal?.aborted || place.mustGiveWay()) return 'cancelled';
    return performance.now() > deadline ? 'time_limit' : undefined;
  };
  const host = new MockHost({
    environment,
    sandbox,
    journal,
    place,
    mocks,
    sequences,
    failures,
    files,
    vars: async (names) => ({ ...(await environment.vars?.(names)), ...vars }),
    stopRequested,
    now: toEpoch(options.now),
  });
  const { catalog } = environment;
  const { result: ended, stored } = await runUnstored(
    { program, input, host, sandbox, catalog, usage: host.usage },
    journal,
  );
  if (place.wasStopped) throw noRoom();
  const { cutNodes, ...rest } = ended;
  const executed = cutNodes && options.isWhole ? { ...rest, ...readTrace(stored) } : ended;
  if (executed.output !== undefined) {
    place.hold(OPENED_GROWTH * Math.min(leastBytes(executed.output, LIMITS.valueBytes), LIMITS.valueBytes));
    if (place.mustGiveWay()) throw noRoom();
    executed.output = await wholeValue(executed.output, journal);
  }

  const rows = new Map(executed.trace.map((row) => [row.node, row]));
  const trace = allSteps(whole.steps).map((step): TraceRow => {
    const { id } = step;
    const row = rows.get(id);
    if (!row) return { ...notRunRow(whole, step), bench: 'left-out' };
    if (pinned.has(id)) return { ...row, bench: 'pinned' };
    return host.applied.has(id) ? { ...row, bench: Object.hasOwn(failures, id) ? 'failed' : 'mocked' } : row;
  });
  const result: MockRunResult = { ...executed, status: executed.status === 'success' ? 'success' : 'error', trace };
  addFocus(result, options, stored);
  const named = new Set([...allNodes(automation.nodes).map(({ id }) => id), ...Object.keys(failures)]);
  const unusedMocks = [...named].filter((id) => hasStandIn(options, id) && !host.applied.has(id) && !pinned.has(id));
  return { result: unusedMocks.length > 0 ? { ...result, unusedMocks } : result, stored };
}

function noRoom(): Refusal {
  return new Refusal('rate-limited', 'RATE_LIMITED', 'Other mock runs and tests take the memory that this one needs.', {
    hint: 'Wait for data.retryAfterMs, then try again.',
    data: { retryAfterMs: 2000 },
  });
}

function addFocus(result: MockRunResult, { upTo, only, item }: Bench, stored: StoredRun): void {
  const step = stored.program.steps.find(({ id }) => id === (only ?? upTo));
  if (!step) return;
  const state = new RunState(stored);
  const count = state.openingOf(step)?.count;
  if (item !== undefined && count !== undefined && item >= count) {
    const message = `"${step.id}" has ${count} item(s), so there is no item ${item}.`;
    throw benchRefusal('ITEM_OUT_OF_RANGE', ['item'], message, 'Items count from 0.', { node: step.id, item, count });
  }
  result.focus = { node: step.id, kind: only === undefined ? 'upTo' : 'only', ...(item !== undefined && { item }) };
  if (result.status !== 'success') return;
  const output = state.entryOf(step)?.status === 'ok' ? state.outputOf(step) : null;
  result.output = item !== undefined && Array.isArray(output) ? (output[0] ?? null) : output;
}

function toEpoch(now: string | number | undefined): number | undefined {
  if (now === undefined) return undefined;
  const epoch = parseClock(now);
  if (epoch !== undefined) return epoch;
  const hint = 'Give ISO 8601 text, such as 2026-03-01T09:00:00Z, or epoch ms.';
  throw benchRefusal('NOW_INVALID', ['now'], '`now` is not a time between 1970 and 2261.', hint);
}
