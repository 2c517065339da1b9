import { single } from '../support/documents.ts';
import { hasPgvector } from '../support/pgvector.ts';
import { planned, policyChange } from '../support/settings.ts';
import { type Rule, tool } from './calls.ts';
import { change, EMBEDDING, type Scene, unique } from './fixtures.ts';

const automation = single('draft', 'return 1;');
const ofAutomation =
  (rest = {}) =>
  ({ name }: Scene) => ({ name, ...rest });
const ofRun =
  (rest = {}) =>
  ({ runId }: Scene) => ({ runId, ...rest });
const answer = ({ askingRunId, askId }: Scene) => ({ runId: askingRunId, askId, answer: 'Yes' });
const ofAgent =
  (kind: string, rest: object) =>
  ({ projectId, agentId }: Scene) =>
    change(kind, { projectId, agentId, ...rest });
const STALE = 'SETTINGS_STALE';

/** For each kind of setting: who writes it, a sound change, and what another organization's owner gets for it. */
export const KIND_WRITERS: Record<string, [Rule['who'], (scene: Scene) => object, string]> = {
  provider: ['developer', ({ model }) => model.change({ displayName: unique() }), STALE],
  'provider-credential': ['developer', () => ({ kind: 'provider-credential', id: 'keyed/main', op: 'delete' }), STALE],
  governance: ['admin', () => policyChange('password_policy', { minLength: 13 }), STALE],
  'knowledge-embedding': [
    'admin',
    () => change('knowledge-embedding', { ...EMBEDDING, minSimilarity: 0.1 }),
    'SETTINGS_INVALID',
  ],
  branding: ['admin', () => change('branding', {}), STALE],
  'project-instructions': [
    'editor',
    ({ projectId }) => change('project-instructions', { projectId, instructions: 'New' }),
    'absent',
  ],
  'agent-instructions': ['editor', ofAgent('agent-instructions', { instructions: 'New' }), 'absent'],
  'agent-tools': ['editor', ofAgent('agent-tools', { tools: ['task'] }), 'absent'],
  'agent-model': ['editor', ofAgent('agent-model', { model: 'fake-model' }), 'absent'],
  'task-instructions': [
    'editor',
    ({ projectId, taskId }) => change('task-instructions', { projectId, taskId, description: 'New' }),
    'absent',
  ],
  'task-review-context': [
    'editor',
    ({ projectId, taskId, agentId }) =>
      change('task-review-context', { projectId, taskId, reviewerAgentId: agentId, enabled: false }),
    'absent',
  ],
  // It takes a deployment editor, which our owner alone is.
  deployment: ['owner', () => change('deployment', { version: 1 }), 'forbidden'],
  'automation-approval': [
    'admin',
    ({ writing }) => ({
      kind: 'automation-approval',
      id: writing,
      op: 'act',
      act: 'grant',
      args: { types: ['http.send'] },
    }),
    'absent',
  ],
  variable: ['admin', () => change('variable', { name: 'note', value: unique() }), STALE],
};

export const TOOLS = [
  ...['get_docs', 'get_catalog', 'list_automations', 'list_runs', 'list_triggers', 'get_automation_metrics'].map(
    (name) => tool(name, 'member'),
  ),
  ...['models', 'harnesses', 'skills', 'connectors', 'agent_secrets', 'projects', 'events'].map((list) =>
    tool(`list_${list}`, 'member'),
  ),
  tool('search_catalog', 'member', { query: 'find' }),
  tool('search_capabilities', 'member', { query: 'report' }),
  tool('get_knowledge', 'member', { query: 'report' }),
  tool('list_skills', 'member', ({ projectId }) => ({ projectId }), { when: 'of a project' }),

  tool('validate_automation', 'member', { automation }),
  tool('run_automation', 'member', { automation }),
  tool('test_automation', 'member', ofAutomation({ version: 1 })),
  tool('get_automation', 'member', ofAutomation()),
  tool('list_versions', 'member', ofAutomation()),
  tool('list_triggers', 'member', ofAutomation(), { when: 'of an automation' }),
  tool('list_runs', 'member', ofAutomation(), { when: 'of an automation' }),
  tool('save_automation', 'developer', { automation }),
  tool('save_automation', 'developer', ofAutomation({ restoreVersion: 1 }), { when: 'to restore' }),
  tool(
    'save_automation',
    'developer',
    ({ projectId }) => ({ automation: { ...automation, name: unique() }, projectId }),
    { when: 'in a project' },
  ),
  tool('deploy_automation', 'developer', ofAutomation({ version: 1 })),
  tool(
    'deploy_automation',
    'developer',
    { automation: single('direct', 'return 1;') },
    { when: 'of a document', inTurn: true },
  ),
  tool(
    'deploy_automation',
    'developer',
    ({ projectId }) => ({ automations: [{ ...automation, name: unique() }], projectId }),
    { when: 'of a list, in a project' },
  ),
  tool('delete_automation', 'developer', ofAutomation({ expectedLatestVersion: 1 }), { fresh: ['automation'] }),
  tool('set_automation_projects', 'developer', ({ name, projectId }) => ({ name, add: [projectId] }), {
    fresh: ['automation'],
  }),
  tool('set_trigger', 'developer', ofAutomation({ trigger: { kind: 'webhook' } })),
  tool('set_trigger', 'developer', ofAutomation({ rotateToken: true }), {
    when: 'for a new address',
    fresh: ['trigger'],
  }),
  tool('delete_trigger', 'developer', ofAutomation(), { fresh: ['trigger'], inTurn: true }),

  tool('probe_action', 'developer', { type: 'automation.read_position', input: { key: 'cursor' } }),
  tool('run_deployed', 'developer', ofAutomation()),
  tool('invoke_capability', 'developer', ({ name }) => ({ id: `automation.${name}` })),
  tool('start_run', 'developer', ofAutomation()),
  tool('start_run', 'member', ofAutomation({ mode: 'mock' }), { when: 'with mocks' }),
  tool('get_run', 'member', ofRun({ include: ['record', 'travels'] })),
  tool('get_run_node', 'member', ofRun({ node: 'only' })),
  tool('compare_runs', 'member', ({ runId, otherRunId }) => ({ a: runId, b: otherRunId })),
  tool('replay_run', 'developer', ofRun({ kind: 'again', confirm: true })),
  tool('replay_run', 'member', ofRun({ kind: 'again', mode: 'mock' }), { when: 'with mocks' }),
  tool('cancel_run', 'developer', ({ askingRunId }) => ({ runId: askingRunId }), { fresh: ['ask'] }),
  tool(
    'replay_run',
    'developer',
    { runIds: ['run_none'], kind: 'again', mode: 'mock' },
    { when: 'of many, with mocks' },
  ),
  tool('cancel_run', 'developer', { runIds: ['run_none'] }, { when: 'of many' }),
  tool('answer_run_ask', 'member', answer, { fresh: ['ask'] }),
  tool('answer_run_ask', 'editor', answer, { when: 'in a project', fresh: ['ask'] }),

  tool('get_settings', 'member', { kinds: Object.keys(KIND_WRITERS) }),
  tool(
    'plan_settings',
    'member',
    (scene) => ({ changes: Object.values(KIND_WRITERS).map(([, changeOf]) => changeOf(scene)) }),
    { elsewhere: 'ok' },
  ),
  ...Object.entries(KIND_WRITERS).map(([kind, [who, changeOf, elsewhere]]) =>
    tool('apply_settings', who, (scene) => planned(scene.owner, changeOf(scene)), {
      when: `of ${kind}`,
      elsewhere,
      gives: kind === 'knowledge-embedding' && !hasPgvector ? 'EMBEDDING_UNAVAILABLE' : undefined,
      inTurn: true,
    }),
  ),
];
