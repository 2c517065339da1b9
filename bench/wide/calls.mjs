// What the wide suite calls. Each function gets the scene, and is not timed.
import { randomUUID } from 'node:crypto';
import { waitingRun } from './seed.mjs';

const unique = () => `new-${randomUUID()}`;
const usual = (rest) => () => ({ name: 'usual', ...rest });
const input = { n: 0 };
const changes = [{ kind: 'branding', op: 'set', config: { accentColor: '#010203' } }];
let copies = 0;
/** A copied automation that no earlier call has changed. */
const spare = () => `flow-${(copies++ % 50) + 1}`;

/** By a tool's name, and after a space what tells its calls apart. Other tools are called without arguments. */
export const TOOL_ARGUMENTS = {
  search_catalog: () => ({ query: 'find' }),
  search_capabilities: () => ({ query: 'flow' }),
  get_knowledge: () => ({ query: 'report' }),
  validate_automation: ({ automation }) => ({ automation }),
  run_automation: ({ automation }) => ({ automation, input }),
  test_automation: usual({ version: 1 }),
  get_automation: usual(),
  list_versions: usual(),
  'list_runs of one automation': () => ({ name: 'flow-60' }),
  'list_runs in mock mode': () => ({ mode: 'mock' }),
  'list_runs that succeeded': () => ({ statuses: ['success'] }),
  'list_runs that failed': () => ({ statuses: ['failed'] }),
  'get_automation_metrics of 90 days': () => ({ periodDays: 90 }),
  'get_automation_metrics in mock mode': () => ({ periodDays: 90, mode: 'mock' }),
  get_run: ({ runId }) => ({ runId }),
  'get_run with its record': ({ runId }) => ({ runId, include: ['record', 'travels'] }),
  get_run_node: ({ runId, node }) => ({ runId, node }),
  compare_runs: ({ runId, otherRunId }) => ({ a: runId, b: otherRunId }),
  save_automation: ({ automation }) => ({ automation: { ...automation, description: unique() } }),
  deploy_automation: usual({ version: 1 }),
  delete_automation: () => ({ name: spare(), expectedLatestVersion: 1 }),
  set_automation_projects: ({ projectId }) => ({ name: 'flow-99', add: [projectId] }),
  set_trigger: usual({ trigger: { kind: 'webhook' } }),
  delete_trigger: () => ({ name: spare() }),
  run_deployed: usual({ input }),
  start_run: usual({ input }),
  invoke_capability: () => ({ id: 'automation.usual', input }),
  replay_run: ({ usualRunId }) => ({ runId: usualRunId, kind: 'again' }),
  cancel_run: async ({ tale }) => ({ runId: (await waitingRun(tale, 'asking')).runId }),
  answer_run_ask: async ({ tale }) => ({ ...(await waitingRun(tale, 'asking')), answer: 'Yes' }),
  plan_settings: () => ({ changes }),
  async apply_settings({ tale }) {
    const [{ key, currentHash }] = (await tale.call('plan_settings', { changes })).changes;
    return { changes, expected: { [key]: currentHash } };
  },
};

export const WRITING_ROUTES = {
  'POST /api/v1/automations/{name}/runs': () => ({ input }),
  'POST /api/v1/automations/{name}/deployments': () => ({ version: 1 }),
  'POST /api/v1/projects': () => ({ name: unique() }),
  'POST /api/v1/teams': () => ({ name: unique() }),
  'POST /api/v1/projects/{projectId}/tasks': () => ({ title: 'New' }),
  'PATCH /api/v1/tasks/{taskId}': () => ({ title: unique() }),
  'POST /api/v1/tasks/{taskId}/comments': () => ({ body: 'Seen' }),
  'POST /api/v1/knowledge/search': () => ({ query: 'report' }),
};

/** Undefined if the scene has nothing for one of its parameters. */
export function pathIn(scene, template) {
  const path = template
    .replace('/approvals/{id}', '/approvals/{approvalId}')
    .replace('{kind}', 'governance')
    .replace('{sequence}', '1')
    .replace(/{runId}\/ask$/, '{askingRunId}/ask')
    .replaceAll(/{(\w+)}/g, (parameter, name) => scene[name] ?? parameter);
  return path.includes('{') ? undefined : path;
}
