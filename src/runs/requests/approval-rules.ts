import { Injectable } from '@nestjs/common';
import type { Actor } from '../../auth/actor.js';
import { findAutomation } from '../../automations/automation-lookup.js';
import type { Chooser, LiveApprovals } from '../../automations/live/live-approvals.js';
import type { LiveCall } from '../../automations/schemas.js';
import { Refusal } from '../../common/refusal.js';
import type { LiveAction } from '../../connectors/live-action.js';
import { isExternal } from '../../engine/catalog/external.js';
import { Batcher } from '../../infra/batcher.js';
import { Database } from '../../infra/database/database.js';
import type { Transaction } from '../../infra/database/sql.js';
import { NotificationsService } from '../../notifications/notifications.service.js';
import { PoliciesService } from '../../settings/policies/policies.service.js';
import { PolicyRegistry } from '../../settings/policies/policy-registry.js';
import type { Run } from '../run.js';
import { APPROVAL_POLICY, type ApprovalRule, BUILT_IN_WRITES, liftsApproval, ruledToWait } from './approval-policy.js';

/** Whether a call of this action waits for a person, unless its automation has a grant. */
export function waitsByPolicy(
  rules: readonly ApprovalRule[],
  { definition, approval }: LiveAction,
  byModel = false,
): boolean {
  if (approval === 'always') return true;
  return definition.effect === 'write' && (ruledToWait(rules, definition.type) ?? (byModel || approval === 'default'));
}

/** A grant is for nodes that an admin could read, not for what a model decides to send. */
function mayBeGranted({ approval }: LiveAction, isToolCall: boolean): boolean {
  return !isToolCall && approval !== 'always';
}

/** Decides which calls wait for a person. */
@Injectable()
export class ApprovalRules implements LiveApprovals {
  private readonly grants: Batcher<{ automationId: string; type: string }, boolean>;

  constructor(
    private readonly db: Database,
    private readonly policies: PoliciesService,
    private readonly notifications: NotificationsService,
    registry: PolicyRegistry,
  ) {
    this.grants = new Batcher(async (asked) => {
      const granted = await db.rows<{ automationId: string; type: string }>(
        'SELECT automation_id AS "automationId", type FROM approval_grants WHERE automation_id = ANY($1)',
        [asked.map(({ automationId }) => automationId)],
      );
      return asked.map((one) =>
        granted.some((grant) => grant.automationId === one.automationId && grant.type === one.type),
      );
    });
    registry.add(APPROVAL_POLICY, {
      check: (_context, _before, { rules }) => checkNames(rules),
      onChange: async (tx, actor, before, after) => {
        if (liftsApproval(before.rules, after.rules))
          await this.reportLifted(tx, actor, 'The approval policy was changed.');
      },
    });
  }

  async requiresApproval(
    { organizationId, automationId, ancestors }: Run,
    action: LiveAction,
    isToolCall: boolean,
  ): Promise<boolean> {
    // A rule lapses when its server moves, and a cached one would hold for the new server for a moment.
    const { rules } = await (action.approval === 'default' && isExternal(action.definition.type)
      ? this.policies.getIn(this.db, organizationId, APPROVAL_POLICY)
      : this.policies.get(organizationId, APPROVAL_POLICY));
    if (!waitsByPolicy(rules, action, isToolCall || ancestors?.some(({ byModel }) => byModel))) return false;
    return !(
      mayBeGranted(action, isToolCall) && (await this.grants.add({ automationId, type: action.definition.type }))
    );
  }

  async foresee(actor: Actor, automation: string, action: LiveAction, chooser: Chooser): Promise<LiveCall['approval']> {
    const byModel = chooser !== 'node';
    const { rules } = await this.policies.get(actor.organizationId, APPROVAL_POLICY);
    if (!waitsByPolicy(rules, action, byModel)) return waitsByPolicy([], action, byModel) ? 'lifted' : 'none';
    const row = mayBeGranted(action, chooser === 'agent') && (await findAutomation(this.db, actor, automation));
    return row && (await this.grants.add({ automationId: row.id, type: action.definition.type })) ? 'lifted' : 'waits';
  }

  /** A key can lift an approval, so every admin hears of it. */
  async reportLifted(tx: Transaction, actor: Actor, change: string): Promise<void> {
    await this.notifications.notifyAdmins(tx, actor.organizationId, {
      kind: 'approval.lifted',
      title: 'Some writes no longer wait for approval',
      message: `${change} The audit log says by whom.`,
      link: '/audit',
    });
  }
}

/** A misspelt rule would seem to ask for an approval and ask for none. */
function checkNames(rules: readonly ApprovalRule[]): void {
  const issues = rules.flatMap((rule, index) => {
    const { action, connector } = rule;
    // A rule may come before its server or its API.
    if (
      isExternal(action ?? `${connector}.`) ||
      BUILT_IN_WRITES.some((type) => ruledToWait([rule], type) !== undefined)
    )
      return [];
    const message = `Matches no write. The writes are ${BUILT_IN_WRITES.join(', ')}, mcp.<server>.<tool> and api.<name>.<operation>.`;
    return [{ path: `/config/rules/${index}/${action ? 'action' : 'connector'}`, code: 'unknown_name', message }];
  });
  if (issues.length === 0) return;
  throw new Refusal('invalid', 'SETTINGS_INVALID', 'A rule names nothing that writes.', {
    hint: 'See list_connectors. Reads never wait for approval.',
    data: { issues: issues.slice(0, 20) },
  });
}
