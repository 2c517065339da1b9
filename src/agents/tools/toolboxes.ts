import { Injectable } from '@nestjs/common';
import { ApiActions } from '../../apis/steps/api-actions.js';
import { CAPABILITY_PREFIX } from '../../automations/capabilities.service.js';
import { DocumentsService } from '../../automations/documents.service.js';
import { AgentSecretsService } from '../../credentials/agent-secrets.service.js';
import type { ActionDefinition } from '../../engine/catalog/action.js';
import { sourcesIn } from '../../engine/catalog/external.js';
import { GRANTABLE_ACTIONS, isGranted } from '../../engine/catalog/grants.js';
import { serverConnector } from '../../engine/catalog/mcp-tool.js';
import { Database } from '../../infra/database/database.js';
import { type GrantableServer, ServerActions } from '../../mcp-servers/steps/server-actions.js';
import type { Mounts } from '../../models/attachments.js';
import type { Run } from '../../runs/run.js';
import { SkillsService } from '../skills/skills.service.js';
import { type AgentTool, aliasOf } from './agent-tool.js';
import { callableBy } from './grant-names.js';
import { WRITE_FILE } from './grants.js';
import { LoopTools } from './loop-tools.js';

/** All that an agent may use. It comes from a deployed node or an agent's settings, never from what the model read. */
export interface Rights {
  tools: readonly string[];
  /** Undefined stands for every skill in reach. */
  skills?: readonly string[];
  secrets: readonly string[];
}

export interface Toolbox {
  tools: AgentTool[];
  secrets: readonly string[];
  /** For the system prompt: its skills and secrets. */
  notes: string[];
  /** What the rights name and the run cannot reach. */
  missing: string[];
}

@Injectable()
export class Toolboxes {
  constructor(
    private readonly db: Database,
    private readonly servers: ServerActions,
    private readonly apis: ApiActions,
    private readonly documents: DocumentsService,
    private readonly skills: SkillsService,
    private readonly secrets: AgentSecretsService,
    private readonly loopTools: LoopTools,
  ) {}

  async open(run: Run, rights: Rights, mounts: Mounts): Promise<Toolbox> {
    const grants = rights.tools;
    const [servers, apis, automations, skills, secrets] = await Promise.all([
      this.serversOf(run, grants),
      Promise.all(sourcesIn(grants, 'api').map((name) => this.apis.grantable(run.organizationId, name))),
      this.automationsOf(run, grants),
      rights.skills?.length === 0 ? [] : this.skills.inReach(run.organizationId, run.projectId, rights.skills),
      rights.secrets.length === 0 ? [] : this.secrets.list(run),
    ]);
    const offered = [
      ...GRANTABLE_ACTIONS,
      ...[...servers.values()].flatMap(({ tools }) => tools.map(({ definition }) => definition)),
      ...apis.flat().map(({ definition }) => definition),
    ];
    const actions = offered.filter((action) => isGranted(grants, action));
    const withResources = [...servers].filter(
      ([name, server]) =>
        grants.includes(serverConnector(name)) &&
        server.discoveredResources.length + server.discoveredResourceTemplates.length > 0,
    );
    const tools = [
      ...actions.map(toTool),
      ...automations,
      ...this.loopTools.forResources(new Map(withResources)),
      ...this.loopTools.forSkills(skills),
      ...this.loopTools.forMounts(mounts),
      ...(grants.includes(WRITE_FILE) ? [this.loopTools.forWriting()] : []),
    ];
    const usable = secrets.filter(({ name, origin }) => origin && rights.secrets.includes(name));
    const found = new Set([
      ...tools.map(({ id }) => id),
      ...offered.map(({ connector }) => connector),
      ...[...servers.keys()].map(serverConnector),
    ]);
    return {
      tools,
      secrets: usable.map(({ name }) => name),
      notes: [
        ...section(
          'Your skills, which load_skill loads:',
          skills.map(({ slug, description }) => `${slug}: ${description}`),
        ),
        ...section(
          "Write these placeholders in an HTTP call's headers or query. The secret replaces them when the call is sent:",
          usable.map(({ name, origin, description = '' }) => `{{secret:${name}}}, only for ${origin}. ${description}`),
        ),
      ],
      missing: [
        ...grants.filter((grant) => !found.has(grant)),
        ...(rights.skills ?? [])
          .filter((slug) => !skills.some((skill) => skill.slug === slug))
          .map((slug) => `the skill ${slug}`),
        ...rights.secrets
          .filter((name) => !secrets.some((secret) => secret.name === name))
          .map((name) => `the secret ${name}`),
      ],
    };
  }

  private async serversOf({ organizationId }: Run, grants: readonly string[]): Promise<Map<string, GrantableServer>> {
    const servers = new Map<string, GrantableServer>();
    for (const name of sourcesIn(grants, 'mcp')) {
      const server = await this.servers.grantable(organizationId, name);
      if (server) servers.set(name, server);
    }
    return servers;
  }

  private async automationsOf(run: Run, grants: readonly string[]): Promise<AgentTool[]> {
    const names = grants
      .filter((grant) => grant.startsWith(CAPABILITY_PREFIX) && !GRANTABLE_ACTIONS.some(({ type }) => type === grant))
      .map((grant) => grant.slice(CAPABILITY_PREFIX.length));
    if (names.length === 0) return [];
    return Promise.all(
      (await callableBy(this.db, run, names)).map(async ({ name, documentId, description }) => ({
        id: CAPABILITY_PREFIX + name,
        alias: aliasOf('automation', name),
        description: description ?? `Runs the automation ${name}.`,
        schema: (await this.documents.get(documentId)).inputs ?? { type: 'object' },
        node: { type: 'subautomation', automation: name },
      })),
    );
  }
}

/** The schema is read late, since an agent that was granted a whole large API is refused for their number. */
function toTool(action: ActionDefinition): AgentTool {
  const { type, connector, description, effect, isImported } = action;
  return {
    id: type,
    alias: aliasOf(connector, type.slice(connector.length + 1)),
    description,
    get schema() {
      return action.inputSchema;
    },
    node: { type },
    isWrite: effect === 'write',
    isImported,
  };
}

function section(heading: string, lines: string[]): string[] {
  return lines.length === 0 ? [] : [[heading, ...lines.map((line) => `- ${line.trim()}`)].join('\n')];
}
