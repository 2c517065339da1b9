import { Injectable } from '@nestjs/common';
import { AuditService } from '../../audit/audit.service.js';
import type { Author } from '../../auth/actor.js';
import type { Transaction } from '../../infra/database/sql.js';
import { NotificationsService } from '../../notifications/notifications.service.js';
import { PoliciesService } from '../../settings/policies/policies.service.js';
import { lockKind } from '../../settings/settings-lock.js';
import { APPROVAL_POLICY, type ApprovalRule } from './approval-policy.js';

const CAUSES = {
  deleted: 'It was deleted.',
  moved: 'It was pointed at another URL or command.',
  registered: 'It was added by someone who is no admin.',
};

export type LapseCause = keyof typeof CAUSES;

interface Lapse {
  connector: string;
  rules: ApprovalRule[];
  grants: { automation: string; type: string }[];
}

/** Rules and grants go by name, but an admin lifted the approval for what had that name then. */
@Injectable()
export class LapsedApprovals {
  constructor(
    private readonly policies: PoliciesService,
    private readonly notifications: NotificationsService,
    private readonly audit: AuditService,
  ) {}

  /** Removes what lifts approvals for this connector or its actions. It takes locks, so it comes before any audit row. */
  async withdraw(tx: Transaction, organizationId: string, connector: string): Promise<Lapse> {
    for (const name of ['governance', 'automation-approval'] as const) {
      await lockKind(tx, organizationId, { name, scope: 'organization' });
    }
    const prefix = `${connector}.`;
    const policy = await this.policies.getIn(tx, organizationId, APPROVAL_POLICY);
    const rules = policy.rules.filter(
      (rule) => rule.decision === 'auto_approve' && `${rule.action ?? rule.connector}.`.startsWith(prefix),
    );
    if (rules.length > 0) {
      const kept = policy.rules.filter((rule) => !rules.includes(rule));
      await this.policies.save(tx, organizationId, APPROVAL_POLICY.key, { ...policy, rules: kept });
    }
    const grants = await tx.rows<Lapse['grants'][number]>(
      `DELETE FROM approval_grants g USING automations a
       WHERE a.id = g.automation_id AND a.organization_id = $1 AND starts_with(g.type, $2)
       RETURNING a.name AS automation, g.type`,
      [organizationId, prefix],
    );
    return { connector, rules, grants };
  }

  /** Runs that went through will now wait, so every admin hears of it. */
  async report(tx: Transaction, author: Author, { connector, rules, grants }: Lapse, cause: LapseCause): Promise<void> {
    if (rules.length + grants.length === 0) return;
    await this.notifications.notifyAdmins(tx, author.organizationId, {
      kind: 'approval.restored',
      title: `The rules and grants that lifted approval for ${connector} were removed`,
      message: `${CAUSES[cause]} The audit log lists them.`,
      link: '/audit',
    });
    await this.audit.record(tx, author, 'approval.restored', connector, { cause, rules, grants });
  }
}
