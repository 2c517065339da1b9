import type { JsonObject } from '../../common/json.js';
import { LIMITS } from '../../common/limits.js';
import type { Catalog } from '../catalog/action.js';
import { checkValue, describeIssues } from '../schema/check-value.js';
import { schemaToCheck } from '../schema/excerpt-schema.js';
import { findUnfit, jsonBytes } from '../values/fit.js';
import type { Failure } from './failure.js';
import type { CallOutcome } from './host.js';
import { nodeFailure, unfitFailure } from './step-failures.js';
import type { Step } from './step.js';

export type StepEffect = 'none' | 'read' | 'write' | 'pause' | 'llm' | 'agent' | 'child';

const CORE_EFFECTS = new Map<string, StepEffect>([
  ['transform', 'none'],
  ['block', 'none'],
  ['llm', 'llm'],
  ['agent', 'agent'],
  ['subautomation', 'child'],
]);

const GRAVEST_FIRST: StepEffect[] = ['write', 'child', 'agent', 'pause', 'llm', 'read'];

/** An action that the catalog no longer knows counts as a write, and a block as the gravest of its steps. */
export function effectOf({ type, block }: Pick<Step, 'type' | 'block'>, catalog: Catalog): StepEffect {
  const inner = block?.steps.map((step) => effectOf(step, catalog));
  if (inner) return GRAVEST_FIRST.find((effect) => inner.includes(effect)) ?? 'none';
  return CORE_EFFECTS.get(type) ?? catalog.action(type)?.effect ?? 'write';
}

/** Whether a call wrote, or may have. A block's own steps tell that of it. */
export function mayHaveWritten(step: Step, outcome: CallOutcome, catalog: Catalog): boolean {
  if (outcome.effects?.some(({ connector }) => connector !== 'llm')) return true;
  if (outcome.status === 'failed') return outcome.failure.params.mayHaveArrived === true;
  return !step.block && effectOf(step, catalog) === 'write';
}

/** Why a resolved input may not be sent, if so. */
export function refuseInput(step: Step, input: JsonObject, catalog: Catalog): Failure | undefined {
  const { at } = step.input;
  if (step.type === 'agent' && jsonBytes(input.input) > LIMITS.agentInputBytes) {
    return nodeFailure('AGENT_FAILED', `An agent's input may hold at most ${LIMITS.agentInputBytes / 2 ** 20} MiB.`, {
      at,
    });
  }
  if (CORE_EFFECTS.has(step.type)) return undefined;
  const action = catalog.action(step.type);
  if (!action) {
    return nodeFailure('CONNECTOR_FAILED', `The action ${step.type} is not available.`, {
      code: 'connector_error',
      hint: 'Its MCP server or its API may have been removed.',
      at: { pointer: `${step.pointer}/type` },
    });
  }
  const issues = checkValue(schemaToCheck(input, action.inputSchema, action.isImported), input);
  if (issues.length === 0) return undefined;
  return nodeFailure('CONNECTOR_INPUT_REFUSED', `The input does not fit ${step.type}: ${describeIssues(issues)}.`, {
    code: 'connector_error',
    params: { issues: issues.map(({ path, message }) => ({ path, message })) },
    hint: "Compare the node's resolved input with the action's schema, which search_catalog gives.",
    at,
  });
}

/** Turns an answer that cannot be passed on into a failure, and gives a failure its place. */
export function checkOutcome(step: Step, outcome: CallOutcome): CallOutcome {
  const at = { pointer: step.pointer };
  if (outcome.status === 'failed') return { ...outcome, failure: { at, ...outcome.failure } };
  const unfit = findUnfit(outcome.output);
  return unfit ? asFailed(outcome, unfitFailure('CONNECTOR_FAILED', 'The answer', unfit, at)) : outcome;
}

/** It keeps all that the outcome tells but its output. */
export function asFailed(outcome: CallOutcome, failure: Failure): CallOutcome {
  const { output: _output, ...details } = { output: null, ...outcome };
  return { ...details, status: 'failed', failure };
}
