import type { Plan, PlannedNode } from '../plan/plan.js';
import type { Flow } from './flow.js';
import type { Gate } from './gate.js';

export type SkipReason = 'when' | 'else' | 'upstream' | 'error';

/** One thing that decides a path: a node's `when`, or whether a tolerant node fails. */
export interface Atom {
  id: string;
  kind: 'when' | 'failure';
  nodeId: string;
  fixed?: true;
  value?: boolean;
}

export interface SuccessPath {
  id: string;
  assignment: Record<string, boolean>;
  ran: string[];
  skipped: { nodeId: string; reason: SkipReason; via?: string }[];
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
  return { atoms, success: walk.best.map(({ states }) => describe(plan, states)), count: walk.count, truncated: false };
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
      const sources = planned.data.map((id) => plan.byId.get(id)!.order);
      return { planned, gate: flow.of(planned.id).gate, sources, partner: partner?.when && partner.order };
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

  /** How the node ends, or the question that this depends on. */
  private stateAt(order: number): State | { question: string } {
    const { planned, gate, sources, partner } = this.steps[order]!;
    const hasRun = (source: number): boolean => this.states[source] === 'ran';
    const anyWillDo = planned.node.join === 'any' && sources.length > 0;
    if (!(anyWillDo ? sources.some(hasRun) : sources.every(hasRun))) return 'upstream';
    if (partner !== undefined && this.states[partner] !== 'when') return 'else';
    if (gate?.fixed === false) return 'when';
    if (gate && gate.fixed === undefined) {
      const possible = gate.requires.every((id) => hasRun(this.plan.byId.get(id)!.order));
      const answer = possible && this.answers.get(gate.question);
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

function describe(plan: Plan, states: State[]): SuccessPath {
  const hasRun = (id: string): boolean => states[plan.byId.get(id)!.order] === 'ran';
  const assignment: Record<string, boolean> = {};
  const ran: string[] = [];
  const skipped: SuccessPath['skipped'] = [];
  for (const { id: nodeId, order, node, when, data } of plan.nodes) {
    const reason = states[order]!;
    const started = reason === 'ran' || reason === 'error';
    if (when && (started || reason === 'when')) assignment[`when:${nodeId}`] = started;
    if (node.onError === 'continue' && started) assignment[`fail:${nodeId}`] = reason === 'error';
    if (reason === 'ran') ran.push(nodeId);
    else if (reason === 'upstream') skipped.push({ nodeId, reason, via: data.find((id) => !hasRun(id)) });
    else if (reason === 'else') skipped.push({ nodeId, reason, via: node.elseOf });
    else skipped.push({ nodeId, reason });
  }
  const outputReads = plan.output.reads.map((nodeId) => ({ nodeId, ran: hasRun(nodeId) }));
  return { id: pathId(assignment), assignment, ran, skipped, outputReads };
}
