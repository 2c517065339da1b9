import type { JsonObject } from '../../common/json.js';
import type { AutomationNode } from '../../engine/document/automation.js';
import type { Effect } from '../../engine/execution/host.js';
import { type Briefing, type CallState, KEYS, type Part, readEntry } from '../../engine/execution/journal-entries.js';
import type { Transaction } from '../../infra/database/sql.js';
import { LiveCall } from '../../runs/calls/live-call.js';
import type { Toolbox } from '../tools/toolboxes.js';
import type { Assignment, LoopEvent } from './assignment.js';

interface Report {
  /** For the transcript, if there is one. */
  event?: LoopEvent;
  work?: (tx: Transaction) => Promise<unknown>;
}

export function wasInDoubt({ waits }: CallState): boolean {
  return waits?.some(({ kind }) => kind === 'in_doubt') ?? false;
}

/**
 * One agent call's place in the journal. The loop runs again from its top at each resume, and takes from here whatever
 * is already known. Every part is stored once, under its own key.
 */
export class LoopContext {
  /** Once the model has had it. */
  briefing?: Briefing;
  private effectCount = 0;

  constructor(
    readonly call: LiveCall,
    readonly assignment: Assignment,
    /** As things stand now. */
    readonly toolbox: () => Promise<Toolbox>,
  ) {}

  /** A part's result: from the journal, or else worked out now. It and the effects that `work` lists are durable before anything follows from it. */
  async remember<Result>(part: Part<Result>, work: (effects: Effect[]) => Promise<Result>): Promise<Result> {
    const { lease } = this.call;
    const key = KEYS.result(part);
    const known = readEntry(lease.journal, key);
    if (known !== undefined) return known;
    const effects: Effect[] = [];
    const result = await work(effects);
    for (const effect of effects) this.addEffect(effect);
    lease.journal.add(key, JSON.stringify(result));
    await lease.commit();
    return result;
  }

  /** Commits what a part tells others, exactly once. Apart from its result, which must be kept even when the run stops. */
  async report(part: string, { event, work }: Report): Promise<void> {
    const key = KEYS.reported(part);
    const { transcript } = this.assignment;
    if ((!transcript && !work) || this.call.lease.journal.get(key) !== undefined) return;
    const shown = event && (await transcript?.mask(event));
    await this.call.lease.transact(async (tx) => {
      if (shown) await transcript?.add(tx, shown);
      await work?.(tx);
      return { [key]: 'true' };
    });
  }

  /** A call of its own for one part, under the node's `retry` and `timeoutMs`. */
  subCall(
    part: string,
    as: Pick<AutomationNode, 'type' | 'automation'>,
    input: JsonObject,
    secrets: readonly string[] = [],
  ): LiveCall {
    const { node, item, pass } = this.call;
    const { id, retry, timeoutMs } = node;
    return new LiveCall({ key: part, node: { id, retry, timeoutMs, ...as }, input, item, pass }, this.call.lease, {
      byAgent: { secrets },
    });
  }

  private addEffect(effect: Effect): void {
    const { lease, key } = this.call;
    while (lease.journal.get(KEYS.effect(key, this.effectCount)) !== undefined) this.effectCount++;
    lease.journal.add(KEYS.effect(key, this.effectCount), JSON.stringify(effect));
  }
}
