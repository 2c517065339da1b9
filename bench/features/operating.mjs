// Looking after runs: blocks and their views, approvals of a loop, and many runs at once.
import { repeat } from '../harness/load.mjs';
import { documentOf } from '../workloads.mjs';
import { listOf, scratchFile } from './doors.mjs';

const put = ({ url }, rest) => ({
  id: 'put',
  type: 'http.send',
  input: { method: 'PUT', url: `${url}/put`, body: { id: '{{ item }}' } },
  ...rest,
});

export const blocks = {
  usual: 100,
  unit: 'items',
  async cases(doors, size, name) {
    const check = {
      id: 'check',
      type: 'transform',
      input: { n: '{{ item }}', bad: '{{ input.bad }}' },
      code: 'if (input.n === input.bad) throw new Error("no"); return input.n;',
    };
    const lines = {
      id: 'lines',
      type: 'block',
      forEach: '{{ [1, 2, 3] }}',
      nodes: [{ id: 'line', type: 'transform', input: { n: '{{ item }}' }, code: 'return input.n * 2;' }],
      output: '{{ nodes.line.output }}',
    };
    const orders = {
      id: 'orders',
      type: 'block',
      forEach: '{{ input.items }}',
      concurrency: 5,
      nodes: [check, lines, put(doors.outside)],
      output: '{{ nodes.lines.output }}',
    };
    const automation = documentOf(name, [orders], '{{ nodes.orders.output.length }}');
    const input = { items: listOf(size, (n) => n), bad: -1 };
    await doors.deploy(automation);
    await doors.grant(name);
    const [runId, failed] = [
      await doors.run(name, input),
      await doors.run(name, { ...input, bad: size - 1 }, 'failed'),
    ];
    const file = scratchFile(
      'flow.json',
      JSON.stringify({ ...automation, tests: [{ name: 'counts', input, expect: { output: size } }] }),
    );
    const replay = { runId: failed, kind: 'failed', confirm: true };
    return {
      'Run: nested blocks with a write': () => doors.run(name, input),
      'MCP: mock run': () => doors.call('run_automation', { automation, input }),
      'CLI: test': () => doors.command('test', file),
      'MCP: get_run': () => doors.call('get_run', { runId }),
      ...doors.viewsOf(runId, 'put'),
      'MCP: compare_runs': () => doors.call('compare_runs', { a: runId, b: failed }),
      'MCP: plan going on from what failed': () => doors.call('replay_run', { ...replay, dryRun: true }),
      'MCP: go on from what failed': async () =>
        doors.tale.reached((await doors.call('replay_run', replay)).runId, 'failed'),
      'Console: the comparison': doors.screen(`/runs/${runId}/compare/${failed}`),
    };
  },
};

export const approvals = {
  usual: 200,
  unit: 'calls',
  async cases(doors, size, name) {
    await doors.deploy(documentOf(name, [put(doors.outside, { forEach: '{{ input.items }}', concurrency: 10 })], 1));
    const ask = async () => {
      const runId = await doors.run(name, { items: listOf(size, (n) => n) }, 'waiting');
      const {
        approvals: [{ id }],
      } = await doors.tale.rest(`/api/v1/approvals?runId=${runId}`);
      return { runId, id };
    };
    const open = await ask();
    return {
      'Run: until it asks': ask,
      'REST: list': () => doors.get('/approvals'),
      'REST: read with its calls': () => doors.get(`/approvals/${open.id}`),
      'Console: the request': doors.screen(`/inbox/${open.id}`),
      'Console: the inbox': doors.screen('/inbox'),
      'REST: approve all, until the run ends': [
        ask,
        async ({ runId, id }) => {
          await doors.post(`/approvals/${id}/decision`, { decision: 'approve', allCalls: true }, doors.session);
          await doors.tale.reached(runId);
        },
      ],
    };
  },
};

export const manyRuns = {
  usual: 100,
  unit: 'runs',
  async cases(doors, size, name) {
    const labels = { order: '{{ input.n }}', region: '{{ input.n % 20 }}' };
    const failing = {
      id: 'only',
      type: 'transform',
      input: { n: '{{ input.n }}' },
      code: 'throw new Error(`No order ${input.n}`);',
    };
    await doors.deploy({ ...documentOf(name, [failing]), labels });
    await doors.deploy(documentOf(`${name}-asks`, [put(doors.outside, { forEach: '{{ [1] }}' })]));
    const start = (automation, count) => async () => {
      const runIds = [];
      await repeat(count, 16, async (n) =>
        runIds.push((await doors.call('start_run', { name: automation, input: { n } })).runId),
      );
      await doors.tale.idle();
      return runIds;
    };
    const runIds = await start(name, size)();
    const openApprovals = async () => {
      const asking = await start(`${name}-asks`, size / 5)();
      return doors.tale.sql(`SELECT id, 'reject' AS decision FROM run_requests WHERE run_id = ANY($1)`, [asking]);
    };
    return {
      'MCP: by cause': () => doors.call('list_runs', { name, byCause: true }),
      'MCP: by label': () => doors.call('list_runs', { label: { region: 7 } }),
      'Console: failed runs': doors.screen('/runs?status=failed'),
      'MCP: plan a replay': () => doors.call('replay_run', { runIds, kind: 'failed', dryRun: true }),
      'REST: replay, until they end': [
        start(name, size),
        async (failed) => {
          await doors.post('/runs/replay', { runIds: failed, kind: 'failed' });
          await doors.tale.idle();
        },
      ],
      'MCP: cancel': [start(`${name}-asks`, size), (waiting) => doors.call('cancel_run', { runIds: waiting })],
      'REST: decide a fifth': [
        openApprovals,
        (decisions) => doors.post('/approvals/decisions', { decisions }, doors.session),
      ],
    };
  },
};
