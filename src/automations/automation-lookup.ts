import { type Actor, hasRole } from '../auth/actor.js';
import type { Automation } from '../engine/document/automation.js';
import { parseChildReference } from '../engine/document/node-types.js';
import { Refusal } from '../engine/refusal.js';
import type { Sql, Transaction } from '../infra/database/sql.js';
import { readableBy } from '../projects/project-access.js';

export interface AutomationRow {
  id: string;
  name: string;
  latestVersion: number;
  deployedVersion: number | null;
  revision: number;
}

export type VersionSelector = number | 'deployed' | 'latest';

export const AUTOMATION_COLUMNS = `a.id, a.name, a.latest_version AS "latestVersion",
  a.deployed_version AS "deployedVersion", a.revision`;

/** Follows FROM: each deployed automation `a`, with its version `v` and document `d`. */
export const DEPLOYED_DOCUMENTS = `automations a
  JOIN automation_versions v ON v.automation_id = a.id AND v.version = a.deployed_version
  JOIN automation_documents d ON d.id = v.document_id`;

/** SQL that is true unless the automation in `column` is installed only in projects that the actor cannot read. */
export function visibleTo(actor: Actor, column: string): string {
  if (hasRole(actor, 'admin')) return 'true';
  return `coalesce((SELECT bool_or(${readableBy(actor, 'ap.project_id')})
                    FROM automation_projects ap WHERE ap.automation_id = ${column}), true)`;
}

/** SQL for the ids of the projects in which the actor sees the automation `a` installed. */
export function projectIdsFor(actor: Actor): string {
  return `ARRAY(SELECT ap.project_id::text FROM automation_projects ap
                WHERE ap.automation_id = a.id AND ${readableBy(actor, 'ap.project_id')} ORDER BY 1)`;
}

/** The visible automations whose deployed version has `name` as a child. */
export async function deployedCallersOf(sql: Sql, actor: Actor, name: string): Promise<string[]> {
  // Searched as text, since PostgreSQL's JSON operators refuse a document that holds a NUL.
  const candidates = await sql.rows<{ body: Automation }>(
    `SELECT d.body FROM ${DEPLOYED_DOCUMENTS}
     WHERE a.organization_id = $1 AND ${visibleTo(actor, 'a.id')}
       AND 'subautomation' = ANY(d.node_types) AND strpos(d.body::text, $2) > 0
     ORDER BY a.name`,
    [actor.organizationId, name],
  );
  return candidates
    .filter(({ body }) => body.nodes.some(({ automation = '' }) => parseChildReference(automation)?.name === name))
    .map(({ body }) => body.name);
}

export function automationNotFound(): Refusal {
  return new Refusal('absent', 'AUTOMATION_NOT_FOUND', 'No automation has this name.', {
    hint: 'See list_automations.',
  });
}

export function versionUnknown({ name, latestVersion }: AutomationRow, selector: VersionSelector): Refusal {
  const message = selector === 'deployed' ? `${name} has no deployed version.` : `${name} has no version ${selector}.`;
  return new Refusal('absent', 'AUTOMATION_VERSION_UNKNOWN', message, {
    hint: 'See list_versions.',
    data: { latestVersion },
  });
}

export function notDeployed(name: string): Refusal {
  return new Refusal('conflict', 'AUTOMATION_NOT_DEPLOYED', `${name} has no deployed version.`, {
    hint: `Deploy ${name} with deploy_automation first.`,
    data: { name },
  });
}

export function selectVersion(automation: AutomationRow, selector: VersionSelector): number {
  const version =
    selector === 'latest' ? automation.latestVersion : selector === 'deployed' ? automation.deployedVersion : selector;
  if (version === null) throw versionUnknown(automation, selector);
  return version;
}

export function findAutomation(sql: Sql, actor: Actor, name: string, lock = ''): Promise<AutomationRow | undefined> {
  return sql.row<AutomationRow>(
    `SELECT ${AUTOMATION_COLUMNS} FROM automations a
     WHERE organization_id = $1 AND name = $2 AND ${visibleTo(actor, 'a.id')} ${lock}`,
    [actor.organizationId, name],
  );
}

/** What the actor cannot see looks absent. */
export async function requireAutomation(sql: Sql, actor: Actor, name: string): Promise<AutomationRow> {
  const automation = await findAutomation(sql, actor, name);
  if (!automation) throw automationNotFound();
  return automation;
}

/** Begins a change: until the commit, other changes of this automation and its starts wait. */
export async function lockAutomation(tx: Transaction, actor: Actor, name: string): Promise<AutomationRow> {
  const automation = await findAutomation(tx, actor, name, 'FOR UPDATE OF a');
  if (!automation) throw automationNotFound();
  await tx.rows('UPDATE automations SET revision = revision + 1, updated_at = now() WHERE id = $1', [automation.id]);
  return automation;
}
