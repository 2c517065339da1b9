import { Injectable } from '@nestjs/common';
import type { Json } from '../../common/json.js';
import { ActionError } from '../../connectors/action-error.js';
import { ActionRegistry } from '../../connectors/action-registry.js';
import type { ActionContext, Destination, LiveAction, LocalWrite, RemoteAction } from '../../connectors/live-action.js';
import { mayHaveActed, wouldRetryAsRead } from '../../connectors/upstream-failures.js';
import type { PlannedCall } from '../../engine/execution/host.js';
import { Suspension } from '../../engine/execution/suspension.js';
import { hashValue } from '../../infra/ids.js';
import { ApprovalRules } from '../requests/approval-rules.js';
import { isLoopCall, LoopApprovals, rejected } from '../requests/loop-approvals.js';
import { RequestOpener } from '../requests/request-opener.js';
import { scopeOf } from '../run.js';
import { idempotencyKeyOf, wasAskedBefore } from './earlier-calls.js';
import type { LiveCall, CallRunner } from './live-call.js';
import { withRetries } from './retry.js';

/** Runs a `<connector>.<action>` node: approval first, then each try, and never a second write unless a person says so. */
@Injectable()
export class ActionRunner implements CallRunner {
  constructor(
    private readonly actions: ActionRegistry,
    private readonly rules: ApprovalRules,
    private readonly requests: RequestOpener,
    private readonly loops: LoopApprovals,
  ) {}

  async run(call: LiveCall): Promise<Json> {
    if (call.state.sent && !call.state.doubt && mayRepeat(call)) call.save({ sent: undefined, mayHaveActed: true });
    if (call.state.sent) await this.settleDoubt(call);
    if (call.state.done) return call.state.done.output;
    const { type } = call.node;
    const action = await this.actions.live(call.run.organizationId, type);
    if (!action) {
      throw new ActionError('CONNECTOR_FAILED', `${type} is no longer available.`, {
        hint: 'See list_connectors. Its server may have been removed.',
      });
    }
    return withRetries(call, () => this.attempt(call, action));
  }

  private async attempt(call: LiveCall, action: LiveAction): Promise<Json> {
    await this.getApproval(call, action);
    const context = contextOf(call);
    if ('read' in action)
      return call.judged(await call.lease.query((sql) => action.read(sql, call.input, context)), true);
    if ('write' in action) return writeLocally(call, action, context);
    try {
      return await callRemotely(call, action, context);
    } catch (error) {
      if (call.state.doubt) await this.settleDoubt(call);
      throw error;
    }
  }

  /** An approval lapses if a credential or a server has been pointed elsewhere since it was asked for. */
  private async getApproval(call: LiveCall, action: LiveAction): Promise<void> {
    let destination: Destination | undefined;
    if (!call.state.request) {
      destination = await action.destination?.(call.input, contextOf(call));
      const boundFor = destination && printOf(destination);
      if (boundFor !== call.state.boundFor) call.save({ approved: undefined, boundFor });
      if (call.state.approved) return;
      const isRequired =
        wasAskedBefore(call) || (await this.rules.requiresApproval(call.run, action, Boolean(call.byAgent)));
      if (isLoopCall(call)) {
        const destinationOf = async ({ input, credential }: PlannedCall): Promise<Destination | undefined> =>
          action.destination?.(input, { ...contextOf(call), credential });
        if (await this.loops.clear(call, { isRequired, destination, destinationOf })) await this.approve(call, action);
        return;
      }
      if (!isRequired) return;
    }
    const subject = { ...exactCall(call), ...destination?.shown };
    const { status, response } = await this.requests.ask(call, { kind: 'approval', subject });
    if (status !== 'approved') throw rejected(response);
    await this.approve(call, action);
  }

  /** Looks at the destination once more, since it may have changed meanwhile. */
  private approve(call: LiveCall, action: LiveAction): Promise<void> {
    call.save({ approved: true });
    return this.getApproval(call, action);
  }

  /** Returns if the write is done or may be sent again. */
  private async settleDoubt(call: LiveCall): Promise<void> {
    const cause = call.state.doubt ?? 'The worker stopped after it had begun to send this call.';
    const subject = { ...exactCall(call), cause, idempotencyKey: idempotencyKeyOf(call) };
    const { status, response } = await this.requests.ask(call, { kind: 'in_doubt', subject });
    if (status !== 'happened' && status !== 'resent') {
      const message = `The outcome of this write is unknown, and a person chose to fail it. ${cause}`;
      throw new ActionError('EFFECT_IN_DOUBT_FAILED', message, { code: 'effect_in_doubt' });
    }
    call.save({
      sent: undefined,
      doubt: undefined,
      mayHaveActed: true,
      approved: true,
      done: status === 'happened' ? { output: response } : undefined,
    });
  }
}

const prints = new WeakMap<Destination, string>();

function printOf(destination: Destination): string {
  let print = prints.get(destination);
  if (print === undefined) prints.set(destination, (print = hashValue(destination)));
  return print;
}

function mayRepeat({ node }: LiveCall): boolean {
  return node.idempotent === true;
}

async function writeLocally(call: LiveCall, action: LocalWrite, context: ActionContext): Promise<Json> {
  await call.transact(async (tx) => ({ done: { output: await action.write(tx, call.input, context) } }));
  const output = call.state.done?.output ?? null;
  if (!mayRepeat(call)) return output;
  return call.judged(output, true).catch((error: unknown) => {
    if (error instanceof ActionError) call.save({ done: undefined, mayHaveActed: true });
    throw error;
  });
}

async function callRemotely(call: LiveCall, action: RemoteAction, context: ActionContext): Promise<Json> {
  const isWrite = action.definition.effect === 'write';
  const prepared = await action.prepare(call.input, context);
  let hasLeft = false;
  try {
    call.endWait();
    if (isWrite) call.save({ sent: true });
    call.isRepeatable = !isWrite;
    await (isWrite ? call.lease.commit() : call.lease.clearToRead());
    hasLeft = true;
    return await call.judged(await call.send(isWrite, (signal) => prepared.send(signal)), !isWrite || mayRepeat(call));
  } catch (error) {
    const isRepeated = error instanceof ActionError && mayRepeat(call);
    const isKnown = !hasLeft || (error instanceof ActionError && (!error.details.outcomeUnknown || isRepeated));
    if (isWrite && isKnown) {
      const hasActed = hasLeft && mayHaveActed(error as ActionError);
      if (isRepeated) error.details.transient ||= wouldRetryAsRead(error);
      call.save({ sent: undefined, ...(hasActed && { mayHaveActed: true }) });
    } else if (isWrite && !(error instanceof Suspension)) {
      call.save({ doubt: error instanceof ActionError ? error.message : 'The call failed unexpectedly.' });
    }
    throw error;
  } finally {
    Object.assign(call.details.meta, prepared.meta);
    prepared.release?.();
  }
}

function contextOf(call: LiveCall): ActionContext {
  const { run, node, byAgent, reader } = call;
  return {
    run: scopeOf(run),
    credential: node.credential,
    timeoutMs: node.timeoutMs,
    secrets: byAgent?.secrets,
    reader,
    trace: call.trace,
    idempotencyKey: () => idempotencyKeyOf(call),
  };
}

function exactCall({ node, input, item, pass }: LiveCall): object {
  return { type: node.type, input, credential: node.credential, item, pass };
}
