// The stage of the access tests, with as many copies of each fixture as a size asks for.
import { seedAudit } from '../harness/audit-rows.mjs';
import { indexLabels } from '../harness/many-runs.mjs';
import { until } from '../harness/tale.mjs';
import { chain, documentOf } from '../workloads.mjs';
import { Stage } from './table.mjs';

const DAYS = 90;

/** SQL for the id of row `n`, made at `time`. */
const idAt = (prefix, time = `now() - interval '1 hour'`, n = 'n') =>
  `'${prefix}_' || lpad(to_hex((extract(epoch FROM ${time}) * 1000)::bigint), 12, '0') || lpad((${n})::text, 20, '0')`;
const numbered = (word) => `'${word}' || n`;

/** Copies the first row of `source` `count` times. `changes` holds SQL over its number `n`. */
async function copy(tale, table, source, count, changes) {
  const columns = await tale.sql(
    `SELECT column_name AS name FROM information_schema.columns WHERE table_name = $1 AND table_schema = 'public'`,
    [table],
  );
  const [copied] = await tale.sql(
    `WITH copies AS (
       INSERT INTO ${table} (${columns.map(({ name }) => name).join()})
       SELECT ${columns.map(({ name }) => changes[name] ?? `original.${name}`).join()}
       FROM (SELECT * FROM ${table} WHERE ${source} LIMIT 1) original, generate_series(1, ${count}) n RETURNING 1
     ) SELECT count(*)::int AS count FROM copies`,
  );
  if (copied.count !== count) throw new Error(`${table} has no row where ${source}.`);
}

export const idle = ({ tale }) =>
  until(async () => (await tale.sql(`SELECT FROM runs WHERE status IN ('queued', 'running') LIMIT 1`)).length === 0);

/** A chain of `nodes`, and then a loop over `items`. */
function sizedDocument(name, { nodes, items }) {
  const [first, ...rest] = chain(nodes - 2).document.nodes;
  const loop = {
    id: 'only',
    type: 'transform',
    forEach: '{{ nodes.items.output }}',
    input: { i: '{{ item }}', n: `{{ nodes.${rest.at(-1).id}.output.n }}` },
    code: 'return { sum: input.i + input.n };',
  };
  const make = { id: 'items', type: 'transform', code: `return Array.from({ length: ${items} }, (_, i) => i);` };
  return {
    ...documentOf(name, [{ ...first, input: { n: 0 } }, ...rest, make, loop], '{{ nodes.only.output.length }}'),
    tests: [{ name: 'counts', input: {}, expect: { output: items } }],
  };
}

/** Puts an automation and two runs of this size in the place of the scene's own. */
async function enlarge(scene, size) {
  const { owner, home: projectId } = scene;
  const automation = sizedDocument(projectId ? 'sized-in-project' : 'sized', size);
  const { name } = automation;
  await owner.deploy(automation, { projectId });
  await owner.call('set_trigger', { name, trigger: { kind: 'webhook' } });
  const start = async () => (await owner.call('start_run', { name, projectId })).runId;
  Object.assign(scene, { automation, name, runId: await start(), otherRunId: await start() });
  await idle(scene);
}

/** Every copied automation is installed in a copied project, which only admins can read. */
async function copyDefinitions({ tale, name, teamId }, { projects, automations }) {
  const ofOriginal = `automation_id = (SELECT id FROM automations WHERE name = '${name}')`;
  const automation = { automation_id: numbered('aut_') };
  await copy(tale, 'projects', 'true', projects, { id: numbered('prj_closed'), name: numbered('Project ') });
  await tale.sql(`INSERT INTO project_teams SELECT id, $1 FROM projects WHERE id LIKE 'prj_closed%'`, [teamId]);
  const named = (prefix) => ({ id: numbered(prefix), name: numbered('flow-') });
  await copy(tale, 'automations', `name = '${name}'`, automations, { ...named('aut_'), latest_version: '1' });
  await copy(tale, 'automation_documents', `name = '${name}'`, automations, named('doc_'));
  await copy(tale, 'automation_versions', `${ofOriginal} AND version = 1`, automations, {
    ...automation,
    document_id: numbered('doc_'),
  });
  await copy(tale, 'triggers', ofOriginal, automations, {
    ...automation,
    id: numbered('trg_'),
    token_hash: 'md5(n::text)',
  });
  await copy(tale, 'automation_projects', 'true', automations, {
    ...automation,
    project_id: `'prj_closed' || (n % ${projects} + 1)`,
  });
}

async function copyVersions({ tale, name }, { versions }) {
  const ofOriginal = `automation_id = (SELECT id FROM automations WHERE name = '${name}')`;
  const documentId = numbered(`doc_${name}`);
  await copy(tale, 'automation_documents', `name = '${name}'`, versions, { id: documentId });
  await copy(tale, 'automation_versions', ofOriginal, versions, { version: 'n + 1', document_id: documentId });
  await copy(tale, 'automation_deployments', ofOriginal, versions, { id: idAt('dep'), version: 'n + 1' });
  await tale.sql('UPDATE automations SET latest_version = $1, revision = revision + 1 WHERE name = $2', [
    versions + 1,
    name,
  ]);
}

/** Half of the runs are those of flow-1, which always fails. Most of the others are children, and few are replays. */
async function copyRuns({ tale, runId, approvalId, askId }, { runs, automations, projects, requests }) {
  const startOf = (n) => `now() - interval '1 hour' - interval '${DAYS} days' * (1 - (${n})::float8 / ${runs})`;
  const startedAt = startOf('n');
  const earlierRun = (n) => idAt('run', startOf(n), n);
  const flow = `(n % 2 * (n / 2 % ${automations}) + 1)`;
  const owned = (number) => ({
    automation_id: `'aut_' || ${number}`,
    project_id: `'prj_closed' || (${number} % ${projects} + 1)`,
  });
  await copy(tale, 'runs', `id = '${runId}'`, runs, {
    ...owned(flow),
    id: idAt('run', startedAt),
    name: `'flow-' || ${flow}`,
    document_id: `'doc_' || ${flow}`,
    mode: `CASE WHEN n % 49999 = 1 THEN 'mock' ELSE 'live' END`,
    status: `CASE WHEN ${flow} = 1 OR n % 23 = 0 THEN 'failed' WHEN n % 199 = 0 THEN 'cancelled' ELSE 'success' END`,
    started_via: `CASE WHEN n % 3 = 0 THEN 'webhook' ELSE original.started_via END`,
    labels: `json_build_object('order', n::text, 'region', (n % 20)::text)`,
    parent_id: `CASE WHEN n % 2 = 1 AND n % 200 > 1 THEN ${earlierRun('n - n % 200 + 1')} END`,
    replay_of: `CASE WHEN n % 100 = 0 THEN ${earlierRun('n - 2')} END`,
    failure_noted: 'true',
    started_at: startedAt,
    finished_at: `${startedAt} + n % 997 * interval '1 ms'`,
  });
  await indexLabels(tale);
  await copy(tale, 'model_usage', 'true', DAYS * automations, {
    ...owned(`(n / ${DAYS} + 1)`),
    day: `original.day - n % ${DAYS}`,
  });
  for (const [hours, requestId] of [approvalId, askId].entries()) {
    const time = `date_trunc('hour', now()) - interval '${hours + 1} hours'`;
    const waiting = `id = (SELECT run_id FROM run_requests WHERE id = '${requestId}')`;
    await copy(tale, 'runs', waiting, requests, { id: idAt('run', time), ...owned('n') });
    await copy(tale, 'run_requests', `id = '${requestId}'`, requests, {
      id: idAt('req', time),
      run_id: idAt('run', time),
      held_runs: `ARRAY[${idAt('run', time)}]`,
    });
  }
}

async function copyPeople({ tale, owner, personId, teamId }, { people, settings, notifications }) {
  const person = { person_id: numbered('usr_copy') };
  const address = `'copy' || n || '@example.com'`;
  await copy(tale, 'people', `id = '${personId}'`, people, { id: person.person_id, email: address });
  await copy(tale, 'memberships', `person_id = '${personId}'`, people, person);
  await tale.sql(`INSERT INTO team_members SELECT $1, id FROM people WHERE id LIKE 'usr_copy%'`, [teamId]);
  await copy(tale, 'teams', 'true', settings, { id: idAt('team'), name: numbered('Team ') });
  const hash = 'md5(n::text)';
  await copy(tale, 'invitations', 'true', settings, { id: idAt('inv'), email: `'new' || ${address}`, hash });
  await copy(tale, 'api_keys', `person_id = '${owner.id}'`, settings, { id: idAt('key'), hash });
  await copy(tale, 'assistant_connections', 'true', people, { id: idAt('con'), ...person });
  await copy(tale, 'notifications', `person_id = '${owner.id}'`, notifications, { id: idAt('ntf') });
}

async function copyConnections({ tale, owner, server, upstream }, { settings, servers, tools }) {
  const [tool] = upstream.tools;
  upstream.pageSize = tools;
  upstream.tools.push(...Array.from({ length: tools - 1 }, (_, index) => ({ ...tool, name: `tool_${index}` })));
  await owner.post(`/api/v1/mcp-servers/${server}/test`);
  const name = numbered('copy-');
  await copy(tale, 'mcp_servers', `name = '${server}'`, servers, { id: idAt('mcp'), name });
  await copy(tale, 'credentials', 'true', settings, { id: idAt('crd'), name, is_default: 'false' });
  await copy(tale, 'apis', 'true', servers, { id: idAt('api'), name });
  await copy(tale, 'variables', 'true', settings - 1, { name: numbered('copy_') });
  await copy(tale, 'agent_secrets', 'true', settings, { name });
  await copy(tale, 'skills', 'project_id IS NULL', settings / 2, { id: idAt('skl'), slug: name });
}

async function copyWork({ tale, projectId, taskId, conversationId }, { tasks, messages, settings, documents }) {
  await copy(tale, 'tasks', `id = '${taskId}'`, tasks, { id: idAt('tsk'), number: 'n + 1' });
  await tale.sql('UPDATE projects SET last_task_number = $2 WHERE id = $1', [projectId, tasks + 1]);
  await copy(tale, 'task_comments', `task_id = '${taskId}'`, messages, { id: idAt('cmt') });
  await copy(tale, 'project_agents', 'true', settings, { id: idAt('agt'), name: numbered('Agent ') });
  await copy(tale, 'conversations', `id = '${conversationId}'`, messages, { id: idAt('cnv') });
  const ofConversation = `conversation_id = '${conversationId}'`;
  await copy(tale, 'conversation_events', `${ofConversation} ORDER BY id`, messages, { id: 'n + 100' });
  await tale.sql('UPDATE conversations SET last_event_id = $2 WHERE id = $1', [conversationId, messages + 100]);
  const folder = numbered('folder-');
  await copy(tale, 'knowledge_folders', 'project_id IS NULL', settings, {
    id: idAt('fld'),
    lineage: `ARRAY[${idAt('fld')}]`,
    ...Object.fromEntries(['name', 'path', 'path_key'].map((column) => [column, folder])),
  });
  const file = idAt('fil', `date_trunc('day', now())`);
  await copy(tale, 'stored_files', 'project_id IS NULL AND NOT is_held', documents, { id: file });
  await copy(tale, 'knowledge_documents', 'project_id IS NULL', documents, {
    id: idAt('kdc'),
    name: numbered('text-'),
    place_key: 'md5(n::text)',
    file_id: file,
  });
}

async function isTallied(tale) {
  const left = await tale.sql(
    `SELECT FROM runs WHERE finished_at > (SELECT finished_until FROM run_tally_mark)
     AND finished_at < now() - interval '30 minutes' LIMIT 1`,
  );
  return left.length === 0;
}

export async function seededStage(size) {
  const stage = await Stage.set({ NODE_ENV: 'production', TALE_RATE_LIMIT_SCALE: '100000' });
  try {
    const { tale, ours, ourProject } = stage;
    for (const copySome of [copyDefinitions, copyRuns, copyPeople, copyConnections, copyWork]) {
      await copySome(ours, size);
    }
    for (const scene of [ours, ourProject]) await enlarge(scene, size);
    await tale.sql(`UPDATE automations SET run_by_members = true WHERE name LIKE 'flow-%'`);
    await copyVersions(ours, size);
    await seedAudit(tale, size.auditEvents);
    // It has not seen the copies arrive.
    await tale.restart();
    await until(() => isTallied(tale));
    await tale.sql('VACUUM ANALYZE');
    return stage;
  } catch (error) {
    await stage.close();
    throw error;
  }
}
