import { Injectable } from '@nestjs/common';
import { AuditService } from '../audit/audit.service.js';
import type { Actor } from '../auth/actor.js';
import { type AutomationRow, lockAutomation } from '../automations/automation-lookup.js';
import { DocumentsService } from '../automations/documents.service.js';
import type { Issue } from '../engine/document/issue.js';
import { Config } from '../infra/config/config.js';
import { Database } from '../infra/database/database.js';
import { asEpochMs, type Transaction } from '../infra/database/sql.js';
import { hashValue, newId, newToken, sha256 } from '../infra/ids.js';
import { readRequest } from './read-request.js';
import type { TriggerDeleted, TriggerSet } from './schemas.js';
import type { TriggerDefinition, TriggerRequest } from './trigger-definition.js';
import { triggerWarnings } from './trigger-warnings.js';

interface Previous {
  definition: TriggerDefinition;
  tokenHash: string | null;
  nextRunAt: number | null;
}

const SEVERAL_PROJECTS: Issue = {
  level: 'warning',
  code: 'TRIGGER_PROJECT_AMBIGUOUS',
  message: 'The automation is installed in several projects and a schedule names none, so no run would start.',
  hint: 'Install it in one project or in none with set_automation_projects.',
  at: { pointer: '' },
  params: {},
};

@Injectable()
export class TriggersService {
  constructor(
    private readonly db: Database,
    private readonly config: Config,
    private readonly documents: DocumentsService,
    private readonly audit: AuditService,
  ) {}

  /** Replaces the automation's trigger whole. A webhook that stays one keeps its token. */
  set(actor: Actor, name: string, request: TriggerRequest): Promise<TriggerSet> {
    const { kind, enabled } = request;
    return this.db.transaction(async (tx) => {
      const automation = await lockAutomation(tx, actor, name);
      const previous = await tx.row<Previous>(
        `SELECT definition, token_hash AS "tokenHash", ${asEpochMs('next_run_at')} AS "nextRunAt"
         FROM triggers WHERE automation_id = $1`,
        [automation.id],
      );
      // Read under the lock, and by the scheduler's clock, so that a time that has just fired is not due again.
      const { now } = (await tx.row(`SELECT ${asEpochMs('clock_timestamp()')} AS now`)) as { now: number };
      const { definition, warnings, nextRuns } = await readRequest(request, now);
      const keptHash = kind === 'webhook' && !request.rotateToken ? previous?.tokenHash : null;
      const token = kind === 'webhook' && !keptHash ? newToken('whk') : undefined;
      const nextRunAt = enabled ? (stillDue(previous, definition) ?? nextRuns?.[0] ?? null) : null;
      await tx.rows(
        `INSERT INTO triggers AS t (id, organization_id, automation_id, enabled, definition, event, token_hash, next_run_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
         ON CONFLICT (automation_id) DO UPDATE SET enabled = $4, definition = $5, event = $6, token_hash = $7,
           next_run_at = $8, set_at = now(), failures = 0, last_skipped_at = NULL, last_skip_reason = NULL,
           last_skip_detail = NULL`,
        [
          newId('trg'),
          actor.organizationId,
          automation.id,
          enabled,
          JSON.stringify(definition),
          kind === 'event' ? request.event : null,
          token ? sha256(token) : (keptHash ?? null),
          nextRunAt && new Date(nextRunAt),
        ],
      );
      const answer = {
        deployed: automation.deployedVersion !== null,
        token,
        url: token && `${this.config.publicUrl}/api/automations/webhook/${token}`,
        revoked: previous?.tokenHash && kind !== 'webhook' ? ('webhook' as const) : undefined,
        timezone: definition.kind === 'schedule' ? definition.timezone : undefined,
        nextRunAt,
        nextRuns: nextRuns && (enabled ? nextRuns : []),
        warnings: [...warnings, ...(await this.compare(tx, automation, definition))],
      };
      await this.audit.record(tx, actor, 'automation.trigger_set', name, { kind, enabled, newToken: Boolean(token) });
      return { ok: true, name, ...answer, note: noteFor(request, answer) };
    });
  }

  delete(actor: Actor, name: string): Promise<TriggerDeleted> {
    return this.db.transaction(async (tx) => {
      const automation = await lockAutomation(tx, actor, name);
      const removed = await tx.row<Previous>('DELETE FROM triggers WHERE automation_id = $1 RETURNING definition', [
        automation.id,
      ]);
      if (!removed) return { ok: true, deleted: false, note: `${name} had no trigger.` };
      const { kind } = removed.definition;
      await this.audit.record(tx, actor, 'automation.trigger_deleted', name, { kind });
      const token = kind === 'webhook' ? ' Its token no longer works.' : '';
      return { ok: true, deleted: true, note: `The trigger starts no more runs; those under way go on.${token}` };
    });
  }

  /** With the version that the trigger would run, or the latest until one is deployed. */
  private async compare(tx: Transaction, automation: AutomationRow, definition: TriggerDefinition): Promise<Issue[]> {
    const { documentId, projects } = (await tx.row(
      `SELECT document_id AS "documentId", (SELECT count(*) FROM automation_projects WHERE automation_id = $1) AS projects
       FROM automation_versions WHERE automation_id = $1 AND version = $2`,
      [automation.id, automation.deployedVersion ?? automation.latestVersion],
    )) as { documentId: string; projects: number };
    const warnings = triggerWarnings(definition, await this.documents.get(documentId, tx));
    return definition.kind === 'schedule' && projects > 1 ? [...warnings, SEVERAL_PROJECTS] : warnings;
  }
}

/** Setting the same times again must not drop a firing that is due and not yet made. */
function stillDue(previous: Previous | undefined, definition: TriggerDefinition): number | null {
  const timesOf = (trigger: TriggerDefinition): string =>
    hashValue({ ...trigger, input: undefined, catchUp: undefined });
  return previous && timesOf(previous.definition) === timesOf(definition) ? previous.nextRunAt : null;
}

function noteFor(
  { kind, enabled }: TriggerRequest,
  { deployed, token, revoked }: Pick<TriggerSet, 'deployed' | 'token' | 'revoked'>,
): string {
  return [
    !enabled && 'The trigger is disabled and starts nothing.',
    enabled && (deployed ? 'The trigger runs the deployed version live.' : 'Nothing runs until a version is deployed.'),
    token && 'The token is shown only now, and whoever has it can start runs: POST to url.',
    kind === 'webhook' && !token && 'The token is unchanged; rotateToken makes a new one.',
    revoked && "The webhook's token no longer works.",
  ]
    .filter(Boolean)
    .join(' ');
}
