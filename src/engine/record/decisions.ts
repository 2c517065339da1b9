import type { Execution } from '../execution/run-state.js';
import type { Step } from '../execution/step.js';
import type { Explanation } from './explain.js';
import type { RecordReader } from './record-reader.js';
import { startOf, summarize, type Summary } from './value-views.js';

interface Evaluated {
  value?: Summary;
  source: string;
  explanation: Explanation[];
}

export type Decision = { at: number } & (
  | ({ kind: 'when'; result: boolean } & Evaluated)
  | ({ kind: 'forEach'; count: number } & Evaluated)
  | ({ kind: 'repeatUntil'; pass: number; result: boolean; capped: boolean } & Evaluated)
  | ({ kind: 'failWhen'; result: boolean } & Evaluated)
  | { kind: 'else'; partner: string; partnerSkippedByWhen: boolean; result: boolean }
  | { kind: 'upstream'; skipped: string[] }
  | { kind: 'onError'; policy: 'fail' | 'continue' }
);

type DecidingField = 'when' | 'forEach' | 'failWhen' | 'repeatUntil';

const MAX_PASSES = 100;

/** What decided whether a step ran, in the order in which it was decided. */
export function stepDecisions(reader: RecordReader, step: Step): Decision[] {
  const entry = reader.state.entryOf(step);
  const opening = reader.state.openingOf(step);
  if (!opening || !reader.isReached(step)) return [];
  const { at, when, count } = opening;
  if (entry?.skip?.reason === 'upstream') return [{ kind: 'upstream', at, skipped: entry.skip.via ?? [] }];
  const decisions: Decision[] = [];
  if (step.elseOf !== undefined) {
    const result = entry?.skip?.reason !== 'else';
    decisions.push({ kind: 'else', at, partner: step.elseOf, partnerSkippedByWhen: result, result });
  }
  if (when !== undefined) decisions.push({ kind: 'when', at, result: when, ...evaluated(reader, step, 'when') });
  if (count !== undefined) {
    const value = summarize(reader.mask, reader.state.listOf(step));
    decisions.push({ kind: 'forEach', at, count, ...evaluated(reader, step, 'forEach'), value });
  }
  if (!step.forEach) decisions.push(...passDecisions(reader, step, reader.executionsOf(step)));
  if (entry?.failure) {
    decisions.push({ kind: 'onError', at: endOf(entry), policy: step.toleratesFailure ? 'continue' : 'fail' });
  }
  return decisions;
}

/** What was decided after the passes of one item, or of a step without items. */
export function passDecisions(reader: RecordReader, step: Step, executions: Execution[]): Decision[] {
  const last = executions.at(-1);
  return [...repeatDecisions(reader, step, executions), ...(last ? failWhenDecisions(reader, step, last) : [])];
}

function failWhenDecisions(reader: RecordReader, step: Step, execution: Execution): Decision[] {
  const { outcome } = execution;
  if (!step.failWhen || !outcome) return [];
  const decision = { kind: 'failWhen', at: outcome.at } as const;
  if (outcome.status === 'ok')
    return [{ ...decision, result: false, ...evaluated(reader, step, 'failWhen', execution) }];
  const { reason, params } = outcome.failure;
  // A block also passes on the reason of a step inside it.
  if (reason !== 'FAIL_WHEN' || params.path !== undefined) return [];
  return [{ ...decision, result: true, source: sourceOf(reader, step, 'failWhen'), explanation: [] }];
}

function repeatDecisions(reader: RecordReader, step: Step, executions: Execution[]): Decision[] {
  return executions.slice(-MAX_PASSES).flatMap((execution): Decision[] => {
    const { pass = 0, until: result, outcome } = execution;
    if (result === undefined) return [];
    const at = outcome?.at ?? reader.state.openingOf(step)?.at ?? 0;
    const capped = !result && pass + 1 === step.repeat?.max;
    return [{ kind: 'repeatUntil', at, pass, result, capped, ...evaluated(reader, step, 'repeatUntil', execution) }];
  });
}

export function endOf({ at, ms }: { at: number; ms: number }): number {
  return at + Math.round(ms);
}

function evaluated(reader: RecordReader, step: Step, field: DecidingField, execution?: Execution): Evaluated {
  const source = reader.run.program.plan.byId.get(step.id)?.[field]?.template;
  const explanation = reader.explainField(step, field, execution);
  const [whole] = explanation;
  const isWhole = whole?.range.join() === source?.single?.range.join();
  return { value: isWhole ? whole?.value : undefined, source: sourceOf(reader, step, field), explanation };
}

function sourceOf({ run }: RecordReader, { id }: Step, field: DecidingField): string {
  return startOf(run.program.plan.byId.get(id)?.[field]?.template.text ?? '', 1000);
}
