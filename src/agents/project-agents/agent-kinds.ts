import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { id as idField, text } from '../../infra/fields.js';
import { invalidInput } from '../../infra/input-issues.js';
import { ModelDirectory } from '../../models/model-directory.js';
import { longText } from '../../projects/instruction-kinds.js';
import { readableBy } from '../../projects/project-access.js';
import { KindRegistry } from '../../settings/kind-registry.js';
import type { SettingContext, SettingKind } from '../../settings/setting-kind.js';
import { HARNESS } from '../harness.js';
import { grantableNames } from '../tools/grant-names.js';
import { AGENT_COLUMNS, AgentStore, unknownNames } from './agent-store.js';
import { GRANT_LENGTH, LIST_LENGTH, type ProjectAgent } from './project-agents.dto.js';

const address = z.strictObject({ projectId: idField, agentId: idField });
type Address = z.infer<typeof address>;

/** A kind that is some fields of an agent. */
interface AgentKind<Config extends Address> extends Pick<
  SettingKind<Config>,
  'name' | 'description' | 'config' | 'plan'
> {
  fieldsOf(agent: ProjectAgent): Omit<Config, keyof Address>;
  changesOf(config: Config): Partial<ProjectAgent>;
}

function selectAgents({ sql, actor }: SettingContext, rest: string, values: unknown[]): Promise<ProjectAgent[]> {
  return sql.rows<ProjectAgent>(
    `SELECT ${AGENT_COLUMNS} FROM project_agents a WHERE organization_id = $1 AND ${readableBy(actor, 'a.project_id')} AND ${rest}`,
    [actor.organizationId, ...values],
  );
}

function partsOf(id: string): [projectId: string, agentId: string] {
  const [projectId = '', agentId = ''] = id.split('/');
  return [projectId, agentId];
}

@Injectable()
export class AgentKinds {
  constructor(
    private readonly kinds: KindRegistry,
    private readonly store: AgentStore,
    models: ModelDirectory,
  ) {
    this.add({
      name: 'agent-instructions',
      description: "A project agent's instructions.",
      config: address.extend({ instructions: longText }),
      fieldsOf: ({ instructions }) => ({ instructions }),
      changesOf: ({ instructions }) => ({ instructions }),
    });
    this.add({
      name: 'agent-tools',
      description: 'What a project agent may call. Whoever can talk to the agent can have it use these.',
      config: address.extend({
        tools: z
          .array(text(GRANT_LENGTH))
          .max(LIST_LENGTH)
          .describe(
            'A connector (`task`), server (`mcp.crm`) or API (`api.shop`) grants all its tools, unless some are named (`mcp.crm.refund`). `automation.<name>` grants a deployed automation.',
          ),
      }),
      fieldsOf: ({ tools }) => ({ tools }),
      changesOf: ({ tools }) => ({ tools }),
      plan: async ({ sql, actor }, { before, after }) => {
        const issues = unknownNames(
          before?.tools ?? [],
          after.tools,
          await grantableNames(sql, actor, after.projectId),
          '/config/tools/',
        );
        if (issues.length > 0)
          throw invalidInput('SETTINGS_INVALID', issues.slice(0, 20), 'See list_connectors and search_capabilities.');
        return [];
      },
    });
    this.add({
      name: 'agent-model',
      description: "A project agent's model.",
      config: address.extend({
        harness: z.enum([HARNESS.slug]).default(HARNESS.slug),
        model: text(200).describe("An id from list_models, or `default` for the caller's default model."),
        modelProvider: text(64).nullable().default(null),
      }),
      fieldsOf: ({ model, modelProvider }) => ({ harness: HARNESS.slug, model, modelProvider }),
      changesOf: ({ model, modelProvider }) => ({ model, modelProvider }),
      plan: async (context, { after: { model, modelProvider } }) => {
        await models.requireKnown(context, '/config/model', { model, providerSlug: modelProvider ?? undefined });
        return [];
      },
    });
  }

  private add<Config extends Address>(kind: AgentKind<Config>): void {
    const configOf = (agent: ProjectAgent): Config =>
      ({ projectId: agent.projectId, agentId: agent.id, ...kind.fieldsOf(agent) }) as Config;
    this.kinds.add<Config>({
      ...kind,
      scope: 'project',
      areas: ['Agents'],
      baseRisk: 'high',
      ids: { form: '<projectId>/<agentId>', pattern: /^[^/]+\/[^/]+$/, fields: ['projectId', 'agentId'] },
      readers: 'member',
      writers: 'editor',
      codes: {
        PROJECT_AGENT_MANAGED: "A project's standard agent follows the policy standard_agent.",
        PROJECT_AGENT_NOT_FOUND: 'Agents are created in the console or over REST.',
      },
      authorize: async ({ sql, actor, writing }, id) => {
        await this.store.requireEditable(sql, actor, ...partsOf(id), writing);
      },
      read: async (context, id) =>
        (await selectAgents(context, 'project_id = $2 AND id = $3', partsOf(id))).map(configOf)[0],
      list: async (context, after, limit) => {
        const rest = '(project_id, id) > ($2, $3) ORDER BY project_id, id LIMIT $4';
        const agents = await selectAgents(context, rest, [...partsOf(after ?? ''), limit]);
        return agents.map((agent) => ({ id: `${agent.projectId}/${agent.id}`, config: configOf(agent) }));
      },
      write: async (tx, actor, { id, after }) => {
        await this.store.change(
          tx,
          actor,
          await this.store.requireEditable(tx, actor, ...partsOf(id), true),
          kind.changesOf(after),
        );
      },
    });
  }
}
