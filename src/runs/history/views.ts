import type { Json } from '../../common/json.js';
import type { Effect } from '../../engine/execution/host.js';
import { callKey } from '../../engine/execution/journal-entries.js';
import { parsePath, type PathPart } from '../../engine/execution/step-path.js';
import { readEffects } from '../../engine/execution/trace.js';
import { type Answer, fitAnswer } from '../../engine/record/answer-budget.js';
import { compareRuns, type RunsDiff } from '../../engine/record/compare-runs.js';
import { Glance } from '../../engine/record/glance.js';
import { Mask, unmask } from '../../engine/record/mask.js';
import { readRecord, type RecordedRun, type RunRecord } from '../../engine/record/record.js';
import { reproducingTest } from '../../engine/record/reproducing-test.js';
import { type NodeAddress, partsOf, type RunNode } from '../../engine/record/run-node.js';
import { END } from '../../engine/record/travels.js';
import { maskQuestion } from '../requests/request.js';
import type { RunView } from '../schemas.js';
import { allOf, listEffects, wholeEffects } from './child-effects.js';
import { readStep } from './child-steps.js';
import { REPLAY_VIEWS } from './replay-views.js';
import { needsCutting, type RunLoader } from './run-loader.js';
import { toSummary } from './run-row.js';
import type { FoundRun } from './run-store.js';

export const RUN_DETAILS = ['input', 'output', 'trace', 'effects'] as const;
export const RUN_EXTRAS = ['record', 'travels', 'test'] as const;

export interface Wanted {
  detail: readonly (typeof RUN_DETAILS)[number][];
  include: readonly (typeof RUN_EXTRAS)[number][];
}

export interface RunAnswer {
  run: RunView;
  record?: RunRecord;
  test?: object;
  /** What to do with the test. */
  note?: string;
}

/** Each is made where requests are answered if its runs are light, and else in a thread: so it takes and gives JSON. */
const VIEWS = {
  /** The question of `waits.ask` is not masked yet. */
  async run(
    loader: RunLoader,
    found: FoundRun,
    { detail, include }: Wanted,
    waits: Pick<RunView, 'needsPerson' | 'ask'>,
  ): Promise<RunAnswer> {
    const { ask } = waits;
    const output = detail.includes('output') || include.length > 0 ? loader.outputOf(found) : undefined;
    const showsValues = include.length > 0 || ask !== undefined || needsMask(found, detail);
    const run = showsValues ? { ...(await loader.viewed(found)), output } : undefined;
    const { mask = new Mask(), steps = { trace: [], effects: [] } } = run ? Glance.of(run) : {};
    const error = found.error ? mask.error(found.error) : undefined;
    const listed = await listEffects(detail.includes('effects') ? wholeEffects(loader, steps.effects) : [], mask);
    const { trace, cutNodes = [] }: Answer = detail.includes('trace') ? steps : {};
    const values = {
      input: detail.includes('input') ? mask.value(run?.input) : undefined,
      // A run's output is what its author chose to hand out. A child's is only a step of its parent.
      output: found.ancestors && detail.includes('output') ? mask.value(output) : output,
      trace: trace && mask.steps({ trace, effects: [] }).trace,
      effects: listed.effects,
    };
    const ofAsker = ask && ask.runId !== found.id ? await loader.maskOf([ask.runId]) : undefined;
    const travels = include.includes('travels');
    return {
      run: fitAnswer({
        ...toSummary({ ...found, error: error ?? null }),
        ...waits,
        ask: ask && { ...ask, ...maskQuestion(mask.with(ofAsker), ask) },
        error,
        ...Object.fromEntries(detail.map((name) => [name, values[name]])),
        cutNodes: [...cutNodes, ...listed.cutNodes],
        unlistedEffects: listed.unlistedEffects,
      } as RunView & Answer),
      record: run && (travels || include.includes('record')) ? readRecord(run, { travels }) : undefined,
      ...(run && include.includes('test') && reproducingTest(run)),
    };
  },

  async node(loader: RunLoader, found: FoundRun, address: NodeAddress): Promise<RunNode> {
    const output = address.node === END ? loader.outputOf(found) : undefined;
    const read = async (focus: string): Promise<{ node: RunNode; isCut: boolean }> => {
      const run = { ...(await loader.viewed(found, { focus })), output };
      const node = readStep(run, address);
      return { node, isCut: run.abridged?.bytesLeftOut.has(node.nodeId) ?? false };
    };
    const asked = keyOf(partsOf(address));
    const { node, isCut } = await read(asked);
    // Which item or pass of its blocks is meant may be known only now.
    const item = node.item < 0 ? undefined : node.item;
    const meant = keyOf([...(parsePath(node.in ?? '') ?? []), { node: node.nodeId, item }]);
    return isCut && meant !== asked && (item !== undefined || !node.counts) ? (await read(meant)).node : node;
  },

  async childId(loader: RunLoader, found: FoundRun, caller: NodeAddress): Promise<Json> {
    return (await VIEWS.node(loader, found, caller)).meta.childRunId ?? null;
  },

  async compare(loader: RunLoader, first: FoundRun, second: FoundRun): Promise<RunsDiff> {
    const needs = { compares: true, isCut: [first, second].some(needsCutting) };
    const own = (run: RecordedRun): Effect[] => [...readEffects(run)];
    const runs: RecordedRun[] = [];
    const effects: Effect[][] = [];
    for (const found of [first, second]) {
      const run = { output: loader.outputOf(found), ...(await loader.viewed(found, needs)) };
      runs.push(run);
      effects.push(await allOf(wholeEffects(loader, own(run), own, { compares: true })));
    }
    return compareRuns(...(runs as [RecordedRun, RecordedRun]), effects);
  },

  /** `effects` are masked already. */
  effects(loader: RunLoader, effects: Effect[]): ReturnType<typeof listEffects> {
    return listEffects(wholeEffects(loader, effects));
  },

  /** What a child tells its parent. Its own children stay as they stand in. */
  async reported(loader: RunLoader, found: FoundRun): Promise<Effect[]> {
    const glance = Glance.of(await loader.load(found));
    const { effects } = glance.steps;
    return effects.length > 0 ? glance.mask.effects(effects) : effects;
  },

  async secrets(loader: RunLoader, runIds: string[]): Promise<string[]> {
    return [...(await loader.maskOf(runIds)).secrets];
  },

  /** An edited input starts from the one that was shown, so what was masked there and left alone is kept. */
  async unmasked(loader: RunLoader, found: FoundRun, edited: Json): Promise<Json> {
    const run = await loader.load(found);
    return unmask(edited, Glance.of(run).mask.value(run.input), run.input);
  },

  ...REPLAY_VIEWS,
};

export type ViewName = keyof typeof VIEWS;
export type ViewArguments<Name extends ViewName> =
  Parameters<(typeof VIEWS)[Name]> extends [unknown, ...infer Rest] ? Rest : never;
export type ViewResult<Name extends ViewName> = Awaited<ReturnType<(typeof VIEWS)[Name]>>;

export function makeView<Name extends ViewName>(
  loader: RunLoader,
  name: Name,
  args: ViewArguments<Name>,
): Promise<ViewResult<Name>> {
  return (VIEWS[name] as (...all: unknown[]) => Promise<ViewResult<Name>>)(loader, ...args);
}

/** The journal's key of a step or of one of its items, with all its passes. */
function keyOf(parts: PathPart[]): string {
  return parts
    .map(({ node, item, pass }, at) => callKey(node, at < parts.length - 1 ? { item, pass } : { item }))
    .join('.');
}

/** Those who only follow a run's status, or fetch its output, are spared the search for its secrets. */
function needsMask({ ancestors, error, format, journal }: FoundRun, detail: Wanted['detail']): boolean {
  // Since format 2, an error is stored under the run's own mask.
  const showsError = error !== null && (journal !== null || format < 2 || ancestors !== null);
  return showsError || detail.some((name) => name !== 'output' || ancestors !== null);
}
