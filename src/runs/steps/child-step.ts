import { Injectable } from '@nestjs/common';
import { ActionError } from '../../connectors/action-error.js';
import { parseChildReference } from '../../engine/document/node-types.js';
import { childFailure } from '../../engine/execution/child-failure.js';
import { LIMITS } from '../../engine/limits.js';
import { Refusal } from '../../engine/refusal.js';
import type { Json } from '../../engine/values/json.js';
import type { Transaction } from '../../infra/database/sql.js';
import { newId } from '../../infra/ids.js';
import { RunReader } from '../history/run-reader.js';
import { type LocalEnding, RunWatch } from '../run-watch.js';
import { RunStarter } from '../start/run-starter.js';
import type { LiveStep, StepRunner } from './live-step.js';
import { StepRegistry } from './step-registry.js';

/** Resuming costs a loop as much as all its items so far, so an item waits a moment for a quick child. */
const ITEM_LINGER_MS = 300;

type Step = LiveStep<{ childId: string }>;

/** A `subautomation` node: the child is a run of its own, whose end wakes the parent in the same commit. */
@Injectable()
export class ChildStep implements StepRunner {
  constructor(
    private readonly starter: RunStarter,
    private readonly reader: RunReader,
    private readonly watch: RunWatch,
    steps: StepRegistry,
  ) {
    steps.add('subautomation', this);
  }

  async run(plainStep: LiveStep): Promise<Json> {
    const step: Step = plainStep.keeping();
    const childId = step.state.childId ?? newId('run');
    const ending = await (step.state.childId ? this.reader.endingOf(childId) : this.startAndLinger(step, childId));
    if (!ending) throw step.wait('child');
    step.details.meta.childRunId = childId;
    step.details.effects = ending.effects;
    if (ending.status === 'success') return ending.output ?? null;
    const error = ending.error ?? { message: 'It was cancelled.' };
    const { reason, message, code, hint, params } = childFailure(step.call.node.automation ?? '', error);
    throw new ActionError(reason, message, { code, hint, params: { ...params, childRunId: childId } });
  }

  private async startAndLinger(step: Step, childId: string): Promise<LocalEnding | undefined> {
    const watch = this.watch.open(childId);
    try {
      step.lease.hasTies = true;
      await step.transact(async (tx) => {
        await this.start(tx, step, childId);
        return { childId };
      });
      if (step.call.item === undefined || !(await watch.next(Date.now() + ITEM_LINGER_MS))) return undefined;
      return watch.ending ?? (await this.reader.endingOf(childId));
    } finally {
      watch.close();
    }
  }

  private async start(tx: Transaction, { run: parent, call, byAgent }: Step, id: string): Promise<void> {
    const reference = call.node.automation ?? '';
    const details = { code: 'node_error', params: { automation: reference } };
    if ((parent.ancestors?.length ?? 0) >= LIMITS.childDepth) {
      throw new ActionError('SUBAUTOMATION_TOO_DEEP', `Children may nest at most ${LIMITS.childDepth} deep.`, details);
    }
    const request = {
      id,
      name: '',
      ...parseChildReference(reference),
      mode: 'live',
      input: call.input,
      byModel: byAgent && true,
    } as const;
    try {
      await this.starter.startInTransaction(tx, { organizationId: parent.organizationId, parent }, request);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const reason =
        error.code === 'AUTOMATION_INPUT_INVALID' ? 'SUBAUTOMATION_INPUT_REFUSED' : 'SUBAUTOMATION_NOT_FOUND';
      throw new ActionError(reason, `The child ${reference} could not start. ${error.message}`, {
        ...details,
        hint: error.details.hint,
      });
    }
  }
}
