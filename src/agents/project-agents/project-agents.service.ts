import { isDeepStrictEqual } from 'node:util';
import { Injectable } from '@nestjs/common';
import { AuditService } from '../../audit/audit.service.js';
import { type Actor, hasRole, isSignedIn, requireRole } from '../../auth/actor.js';
import { Refusal } from '../../common/refusal.js';
import { AgentSecretsService } from '../../credentials/agent-secrets.service.js';
import { Database } from '../../infra/database/database.js';
import type { Transaction } from '../../infra/database/sql.js';
import type { PageQuery } from '../../infra/http/page-query.js';
import { newId } from '../../infra/ids.js';
import { invalidField, invalidInput } from '../../infra/input-issues.js';
import { readCursor, toPage } from '../../infra/paging.js';
import { ModelDirectory } from '../../models/model-directory.js';
import { requireEditableProject, requireReadableProject } from '../../projects/project-access.js';
import { SkillsService } from '../skills/skills.service.js';
import { grantableNames } from '../tools/grant-names.js';
import { AGENT_COLUMNS, AgentStore, STANDARD_AGENT, unknownNames } from './agent-store.js';
import type { AgentPage, CreateAgentDto, ProjectAgent, UpdateAgentDto } from './project-agents.dto.js';

type Field = keyof UpdateAgentDto;
type KnownNames = Record<'skills' | 'secrets', Set<string>>;

const RIGHTS: readonly Field[] = ['tools', 'secrets'];
const SETTINGS: readonly Field[] = [...RIGHTS, 'instructions', 'model', 'modelProvider'];

@Injectable()
export class ProjectAgentsService {
  constructor(
    private readonly db: Database,
    private readonly store: AgentStore,
    private readonly skills: SkillsService,
    private readonly secrets: AgentSecretsService,
    private readonly audit: AuditService,
    private readonly models: ModelDirectory,
  ) {}

  /** The standard agent heads the first page. */
  async list(actor: Actor, projectId: string, { cursor, limit }: PageQuery): Promise<AgentPage> {
    const { organizationId } = actor;
    await requireReadableProject(this.db, actor, projectId);
    const rows = await this.db.rows<ProjectAgent>(
      `SELECT ${AGENT_COLUMNS} FROM project_agents WHERE organization_id = $1 AND project_id = $2 AND id > $3 ORDER BY id LIMIT $4`,
      [organizationId, projectId, readCursor('agents', cursor) ?? '', limit + 1],
    );
    const standard = cursor
      ? undefined
      : await this.store.find(this.db, { organizationId, projectId, agentId: STANDARD_AGENT });
    const { items, nextCursor } = toPage('agents', standard ? [standard, ...rows] : rows, limit, ({ id, managed }) =>
      managed ? '' : id,
    );
    return { agents: items.map((agent) => shownTo(actor, agent)), nextCursor };
  }

  async get(actor: Actor, projectId: string, agentId: string): Promise<ProjectAgent> {
    await requireReadableProject(this.db, actor, projectId);
    return shownTo(
      actor,
      await this.store.require(this.db, { organizationId: actor.organizationId, projectId, agentId }),
    );
  }

  async create(actor: Actor, projectId: string, fields: CreateAgentDto): Promise<ProjectAgent> {
    const known = await this.knownNames(actor, projectId);
    if (fields.model !== undefined) {
      await requireEditableProject(this.db, actor, projectId);
      await this.requireServed(actor, { model: 'default', modelProvider: null }, fields);
    }
    return this.db.transaction(async (tx) => {
      await requireEditableProject(tx, actor, projectId);
      const blank = (await tx.row(
        `INSERT INTO project_agents (id, organization_id, project_id, name) VALUES ($1, $2, $3, $4) RETURNING ${AGENT_COLUMNS}`,
        [newId('agt'), actor.organizationId, projectId, fields.name],
      )) as ProjectAgent;
      requireSignIn(actor, changedIn(blank, fields), RIGHTS);
      const agent = await this.apply(tx, actor, blank, fields, known);
      await this.audit.record(tx, actor, 'agent.created', agent.id, {
        projectId,
        name: agent.name,
        secrets: agent.secrets,
      });
      return shownTo(actor, agent);
    });
  }

  async update(actor: Actor, projectId: string, agentId: string, fields: UpdateAgentDto): Promise<ProjectAgent> {
    const known = await this.knownNames(actor, projectId);
    if ((fields.model || fields.modelProvider) && isSignedIn(actor)) {
      await this.requireServed(
        actor,
        await this.store.requireEditable(this.db, actor, projectId, agentId, false),
        fields,
      );
    }
    return this.db.transaction(async (tx) => {
      const before = await this.store.requireEditable(tx, actor, projectId, agentId, true);
      const changed = changedIn(shownTo(actor, before), fields);
      requireSignIn(actor, changed, SETTINGS);
      const agent = await this.apply(tx, actor, before, fields, known);
      await this.audit.record(tx, actor, 'agent.updated', agentId, {
        projectId,
        fields: changed,
        secrets: agent.secrets,
      });
      return shownTo(actor, agent);
    });
  }

  /** Its runs end at their next step. Its conversations can still be read. */
  remove(actor: Actor, projectId: string, agentId: string): Promise<void> {
    return this.db.transaction(async (tx) => {
      const agent = await this.store.requireEditable(tx, actor, projectId, agentId, true);
      await tx.rows('DELETE FROM task_reviewers WHERE agent_id = $1', [agentId]);
      await tx.rows('DELETE FROM project_agents WHERE id = $1', [agentId]);
      await this.store.change(tx, actor, agent, { tools: [] });
      await this.audit.record(tx, actor, 'agent.deleted', agentId, { projectId, name: agent.name });
    });
  }

  private async requireServed(
    actor: Actor,
    before: Pick<ProjectAgent, 'model' | 'modelProvider'>,
    fields: UpdateAgentDto,
  ): Promise<void> {
    const { model = before.model, modelProvider = before.modelProvider } = fields;
    if (model === before.model && modelProvider === before.modelProvider) return;
    const unknown = await this.models.whyUnknown(actor, { model, providerSlug: modelProvider ?? undefined });
    if (unknown) throw invalidField('model', unknown, 'invalid_value');
  }

  private async knownNames(actor: Actor, projectId: string): Promise<KnownNames> {
    const [skills, secrets] = await Promise.all([this.skills.list(actor, projectId), this.secrets.list(actor)]);
    return { skills: new Set(skills.map(({ slug }) => slug)), secrets: new Set(secrets.map(({ name }) => name)) };
  }

  private async apply(
    tx: Transaction,
    actor: Actor,
    before: ProjectAgent,
    fields: UpdateAgentDto,
    known: KnownNames,
  ): Promise<ProjectAgent> {
    // Others read the secrets as an empty list, and may send that back.
    const changed = changedIn(shownTo(actor, before), fields);
    if (changed.includes('secrets')) requireRole(actor, 'developer');
    const changes: Partial<ProjectAgent> = Object.fromEntries(changed.map((field) => [field, fields[field]]));
    const names = { ...known, tools: await grantableNames(tx, actor, before.projectId) };
    const issues = (['tools', 'skills', 'secrets'] as const).flatMap((field) =>
      unknownNames(before[field], changes[field] ?? [], names[field], `${field}.`),
    );
    if (issues.length > 0) throw invalidInput('INVALID_BODY', issues);
    return this.store.change(tx, actor, before, changes);
  }
}

function shownTo(actor: Actor, agent: ProjectAgent): ProjectAgent {
  return hasRole(actor, 'developer') ? agent : { ...agent, secrets: [] };
}

function changedIn(agent: ProjectAgent, fields: UpdateAgentDto): Field[] {
  return (Object.keys(fields) as Field[]).filter(
    (field) => fields[field] !== undefined && !isDeepStrictEqual(fields[field], agent[field]),
  );
}

function requireSignIn(actor: Actor, changed: Field[], guarded: readonly Field[]): void {
  const field = changed.find((each) => guarded.includes(each));
  if (!field || isSignedIn(actor)) return;
  throw new Refusal('forbidden', 'SIGN_IN_REQUIRED', `An API key cannot set an agent's ${field} over REST.`, {
    hint: 'Sign in, or use apply_settings with the kinds agent-instructions, agent-tools and agent-model.',
  });
}
