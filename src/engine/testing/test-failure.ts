import type { Json } from '../../common/json.js';
import type { ValueChange } from '../diff/value-diff.js';
import type { Failure } from '../execution/failure.js';

/** Where a value misses its expectation. `before` is what was expected. */
export interface Mismatches {
  mismatches: ValueChange[];
  total: number;
}

type NodeState = 'ran' | 'skipped' | 'failed' | 'not_run';

export type TestFailure =
  | { kind: 'refused'; issues: { path: string; message: string }[] }
  | {
      kind: 'run_failed';
      node?: string;
      message: string;
      hint?: string;
      failure?: Pick<Failure, 'code' | 'reason' | 'params' | 'at'>;
    }
  | { kind: 'run_succeeded'; expected: { node?: string; message?: string } }
  | { kind: 'failed_elsewhere'; expectedNode: string; actualNode?: string; message: string }
  | { kind: 'failure_message'; expected: string; actual: string; node?: string }
  | ({ kind: 'output'; mode: 'exact' | 'includes' } & Mismatches)
  | {
      kind: 'effect_missing';
      /** Its index in `expect.effects`. */
      entry: number;
      connector: string;
      node?: string;
      closest?: { node: string } & Mismatches;
      actual: { node: string; connector: string }[];
    }
  | { kind: 'effect_present'; entry: number; connector: string; node: string }
  | { kind: 'node_state'; node: string; expected: NodeState; actual: NodeState | 'unknown'; cause?: string }
  | { kind: 'timeout'; limitMs: number };

function show(value: Json | undefined): string {
  return value === undefined ? 'nothing' : JSON.stringify(value);
}

function describeMismatches({ mismatches, total }: Mismatches): string {
  const listed = mismatches.map(({ pointer, before, after }) => {
    return `${pointer && `at ${pointer} `}expected ${show(before)}, got ${show(after)}`;
  });
  return [...listed, ...(total > listed.length ? [`and ${total - listed.length} more`] : [])].join('; ');
}

function atNode(node: string | undefined): string {
  return node === undefined ? '' : ` at ${node}`;
}

/** One sentence on what went wrong. */
export function describeFailure(failure: TestFailure): string {
  switch (failure.kind) {
    case 'refused':
      return `The test cannot run: ${failure.issues.map(({ path, message }) => `${path}: ${message}`).join('; ')}`;
    case 'run_failed':
      return `The run failed${atNode(failure.node)}: ${failure.message}`;
    case 'run_succeeded':
      return `The run succeeded, but should have failed${atNode(failure.expected.node)}.`;
    case 'failed_elsewhere':
      return `The run should have failed at ${failure.expectedNode}, but failed${atNode(failure.actualNode) || ' outside the nodes'}: ${failure.message}`;
    case 'failure_message':
      return `The failure should mention ${show(failure.expected)}, but reads: ${failure.actual}`;
    case 'output':
      return `The output differs: ${describeMismatches(failure)}.`;
    case 'effect_missing': {
      const { connector, node, closest, actual } = failure;
      if (closest) return `The ${connector} effect of ${closest.node} differs: ${describeMismatches(closest)}.`;
      const others = actual.map((effect) => `${effect.connector} at ${effect.node}`).join(', ');
      return `No ${connector} effect occurred${atNode(node)}. The run had ${others || 'no effects'}.`;
    }
    case 'effect_present':
      return `A ${failure.connector} effect occurred at ${failure.node}, but should be absent.`;
    case 'node_state':
      if (failure.actual === 'unknown') return `There is no node ${failure.node}.`;
      return `Node ${failure.node} should end as ${failure.expected}, but ended as ${failure.actual}. ${failure.cause ?? ''}`.trimEnd();
    case 'timeout':
      return `The test was stopped after ${failure.limitMs} ms.`;
  }
}
