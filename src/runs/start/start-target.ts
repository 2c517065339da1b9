import { type Actor, hasRole } from '../../auth/actor.js';
import {
  AUTOMATION_COLUMNS,
  automationNotFound,
  type AutomationRow,
  notDeployed,
  requireAutomation,
  versionUnknown,
} from '../../automations/automation-lookup.js';
import { notInstalled } from '../../automations/installations/installations.service.js';
import { Refusal } from '../../engine/refusal.js';
import type { Sql } from '../../infra/database/sql.js';
import { projectArchived, projectNotFound, readableBy } from '../../projects/project-access.js';
import type { RunMode } from '../run.js';

/** An automation as a start needs it. It holds for as long as the automation's `revision` does. */
export interface StartTarget extends AutomationRow {
  version: number | null;
  documentId: string | null;
  projectIds: string[];
}

export interface TargetQuery {
  name: string;
  mode: RunMode;
  /** Without one: the deployed version for a live run, the latest for a mock one. */
  version?: number;
}

export async function loadTarget(
  sql: Sql,
  organizationId: string,
  { name, mode, version }: TargetQuery,
): Promise<StartTarget> {
  const target = await sql.row<StartTarget>(
    `SELECT ${AUTOMATION_COLUMNS}, v.version, v.document_id AS "documentId",
            ARRAY(SELECT project_id::text FROM automation_projects WHERE automation_id = a.id) AS "projectIds"
     FROM automations a LEFT JOIN automation_versions v ON v.automation_id = a.id
      AND v.version = coalesce($3::numeric, CASE $4::text WHEN 'live' THEN a.deployed_version ELSE a.latest_version END)
     WHERE a.organization_id = $1 AND a.name = $2`,
    [organizationId, name, version ?? null, mode],
  );
  if (!target) throw automationNotFound();
  return target;
}

export async function requireVisible(sql: Sql, actor: Actor, target: StartTarget): Promise<void> {
  if (target.projectIds.length > 0 && !hasRole(actor, 'admin')) await requireAutomation(sql, actor, target.name);
}

/** Only a parent may run a version that is not the deployed one live, by pinning it. */
export function requireRunnable(
  target: StartTarget,
  query: TargetQuery,
  isChild: boolean,
): { version: number; documentId: string } {
  const { name, version, documentId, deployedVersion } = target;
  if (version === null || documentId === null) {
    throw query.version === undefined ? notDeployed(name) : versionUnknown(target, query.version);
  }
  if (query.mode === 'mock' || isChild || version === deployedVersion) return { version, documentId };
  if (deployedVersion === null) throw notDeployed(name);
  throw new Refusal(
    'conflict',
    'AUTOMATION_VERSION_NOT_DEPLOYED',
    `Version ${version} of ${name} is not the deployed one.`,
    {
      hint: `Only the deployed version runs live. Give version ${deployedVersion}, deploy this one, or use mode "mock".`,
      data: { deployedVersion },
    },
  );
}

export interface ProjectChoice {
  projectId?: string | null;
  /** Whether a sole installation stands in for a project that was not named. Default true. */
  infersProject?: boolean;
}

/** The project that the run belongs to; null for the organization. */
export async function chooseProject(
  sql: Sql,
  { organizationId, actor }: { organizationId: string; actor?: Actor },
  target: StartTarget,
  { projectId, infersProject = true }: ProjectChoice,
): Promise<string | null> {
  const candidates = projectId ? [projectId] : target.projectIds;
  if (candidates.length === 0) return null;
  const readable = await sql.rows<{ id: string; archived: boolean }>(
    `SELECT id, archived FROM projects p
     WHERE organization_id = $1 AND id = ANY($2) AND ${actor ? readableBy(actor, 'p.id') : 'true'} ORDER BY id`,
    [organizationId, candidates],
  );
  const [project] = readable;
  if (!project) throw projectNotFound();
  if (!projectId && (readable.length > 1 || !infersProject)) {
    throw new Refusal('conflict', 'AUTOMATION_PROJECT_SCOPE_REQUIRED', `${target.name} runs in one of its projects.`, {
      hint: 'Name one of data.projectIds.',
      data: { projectIds: readable.map(({ id }) => id) },
    });
  }
  if (target.projectIds.length > 0 && !target.projectIds.includes(project.id))
    throw notInstalled(target.name, 'conflict');
  if (project.archived) throw projectArchived();
  return project.id;
}
