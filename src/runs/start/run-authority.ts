// Whose rights a run has. Every start passes `authorize` or `authorizeAgent`.
//
// A run has the rights of its project, never those of whoever started it. So a start in a project needs both:
// 1. The starter reaches the project: a person by their teams, a run by its own rights, a trigger by its automation's.
// 2. The project admits the code. One with teams admits its own agents, the automations installed in it and the
//    versions that those pin, since nobody outside its teams can change these.
//
// A person starts a live run as a developer, or by the `runBy` of the deployed version. That gives a plain start and no
// replay, and someone else decides the run's writes.
import { escapeLiteral } from 'pg';
import { type Actor, hasRole, requireRole } from '../../auth/actor.js';
import type { Scope } from '../../auth/scope-names.js';
import { requireScope } from '../../auth/scopes.js';
import { automationNotFound, requireAutomation, visibleTo } from '../../automations/automation-lookup.js';
import { notInstalled } from '../../automations/installations/installations.service.js';
import { Refusal } from '../../common/refusal.js';
import type { RunScope, TriggerKind } from '../../connectors/live-action.js';
import type { Sql } from '../../infra/database/sql.js';
import { admits, projectArchived, projectNotFound, readableBy, readableByRun } from '../../projects/project-access.js';
import type { Run } from '../run.js';
import type { StartTarget, TargetQuery } from './start-target.js';

/** Who starts an automation: a person, a trigger, or a run that needs a child. */
export type Starter = { organizationId: string } & (
  | { actor: Actor; trigger?: undefined; parent?: undefined }
  | { actor?: undefined; trigger: TriggerKind; parent?: undefined }
  | { actor?: undefined; trigger?: undefined; parent: Run }
);

/** Who sets a project agent to work: a person, or a run that does not wait for it. */
export type AgentStarter = Actor | RunScope;

export interface AuthorityRequest extends TargetQuery {
  /** For a starter who means one automation, and not whichever has its name by now. */
  automationId?: string;
  /** For a starter who acts on what it knew of the automation at this revision. */
  revision?: number;
  projectId?: string | null;
  /** Whether a sole installation stands in for a project that was not named. Default true. */
  infersProject?: boolean;
  /** The parent's agent chose this child, so its writes wait as the agent's own would. */
  byModel?: true;
  privateTo?: string | null;
  replayOf?: string;
}

export type Authority = Pick<
  Run,
  | 'organizationId'
  | 'projectId'
  | 'pinnedBy'
  | 'startedBy'
  | 'apiKeyId'
  | 'connectionId'
  | 'startedVia'
  | 'triggerKind'
  | 'ancestors'
  | 'privateTo'
>;

interface ReachedProject {
  id: string;
  archived: boolean;
  isAdmitted: boolean;
}

/** SQL that is true when the actor may start the deployed version of `a`, in a project that they can read. */
export function runnableBy(actor: Actor): string {
  if (hasRole(actor, 'developer')) return 'true';
  return `(a.run_by_members OR EXISTS (SELECT FROM automation_teams tied JOIN team_members tm USING (team_id)
           WHERE tied.automation_id = a.id AND tm.person_id = ${escapeLiteral(actor.personId)}))`;
}

/** SQL for the person who may not decide the request `q` of the run `r`, or NULL. An agent's run needs no `runBy`. */
export const BARRED_DECIDER = `(
  SELECT m.person_id FROM runs root JOIN memberships m ON m.organization_id = root.organization_id AND m.person_id = root.started_by
  WHERE root.id = coalesce(r.ancestors -> 0 ->> 'id', r.id) AND root.kind = 'automation' AND m.role IN ('editor', 'member')
    AND q.kind IN ('approval', 'in_doubt'))`;

/** Whether the start rests on `runBy`. */
export function needsRunBy({ actor }: Starter, { mode }: TargetQuery): boolean {
  return actor !== undefined && mode === 'live' && !hasRole(actor, 'developer');
}

/** It refuses alike what is absent, hidden or not open to the starter. */
export async function requireRunBy(sql: Sql, { actor }: Starter, { name, replayOf }: AuthorityRequest): Promise<void> {
  if (!actor) return;
  if (replayOf !== undefined) requireRole(actor, 'developer');
  const isOpen = await sql.row(
    `SELECT FROM automations a WHERE organization_id = $1 AND name = $2 AND ${runnableBy(actor)} AND ${visibleTo(actor, 'a.id')}`,
    [actor.organizationId, name],
  );
  if (!isOpen)
    requireRole(actor, 'developer', 'A developer can let you run an automation, with `runBy` in its document.');
}

export function requireScopeToStart({ actor }: Starter, { mode, replayOf }: AuthorityRequest): void {
  if (actor) requireScope(actor, replayOf === undefined ? scopeToStart(mode) : scopeToReplay(mode));
}

export function scopeToStart(mode: TargetQuery['mode']): Scope {
  return mode === 'live' ? 'tale:automations.run' : 'tale:mcp';
}

/** A replay can be of anyone's run, keep its answers and send its writes again, which is more than a start. */
export function scopeToReplay(mode: TargetQuery['mode']): Scope {
  return mode === 'live' ? 'tale:automations.deploy' : 'tale:mcp';
}

/** The automation that has the name must be the one that the starter means, and one that they can see. */
export async function requireMeant(
  sql: Sql,
  { actor, parent }: Starter,
  target: StartTarget,
  { automationId = target.id, revision = target.revision }: AuthorityRequest,
): Promise<void> {
  if (automationId !== target.id) throw automationNotFound();
  if (revision !== target.revision)
    throw new Refusal('conflict', 'AUTOMATION_VERSION_STALE', `${target.name} has changed.`);
  if (actor && target.projectIds.length > 0 && !hasRole(actor, 'admin'))
    await requireAutomation(sql, actor, target.name);
  // A project agent loses its grant when the automation is deleted.
  if (parent?.kind === 'automation' && target.boundId !== target.id) {
    throw new Refusal('absent', 'AUTOMATION_NOT_FOUND', `The one that ${parent.name} was deployed with is deleted.`, {
      hint: `To call the automation that has this name now, save ${parent.name} again and deploy it.`,
    });
  }
}

/** A child costs no query here: the insert asks whether its project admits it, and `requireAdmitted` says why not. */
export async function authorize(
  sql: Sql,
  starter: Starter,
  target: StartTarget,
  request: AuthorityRequest,
): Promise<Authority> {
  const { organizationId, actor, trigger, parent } = starter;
  if (parent) return inherit(parent, request);
  return {
    organizationId,
    projectId: await chooseProject(sql, starter, target, request),
    ...(actor ? originOf(actor) : { startedBy: null, apiKeyId: null, startedVia: trigger, triggerKind: trigger }),
    connectionId: actor?.connectionId,
    pinnedBy: null,
    ancestors: null,
    privateTo: request.privateTo ?? null,
  };
}

export async function authorizeAgent(
  sql: Sql,
  starter: AgentStarter,
  { projectId, privateTo = null }: Pick<AuthorityRequest, 'privateTo'> & { projectId: string },
): Promise<Authority> {
  const { organizationId } = starter;
  const isReached = 'runId' in starter ? readableByRun(starter, 'p.id') : readableBy(starter, 'p.id');
  const [project] = await reachedProjects(sql, organizationId, [projectId], null, isReached);
  if (project.archived) throw projectArchived();
  return { organizationId, projectId, ...originOf(starter), pinnedBy: null, ancestors: null, privateTo };
}

/** SQL that is true when the project of `row`, which has the columns of `runs`, admits it. */
export function isAdmitted(row: string): string {
  return `(${row}.kind = 'agent' OR ${admits(`${row}.project_id`, `coalesce(${row}.pinned_by, ${row}.automation_id)`)})`;
}

export async function requireAdmitted(sql: Sql, { name, projectId, pinnedBy, automationId }: Run): Promise<void> {
  if (!projectId || (await sql.row(`SELECT WHERE ${admits('$1', '$2')}`, [projectId, pinnedBy ?? automationId])))
    return;
  const message = `The project has teams, and ${pinnedBy ? `what pins ${name}` : name} is not installed in it.`;
  throw new Refusal('conflict', 'AUTOMATION_NOT_INSTALLED', message, {
    hint: `Install it there with set_automation_projects${pinnedBy ? '' : `, or pin a version as ${name}@N`}.`,
  });
}

/** A child runs in its parent's project, wherever it is installed itself. */
function inherit(parent: Run, { version, byModel }: AuthorityRequest): Authority {
  const { organizationId, projectId, startedBy, apiKeyId, triggerKind, privateTo } = parent;
  return {
    organizationId,
    projectId,
    pinnedBy: version === undefined ? null : (parent.pinnedBy ?? parent.automationId),
    startedBy,
    apiKeyId,
    startedVia: 'parent',
    triggerKind,
    ancestors: [...(parent.ancestors ?? []), { id: parent.id, name: parent.name, byModel }],
    privateTo,
  };
}

/** A trigger's kind is passed on, since it limits what a run and its events may start. */
function originOf(starter: AgentStarter): Pick<Run, 'startedBy' | 'apiKeyId' | 'startedVia' | 'triggerKind'> {
  const apiKeyId = starter.apiKeyId ?? null;
  return 'runId' in starter
    ? { startedBy: starter.startedBy, apiKeyId, startedVia: 'system', triggerKind: starter.trigger }
    : { startedBy: starter.personId, apiKeyId, startedVia: starter.door, triggerKind: null };
}

/** The project that the run belongs to; null for the organization. */
async function chooseProject(
  sql: Sql,
  { organizationId, actor }: Starter,
  target: StartTarget,
  { projectId, infersProject = true }: AuthorityRequest,
): Promise<string | null> {
  const candidates = projectId ? [projectId] : target.projectIds;
  if (candidates.length === 0) return null;
  // A trigger is in no team, so a project that does not admit its automation looks absent to it.
  const isReached = actor ? readableBy(actor, 'p.id') : admits('p.id', '$3');
  const reached = await reachedProjects(sql, organizationId, candidates, target.id, isReached);
  if (!projectId && (reached.length > 1 || !infersProject)) {
    throw new Refusal('conflict', 'AUTOMATION_PROJECT_SCOPE_REQUIRED', `${target.name} runs in one of its projects.`, {
      hint: 'Name one of data.projectIds.',
      data: { projectIds: reached.map(({ id }) => id) },
    });
  }
  const [project] = reached;
  if (!project.isAdmitted || (target.projectIds.length > 0 && !target.projectIds.includes(project.id)))
    throw notInstalled(target.name, 'conflict');
  if (project.archived) throw projectArchived();
  return project.id;
}

async function reachedProjects(
  sql: Sql,
  organizationId: string,
  ids: string[],
  automationId: string | null,
  isReached: string,
): Promise<[ReachedProject, ...ReachedProject[]]> {
  const [first, ...others] = await sql.rows<ReachedProject>(
    `SELECT id, archived, ${admits('p.id', '$3')} AS "isAdmitted" FROM projects p
     WHERE organization_id = $1 AND id = ANY($2) AND ${isReached} ORDER BY id`,
    [organizationId, ids, automationId],
  );
  if (!first) throw projectNotFound();
  return [first, ...others];
}
