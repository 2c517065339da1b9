import { Injectable } from '@nestjs/common';
import { EventOutbox, type RaisedEvent } from '../../events/event-outbox.js';
import { Prepared } from '../../infra/database/prepared.js';
import type { Transaction } from '../../infra/database/sql.js';
import { offeredIn } from '../../projects/project-access.js';
import { PoliciesService } from '../../settings/policies/policies.service.js';
import { PolicyRegistry } from '../../settings/policies/policy-registry.js';
import { Firings } from '../firings.js';
import { DISABLED, recordSkip, type Skip } from '../skips.js';
import { LIVE_TRIGGERS, TRIGGER_COLUMNS, type TriggerRow } from '../trigger-rows.js';
import { TASK_AUTOMATION } from './task-automation.policy.js';

/** An event of a project that an automation cannot reach is none of its business, and is not even counted. */
const LISTENING = `SELECT ${TRIGGER_COLUMNS} FROM ${LIVE_TRIGGERS}
  WHERE t.organization_id = $1 AND t.event = $2 AND ${offeredIn('$3::text', 'a.id')}`;
const ANY_LISTENING = new Prepared(`${LISTENING} LIMIT 1`);
const ALL_LISTENING = new Prepared(`${LISTENING} ORDER BY a.id, t.key FOR KEY SHARE OF a`);

@Injectable()
export class EventTriggers {
  constructor(
    private readonly firings: Firings,
    private readonly policies: PoliciesService,
    policyRegistry: PolicyRegistry,
    outbox: EventOutbox,
  ) {
    policyRegistry.add(TASK_AUTOMATION);
    outbox.listen({
      wants: async (tx, event) => (await triggersFor(tx, event, ANY_LISTENING)).length > 0,
      handle: (tx, event, raisedAt) => this.fire(tx, event, raisedAt),
    });
  }

  private async fire(tx: Transaction, event: RaisedEvent, dueAt: number): Promise<void> {
    const { name, payload, projectId } = event;
    // Automations are locked before their triggers, as their changes lock them.
    const triggers = await triggersFor(tx, event, ALL_LISTENING);
    const pause = await this.pauseOf(tx, event);
    for (const trigger of triggers) {
      const skip = trigger.enabled ? (loopOf(event, trigger) ?? pause) : DISABLED;
      if (skip) await recordSkip(tx, trigger, skip);
      else await this.firings.fire(tx, trigger, { event: name, payload }, { projectId, dueAt });
    }
  }

  private async pauseOf(tx: Transaction, { name, organizationId }: RaisedEvent): Promise<Skip | undefined> {
    if (!/^(task|comment)\./.test(name)) return undefined;
    const { enabled, pausedBy, pausedAt, reason } = await this.policies.getIn(tx, organizationId, TASK_AUTOMATION);
    if (enabled) return undefined;
    const by = pausedBy ? ` by ${pausedBy}` : '';
    const at = pausedAt ? ` at ${new Date(pausedAt).toISOString()}` : '';
    const detail = `The task_automation policy was turned off${by}${at}${reason ? `: ${reason}` : '.'}`;
    return { reason: 'start_refused', detail };
  }
}

/** No chain of events can loop: a run's event never restarts the run or its callers, and an event's run starts none. */
function loopOf({ cause }: RaisedEvent, { name }: TriggerRow): Skip | undefined {
  if (cause?.trigger === 'event')
    return { reason: 'event_loop', detail: 'The event came from a run that an event had started.' };
  if (cause && [cause.automation, ...cause.ancestors].includes(name))
    return { reason: 'event_loop', detail: "The event came from this automation's own run." };
  return undefined;
}

function triggersFor(tx: Transaction, event: RaisedEvent, statement: Prepared): Promise<TriggerRow[]> {
  return tx.rows<TriggerRow>(statement, [event.organizationId, event.name, event.projectId]);
}
