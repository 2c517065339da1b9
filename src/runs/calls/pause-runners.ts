import { Injectable } from '@nestjs/common';
import type { Json } from '../../common/json.js';
import { DAY_MS } from '../../common/time.js';
import { ActionError, refusingInput } from '../../connectors/action-error.js';
import { humanAsk, waitSleep, wakeTime } from '../../engine/catalog/built-in/pauses.js';
import { findAddressees } from '../requests/addressees.js';
import { RequestOpener } from '../requests/request-opener.js';
import type { LiveCall } from './live-call.js';
import { CallRunners } from './call-runners.js';

const ASK_EXPIRY_MS = 7 * DAY_MS;

@Injectable()
export class PauseRunners {
  constructor(
    private readonly requests: RequestOpener,
    runners: CallRunners,
  ) {
    runners.add(waitSleep.type, { run: (call) => this.sleep(call) });
    runners.add(humanAsk.type, { run: (call) => this.ask(call) });
  }

  private async sleep(call: LiveCall): Promise<Json> {
    const wakeAt = call.state.wakeAt ?? refusingInput(() => wakeTime(waitSleep.readInput(call.input), Date.now()));
    call.save({ wakeAt });
    await call.waitUntil('sleep', wakeAt);
    return { slept: true };
  }

  private async ask(call: LiveCall): Promise<Json> {
    const { question, to, choices, timeoutSeconds } = humanAsk.readInput(call.input);
    const names = to === undefined ? undefined : [to].flat();
    const isNew = !call.state.request;
    const { status, response, by } = await this.requests.ask(call, {
      kind: 'ask',
      subject: { question, to: names, choices },
      addressees: names && isNew ? await call.lease.query((sql) => findAddressees(sql, call.run, names)) : undefined,
      expiresAt: Date.now() + (timeoutSeconds ? Math.ceil(timeoutSeconds * 1000) : ASK_EXPIRY_MS),
    });
    if (status === 'answered') return { answer: response, by: by ?? null, timedOut: false };
    if (timeoutSeconds) return { answer: null, by: null, timedOut: true };
    throw new ActionError('HUMAN_ASK_EXPIRED', 'Nobody answered the question in time.', { code: 'node_error' });
  }
}
