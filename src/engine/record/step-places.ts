import { surveyOf, type Totals } from '../execution/block-survey.js';
import { haltsRun } from '../execution/control.js';
import { allSteps } from '../execution/inner-steps.js';
import type { PathPart } from '../execution/step-path.js';
import type { Step } from '../execution/step.js';
import type { StepLog } from '../sandbox/step-log.js';
import { type FailedItem, failedItemsOf, MAX_FAILED_ITEMS } from './failed-items.js';
import { Glance } from './glance.js';
import { gatherLog, showLog } from './logs.js';
import { type ModelUsage, sumUsage } from './model-usage.js';
import type { RecordReader } from './record-reader.js';
import { blank, stepView, type StepView, unbegun } from './steps.js';

/** A step, and where a view shows it. */
export interface ShownStep {
  step: Step;
  /** At the item or pass that stands for all. Absent for a step in a block that never came to it. */
  reader?: RecordReader;
  view: () => StepView;
}

/** What a step's runs add up to. */
interface Sums {
  log: StepLog;
  failedItems: FailedItem[];
  usage?: ModelUsage;
}

/** Every step of a run, each block before its own. */
export function* shownSteps(reader: RecordReader): Generator<ShownStep> {
  for (const step of reader.run.program.steps) yield* shownFrom(reader, step);
}

/** A step of the document's own list, and those inside it in the items and passes that `only` leaves. */
export function* shownFrom(root: RecordReader, outer: Step, only?: PathPart[]): Generator<ShownStep> {
  yield { step: outer, reader: root, view: () => stepView(root, outer) };
  if (!outer.block) return;
  const sums = new Map<Step, Sums>();
  const survey = root.isReached(outer)
    ? surveyOf(Glance.of(root.run).state, outer, {
        only,
        visit: (placed, executions) => {
          const { state, step } = placed;
          const sum = sums.get(step) ?? { log: { lines: [] }, failedItems: [] };
          sums.set(step, sum);
          gatherLog(sum.log, placed, executions, `${state.place}: `);
          if (sum.failedItems.length < MAX_FAILED_ITEMS)
            sum.failedItems.push(...failedItemsOf(root.mask, executions, state.place));
          sum.usage = sumUsage([sum.usage, ...executions.map(({ outcome }) => outcome?.meta?.usage as ModelUsage)]);
        },
      })
    : undefined;
  for (const step of allSteps(outer.block.steps)) {
    const { shown, totals } = survey?.get(step.id) ?? {};
    const parent = root.run.program.plan.byId.get(step.id)?.parent?.id;
    let reader: RecordReader | undefined;
    const readerAt = (): RecordReader | undefined => shown && (reader ??= root.at(shown.place));
    const view = (): StepView => {
      const at = readerAt();
      const own = at ? summed(at, stepView(at, step), totals, sums.get(step) as Sums) : unreached(root, outer, step);
      const isReused = root.state.isReused(outer) && (at || root.state.entryOf(outer)?.status === 'ok');
      return { ...own, parent, in: shown?.place, ...(isReused && { status: 'reused', reused: true }) };
    };
    yield {
      step,
      view,
      get reader() {
        return readerAt();
      },
    };
  }
}

function summed({ mask }: RecordReader, view: StepView, totals: Totals | undefined, sums: Sums): StepView {
  if (!totals || totals.runs === 1) return { ...view, totals };
  const { log, failedItems, usage } = sums;
  return {
    ...view,
    totals,
    log: showLog(log, mask),
    failedItems: failedItems.length > 0 ? failedItems.slice(0, MAX_FAILED_ITEMS) : undefined,
    meta: usage ? { ...view.meta, usage } : view.meta,
  };
}

function unreached(root: RecordReader, outer: Step, { id, type }: Step): StepView {
  const entry = root.isReached(outer) ? root.state.entryOf(outer) : undefined;
  if (!entry || haltsRun(outer, entry)) return unbegun(root, id, type);
  return { ...blank(id, type, 'not_run'), notRun: { reason: 'block_ended' } };
}
