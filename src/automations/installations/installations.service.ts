import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { AuditService } from '../../audit/audit.service.js';
import type { Actor } from '../../auth/actor.js';
import { Refusal } from '../../common/refusal.js';
import { Database } from '../../infra/database/database.js';
import type { Transaction } from '../../infra/database/sql.js';
import { id } from '../../infra/fields.js';
import { requireEditableProject, requireReadableProject } from '../../projects/project-access.js';
import { lockInstallations } from '../automation-lookup.js';
import type { InstallationChange } from '../schemas.js';

export const installationRequestSchema = z
  .strictObject({
    add: z.array(id).max(50).default([]).describe('Ids of projects to install it in.'),
    remove: z.array(id).max(50).default([]).describe('Ids of projects to take it out of.'),
  })
  .refine(({ add, remove }) => add.length + remove.length > 0, { path: ['add'], error: 'Give add or remove' })
  .refine(({ add, remove }) => !add.some((projectId) => remove.includes(projectId)), {
    path: ['remove'],
    error: 'A project cannot be both added and removed',
  });

export function notInstalled(name: string, kind: 'absent' | 'conflict'): Refusal {
  return new Refusal(kind, 'AUTOMATION_NOT_INSTALLED', `${name} is not installed in this project.`, {
    hint: 'list_automations shows its projectIds, and set_automation_projects changes them.',
  });
}

/** Whether it was not installed there before. */
export async function install(
  tx: Transaction,
  actor: Actor,
  automationId: string,
  projectId: string,
): Promise<boolean> {
  await requireEditableProject(tx, actor, projectId);
  const added = await tx.row(
    'INSERT INTO automation_projects (automation_id, project_id) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING 1',
    [automationId, projectId],
  );
  return Boolean(added);
}

@Injectable()
export class InstallationsService {
  constructor(
    private readonly db: Database,
    private readonly audit: AuditService,
  ) {}

  change(actor: Actor, name: string, request: z.infer<typeof installationRequestSchema>): Promise<InstallationChange> {
    return this.db.transaction(async (tx) => {
      const automation = await lockInstallations(tx, actor, name);
      const change: InstallationChange = { name, added: [], removed: [], unchanged: [] };
      for (const projectId of new Set(request.add)) {
        change[(await install(tx, actor, automation.id, projectId)) ? 'added' : 'unchanged'].push(projectId);
      }
      for (const projectId of new Set(request.remove)) {
        await requireReadableProject(tx, actor, projectId);
        const removed = await tx.row(
          'DELETE FROM automation_projects WHERE automation_id = $1 AND project_id = $2 RETURNING 1',
          [automation.id, projectId],
        );
        if (!removed) throw notInstalled(name, 'absent');
        change.removed.push(projectId);
      }
      const { added, removed } = change;
      if (added.length + removed.length > 0) {
        await this.audit.record(tx, actor, 'automation.projects_changed', name, { added, removed });
      }
      return change;
    });
  }
}
