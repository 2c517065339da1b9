import type { Plan, PlannedNode } from '../plan/plan.js';
import type { Flow } from './flow.js';
import type { Gate } from './gate.js';

export type SkipReason = 'when' | 'else' | 'upstream' | 'error';

/** One thing that decides a path: a node's `when`, or whether a tolerant node fails. */
interface Atom {
  id: string;
  kind: 'when' | 'failure';
  nodeId: string;
  fixed?: true;
  value?: boolean;
}

interface SuccessPath {
  id: string;
  assignment: Record<string, boolean>;
  ran: string[];
  skipped: { nodeId: string; reason: SkipReason; via?: string }[];
  /** Nodes inside blocks that may or may not run on this path. */
  varies?: string[];
  outputReads: { nodeId: string; ran: boolean }[];
}

export interface Paths {
  atoms: Atom[];
  success: SuccessPath[];
  count: number;
  truncated: boolean;
}

type State = SkipReason | 'ran';

const MAX_FREE_ATOMS = 12;
const MAX_LISTED = 32;

/** A path's id: its consulted atoms in run order, as in `when:book=1|fail:pay=0`. */
export function pathId(assignment: Record<string, boolean>): string {
  return Object.entries(assignment)
    .map(([atom, value]) => `${atom}=${Number(value)}`)
    .join('|');
}

/** A node inside a block can end differently for each item and pass, so only the document's own nodes decide a path. */
export function findPaths(plan: Plan, flow: Flow): Paths {
  const atoms = plan.nodes.flatMap(({ id: nodeId, node }) => {
    const { gate } = flow.of(nodeId);
    const fixed = gate?.fixed === undefined ? {} : { fixed: true as const, value: gate.fixed };
    const own: Atom[] = gate ? [{ id: `when:${nodeId}`, kind: 'when', nodeId, ...fixed }] : [];
    if (node.onError === 'continue') own.push({ id: `fail:${nodeId}`, kind: 'failure', nodeId });
    return own;
  });
  if (atoms.filter(({ fixed }) => !fixed).length > MAX_FREE_ATOMS) {
    return { atoms, success: [], count: 0, truncated: true };
  }
  const walk = new PathWalk(plan, flow);
  walk.from(0, 0);
  return {
    atoms,
    success: walk.best.map(({ states }) => describe(plan, flow, states)),
    count: walk.count,
    truncated: false,
  };
}

/** Tries both answers to each question that a run gets to, and keeps the paths on which the most nodes run. */
class PathWalk {
  count = 0;
  readonly best: { ran: number; states: State[] }[] = [];
  private readonly states: State[] = [];
  private readonly answers = new Map<string, boolean>();
  private readonly steps: { planned: PlannedNode; gate?: Gate; sources: number[]; partner?: number }[];

  constructor(
    private readonly plan: Plan,
    flow: Flow,
  ) {
    this.steps = plan.nodes.map((planned) => {
      const partner = plan.byId.get(planned.node.elseOf ?? '');
      const sources = planned.data.map((id) => this.orderOf(id));
      return { planned, gate: flow.of(planned.id).gate, sources, partner: partner?.when && this.orderOf(partner.id) };
    });
  }

  from(start: number, ranBefore: number): void {
    let ran = ranBefore;
    for (let order = start; order < this.steps.length; order++) {
      const state = this.stateAt(order);
      if (typeof state === 'object') {
        for (const answer of [true, false]) {
          this.answers.set(state.question, answer);
          this.from(order, ran);
        }
        this.answers.delete(state.question);
        return;
      }
      this.states[order] = state;
      if (state === 'ran') ran++;
    }
    this.keep(ran);
  }

  /** An invalid document may read a node that is inside a block, or none. */
  private orderOf(id: string): number {
    let planned = this.plan.byId.get(id);
    while (planned?.parent) planned = planned.parent;
    return planned?.order ?? -1;
  }

  /** How the node ends, or the question that this depends on. */
  private stateAt(order: number): State | { question: string } {
    const { planned, gate, sources, partner } = this.steps[order]!;
    const hasRun = (source: number): boolean => this.states[source] === 'ran';
    const anyWillDo = planned.node.join === 'any' && sources.length > 0;
    if (!(anyWillDo ? sources.some(hasRun) : sources.every(hasRun))) return 'upstream';
    if (partner !== undefined && this.states[partner] !== 'when') return 'else';
    if (gate?.fixed === false) return 'when';
    const forced = gate?.forced?.findLast(({ by, cause }) =>
      cause === 'failure' ? this.states[this.orderOf(by)] === 'error' : !hasRun(this.orderOf(by)),
    );
    if (forced?.opens === false) return 'when';
    if (gate && gate.fixed === undefined && !forced) {
      const possible = gate.requires.every((id) => hasRun(this.orderOf(id)));
      const { question, failureOf } = gate;
      const answer =
        failureOf === undefined
          ? possible && this.answers.get(question)
          : this.states[this.orderOf(failureOf)] === 'error';
      if (answer === undefined) return gate;
      if (answer === gate.negated) return 'when';
    }
    if (planned.node.onError !== 'continue') return 'ran';
    const question = `fail:${planned.id}`;
    const fails = this.answers.get(question);
    if (fails === undefined) return { question };
    return fails ? 'error' : 'ran';
  }

  private keep(ran: number): void {
    this.count++;
    const place = this.best.findLastIndex((path) => path.ran >= ran) + 1;
    if (place >= MAX_LISTED) return;
    this.best.splice(place, 0, { ran, states: [...this.states] });
    this.best.splice(MAX_LISTED);
  }
}

function describe(plan: Plan, flow: Flow, decided: State[]): SuccessPath {
  const states = new Map<string, State | 'varies'>();
  const isLacking = (id: string): boolean => states.get(id) !== 'ran' && states.get(id) !== 'varies';
  const assignment: Record<string, boolean> = {};
  const ran: string[] = [];
  const varies: string[] = [];
  const skipped: SuccessPath['skipped'] = [];
  for (const planned of plan.all) {
    const { id: nodeId, order, node, when, data, parent } = planned;
    const reason = parent ? innerState(planned, parent, flow.of(nodeId).gate, states) : decided[order]!;
    states.set(nodeId, reason);
    const started = reason === 'ran' || reason === 'error';
    if (!parent && when && (started || reason === 'when')) assignment[`when:${nodeId}`] = started;
    if (!parent && node.onError === 'continue' && started) assignment[`fail:${nodeId}`] = reason === 'error';
    if (reason === 'ran') ran.push(nodeId);
    else if (reason === 'varies') varies.push(nodeId);
    else if (reason === 'upstream')
      skipped.push({ nodeId, reason, via: parent && isSkip(states.get(parent.id)) ? parent.id : data.find(isLacking) });
    else if (reason === 'else') skipped.push({ nodeId, reason, via: node.elseOf });
    else skipped.push({ nodeId, reason });
  }
  const outputReads = plan.output.reads.map((nodeId) => ({ nodeId, ran: states.get(nodeId) === 'ran' }));
  return { id: pathId(assignment), assignment, ran, skipped, ...(varies.length > 0 && { varies }), outputReads };
}

function isSkip(state: State | 'varies' | undefined): boolean {
  return state === 'upstream' || state === 'else' || state === 'when';
}

/** How a node inside a block ends in every pass, as far as the nodes before it settle that. */
function innerState(
  { node, data }: PlannedNode,
  block: PlannedNode,
  gate: Gate | undefined,
  states: ReadonlyMap<string, State | 'varies'>,
): State | 'varies' {
  const sources = data.map((id) => states.get(id));
  const anyWillDo = node.join === 'any' && data.length > 0;
  const isSupplied = (has: (state: unknown) => boolean): boolean =>
    anyWillDo ? sources.some(has) : sources.every(has);
  if (isSkip(states.get(block.id)) || !isSupplied((state) => state === 'ran' || state === 'varies')) return 'upstream';
  const partner = node.elseOf === undefined ? 'when' : states.get(node.elseOf);
  if (partner !== 'when' && partner !== 'varies') return 'else';
  const isEntered = states.get(block.id) === 'ran' && !block.forEach;
  if (!isEntered || partner === 'varies' || !isSupplied((state) => state === 'ran')) return 'varies';
  if (gate?.fixed === false) return 'when';
  return (gate && !gate.fixed) || node.onError === 'continue' ? 'varies' : 'ran';
}
