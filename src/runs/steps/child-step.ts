import { Injectable } from '@nestjs/common';
import { ActionError } from '../../connectors/action-error.js';
import { childFailure } from '../../engine/execution/child-failure.js';
import type { RunError } from '../../engine/execution/execute.js';
import { LIMITS } from '../../engine/limits.js';
import { Refusal } from '../../engine/refusal.js';
import type { Json } from '../../engine/values/json.js';
import { Database } from '../../infra/database/database.js';
import type { Transaction } from '../../infra/database/sql.js';
import { newId } from '../../infra/ids.js';
import { RunReader } from '../history/run-reader.js';
import { RunCloser } from '../run-closer.js';
import { type LocalEnding, RunWatch } from '../run-watch.js';
import { RunStarter } from '../start/run-starter.js';
import type { LiveStep, StepRunner } from './live-step.js';
import { withRetries } from './retry.js';
import { StepRegistry } from './step-registry.js';

/** Resuming costs a loop as much as all its items so far, so an item waits a moment for a quick child. */
const ITEM_LINGER_MS = 300;
/** Another try would ask the same person again, or repeat a write whose outcome is unknown. */
const FINAL_CODES = ['approval_rejected', 'effect_in_doubt', 'execution_limit'];

type Step = LiveStep<{ child: { id: string; startedAt: number } }>;

/** A `subautomation` node: the child is a run of its own, whose end wakes the parent in the same commit. */
@Injectable()
export class ChildStep implements StepRunner {
  constructor(
    private readonly db: Database,
    private readonly starter: RunStarter,
    private readonly reader: RunReader,
    private readonly closer: RunCloser,
    private readonly watch: RunWatch,
    steps: StepRegistry,
  ) {
    steps.add('subautomation', this);
  }

  run(step: LiveStep): Promise<Json> {
    return withRetries(step, () => this.attempt(step.keeping()));
  }

  private async attempt(step: Step): Promise<Json> {
    const { automation: reference = '', timeoutMs } = step.call.node;
    const { id, startedAt } = step.state.child ?? { id: newId('run'), startedAt: Date.now() };
    const deadline = timeoutMs === undefined ? undefined : startedAt + timeoutMs;
    const ending = await this.startOrRead(step, { id, startedAt });
    step.details.meta.childRunId = id;
    if (!ending && Date.now() < (deadline ?? Infinity)) throw step.wait('child', deadline);
    step.details.effects = ending?.effects;
    if (ending?.status === 'success') return ending.output ?? null;

    if (!ending) await this.db.transaction((tx) => this.closer.cancel(tx, id));
    step.save({ child: undefined });
    const error = ending?.error ?? { message: ending ? 'It was cancelled.' : `It took longer than timeoutMs (${timeoutMs} ms).` };
    throw failed(reference, error, ending?.status === 'failed' && !FINAL_CODES.includes(error.failure?.code ?? ''));
  }

  private async startOrRead(step: Step, child: { id: string; startedAt: number }): Promise<LocalEnding | undefined> {
    if (step.state.child) return this.reader.endingOf(child.id);
    const watch = this.watch.open(child.id);
    try {
      step.lease.hasTies = true;
      await step.transact(async (tx) => {
        await this.start(tx, step, child.id);
        return { child };
      });
      if (step.call.item === undefined || !(await watch.next(Date.now() + ITEM_LINGER_MS))) return undefined;
      return watch.ending ?? (await this.reader.endingOf(child.id));
    } finally {
      watch.close();
    }
  }

  private async start(tx: Transaction, { run: parent, call }: Step, id: string): Promise<void> {
    const reference = call.node.automation ?? '';
    const details = { code: 'node_error', params: { automation: reference } };
    if ((parent.ancestors?.length ?? 0) >= LIMITS.childDepth) {
      throw new ActionError('SUBAUTOMATION_TOO_DEEP', `Children may nest at most ${LIMITS.childDepth} deep.`, details);
    }
    const [name = '', pinned] = reference.split('@');
    const request = { id, name, mode: 'live', version: pinned ? Number(pinned) : undefined, input: call.input } as const;
    try {
      await this.starter.startInTransaction(tx, { organizationId: parent.organizationId, parent }, request);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const reason = error.code === 'AUTOMATION_INPUT_INVALID' ? 'SUBAUTOMATION_INPUT_REFUSED' : 'SUBAUTOMATION_NOT_FOUND';
      throw new ActionError(reason, `The child ${reference} could not start. ${error.message}`, { ...details, hint: error.details.hint });
    }
  }
}

function failed(reference: string, error: RunError, transient: boolean): ActionError {
  const { reason, message, code, hint, params } = childFailure(reference, error);
  return new ActionError(reason, message, { code, hint, params, transient });
}
