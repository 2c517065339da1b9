// Every route and tool, as an owner and as a member who can read almost nothing.
import { idle } from './seed.mjs';
import { furnish, isAdmitted, PUBLIC_ROUTES, route, ROWS, tool, unique } from './table.mjs';

const withQuery = (path, who, queries) => queries.map((query) => route(`GET ${path}`, who, { query, when: query }));
const withArguments = (name, all) => all.map((args) => tool(name, 'member', args, { when: JSON.stringify(args) }));
const ofSized = (name, who, more = () => ({})) =>
  tool(name, who, ({ automation }) => ({ automation: { ...automation, ...more() } }), {
    when: 'of the sized document',
  });

/** The filters and inputs that the table has no need of. They come first, while few runs are open to the member. */
const VARIANTS = [
  ...withArguments('list_runs', [
    { limit: 50 },
    { name: 'flow-6' },
    { mode: 'mock' },
    { statuses: ['success'] },
    { statuses: ['failed', 'waiting'] },
    { name: 'flow-1', statuses: ['success'] },
    { name: 'flow-1', statuses: ['cancelled'] },
    { label: { region: 7 } },
    { label: { region: 7, order: 8 } },
    { label: { region: 8 }, statuses: ['success'] },
    { label: { region: 7 }, name: 'flow-1' },
    { rootOnly: true, limit: 50 },
    { rootOnly: true, name: 'flow-6' },
    { rootOnly: true, statuses: ['success'] },
    { replayed: true },
    { replayed: true, statuses: ['success'] },
    { byCause: true, replayed: false },
    { byCause: true, name: 'flow-6' },
    { until: '2020-01-01' },
  ]).map((row) => (row.label.includes('flow-') ? { ...row, who: 'admin' } : row)),
  ...withArguments('get_automation_metrics', [{ periodDays: 90 }, { periodDays: 90, mode: 'mock' }]),
  ...withArguments('search_capabilities', [{ query: 'flow' }]),
  ...withQuery('~/runs', 'member', ['?limit=50&include=input,output']),
  ...withQuery('~/projects', 'member', ['?query=ject 19']),
  ...withQuery('~/projects/{projectId}/tasks', 'member', ['?status=done']),
  ...withQuery('~/notifications', 'member', ['?unread=true']),
  ...withQuery('~/knowledge/documents', 'member', ['?status=failed', '?source=web']),
  ...withQuery('~/audit/events', 'admin', ['?action=task.created&via=mcp', '?subjectId=tsk_7', '?to=1']),
  ...['triggers', 'triggers/activity'].map((part) =>
    route(`GET ~/automations/{name}/${part}`, 'admin', { values: { name: 'flow-1' }, when: 'of flow-1' }),
  ),
  route('GET ~/conversations/{id}', 'owner', { as: { id: 'conversationId' }, when: 'of a long one' }),
  ofSized('validate_automation', 'member', () => ({ description: unique() })),
  ofSized('run_automation', 'member', () => ({ description: unique() })),
  ofSized('save_automation', 'developer', () => ({ name: unique() })),
];

const SCRAPE = route('GET /metrics', 'public', { when: 'with its token' });

function caseOf(row, role) {
  return {
    name: `${row.label}, as ${role}`,
    async prepare(stage) {
      await idle(stage);
      const caller = stage.members.find((member) => member.role === role && member.door === (row.only ?? 'key'));
      const scene = await furnish({ ...stage.sceneOf(row), caller }, row.fresh ?? []);
      const metricsReader = caller.with({ authorization: `Bearer ${stage.tale.env.TALE_METRICS_TOKEN}` });
      const client = row === SCRAPE ? metricsReader : await stage.clientFor(row, caller);
      return async () => {
        const { outcome, text } = await row.send(scene, client);
        if (outcome !== (row.gives ?? 'ok')) throw new Error(text.slice(0, 500));
      };
    },
  };
}

export function callCases() {
  const admitsMembers = (row) => isAdmitted(row, { role: 'member', door: row.only });
  const open = [SCRAPE, ...PUBLIC_ROUTES.filter(({ subject }) => subject !== SCRAPE.subject)];
  return [
    ...[...VARIANTS, ...ROWS].flatMap((row) => [
      caseOf(row, 'owner'),
      ...(admitsMembers(row) ? [caseOf(row, 'member')] : []),
    ]),
    ...open.map((row) => caseOf(row, 'owner')),
  ];
}
