import { Injectable } from '@nestjs/common';
import { type Actor, hasRole } from '../../auth/actor.js';
import { cutTo } from '../../common/cut-to.js';
import { isJsonObject, type Json, type JsonObject } from '../../common/json.js';
import { LIMITS } from '../../common/limits.js';
import { ActionError } from '../../connectors/action-error.js';
import { ActionRegistry, type OrganizationActions } from '../../connectors/action-registry.js';
import { ConnectorDirectory } from '../../connectors/connector-directory.js';
import type { LiveAction } from '../../connectors/live-action.js';
import { allNodes, type Automation, type AutomationNode } from '../../engine/document/automation.js';
import type { Issue } from '../../engine/document/issue.js';
import { credentialPrefix, parseChildReference } from '../../engine/document/node-types.js';
import type { Environment } from '../../engine/environment.js';
import type { IssueCode } from '../../engine/validation/codes.js';
import { AutomationHooks } from '../automation-hooks.js';
import { grantedAutomations } from '../capabilities.service.js';
import type { LiveCall } from '../schemas.js';
import { type Chooser, LiveApprovals } from './live-approvals.js';

/** The warnings about what an organization lacks, without which a live run fails. */
const BLOCKING = new Set<string>([
  'CONNECTOR_NOT_CONNECTED',
  'HARNESS_UNKNOWN',
  'LLM_MODEL_UNAVAILABLE',
  'SECRET_UNKNOWN',
  'SKILL_UNKNOWN',
  'VARIABLE_UNKNOWN',
] satisfies IssueCode[]);
const GRAVEST_FIRST: LiveCall['approval'][] = ['waits', 'lifted'];
const PLAIN_VARIABLE = /\{\{\s*vars\.(\w+)\s*\}\}/g;
const MAX_CREDENTIALS = 20;
const MAX_CAUSES_LENGTH = 2000;

type Obstacle = Partial<Pick<ActionError, 'reason'>> & { message: string };
type Outlook = Omit<LiveCall, 'node' | 'blocked'> & { obstacle?: Obstacle };

/** What one forecast works with. Each child, and each automation's use of an action, is looked at once. */
interface Survey {
  actor: Actor;
  environment: Environment;
  actions: OrganizationActions;
  children: Map<string, Outlook>;
  approvals: Map<string, LiveCall['approval']>;
}

interface Caller {
  name: string;
  chooser: Chooser;
  depth: number;
}

/** What would become of each outside call in a live run. Nothing is sent, and no name is looked up. */
@Injectable()
export class LiveForecasts {
  constructor(
    private readonly actions: ActionRegistry,
    private readonly directory: ConnectorDirectory,
    private readonly approvals: LiveApprovals,
    private readonly hooks: AutomationHooks,
  ) {}

  async of(actor: Actor, automation: Automation, environment: Environment, warnings: Issue[]): Promise<LiveCall[]> {
    const survey: Survey = {
      actor,
      environment,
      actions: await this.actions.of(actor.organizationId),
      children: new Map(),
      approvals: new Map(),
    };
    return this.ofDocument(survey, automation, warnings, { name: automation.name, chooser: 'node', depth: 0 });
  }

  private async ofDocument(
    survey: Survey,
    { nodes }: Automation,
    warnings: Issue[],
    caller: Caller,
  ): Promise<LiveCall[]> {
    const lacks = new Map<string, Issue[]>();
    for (const lack of warnings.filter(({ code, params }) => BLOCKING.has(code) && !params.hasFallback)) {
      const part = lack.nodeId ?? partAt(lack.at.pointer);
      lacks.set(part, [...(lacks.get(part) ?? []), lack]);
    }
    const calls: LiveCall[] = [];
    for (const node of allNodes(nodes)) {
      const outlook = await this.ofNode(survey, node, caller);
      if (!outlook) continue;
      const { obstacle, ...call } = outlook;
      calls.push({ node: node.id, ...call, blocked: whyBlocked(lacks.get(node.id) ?? [], obstacle) });
      lacks.delete(node.id);
    }
    // Code, the output and triggers make no call, and still need their variables and credentials.
    return [
      ...calls,
      ...[...lacks].map(([node, its]): LiveCall => ({ node, approval: 'none', blocked: whyBlocked(its) })),
    ];
  }

  private async ofNode(survey: Survey, node: AutomationNode, caller: Caller): Promise<Outlook | undefined> {
    if (node.type === 'llm') return { approval: 'none' };
    if (node.type === 'agent') return this.ofAgent(survey, node, caller);
    if (node.type === 'subautomation') return this.ofChild(survey, node.automation ?? '', caller);
    const action = survey.actions.live(node.type);
    if (!action) return undefined;
    const use = `${caller.name} ${caller.chooser} ${node.type}`;
    const approval =
      survey.approvals.get(use) ?? (await this.approvals.foresee(survey.actor, caller.name, action, caller.chooser));
    survey.approvals.set(use, approval);
    const credentials = await this.credentialsMatching(survey, node);
    const obstacles = await Promise.all(
      (credentials ?? [node.credential]).map((credential) => obstacleTo(survey, action, node, credential)),
    );
    return { approval, credentials, obstacle: obstacles.every(Boolean) ? obstacles[0] : undefined };
  }

  private async ofAgent(survey: Survey, node: AutomationNode, caller: Caller): Promise<Outlook> {
    const { actor, actions } = survey;
    const tools = actions.catalog
      .actions()
      .filter((definition) => this.hooks.toolGrants.some((isGranted) => isGranted(node, definition)))
      .flatMap(({ type }) => actions.live(type) ?? []);
    const approvals = await Promise.all(tools.map((tool) => this.approvals.foresee(actor, caller.name, tool, 'agent')));
    for (const name of grantedAutomations([node]))
      approvals.push((await this.ofChild(survey, name, { ...caller, chooser: 'child of agent' })).approval);
    return { approval: gravest(approvals) };
  }

  private async ofChild(survey: Survey, reference: string, { chooser, depth }: Caller): Promise<Outlook> {
    const key = `${chooser} ${reference}`;
    const known = survey.children.get(key);
    if (known) return known;
    // Also the answer for a child that calls itself.
    let outlook: Outlook = { approval: 'none' };
    survey.children.set(key, outlook);
    const { name, version } = parseChildReference(reference) ?? {};
    const child = name && depth < LIMITS.childDepth ? await survey.environment.loadChild(name, version) : undefined;
    if (!child) return outlook;
    // Its own triggers play no part when it is called.
    const warnings = (await this.hooks.warningsOf(survey.actor, child)).filter(
      ({ at }) => !at.pointer.startsWith('/triggers'),
    );
    const calls = await this.ofDocument(survey, child, warnings, { name: child.name, chooser, depth: depth + 1 });
    const stuck = calls.flatMap(({ node, blocked }) => (blocked ? `In ${reference}, at ${node}: ${blocked}` : []));
    outlook = {
      approval: gravest(calls.map(({ approval }) => approval)),
      obstacle: stuck.length > 0 ? { message: stuck.join(' ') } : undefined,
    };
    survey.children.set(key, outlook);
    return outlook;
  }

  /** Undefined unless the credential is chosen at run time. */
  private async credentialsMatching(
    { actor }: Survey,
    { type, credential }: AutomationNode,
  ): Promise<string[] | undefined> {
    const prefix = credentialPrefix(credential);
    if (!prefix) return undefined;
    const connectors = (await this.directory.list(actor.organizationId)).filter(({ credentials }) => credentials);
    const own =
      connectors.find(({ actions }) => actions.includes(type)) ?? connectors.find(({ slug }) => slug === 'http');
    const names = (own?.credentials ?? []).map(({ name }) => name);
    return names.filter((name) => name.startsWith(prefix)).slice(0, MAX_CREDENTIALS);
  }
}

async function obstacleTo(
  { actor, environment }: Survey,
  action: LiveAction,
  { input = {} }: AutomationNode,
  credential: string | undefined,
): Promise<Obstacle | undefined> {
  if (!action.foresee) return undefined;
  const names = [...JSON.stringify(input).matchAll(PLAIN_VARIABLE)].map(([, name]) => name!);
  // The answer may quote a value, and only developers may read variables.
  const vars = names.length > 0 && hasRole(actor, 'developer') ? await environment.vars?.(names) : undefined;
  try {
    await action.foresee(vars ? (withVariables(input, vars) as JsonObject) : input, actor.organizationId, credential);
    return undefined;
  } catch (error) {
    if (error instanceof ActionError) return error;
    throw error;
  }
}

/** Every cause, once. A credential that is missing is both a warning and what the action itself meets. */
function whyBlocked(lacks: readonly Issue[], obstacle?: Obstacle): string | undefined {
  const isTold =
    obstacle?.reason === 'CONNECTOR_CREDENTIAL_MISSING' && lacks.some(({ params }) => 'credential' in params);
  const causes = new Set([...lacks, ...(obstacle && !isTold ? [obstacle] : [])].map(({ message }) => message));
  return cutTo([...causes].join(' '), MAX_CAUSES_LENGTH) || undefined;
}

function withVariables(value: Json, vars: JsonObject): Json {
  if (typeof value === 'string')
    return value.replaceAll(PLAIN_VARIABLE, (template, name: string) =>
      typeof vars[name] === 'string' ? vars[name] : template,
    );
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, withVariables(member, vars)]));
}

function gravest(approvals: LiveCall['approval'][]): LiveCall['approval'] {
  return GRAVEST_FIRST.find((approval) => approvals.includes(approval)) ?? 'none';
}

/** `output`, or `triggers.<key>`. */
function partAt(pointer: string): string {
  const [, field = '', key] = pointer.split('/');
  return field === 'triggers' ? `${field}.${key}` : field;
}
