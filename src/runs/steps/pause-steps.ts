import { Injectable } from '@nestjs/common';
import { ActionError, refusingInput } from '../../connectors/action-error.js';
import { humanAsk, waitSleep, wakeTime } from '../../engine/catalog/built-in/pauses.js';
import type { Json } from '../../engine/values/json.js';
import { type AskingState, RequestOpener } from '../requests/request-opener.js';
import type { LiveStep } from './live-step.js';
import { StepRegistry } from './step-registry.js';

const ASK_EXPIRY_MS = 7 * 86_400_000;

@Injectable()
export class PauseSteps {
  constructor(
    private readonly requests: RequestOpener,
    steps: StepRegistry,
  ) {
    steps.add(waitSleep.type, { run: (step) => this.sleep(step.keeping()) });
    steps.add(humanAsk.type, { run: (step) => this.ask(step.keeping()) });
  }

  private async sleep(step: LiveStep<{ wakeAt: number }>): Promise<Json> {
    const wakeAt = step.state.wakeAt ?? refusingInput(() => wakeTime(waitSleep.readInput(step.call.input), Date.now()));
    step.save({ wakeAt });
    await step.waitUntil('sleep', wakeAt);
    return { slept: true };
  }

  private async ask(step: LiveStep<AskingState>): Promise<Json> {
    const subject = humanAsk.readInput(step.call.input);
    const expiresAt = Date.now() + ASK_EXPIRY_MS;
    const { status, response } = await this.requests.ask(step, { kind: 'ask', subject, expiresAt });
    if (status === 'answered') return { answer: response };
    throw new ActionError('HUMAN_ASK_EXPIRED', 'Nobody answered the question in time.', { code: 'node_error' });
  }
}
