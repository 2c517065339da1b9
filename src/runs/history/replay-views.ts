import type { Effect } from '../../engine/execution/host.js';
import { type Continuation, KEYS } from '../../engine/execution/journal-entries.js';
import { readEffects } from '../../engine/execution/trace.js';
import {
  countWrites,
  effectsBehind,
  listSteps,
  planReplay,
  type ReplayOptions,
  type ReplayPlan,
} from '../../engine/record/replay-plan.js';
import type { EarlierChild } from '../../engine/record/replay/call-ledger.js';
import { GoingOn, type GoOnOptions } from '../../engine/record/replay/go-on.js';
import type { Takeover } from '../../engine/record/replay/takeover.js';
import { allOf, withChildEffects } from './child-effects.js';
import type { RunLoader } from './run-loader.js';
import type { FoundRun } from './run-store.js';

interface Replaying extends Pick<ReplayOptions, 'types' | 'from'> {
  documentId: string;
  /** Whether the writes of the source's live relatives count too. */
  withRelatives: boolean;
}

type Continuing = Pick<GoOnOptions, 'types' | 'vars' | 'isInputStale'> & Pick<Continuation, 'isConfirmed'>;

export interface Planned {
  plan: ReplayPlan;
  takeover: Takeover;
}

export interface GoneOn extends Planned {
  /** The run whose work is gone on with. */
  firstRunId: string;
}

export const REPLAY_VIEWS = {
  async replay(
    loader: RunLoader,
    found: FoundRun,
    { documentId, withRelatives, ...options }: Replaying,
  ): Promise<Planned> {
    const earlier = withRelatives ? await earlierEffects(loader, found.id) : undefined;
    const target = await loader.store.program(documentId);
    return planReplay({ ...options, source: await loader.load(found), target, earlier });
  },

  /** The plan leaves out what will happen inside `children`. */
  async goOn(
    loader: RunLoader,
    found: FoundRun,
    documentId: string,
    { isConfirmed, ...options }: Continuing,
  ): Promise<GoneOn & { children: EarlierChild[] }> {
    const target = await loader.store.program(documentId);
    const source = await loader.loadAsSource(found);
    const { state, takeover, ledger, keptCalls } = new GoingOn({ ...options, source, target });
    const { repeats, resent, spent, children, agentsChildren } = ledger;
    for (const standIn of agentsChildren) {
      const [nodeId = ''] = standIn.node.split('/');
      ledger.addRepeats(nodeId, countWrites([await allOf(withOwnEffects(loader, [standIn]))], new Set()));
    }
    const reused = takeover.steps.filter((path) => !path.includes('.'));
    const { of = found.id, asked = [] } = state.read(KEYS.continuation) ?? {};
    const continuation: Continuation = { of, isConfirmed, asked: [...new Set([...asked, ...source.journal.asked])] };
    takeover.entries.push([KEYS.reused, JSON.stringify(reused)], [KEYS.continuation, JSON.stringify(continuation)]);
    const { reuse, rerun } = listSteps(state, target, options.types, new Set(reused));
    const plan: ReplayPlan = {
      reuse,
      rerun: rerun.map((step) => ({ ...step, kept: keptCalls.get(step.nodeId) || undefined })),
      writesAgain: [...repeats.values()].reduce((sum, writes) => sum + writes, resent),
      repeats: Array.from(repeats, ([nodeId, writes]) => ({ nodeId, writes })),
      spendAgain: spent,
    };
    return { plan, takeover: { ...takeover, sharesCallbacks: true }, firstRunId: of, children };
  },

  /** What these runs and their children wrote themselves. A write that several made counts once. */
  async writesOf(loader: RunLoader, runIds: string[], butOfNodes: string[] = []): Promise<number> {
    const effects: Effect[][] = [];
    for (const id of runIds) {
      const run = await loader.find(id);
      if (run) effects.push(await allOf(ownEffects(loader, run)));
    }
    return countWrites(effects, new Set(butOfNodes));
  },
};

async function* ownEffects(loader: RunLoader, run: FoundRun): AsyncGenerator<Effect[]> {
  yield* withOwnEffects(loader, Array.from(readEffects(await loader.load(run)), withoutInput));
}

function withOwnEffects(loader: RunLoader, effects: Effect[]): ReturnType<typeof withChildEffects> {
  return withChildEffects(loader, effects, (child) => ownEffects(loader, child));
}

function withoutInput(effect: Effect): Effect {
  return { ...effect, input: null };
}

/** What each live run of a family wrote. A child that was replayed by itself brings its own family. */
async function earlierEffects(loader: RunLoader, runId: string): Promise<Effect[][]> {
  async function* ofChild({ id }: FoundRun): AsyncGenerator<Effect[]> {
    const runs = await earlierEffects(loader, id);
    yield runs.reduce((most, run) => (run.length > most.length ? run : most), []);
  }
  const earlier: Effect[][] = [];
  for (const id of await loader.store.relatives(runId)) {
    const run = await loader.find(id);
    if (!run) continue;
    const own = effectsBehind(await loader.load(run)).map(withoutInput);
    earlier.push(await allOf(withChildEffects(loader, own, ofChild)));
  }
  return earlier;
}
