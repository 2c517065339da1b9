import { fromPointer } from '../../common/json.js';
import { LIMITS } from '../../common/limits.js';
import { Refusal } from '../../common/refusal.js';
import type { Automation } from '../document/automation.js';
import type { Issue } from '../document/issue.js';
import type { Environment } from '../environment.js';
import type { Effect } from '../execution/host.js';
import { RunState } from '../execution/run-state.js';
import { readEffects } from '../execution/trace.js';
import { mockRun } from '../mock/mock-run.js';
import { pathOf, type RecordedRun } from '../record/record.js';
import type { SandboxShare } from '../sandbox/sandbox.js';
import { judge } from './judge.js';
import { DetailBudget, type RunDetail, type TestDetail } from './run-detail.js';
import { type SelectedTest, selectTests } from './select-tests.js';
import { describeFailure, type TestFailure } from './test-failure.js';

export interface TestOptions {
  /** A valid document. */
  automation: Automation;
  environment: Environment;
  sandbox: SandboxShare;
  /** Names of the tests to run. Default: all. */
  tests?: readonly string[];
  detail?: readonly TestDetail[];
  /** The saved version, which a step record names. Default 0, for a draft. */
  version?: number;
  signal?: AbortSignal;
  testMs?: number;
  suiteMs?: number;
}

export interface TestResult {
  name: string;
  index: number;
  pass: boolean;
  ms: number;
  /** The first failure, in words. */
  message?: string;
  failures?: TestFailure[];
  path?: { id: string };
  unusedMocks?: string[];
  run?: RunDetail;
  detailOmitted?: true;
}

export interface TestReport {
  passed: number;
  failed: number;
  results: TestResult[];
  /** Tests that the suite had no time for. They count as failed. */
  notRun?: string[];
}

export interface TestOutcome {
  report: TestReport;
  /** Every test of the document ran to its end, so the report may be recorded as a version's verdict. */
  isWholeSuite: boolean;
}

/** Runs a document's tests in order. Throws the `Refusal` INVALID_PARAMS for a name that picks no single test. */
export async function runTests(options: TestOptions): Promise<TestOutcome> {
  const { automation, tests, detail = [], signal, testMs = LIMITS.testMs, suiteMs = LIMITS.suiteMs } = options;
  const selected = selectTests(automation, tests);
  const details = new DetailBudget(detail);
  const deadline = performance.now() + suiteMs;
  const results: TestResult[] = [];
  for (const test of selected) {
    const timeLimitMs = Math.min(testMs, deadline - performance.now());
    if (timeLimitMs <= 0 || signal?.aborted) break;
    const result = await runTest(test, options, timeLimitMs, details);
    // A test that the end of the suite cut short has not shown itself to be too slow.
    if (result.failures?.[0]?.kind === 'timeout' && (timeLimitMs < testMs || signal?.aborted)) break;
    results.push(result);
  }
  const passed = results.filter(({ pass }) => pass).length;
  const report: TestReport = { passed, failed: selected.length - passed, results };
  if (results.length < selected.length) report.notRun = selected.slice(results.length).map(({ test }) => test.name);
  return { report, isWholeSuite: results.length === (automation.tests?.length ?? 0) };
}

async function runTest(
  { test, index }: SelectedTest,
  { automation, environment, sandbox, signal, version = 0 }: TestOptions,
  timeLimitMs: number,
  details: DetailBudget,
): Promise<TestResult> {
  const { name, input, mocks, sequences, vars, failures, now, expect } = test;
  const startedAt = Date.now();
  const verdict = (misses: TestFailure[]): TestResult => {
    const result = { name, index, pass: misses.length === 0, ms: Date.now() - startedAt };
    return misses[0] ? { ...result, message: describeFailure(misses[0]), failures: misses } : result;
  };
  try {
    const bench = { input, mocks, sequences, vars, failures, now, timeLimitMs, signal };
    const { result, stored } = await mockRun({ automation, environment, sandbox, ...bench });
    const { output, error, stoppedBy, unusedMocks } = result;
    const run: RecordedRun = {
      ...stored,
      runId: `test-${index}`,
      version,
      mode: 'mock',
      status: error ? 'failed' : 'success',
      startedAt,
      finishedAt: Date.now(),
      output,
      error,
    };
    const wholeEffects = (): Iterable<Effect> => (result.cutNodes ? readEffects(stored) : result.effects);
    const { id } = pathOf(new RunState({ ...stored, open: undefined }), error);
    return {
      ...verdict(stoppedBy ? [{ kind: 'timeout', limitMs: timeLimitMs }] : judge(result, expect, wholeEffects)),
      ...(id !== '' && { path: { id } }),
      ...(unusedMocks && { unusedMocks }),
      ...details.describe(result, run, wholeEffects),
    };
  } catch (error) {
    if (!(error instanceof Refusal) || error.code !== 'BENCH_INVALID') throw error;
    const { at, message } = (error.details.data as { issue: Issue }).issue;
    return verdict([{ kind: 'refused', issues: [{ path: fromPointer(at.pointer).slice(1).join('.'), message }] }]);
  }
}
