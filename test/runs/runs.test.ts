import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import type { Client } from '../support/client.ts';
import { chain, documentOf, single } from '../support/documents.ts';
import { Installation } from '../support/installation.ts';
import { ended, runWhere, settled, startRun } from '../support/runs.ts';

let tale: Installation;
let owner: Client;

const ask = (id = 'ask', rest: object = {}) => ({ id, type: 'human.ask', input: { question: 'Go on?' }, ...rest });
const sleep = (seconds: number) => ({ id: 'nap', type: 'wait.sleep', input: { seconds } });
const child = (automation: string, rest: object = {}) => ({ id: 'child', type: 'subautomation', automation, ...rest });
const codeOf = async (tool: string, args: object, client = owner) => (await client.refused(tool, args)).code;
const answer = (run: any, text: string, client = owner) =>
  client.attempt('answer_run_ask', { runId: run.runId, askId: run.ask.askId, answer: text });

beforeAll(async () => {
  owner = (tale = await Installation.start()).owner;
  await owner.deploy(chain('chain'));
  await owner.deploy(single('echo', 'return input.value;'));
  await owner.deploy(documentOf('asking', [ask()]));
  await owner.deploy(documentOf('sleeping', [sleep(3600)]));
});
afterAll(() => tale.close());

describe('starting', () => {
  test('run_deployed answers with the output and trace, and get_run reads the same back', async () => {
    const result = await owner.call('run_deployed', { name: 'chain', input: { n: 0 } });
    expect(result).toMatchObject({ status: 'success', output: { n: 10 }, version: 1, mode: 'live', effects: [] });
    const { run } = await owner.call('get_run', { runId: result.runId });
    expect(run).toMatchObject({
      id: result.runId,
      input: { n: 0 },
      output: { n: 10 },
      trace: result.trace,
      startedVia: 'mcp',
    });
    expect(run.finishedAt).toBeGreaterThanOrEqual(run.startedAt);
    expect((await owner.call('get_run', { runId: result.runId, detail: ['output'] })).run.trace).toBeUndefined();
  });

  test('the example that a new installation deploys runs on its own test input', async () => {
    const { automation } = await owner.call('get_automation', {
      name: (await owner.call('list_automations')).automations.find(({ name }) => name.includes('invoice')).name,
    });
    expect((await owner.call('run_deployed', { name: automation.name, input: automation.tests[0].input })).status).toBe(
      'success',
    );
  });

  test('a key starts one run, across racing calls, both doors and a redeploy', async () => {
    await owner.deploy(single('keyed', 'return 1;'));
    const args = { name: 'keyed', input: { a: 1, b: 2 }, idempotencyKey: 'order 7' };
    const racing = await Promise.all([1, 2, 3, 4, 5].map(() => owner.call('run_deployed', args)));
    expect(new Set(racing.map(({ runId }) => runId)).size).toBe(1);
    expect(racing.filter(({ duplicate }) => duplicate)).toHaveLength(4);
    expect(racing.map(({ output }) => output)).toEqual([1, 1, 1, 1, 1]);
    await owner.deploy(single('keyed', 'return 2;', { inputs: { type: 'array' } }));
    const rest = await owner.post(
      '/api/v1/automations/keyed/runs',
      { input: { b: 2, a: 1 } },
      { 'idempotency-key': 'order 7' },
    );
    expect(rest).toMatchObject({ status: 202, body: { runId: racing[0].runId, version: 1, duplicate: true } });
    expect(await codeOf('start_run', { ...args, input: [] })).toBe('IDEMPOTENCY_KEY_REUSED');
    await tale.sql(`UPDATE run_keys SET expires_at = now()`);
    expect(await owner.call('start_run', { ...args, input: [] })).toMatchObject({ version: 2 });
  });

  test('only the deployed version runs live; a member may run any version mocked', async () => {
    await owner.deploy(
      single('staged', 'return 1;', { inputs: { type: 'object', properties: { n: { type: 'integer' } } } }),
    );
    await owner.call('save_automation', { automation: documentOf('staged', [ask()]) });
    const member = await tale.addMember('member');
    expect(await codeOf('start_run', { name: 'staged', version: 2 })).toBe('AUTOMATION_VERSION_NOT_DEPLOYED');
    expect(await codeOf('start_run', { name: 'staged', version: 3 })).toBe('AUTOMATION_VERSION_UNKNOWN');
    expect(await codeOf('start_run', { name: 'staged' }, member)).toBe('FORBIDDEN_DEVELOPER_SETTINGS');
    expect(await owner.refused('start_run', { name: 'staged', input: { n: 'x' } })).toMatchObject({
      code: 'AUTOMATION_INPUT_INVALID',
      data: { issues: [{ path: 'n' }] },
    });
    const { runId } = await member.call('start_run', { name: 'staged', mode: 'mock' });
    expect(await settled(member, runId)).toMatchObject({
      status: 'success',
      version: 2,
      mode: 'mock',
      output: { answer: 'mock' },
    });
  });

  test('values arrive as they were sent: digits, NUL, half a surrogate pair, key order and __proto__', async () => {
    const input = '{"z":9007199254740993,"a":"x\\u0000y\\ud800","__proto__":{"b":1}}';
    const { body } = await owner.post('/api/v1/automations/echo/runs', `{"input":${input}}`);
    const run = await settled(owner, body.runId);
    for (const value of [run.input, run.output]) expect(JSON.stringify(value)).toBe(input.replace(/\d{16}/, '"$&"'));
  });

  test('a start that the database would refuse harms none that share its commit', async () => {
    const names = ['echo', 'ec\u0000ho', 'echo'];
    const answers = await Promise.all(
      names.map((name) => owner.post(`/api/v1/automations/${encodeURIComponent(name)}/runs`, {})),
    );
    expect(answers.map(({ status }) => status)).toEqual([202, 400, 202]);
  });

  test.each([
    ['endless code', 'for (;;);', 'CODE_TIMEOUT'],
    ['hungry code', 'const all = []; for (;;) all.push(new Uint8Array(1e7));', 'CODE_'],
    ['deep recursion', 'const f = () => f() + 1; return f();', 'CODE_FAILED'],
  ])('%s fails its own run and no other', async (_, code, reason) => {
    await owner.deploy(single('hostile', code));
    const [failed, other] = await Promise.all([
      owner.refused('run_deployed', { name: 'hostile' }),
      owner.call('run_deployed', { name: 'chain', input: { n: 5 } }),
    ]);
    expect(failed).toMatchObject({
      status: 'failed',
      error: { nodeId: 'only', failure: { reason: expect.stringContaining(reason) } },
    });
    expect(other.output).toEqual({ n: 15 });
  });

  test('a run that hangs among quick runs of its automation fails alone', async () => {
    await owner.deploy(single('mixed', 'if (input.value.hang) /(a+)+b/.test("a".repeat(60)); return input.value.n;'));
    const run = async (n: number, hang = false) =>
      (await owner.attempt('run_deployed', { name: 'mixed', input: { n, hang } })).answer;
    const numbers = Array.from({ length: 24 }, (_, n) => n);
    await Promise.all(numbers.map((n) => run(n)));
    const results = await Promise.all(numbers.map((n) => run(n, n === 12)));
    expect(results.map(({ output, error }) => error?.failure.reason ?? output)).toEqual(
      numbers.map((n) => (n === 12 ? 'CODE_TIMEOUT' : n)),
    );
  });

  test('more runs than a worker takes at once all end', async () => {
    await owner.deploy(documentOf('brief', [sleep(0.15)]));
    const ids = await Promise.all(Array.from({ length: 300 }, () => startRun(owner, 'brief')));
    for (const runId of ids) expect((await settled(owner, runId)).status).toBe('success');
  });
});

describe('listing', () => {
  test('pages newest first, and filters', async () => {
    await owner.deploy(single('listed', 'if (input.value.fail) throw new Error("no"); return 1;'));
    const ids: string[] = [];
    for (const fail of [false, true, false, true, false])
      ids.unshift((await owner.attempt('run_deployed', { name: 'listed', input: { fail } })).answer.runId);
    const first = await owner.call('list_runs', { name: 'listed', limit: 3 });
    const second = await owner.call('list_runs', { name: 'listed', cursor: first.nextCursor });
    expect([...first.runs, ...second.runs].map(({ runId }) => runId)).toEqual(ids);
    expect(second.nextCursor).toBeNull();
    const failed = await owner.call('list_runs', { name: 'listed', statuses: ['failed', 'cancelled'] });
    expect(failed.runs).toMatchObject([ids[1], ids[3]].map((id) => ({ id, failureCode: 'node_error' })));
    expect((await owner.call('list_runs', { name: 'listed', mode: 'mock' })).runs).toEqual([]);
    expect(await codeOf('list_runs', { cursor: 'nonsense' })).toBe('INVALID_CURSOR');

    const rest = await owner.get('/api/v1/automations/listed/runs?status=success&include=output&limit=2');
    expect(rest.body).toMatchObject({ runs: [{ id: ids[0], output: 1 }, { id: ids[2] }], isDone: false });
    expect((await owner.get(`/api/v1/runs/${ids[0]}?fields=status,output`)).body).toEqual({
      status: 'success',
      output: 1,
    });
    expect((await owner.get('/api/v1/runs?status=done')).body.code).toBe('INVALID_QUERY');

    const { summary, series, topAutomations } = await owner.call('get_automation_metrics');
    expect(topAutomations.find(({ name }) => name === 'listed')).toMatchObject({
      total: 5,
      success: 3,
      failed: 2,
      successRate: 0.6,
    });
    expect(series).toHaveLength(7);
    expect(series.reduce((sum, { total }) => sum + total, 0)).toBe(summary.total);
  });
});

describe('waiting', () => {
  test('a sleep holds no worker, and run_deployed waits on through it', async () => {
    const run = await runWhere(owner, await startRun(owner, 'sleeping'), ({ status }) => status === 'waiting');
    expect(run).toMatchObject({ waitingFor: 'sleep' });
    expect(Math.round((run.resumesAt - run.startedAt) / 60_000)).toBe(60);
    expect(await codeOf('delete_automation', { name: 'sleeping', expectedLatestVersion: 1 })).toBe(
      'AUTOMATION_HAS_ACTIVE_RUNS',
    );
    expect((await owner.delete(`/api/v1/runs/${run.id}`)).body.code).toBe('RUN_ACTIVE');
    expect(await owner.call('cancel_run', { runId: run.id })).toMatchObject({ cancelled: true });
    expect(await owner.call('cancel_run', { runId: run.id })).toMatchObject({ cancelled: false, status: 'cancelled' });
    expect((await owner.delete(`/api/v1/runs/${run.id}`)).status).toBe(200);
    expect(await codeOf('get_run', { runId: run.id })).toBe('RUN_NOT_FOUND');

    await owner.deploy(documentOf('napping', [sleep(0.5)]));
    const { runId, status } = await owner.call('run_deployed', { name: 'napping' });
    const napped = await owner.call('get_run', { runId, include: ['record'] });
    expect(status).toBe('success');
    expect(napped.run.finishedAt - napped.run.startedAt).toBeGreaterThanOrEqual(500);
    expect(napped.record.nodes.find(({ nodeId }) => nodeId === 'nap').waits).toMatchObject([{ kind: 'sleep' }]);
  });

  test('a question is answered once, and the run keeps the version that it began with', async () => {
    await owner.deploy(documentOf('versioned', [ask()], { output: 'one: {{ nodes.ask.output.answer }}' }));
    const waiting = await owner.call('run_deployed', { name: 'versioned' });
    expect(waiting).toMatchObject({ status: 'waiting', waitingFor: 'ask', ask: { question: 'Go on?', nodeId: 'ask' } });
    await owner.deploy(documentOf('versioned', [ask()], { output: 'two' }));
    expect((await answer(waiting, ' ')).answer.code).toBe('EMPTY_ANSWER');
    expect((await answer({ ...waiting, ask: { askId: 'ask_none' } }, 'yes')).answer.code).toBe('HUMAN_ASK_NOT_FOUND');
    expect((await owner.get(`/api/v1/runs/${waiting.runId}/ask`)).body.ask).toEqual(waiting.ask);
    expect((await answer(waiting, 'yes', await tale.addMember('member'))).answer.answered).toBe(true);
    expect((await answer(waiting, 'no')).answer.code).toBe('HUMAN_ASK_NOT_PENDING');
    expect(await ended(owner, waiting.runId)).toMatchObject({ status: 'success', version: 1, output: 'one: yes' });
  });

  test('a question that nobody answers in time fails its step', async () => {
    const waiting = await owner.call('run_deployed', { name: 'asking' });
    await tale.sql('UPDATE run_requests SET expires_at = now() WHERE run_id = $1', [waiting.runId]);
    expect((await answer(waiting, 'late')).answer.code).toBe('HUMAN_ASK_EXPIRED');
    await tale.sql('UPDATE runs SET due_at = now() WHERE id = $1', [waiting.runId]);
    expect((await ended(owner, waiting.runId)).error.failure.reason).toBe('HUMAN_ASK_EXPIRED');
  });

  test('200 questions, answered the moment that they show and racing cancels, leave no run waiting', async () => {
    const ids = await Promise.all(Array.from({ length: 200 }, () => startRun(owner, 'asking')));
    const open = new Set(ids);
    const answered = new Set<string>();
    while (open.size > 0) {
      const { asks } = (await owner.get('/api/v1/asks?limit=20')).body;
      await Promise.all(
        asks
          .filter(({ runId }) => open.delete(runId))
          .map(async ({ runId, id }) => {
            const cancel = ids.indexOf(runId) % 4 === 0 && owner.call('cancel_run', { runId });
            const [reply] = await Promise.all([
              owner.post(`/api/v1/runs/${runId}/asks/${id}`, { answer: runId }),
              cancel,
            ]);
            if (reply.status === 200) answered.add(runId);
          }),
      );
    }
    for (const [index, runId] of ids.entries()) {
      const { status, output } = await ended(owner, runId);
      if (index % 4 === 0 && status === 'cancelled') continue;
      expect([status, output, answered.has(runId)]).toEqual(['success', { answer: runId }, true]);
    }
  });
});

describe('children', () => {
  test('a loop runs the deployed child for each item, in item order', async () => {
    await owner.deploy(single('double', 'return input.value.n * 2;'));
    await owner.call('save_automation', { automation: single('double', 'return "draft";') });
    await owner.deploy(
      documentOf('doubling', [
        child('double', { forEach: '{{ input.list }}', concurrency: 3, input: { n: '{{ item }}' } }),
      ]),
    );
    const { runId, output } = await owner.call('run_deployed', {
      name: 'doubling',
      input: { list: [1, 2, 3, 4, 5, 6, 7] },
    });
    expect(output).toEqual([2, 4, 6, 8, 10, 12, 14]);
    expect((await owner.call('list_runs', { name: 'double' })).runs).toMatchObject(
      Array(7).fill({ parentRunId: runId, startedVia: 'parent', version: 1 }),
    );
    const step = (await owner.call('get_run_node', { runId, node: 'child[2:-1]/__end' })).node;
    expect(step).toMatchObject({ path: 'child[2:-1]/__end', output: { value: 6 } });
    for (const node of ['child/__end', 'child[9]/__end', 'child[0]/absent'])
      expect((await owner.refused('get_run_node', { runId, node })).code).toBe('NODE_RUN_NOT_FOUND');
  });

  test('a replay of a parent that was cancelled under its child does not promise that no write repeats', async () => {
    await owner.deploy(documentOf('cut-off', [child('asking')]));
    const { runId } = await owner.call('run_deployed', { name: 'cut-off' });
    await owner.call('cancel_run', { runId });
    expect((await owner.call('replay_run', { runId, kind: 'again', dryRun: true })).plan.writesAgain).toBe(1);
  });

  test('an automation with one slot can call itself, and keeps the slot meanwhile', async () => {
    const concurrency = { limit: 1 };
    await owner.deploy(documentOf('paging', [ask()], { concurrency }));
    await owner.deploy(documentOf('paging', [child('paging@1')], { concurrency }));
    const first = await owner.call('run_deployed', { name: 'paging' });
    const second = await runWhere(owner, await startRun(owner, 'paging'), (run) => run.waitingFor === 'room');
    await answer(first, 'done');
    expect((await ended(owner, first.runId)).status).toBe('success');
    await runWhere(owner, second.id, (run) => run.ask);
  });

  test("a grandchild's question answers run_deployed at once, and can be answered through the outermost run", async () => {
    await owner.deploy(documentOf('middle', [child('asking')]));
    await owner.deploy(documentOf('outer', [child('middle')]));
    const waiting = await owner.call('run_deployed', { name: 'outer' });
    expect(waiting).toMatchObject({ status: 'waiting', waitingFor: 'child', needsPerson: { kind: 'ask' } });
    expect(new URL(waiting.needsPerson.url).pathname).toBe(`/inbox/${waiting.ask.askId}`);
    const { node } = await owner.call('get_run_node', {
      runId: waiting.runId,
      node: `child/child/${waiting.needsPerson.nodeId}`,
    });
    expect(node).toMatchObject({ type: 'human.ask', status: 'waiting' });
    await answer(waiting, 'deep');
    expect((await ended(owner, waiting.runId)).output).toEqual({ answer: 'deep' });
  });

  test('cancelling a parent cancels its children and withdraws their questions; cancelling a child fails the parent', async () => {
    const first = await owner.call('run_deployed', { name: 'outer' });
    await owner.call('cancel_run', { runId: first.runId });
    expect((await owner.call('get_run', { runId: first.ask.runId })).run.status).toBe('cancelled');
    expect((await answer(first, 'x')).answer.code).toBe('HUMAN_ASK_NOT_PENDING');

    const second = await owner.call('run_deployed', { name: 'outer' });
    await owner.call('cancel_run', { runId: second.ask.runId });
    expect(await ended(owner, second.runId)).toMatchObject({
      status: 'failed',
      detail: expect.stringContaining('cancelled'),
    });
  });
});

describe('concurrency on the document', () => {
  test('runs with one key take turns in order, others pass, and a cancel frees the slot', async () => {
    await owner.deploy(documentOf('serial', [ask()], { concurrency: { limit: 1, key: '{{ input.customer }}' } }));
    const first = await owner.call('run_deployed', { name: 'serial', input: { customer: 'a' } });
    const later = [];
    for (let i = 0; i < 3; i++)
      later.push(await runWhere(owner, await startRun(owner, 'serial', { customer: 'a' }), (run) => run.waitingFor));
    expect(later).toMatchObject(
      Array(3).fill({ status: 'waiting', waitingFor: 'room', detail: expect.stringContaining('slot') }),
    );
    expect((await owner.call('run_deployed', { name: 'serial', input: { customer: 'b' } })).waitingFor).toBe('ask');

    await owner.call('cancel_run', { runId: later[0].id });
    await answer(first, 'done');
    await runWhere(owner, later[1].id, (run) => run.ask);
    await runWhere(owner, later[2].id, (run) => run.waitingFor === 'room');
    await owner.call('cancel_run', { runId: later[1].id });
    expect((await runWhere(owner, later[2].id, (run) => run.ask)).waitingFor).toBe('ask');
  });
});

test('a position outlasts the run, and a stale revision writes nothing', async () => {
  const read = { id: 'read', type: 'automation.read_position', input: { key: 'count' } };
  const input = {
    key: 'count',
    value: '{{ (nodes.read.output.value ?? 0) + 1 }}',
    revision: '{{ input.revision ?? nodes.read.output.revision }}',
  };
  await owner.deploy(
    documentOf('counting', [read, { id: 'save', type: 'automation.save_position', input }], {
      output: ['{{ nodes.read.output.value }}', '{{ nodes.save.output }}'],
    }),
  );
  const run = async (given = {}) => (await owner.call('run_deployed', { name: 'counting', input: given })).output;
  expect(await run()).toEqual([null, { saved: true, conflict: false, revision: '1' }]);
  expect(await run()).toEqual([1, { saved: true, conflict: false, revision: '2' }]);
  for (const revision of ['0', '1'])
    expect(await run({ revision })).toEqual([2, { saved: false, conflict: true, revision: '2' }]);
});
