import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { AuditService } from '../../audit/audit.service.js';
import type { Actor } from '../../auth/actor.js';
import { ActionRegistry } from '../../connectors/action-registry.js';
import type { Automation } from '../../engine/document/automation.js';
import { parseChildReference } from '../../engine/document/node-types.js';
import type { Environment } from '../../engine/environment.js';
import { Refusal } from '../../engine/refusal.js';
import { Database } from '../../infra/database/database.js';
import { newId } from '../../infra/ids.js';
import { Checker, toVerdict, type ValidDocument } from '../authoring/checker.js';
import { AutomationHooks } from '../automation-hooks.js';
import {
  automationNotFound,
  type AutomationRow,
  lockAutomation,
  notDeployed,
  requireAutomation,
} from '../automation-lookup.js';
import { versionNumber } from '../fields.js';
import type { Deployed } from '../schemas.js';
import { type LoadedVersion, VersionStore } from '../versions/version-store.js';

export const deployRequestSchema = z.strictObject({
  version: versionNumber.describe('An older version than the deployed one rolls back.'),
  expectedDeployedVersion: versionNumber
    .nullable()
    .optional()
    .describe('Refuse unless this is the deployed version now; null for none.'),
});

export type DeployRequest = z.infer<typeof deployRequestSchema>;

const NOTES: Record<Deployed['kind'], string> = {
  deploy: 'New runs use this version. Runs under way keep theirs.',
  rollback: 'Rolled back. Deploy previousVersion to undo that.',
  unchanged: 'This version was already deployed.',
};

@Injectable()
export class DeploymentsService {
  constructor(
    private readonly db: Database,
    private readonly checker: Checker,
    private readonly versions: VersionStore,
    private readonly actions: ActionRegistry,
    private readonly hooks: AutomationHooks,
    private readonly audit: AuditService,
  ) {}

  async deploy(actor: Actor, name: string, { version, expectedDeployedVersion }: DeployRequest): Promise<Deployed> {
    const checked = await requireAutomation(this.db, actor, name);
    requireExpected(checked, expectedDeployedVersion);
    const saved = await this.versions.load(checked, version);
    const valid = await this.checker.requireValid(actor, saved.automation);
    await this.requireLive(actor, valid.automation, valid.environment, new Set());
    await this.requirePassingTests(actor, valid, saved);

    return this.db.transaction(async (tx) => {
      const automation = await lockAutomation(tx, actor, name);
      // It may have been deleted, or deleted and made anew, while the tests ran.
      if (automation.id !== checked.id) throw automationNotFound();
      await this.versions.load(automation, version, tx);
      requireExpected(automation, expectedDeployedVersion);
      const previousVersion = automation.deployedVersion;
      const kind = version === previousVersion ? 'unchanged' : version < (previousVersion ?? 0) ? 'rollback' : 'deploy';
      const trigger = await this.hooks.triggerOf(tx, actor, automation);
      if (kind !== 'unchanged') {
        await tx.rows(
          `WITH deployed AS (UPDATE automations SET deployed_version = $3 WHERE id = $2)
           INSERT INTO automation_deployments VALUES ($1, $2, $3, $4, $5, $6, $7)`,
          [newId('dep'), automation.id, version, previousVersion, actor.personId, actor.door, actor.clientName ?? null],
        );
        await this.audit.record(tx, actor, 'automation.deployed', name, { version, previousVersion, kind });
      }
      return { deployed: { name, version }, previousVersion, kind, trigger, note: NOTES[kind] };
    });
  }

  /** Every node, its children's too, must be able to run live. */
  private async requireLive(
    actor: Actor,
    automation: Automation,
    environment: Environment,
    seen: Set<string>,
  ): Promise<void> {
    const actions = await this.actions.of(actor.organizationId);
    for (const { id, type, automation: reference } of automation.nodes) {
      if (!this.hooks.liveTypes.has(type) && !actions.live(type)) {
        throw new Refusal(
          'conflict',
          'LIVE_MODE_UNAVAILABLE',
          `The node "${id}" of ${automation.name} has the type ${type}, which cannot run live here.`,
          {
            hint: 'It works in mock runs and tests only.',
            data: { node: id, type },
          },
        );
      }
      if (reference === undefined || seen.has(reference)) continue;
      seen.add(reference);
      const { name = '', version } = parseChildReference(reference) ?? {};
      if (!version && (await requireAutomation(this.db, actor, name)).deployedVersion === null) throw notDeployed(name);
      const child = await environment.loadChild(name, version);
      if (child) await this.requireLive(actor, child, environment, seen);
    }
  }

  private async requirePassingTests(actor: Actor, valid: ValidDocument, saved: LoadedVersion): Promise<void> {
    if (!valid.automation.tests?.length) return;
    const { report } = await this.checker.test(actor, valid);
    await this.versions.recordVerdict(this.db, saved, toVerdict(report, 'deploy'));
    if (report.failed === 0) return;
    throw new Refusal(
      'conflict',
      'AUTOMATION_TESTS_FAILING',
      `${report.failed} of the tests of version ${saved.version} fail.`,
      {
        hint: 'The report says what differs. Save a version that passes, and deploy that.',
        extra: { report },
      },
    );
  }
}

function requireExpected({ deployedVersion }: AutomationRow, expected: number | null | undefined): void {
  if (expected === undefined || expected === deployedVersion) return;
  throw new Refusal(
    'conflict',
    'AUTOMATION_DEPLOYMENT_STALE',
    `The deployed version is ${deployedVersion ?? 'none'}, not the one that you expected.`,
    {
      hint: 'Someone deployed in the meantime. See list_versions before you try again.',
      data: { deployedVersion },
    },
  );
}
