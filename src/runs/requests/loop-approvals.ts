import { Injectable } from '@nestjs/common';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Json } from '../../common/json.js';
import { ActionError } from '../../connectors/action-error.js';
import type { Destination } from '../../connectors/live-action.js';
import type { PlannedCall } from '../../engine/execution/host.js';
import { callKey, KEYS, readEntry } from '../../engine/execution/journal-entries.js';
import { LEFT_OUT } from '../../engine/execution/step-failures.js';
import { jsonBytes } from '../../engine/values/fit.js';
import { hashValue } from '../../infra/ids.js';
import type { LiveCall } from '../calls/live-call.js';
import type { Lease } from '../worker/lease.js';
import {
  decidedFrom,
  firstUndecided,
  type LoopAddress,
  type PrintedCall,
  replaceUndecided,
  type Standing,
  standingOf,
} from './loop-calls.js';
import { MAX_LOOP_BYTES, MAX_LOOP_CALLS } from './request.js';
import { RequestOpener } from './request-opener.js';

/** An item of a loop whose calls are known. */
export type LoopCall = LiveCall & { item: number; loop: NonNullable<LiveCall['loop']> };

export interface ApprovalNeed {
  /** By the rules as they are now. */
  isRequired: boolean;
  destination: Destination | undefined;
  destinationOf(planned: PlannedCall): Promise<Destination | undefined>;
}

export function isLoopCall(call: LiveCall): call is LoopCall {
  return call.loop !== undefined && call.item !== undefined;
}

export function rejected(reason: Json): ActionError {
  const message = `A person rejected this call${typeof reason === 'string' ? `: ${reason}` : '.'}`;
  return new ActionError('APPROVAL_REJECTED', message, { code: 'approval_rejected' });
}

/** Asks once for the calls of a loop, and holds each call against what was shown. */
@Injectable()
export class LoopApprovals {
  private readonly turns = new WeakMap<Lease, LimitFunction>();

  constructor(private readonly requests: RequestOpener) {}

  /** Whether a person approved this very call; false if nobody needs to. Throws the wait, or their refusal. */
  async clear(call: LoopCall, need: ApprovalNeed): Promise<boolean> {
    const { lease, item, input, node } = call;
    // What people were asked stands, even if the rules have changed since.
    if (!need.isRequired && !readEntry(lease.journal, KEYS.asked(call.loop.key))) return false;
    const own = printed({ item, input, credential: node.credential }, need.destination);
    const look = (): Promise<Standing> => lease.query((sql) => standingOf(sql, addressOf(call), own));
    let standing = await look();
    const isRejected = (): boolean =>
      standing.verdict
        ? standing.verdict === 'rejected'
        : standing.rejection !== null && node.onItemError !== 'continue';
    const mustAsk = (): boolean => need.isRequired && !standing.verdict && !standing.isAsking && !isRejected();
    if (mustAsk()) {
      await this.inTurn(lease, async () => {
        standing = await look();
        if (!mustAsk()) return;
        await this.ask(call, own, need, standing.isUndecided);
        standing.isAsking = true;
      });
    }
    if (!standing.verdict && standing.isAsking) throw call.wait('approval');
    call.endWait();
    if (isRejected()) throw rejected(standing.rejection?.reason ?? null);
    if (standing.verdict === 'left_out')
      throw new ActionError(LEFT_OUT, 'A person left this call out.', { code: 'approval_rejected' });
    return standing.verdict === 'approved';
  }

  /** The lanes of a loop come to ask at the same moment. */
  private inTurn(lease: Lease, work: () => Promise<void>): Promise<void> {
    const inTurn = this.turns.get(lease) ?? pLimit(1);
    this.turns.set(lease, inTurn);
    return inTurn(work);
  }

  private async ask(call: LoopCall, own: PrintedCall, need: ApprovalNeed, wasShown: boolean): Promise<void> {
    const { lease, node } = call;
    const loop = addressOf(call);
    // Someone who decides call by call must not make each request cost a new plan.
    const left = wasShown ? await lease.query((sql) => firstUndecided(sql, loop)) : undefined;
    const planned =
      left && (left.call.item === call.item || isOpen(call, left.call.item)) ? undefined : await plan(call, own, need);
    const [first, callCount] = planned ? [planned[0]?.call, planned.length] : [left?.call, left?.count];
    await lease.transact(async (tx) => {
      if (planned) await replaceUndecided(tx, loop, planned);
      const subject = { type: node.type, ...first, callCount };
      await this.requests.open(tx, call, { kind: 'approval', subject, loopKey: loop.loopKey });
      return { [KEYS.asked(loop.loopKey)]: 'true' };
    });
  }
}

/** This call, and as many of the others that still need a verdict as one request holds. */
async function plan(call: LoopCall, own: PrintedCall, need: ApprovalNeed): Promise<PrintedCall[]> {
  const from = firstRemembered(call);
  const isDecided = await call.lease.query((sql) => decidedFrom(sql, addressOf(call), from));
  const calls = [own];
  let bytes = jsonBytes(own.call.input);
  for await (const { item, input, credential = call.node.credential } of call.loop.calls(from)) {
    if (item === call.item || !isOpen(call, item)) continue;
    let other: PrintedCall;
    try {
      other = printed({ item, input, credential }, await need.destinationOf({ item, input, credential }));
    } catch (error) {
      // It fails in the same way when its turn comes.
      if (error instanceof ActionError) continue;
      throw error;
    }
    if (isDecided(other)) continue;
    bytes += jsonBytes(input);
    if (calls.length === MAX_LOOP_CALLS || bytes > MAX_LOOP_BYTES) break;
    calls.push(other);
  }
  return calls.sort((a, b) => a.call.item - b.call.item);
}

/** The items before this one have ended, and the working copy says nothing more of them. */
function firstRemembered({ lease, loop }: LoopCall): number {
  return readEntry(lease.journal, KEYS.cursor(loop.key))?.next ?? 0;
}

/** Whether another item has yet to be approved, and has no request of its own. */
function isOpen(call: LoopCall, item: number): boolean {
  const { journal } = call.lease;
  const key = callKey(call.loop.key, { item });
  const { approved, sent, done, request } = readEntry(journal, KEYS.state(key)) ?? {};
  // A later item cannot have been forgotten.
  const isForgotten = item < call.item && item < firstRemembered(call);
  return !(isForgotten || approved || sent || done || request || journal.get(KEYS.outcome(key)));
}

function printed(planned: PlannedCall, destination: Destination | undefined): PrintedCall {
  return { call: { ...planned, ...destination?.shown }, print: hashValue([planned, destination]) };
}

function addressOf({ run, loop }: LoopCall): LoopAddress {
  return { runId: run.id, loopKey: loop.key };
}
