import { cutTo } from '../../common/cut-to.js';
import type { Json, JsonObject } from '../../common/json.js';
import { isEmptyLinks } from '../catalog/built-in/http.js';
import { isMockFiller } from '../catalog/built-in/pauses.js';
import { diffValues, type ValueChange } from '../diff/value-diff.js';
import type { AutomationTest } from '../document/automation.js';
import type { RunError } from '../execution/execute.js';
import type { Effect } from '../execution/host.js';
import { idsOnPath } from '../execution/step-path.js';
import { withFileValues } from '../mock/inline-files.js';
import type { MockRunResult } from '../mock/mock-run.js';
import type { SchemaIssue } from '../schema/check-value.js';
import type { Mismatches, TestFailure } from './test-failure.js';

type Expectation = NonNullable<AutomationTest['expect']>;
type ExpectedEffect = NonNullable<Expectation['effects']>[number];

const MAX_MISMATCHES = 5;
const MAX_VALUE_LENGTH = 200;
const MAX_EFFECTS_LISTED = 20;
const NODE_STATES = { ok: 'ran', skipped: 'skipped', error: 'failed', not_run: 'not_run' } as const;

/** Every way in which a run misses an expectation. A wrong ending is the only miss, as the others follow from it. */
export function judge(
  run: MockRunResult,
  expect: Expectation | undefined = {},
  wholeEffects: () => Iterable<Effect>,
): TestFailure[] {
  const ending = judgeEnding(run.error, expect.failure);
  if (ending && ending.kind !== 'failure_message') return [ending];
  return [
    ...(ending ? [ending] : []),
    ...judgeOutput('exact', expect.output, run.output),
    ...judgeOutput('includes', expect.outputIncludes, run.output),
    ...(expect.effects ?? []).flatMap(
      (expected, entry) => judgeEffect(expected, entry, run.effects, wholeEffects) ?? [],
    ),
    ...judgeNodes(expect.nodes, run),
  ];
}

function judgeEnding(error: RunError | undefined, expected: Expectation['failure']): TestFailure | undefined {
  if (!error) return expected && { kind: 'run_succeeded', expected };
  const { nodeId: node, message, hint, failure } = error;
  // A test may expect its input to be refused; any other has not begun to test what it means to.
  if (failure?.reason === 'INPUT_REFUSED' && node === undefined && (!expected || expected.node !== undefined)) {
    const issues = failure.params.issues as unknown as SchemaIssue[];
    return {
      kind: 'refused',
      issues: issues.map((issue) => ({ ...issue, path: issue.path ? `input.${issue.path}` : 'input' })),
    };
  }
  if (!expected) {
    const cause = failure && { code: failure.code, reason: failure.reason, params: failure.params, at: failure.at };
    return { kind: 'run_failed', node, message, hint, failure: cause };
  }
  const inner = typeof failure?.params.path === 'string' ? idsOnPath(failure.params.path) : [];
  if (expected.node !== undefined && ![node, ...inner].includes(expected.node)) {
    return { kind: 'failed_elsewhere', expectedNode: expected.node, actualNode: inner.at(-1) ?? node, message };
  }
  if (expected.message === undefined || message.toLowerCase().includes(expected.message.toLowerCase()))
    return undefined;
  return { kind: 'failure_message', expected: expected.message, actual: message, node };
}

function judgeOutput(mode: 'exact' | 'includes', expected: Json | undefined, actual: Json = null): TestFailure[] {
  const found = compare(mode, expected, actual);
  return found.total === 0 ? [] : [{ kind: 'output', mode, ...shorten(found) }];
}

function judgeEffect(
  expected: ExpectedEffect,
  entry: number,
  effects: readonly Effect[],
  wholeEffects: () => Iterable<Effect>,
): TestFailure | undefined {
  const { connector, node, absent } = expected;
  let closest: ({ node: string } & Mismatches) | undefined;
  const readsInput = expected.input !== undefined || expected.inputIncludes !== undefined;
  for (const effect of readsInput ? wholeEffects() : effects) {
    if (effect.connector !== connector || (node !== undefined && !isOf(effect, node))) continue;
    const exact = compare('exact', expected.input, effect.input);
    const partial = compare('includes', expected.inputIncludes, effect.input);
    const total = exact.total + partial.total;
    if (total === 0) return absent ? { kind: 'effect_present', entry, connector, node: effect.node } : undefined;
    if (closest && closest.total <= total) continue;
    closest = { node: effect.node, mismatches: [...exact.mismatches, ...partial.mismatches], total };
  }
  if (absent) return undefined;
  const distinct = new Map(effects.map((effect) => [`${effect.node} ${effect.connector}`, effect]));
  const actual = [...distinct.values()]
    .slice(0, MAX_EFFECTS_LISTED)
    .map((effect) => ({ node: effect.node, connector: effect.connector }));
  return {
    kind: 'effect_missing',
    entry,
    connector,
    node,
    closest: closest && { ...closest, ...shorten(closest) },
    actual,
  };
}

/** An effect is its node's, and also that of each block around that. */
function isOf(effect: Effect, node: string): boolean {
  return effect.node === node || (idsOnPath(effect.in).includes(node) && !effect.node.startsWith(`${node}/`));
}

function judgeNodes(expectedStates: Expectation['nodes'] = {}, { trace }: MockRunResult): TestFailure[] {
  const rows = new Map(trace.map((row) => [row.node, row]));
  return Object.entries(expectedStates).flatMap(([node, expected]): TestFailure[] => {
    const row = rows.get(node);
    const actual = row ? NODE_STATES[row.status] : 'unknown';
    return actual === expected ? [] : [{ kind: 'node_state', node, expected, actual, cause: row?.error ?? row?.note }];
  });
}

function compare(mode: 'exact' | 'includes', expected: Json | undefined, actual: Json): Mismatches {
  if (expected === undefined) return { mismatches: [], total: 0 };
  // A key whose template gave undefined is dropped from the value, and undefined counts as null.
  const options = {
    ignoreAddedKeys: mode === 'includes',
    isOptional: (object: JsonObject, key: string) => isMockFiller(object, key) || isEmptyLinks(object, key),
    absentIsNull: true,
    limit: MAX_MISMATCHES,
  };
  const asWritten = diffValues(expected, actual, options);
  const withFiles = asWritten.total === 0 ? expected : withFileValues(expected);
  const { changes, total } =
    withFiles === expected ? asWritten : diffValues(withFiles, withFileValues(actual), options);
  return { mismatches: changes, total };
}

function shorten({ mismatches, total }: Mismatches): Mismatches {
  return { mismatches: mismatches.slice(0, MAX_MISMATCHES).map(shortenChange), total };
}

function shortenChange(change: ValueChange): ValueChange {
  const { before, after } = change;
  // Two long texts are cut around their first difference, or both would read the same.
  let shared = 0;
  if (typeof before === 'string' && typeof after === 'string') while (before[shared] === after[shared]) shared++;
  const from = shared < MAX_VALUE_LENGTH - 20 ? 0 : shared - MAX_VALUE_LENGTH / 2;
  return {
    ...change,
    ...(before !== undefined && { before: shortenValue(before, from) }),
    ...(after !== undefined && { after: shortenValue(after, from) }),
  };
}

function shortenValue(value: Json, from: number): Json {
  const whole = typeof value === 'string' ? value : JSON.stringify(value);
  const text = from > 0 ? `…${whole.slice(from)}` : whole;
  if (text.length <= MAX_VALUE_LENGTH) return from > 0 ? text.toWellFormed() : value;
  return cutTo(text, MAX_VALUE_LENGTH);
}
