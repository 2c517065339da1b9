import type { Json } from '../../common/json.js';
import { merged } from '../../common/merged.js';
import type { Effect } from './host.js';
import { AGENT_PARTS, callKey, type CallState, KEYS, type OutcomeEntry, type ToolResult } from './journal-entries.js';
import type { Execution, RunState } from './run-state.js';
import type { Step } from './step.js';

type Whereabouts = Pick<Effect, 'item' | 'pass' | 'in'>;

export const TOOK_EFFECT = 'The server received the request, so it may have taken effect.';

/** Whether an HTTP status says that the server did not act. */
export function isRefusalStatus(status: number): boolean {
  return (status >= 400 && status < 500) || status === 501 || status === 503;
}

/** The finished model calls of a step or in its block, and each write that took effect or may have, however it ended. */
export function effectsOf(
  state: RunState,
  step: Step,
  executions: Execution[],
  items: Json[] | undefined = state.itemsOf(step),
  options: { withKept?: boolean } = {},
): Effect[] {
  return executions.flatMap((execution): Effect[] => {
    if (execution.outcome?.isKept && !options.withKept) return [];
    if (step.block) {
      const frame = state.inside(step, execution, items);
      return frame
        .reachedSteps()
        .flatMap((own) => (own.code ? [] : effectsOf(frame, own, frame.executionsOf(own), undefined, options)));
    }
    const { item, pass, sent, outcome } = execution;
    const key = callKey(state.pathOf(step), execution);
    const position = positionOf({ item, pass, in: state.place });
    const own = (): Effect => {
      const whole = state.inputOf(step, execution, items) ?? null;
      const input = state.abridged ? state.abridged.shorten(key, whole) : whole;
      if (input !== whole) state.cutNodes.add(step.id);
      return { node: step.id, connector: step.type, input, ...position };
    };
    const inner = within({ node: step.id, ...position }, outcome?.effects ?? toolEffects(state, key));
    const isOk = outcome?.status === 'ok';
    if (sent?.effect && (isOk || wasJudged(outcome))) return [...inner, own()];
    if (isOk && (outcome.listsUnknown || !outcome.effects)) return inner;
    const call = state.read(KEYS.state(key)) ?? {};
    if (call.childId) return [standIn(own(), call.childId, outcome?.effects)];
    return sent?.effect ? [...inner, ...unfinished(own, call, hasActed(outcome))] : inner;
  });
}

/** A child's or an agent's effects, as those of the call that caused them. */
export function within(call: Pick<Effect, 'node'> & Whereabouts, effects: Effect[]): Effect[] {
  const { node } = call;
  const key = callKey(call.in ? `${call.in}.${node}` : node, call);
  const position = positionOf(call);
  return effects.map((effect) => {
    const placed = merged(position, effect);
    placed.node = effect.node ? `${node}/${effect.node}` : node;
    if (effect.in) placed.in = `${key}/${effect.in}`;
    return placed;
  });
}

function positionOf({ item, pass, in: place }: Whereabouts): Whereabouts {
  const position: Whereabouts = {};
  if (item !== undefined) position.item = item;
  if (pass !== undefined) position.pass = pass;
  if (place) position.in = place;
  return position;
}

/** What a call reports in the place of its child's effects, if those are many. */
export function effectsInChild(runId: string): Effect {
  return standIn({ node: '', connector: 'subautomation', input: null }, runId);
}

function standIn(call: Effect, runId: string, reported?: Effect[]): Effect {
  return { ...call, outcome: 'unknown', child: { runId, reported } };
}

/** The effect of a write that did not end well, if it has one. */
function unfinished(effect: () => Effect, call: CallState, isAnswered: boolean): Effect[] {
  if (call.done) return [effect()];
  const mayHaveActed = isAnswered || call.sent || call.mayHaveActed || call.waits?.some(isDoubt);
  return mayHaveActed ? [{ ...effect(), outcome: 'unknown' }] : [];
}

function isDoubt({ kind }: { kind: string }): boolean {
  return kind === 'in_doubt';
}

/** `failWhen` is tested on an answer, so the call was carried out. */
function wasJudged(outcome: OutcomeEntry | undefined): boolean {
  if (outcome?.status !== 'failed') return false;
  return outcome.failure.reason === 'FAIL_WHEN' || outcome.failure.params.field === 'failWhen';
}

function hasActed(outcome: OutcomeEntry | undefined): boolean {
  if (outcome?.status !== 'failed') return false;
  return showsAction({ reason: outcome.failure.reason, text: outcome.failure.hint ?? '', meta: outcome.meta });
}

/** Older journals have no `mayHaveActed`, but the failure itself can show it. */
function showsAction({ reason, text, meta }: ToolResult): boolean {
  const isAnswered = typeof meta?.status === 'number' && !isRefusalStatus(meta.status);
  return isAnswered || reason === 'MCP_OUTPUT_INVALID' || text.includes(TOOK_EFFECT);
}

/** An agent journals what its tools did as each ends. The calls that failed or have not ended follow those. */
function toolEffects(state: RunState, key: string): Effect[] {
  const effects: Effect[] = [];
  for (let effect; (effect = state.read(KEYS.effect(key, effects.length)));) effects.push(effect);
  for (let number = 1; ; number++) {
    const turn = state.read(KEYS.result(AGENT_PARTS.turn(key, number)));
    if (!turn) return effects;
    for (const [index, { input }] of turn.message.toolCalls.entries()) {
      const part = AGENT_PARTS.toolCall(key, number, index);
      const [call, ending] = [state.read(KEYS.state(part)), state.read(KEYS.result(part))];
      if (!call?.tool || (ending && !ending.reason)) continue;
      const effect = { node: call.tool.alias, connector: turn.toolIds[index] as string, input };
      if (call.childId && !ending) effects.push(standIn(effect, call.childId));
      else if (call.tool.isWrite) effects.push(...unfinished(() => effect, call, !!ending && showsAction(ending)));
    }
  }
}
