// An installation with one real thing of each kind, and as many copies of them as a size asks for.
import { randomBytes } from 'node:crypto';
import { sha256 } from '../../dist/src/infra/ids.js';
import { checked, requestOf } from '../harness/http.mjs';
import { until } from '../harness/tale.mjs';
import { chain, documentOf, each } from '../workloads.mjs';

/** SQL for the id of row `n`, made at `time`. */
const idAt = (prefix, time) =>
  `'${prefix}_' || lpad(to_hex((extract(epoch FROM ${time}) * 1000)::bigint), 12, '0') || lpad(n::text, 20, '0')`;

/** Copies the first row of `source` `count` times. `changes` holds SQL over its number `n`. */
async function copy(tale, table, source, count, changes) {
  const columns = await tale.sql(
    `SELECT column_name AS name FROM information_schema.columns WHERE table_name = $1 AND table_schema = 'public'`,
    [table],
  );
  await tale.sql(
    `INSERT INTO ${table} (${columns.map(({ name }) => name).join()})
     SELECT ${columns.map(({ name }) => changes[name] ?? `original.${name}`).join()}
     FROM (SELECT * FROM ${table} WHERE ${source} LIMIT 1) original, generate_series(1, ${count}) n`,
  );
}

async function addMember(tale, session) {
  const person = { email: 'member@example.com', password: `Aa1-${randomBytes(12).toString('hex')}` };
  const { token } = await tale.rest('/api/v1/invitations', {
    body: { email: person.email, role: 'member' },
    headers: session,
  });
  await tale.rest('/api/auth/accept-invitation', {
    body: { token, name: 'Member', password: person.password },
    headers: {},
  });
  const key = randomBytes(24).toString('hex');
  await tale.sql(
    `INSERT INTO api_keys (id, person_id, name, hash) SELECT 'key_member', id, 'Bench', $2 FROM people WHERE email = $1`,
    [person.email, sha256(key)],
  );
  const { headers } = await checked(requestOf(`${tale.url}/api/auth/sign-in`, { body: person }));
  return {
    key: { authorization: `Bearer ${key}` },
    session: { cookie: [headers['set-cookie']].flat()[0].split(';')[0] },
  };
}

export async function waitingRun(tale, name) {
  const { runId } = await tale.call('start_run', { name });
  const pending = () => tale.sql('SELECT id FROM run_requests WHERE run_id = $1', [runId]);
  await until(async () => (await pending()).length > 0);
  return { runId, askId: (await pending())[0].id };
}

async function makeOriginals(tale, outside, session, size) {
  const post = async (path, body, headers) => (await tale.rest(`/api/v1${path}`, { body, headers })).id;
  const [usual, long] = [chain(10, 'usual'), each(size.items)];
  await tale.deploy({
    ...usual.document,
    tests: [{ name: 'counts', input: usual.input, expect: { output: usual.output } }],
  });
  await tale.deploy(long.document);
  await tale.deploy(documentOf('asking', [{ id: 'ask', type: 'human.ask', input: { question: 'Go on?' } }]));
  await tale.deploy(
    documentOf('writing', [{ id: 'send', type: 'http.send', input: { method: 'POST', url: `${outside.url}/add` } }]),
  );
  await tale.call('set_trigger', { name: 'usual', trigger: { kind: 'webhook' } });
  const start = async ({ document, input }) => (await tale.call('start_run', { name: document.name, input })).runId;
  const [usualRunId, runId, otherRunId] = [await start(usual), await start(long), await start(long)];
  const approval = await waitingRun(tale, 'writing');
  const asking = await waitingRun(tale, 'asking');
  await tale.idle();
  const projectId = await post('/projects', { name: 'Open' });
  const agentId = await post(`/projects/${projectId}/agents`, { name: 'Agent' }, session);
  return {
    name: 'usual',
    node: 'map',
    automation: usual.document,
    usualRunId,
    runId,
    otherRunId,
    projectId,
    agentId,
    askingRunId: asking.runId,
    approvalId: approval.askId,
    teamId: await post('/teams', { name: 'Closed' }),
    taskId: await post(`/projects/${projectId}/tasks`, { title: 'First' }),
    documentId: await post('/knowledge/documents?name=report.json', { report: 'The yearly report' }),
  };
}

/** Every copied project belongs to a team without the member, and nine in ten automations are installed in one. */
async function copyDefinitions(tale, { projectId, teamId }, { projects, automations, versions, tasks }) {
  const ofUsual = `automation_id = (SELECT id FROM automations WHERE name = 'usual')`;
  const automationId = `'aut_' || n`;
  await copy(tale, 'projects', 'true', projects, { id: `'prj_' || n`, name: `'Project ' || n` });
  await tale.sql('INSERT INTO project_teams SELECT id, $1 FROM projects WHERE id <> $2', [teamId, projectId]);
  await copy(tale, 'tasks', 'true', tasks, { id: `'tsk_' || n`, number: 'n + 1' });
  await tale.sql('UPDATE projects SET last_task_number = $2 WHERE id = $1', [projectId, tasks + 1]);
  await copy(tale, 'automations', `name = 'usual'`, automations, { id: automationId, name: `'flow-' || n` });
  await copy(tale, 'automation_documents', `name = 'usual'`, automations, { id: `'doc_' || n`, name: `'flow-' || n` });
  await copy(tale, 'automation_versions', ofUsual, automations, {
    automation_id: automationId,
    document_id: `'doc_' || n`,
  });
  await copy(tale, 'triggers', 'true', automations, {
    id: `'trg_' || n`,
    automation_id: automationId,
    token_hash: 'md5(n::text)',
  });
  await tale.sql(
    `INSERT INTO automation_projects SELECT ${automationId}, 'prj_' || (n % ${projects} + 1) FROM generate_series(1, ${automations}) n WHERE n % 10 > 0`,
  );
  await copy(tale, 'automation_documents', `name = 'usual'`, versions - 1, { id: `'doc_v' || n` });
  await copy(tale, 'automation_versions', ofUsual, versions - 1, { version: 'n + 1', document_id: `'doc_v' || n` });
  await copy(tale, 'automation_deployments', ofUsual, versions - 1, { id: `'dep_' || n`, version: 'n + 1' });
  await tale.sql(`UPDATE automations SET latest_version = $1, revision = revision + 1 WHERE name = 'usual'`, [
    versions,
  ]);
}

async function copyRuns(tale, { usualRunId, approvalId }, { runs, automations, projects, approvals }) {
  const startedAt = `now() - interval '1 hour' - interval '90 days' * (1 - n::float8 / ${runs})`;
  const flow = `(n % ${automations} + 1)`;
  await copy(tale, 'runs', `id = '${usualRunId}'`, runs, {
    id: idAt('run', startedAt),
    automation_id: `'aut_' || ${flow}`,
    name: `'flow-' || ${flow}`,
    document_id: `'doc_' || ${flow}`,
    project_id: `CASE WHEN ${flow} % 10 > 0 THEN 'prj_' || (${flow} % ${projects} + 1) END`,
    mode: `CASE WHEN n % 49999 = 1 THEN 'mock' ELSE 'live' END`,
    status: `CASE WHEN n % 23 = 0 THEN 'failed' WHEN n % 199 = 0 THEN 'cancelled' ELSE 'success' END`,
    started_via: `CASE WHEN n % 3 = 0 THEN 'webhook' ELSE original.started_via END`,
    started_at: startedAt,
    finished_at: `${startedAt} + n % 997 * interval '1 ms'`,
  });
  const waitingId = idAt('run', `date_trunc('day', now())`);
  await copy(tale, 'runs', `name = 'writing'`, approvals, { id: waitingId });
  await copy(tale, 'run_requests', `id = '${approvalId}'`, approvals, {
    id: idAt('req', 'now()'),
    run_id: waitingId,
    held_runs: `ARRAY[${waitingId}]`,
  });
}

export async function seededScene(bench, outside, size) {
  const metricsToken = randomBytes(24).toString('hex');
  const tale = await bench.onServers({ ...outside.env, TALE_METRICS_TOKEN: metricsToken });
  const session = await tale.session();
  const callers = { owner: { key: tale.headers, session }, member: await addMember(tale, session) };
  const ids = await makeOriginals(tale, outside, session, size);
  await copyDefinitions(tale, ids, size);
  await copyRuns(tale, ids, size);
  await tale.sql('VACUUM ANALYZE');
  return { tale, callers, metricsToken, ...ids };
}
