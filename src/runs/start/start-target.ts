import {
  AUTOMATION_COLUMNS,
  automationNotFound,
  type AutomationRow,
  boundChild,
  notDeployed,
  versionUnknown,
} from '../../automations/automation-lookup.js';
import { Refusal } from '../../common/refusal.js';
import { Prepared } from '../../infra/database/prepared.js';
import type { Sql } from '../../infra/database/sql.js';
import type { Run, RunMode } from '../run.js';

/** An automation as a start needs it. It holds for as long as the automation's `revision` does. */
export interface StartTarget extends AutomationRow {
  version: number | null;
  documentId: string | null;
  passedGate: boolean | null;
  projectIds: string[];
  /** The automation that the parent's version is bound to under this name. */
  boundId: string | null;
}

export interface TargetQuery {
  name: string;
  mode: RunMode;
  /** Without one: the deployed version for a live run, the latest for a mock one. */
  version?: number;
}

const LOAD_TARGET = new Prepared(`
  SELECT ${AUTOMATION_COLUMNS}, v.version, v.document_id AS "documentId", v.passed_gate AS "passedGate",
         ${boundChild('$5', '$6', "concat_ws('@', a.name, $3::numeric)")} AS "boundId",
         ARRAY(SELECT project_id::text FROM automation_projects WHERE automation_id = a.id) AS "projectIds"
  FROM automations a LEFT JOIN automation_versions v ON v.automation_id = a.id
   AND v.version = coalesce($3::numeric, CASE $4::text WHEN 'live' THEN a.deployed_version ELSE a.latest_version END)
  WHERE a.organization_id = $1 AND a.name = $2`);

export async function loadTarget(
  sql: Sql,
  organizationId: string,
  { name, mode, version }: TargetQuery,
  parent?: Run,
): Promise<StartTarget> {
  const target = await sql.row<StartTarget>(LOAD_TARGET, [
    organizationId,
    name,
    version ?? null,
    mode,
    parent?.automationId ?? null,
    parent?.version ?? null,
  ]);
  if (!target) throw automationNotFound();
  return target;
}

/** Live runs take the deployed version. Only a parent may pin another, and only one that has passed the deploy gate. */
export function requireRunnable(
  target: StartTarget,
  query: TargetQuery,
  isChild: boolean,
): { version: number; documentId: string } {
  const { name, version, documentId, deployedVersion } = target;
  if (version === null || documentId === null) {
    throw query.version === undefined ? notDeployed(name) : versionUnknown(target, query.version);
  }
  if (query.mode === 'mock' || (isChild && target.passedGate) || version === deployedVersion)
    return { version, documentId };
  throw versionNotDeployed(target, version);
}

export function versionNotDeployed({ name, deployedVersion }: AutomationRow, version: number): Refusal {
  if (deployedVersion === null) return notDeployed(name);
  return new Refusal(
    'conflict',
    'AUTOMATION_VERSION_NOT_DEPLOYED',
    `Version ${version} of ${name} is not the deployed one.`,
    {
      hint: `A live start takes the deployed version. Give version ${deployedVersion}, deploy this one, or use mode "mock".`,
      data: { deployedVersion },
    },
  );
}
