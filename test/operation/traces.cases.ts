import { randomBytes } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import { add } from '../knowledge/world.ts';
import { readTool, register, Upstream } from '../mcp-servers/upstream.ts';
import { ok } from '../support/client.ts';
import { documentOf, single } from '../support/documents.ts';
import { modelOf } from '../support/fake-provider.ts';
import { OWNER } from '../support/installation.ts';
import { sendJson } from '../support/loopback.ts';
import { hasPgvector } from '../support/pgvector.ts';
import { ended, runWhere, startRun } from '../support/runs.ts';
import { openForm } from '../support/senders.ts';
import { planned } from '../support/settings.ts';
import { signIn } from '../support/sign-in.ts';
import { runStep } from '../support/steps.ts';
import { eventually } from '../support/wait.ts';
import { collector, provider, shop, tale } from './observed-outside.ts';

const CLIENT = 3;
const withVectors = hasPgvector ? test : test.skip;

const exported = () => collector.at('/v1/traces').flatMap(({ body }) => JSON.parse(body).resourceSpans);
const allSpans = () => exported().flatMap(({ scopeSpans }) => scopeSpans.flatMap(({ spans }) => spans));
const attributesOf = ({ attributes }) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

function newTrace(flags = '01') {
  const [traceId, spanId] = [16, 8].map((bytes) => randomBytes(bytes).toString('hex'));
  const headers = { traceparent: `00-${traceId}-${spanId}-${flags}`, tracestate: 'vendor=7' };
  const client = tale.owner.with(headers);
  const spans = () => allSpans().filter((span) => span.traceId === traceId);
  const nameOf = (id: string) => (id === spanId ? 'caller' : spans().find((span) => span.spanId === id)?.name);
  const edges = () => spans().map(({ name, parentSpanId }) => `${nameOf(parentSpanId)} > ${name}`);
  const named = (traceparent: unknown) => eventually(() => nameOf(String(traceparent).split('-')[2]));
  return { traceId, headers, client, spans, nameOf, named, edges };
}

describe('traces', () => {
  test('one trace holds the request, the run across a wait, its steps, its child and what it calls', async () => {
    const url = shop.on('/orders', (_, response) => sendJson(response, { note: 'private-answer' }));
    await tale.owner.deploy(single('traced-child', 'return input.value;'));
    const fetch = { id: 'fetch', type: 'http.get', input: { url, query: { q: '{{ input.text }}' } } };
    await tale.owner.deploy(
      documentOf('traced', [
        { id: 'each', type: 'block', forEach: '{{ [1, 2] }}', nodes: [fetch], output: '{{ nodes.fetch.output.body }}' },
        { id: 'nap', type: 'wait.sleep', input: { seconds: 0.3 } },
        { id: 'never', type: 'transform', when: 'input.text === ""', code: 'return 1;' },
        { id: 'child', type: 'subautomation', automation: 'traced-child', input: { rows: '{{ nodes.each.output }}' } },
        {
          id: 'last',
          type: 'transform',
          input: { c: '{{ nodes.child.output }}' },
          code: 'throw new Error("private-error");',
        },
      ]),
    );
    const trace = newTrace();
    const runId = await startRun(trace.client, 'traced', { text: 'private-input' });
    await ended(tale.owner, runId);
    const expected = [
      'caller > POST /api/v1/mcp',
      'POST /api/v1/mcp > tools/call start_run',
      'tools/call start_run > run traced',
      'run traced > block each',
      'block each > http.get fetch',
      'block each > http.get fetch',
      'run traced > wait.sleep nap',
      'run traced > subautomation child',
      'subautomation child > run traced-child',
      'run traced-child > transform only',
      'run traced > transform last',
    ];
    await eventually(() => trace.spans().length >= expected.length);
    expect(trace.edges().sort()).toEqual(expected.sort());

    const named = (name: string) => trace.spans().find((span) => span.name === name);
    const run = named('run traced');
    expect(attributesOf(run)).toMatchObject({ 'tale.run.id': runId, 'error.type': 'CODE_FAILED' });
    expect([run.status.code, named('transform last').status.code, named('block each').status.code]).toEqual([2, 2, 0]);
    expect(BigInt(run.endTimeUnixNano)).toBeGreaterThanOrEqual(BigInt(named('wait.sleep nap').endTimeUnixNano));
    const sent = shop
      .at('/orders')
      .map(({ headers }) => [...String(headers.traceparent).split('-'), headers.tracestate]);
    expect(sent.map(([, traceId, spanId, flags, state]) => [traceId, trace.nameOf(spanId), flags, state])).toEqual(
      Array(2).fill([trace.traceId, 'http.get fetch', '01', 'vendor=7']),
    );
    expect(JSON.stringify(exported())).not.toMatch(new RegExp(`private-|${OWNER.key}|${shop.host}`));
    expect(attributesOf(exported()[0].resource)).toMatchObject({ 'service.name': 'automations' });
  });

  test("a tool call joins the trace in its _meta, and a cancel ends a waiting run's span", async () => {
    await tale.owner.deploy(documentOf('traced-nap', [{ id: 'nap', type: 'wait.sleep', input: { seconds: 600 } }]));
    const trace = newTrace();
    const params = { name: 'start_run', arguments: { name: 'traced-nap', mode: 'live' }, _meta: trace.headers };
    const { body } = await tale.owner.post('/api/v1/mcp', { jsonrpc: '2.0', id: 1, method: 'tools/call', params });
    const { runId } = JSON.parse(body.result.content[0].text);
    await runWhere(tale.owner, runId, (run) => run.status === 'waiting');
    await tale.owner.call('cancel_run', { runId });
    await eventually(() => trace.spans().length >= 2);
    expect(trace.edges().sort()).toEqual(['caller > tools/call start_run', 'tools/call start_run > run traced-nap']);
  });

  test("a webhook, a form and a firing by hand start their runs in the request's trace", async () => {
    const triggers = { hook: { kind: 'webhook' }, page: { kind: 'form' } };
    const automation = single('traced-door', 'return 1;', { triggers });
    const { hook, page } = (await tale.owner.call('deploy_automation', { automation })).triggers;
    const [delivered, sent, fired] = [newTrace(), newTrace(), newTrace()];
    await fetch(hook.url, { method: 'POST', headers: delivered.headers });
    await (await openForm(page.url, sent.headers)).send([]);
    await fired.client.post('/api/v1/automations/traced-door/triggers/fire', { key: 'hook' });
    for (const [trace, route] of [
      [delivered, '/api/automations/webhook/:token'],
      [sent, '/forms/:token'],
      [fired, '/api/v1/automations/:name/triggers/fire'],
    ] as const)
      await eventually(() => trace.edges().includes(`POST ${route} > run traced-door`));
    for (const { url } of [hook, page]) expect(JSON.stringify(exported())).not.toContain(url.split('/').at(-1));
  });

  test("a server's tool gets its step's place in _meta", async () => {
    const upstream = new Upstream(shop, '/traced-tools', [readTool('find')]);
    await register(tale.owner, 'traced', { url: upstream.url });
    const trace = newTrace();
    await runStep(trace.client, 'mcp.traced.find');
    const { traceparent, tracestate } = upstream.calls('find')[0].params._meta;
    expect([await trace.named(traceparent), tracestate]).toEqual(['mcp.traced.find step', 'vendor=7']);
  });

  test.each([
    ['openai', 'completed'],
    ['anthropic', 'end_turn'],
    ['local', 'stop'],
  ] as const)('a call to %s is a span under its step, streamed or not', async (vendor, finishReason) => {
    await provider.install(tale.owner, { vendor });
    const model = modelOf(vendor);
    for (const maxOutputTokens of [100, 20_000]) {
      const trace = newTrace();
      const node = { input: undefined, model, prompt: 'private-prompt', maxOutputTokens };
      expect((await runStep(trace.client, 'llm', {}, node)).status).toBe('success');
      expect(await trace.named(provider.chats.at(-1).headers.traceparent)).toBe(`chat ${model}`);
      await eventually(() => trace.edges().includes(`llm step > chat ${model}`));
      const span = trace.spans().find(({ name }) => name === `chat ${model}`);
      expect({ kind: span.kind, ...attributesOf(span) }).toMatchObject({
        kind: CLIENT,
        'gen_ai.operation.name': 'chat',
        'gen_ai.provider.name': `fake-${vendor}`,
        'gen_ai.request.model': model,
        'gen_ai.usage.input_tokens': 10,
        'gen_ai.usage.output_tokens': 5,
        'gen_ai.response.finish_reasons': { values: [{ stringValue: finishReason }] },
      });
    }
    expect(JSON.stringify(exported())).not.toContain('private-');
  });

  withVectors("an agent's turns, a failed one too, and its search's embedding are under its step", async () => {
    await provider.install(tale.owner);
    const config = { providerSlug: 'fake', model: 'fake-embedding', dimensions: 256 };
    const change = await planned(tale.owner, { kind: 'knowledge-embedding', op: 'set', config });
    await ok((await signIn(tale)).post('/api/v1/settings/apply', change));
    await add(tale.owner, 'note.txt', 'Parcels arrive on Tuesdays.');
    const search = { name: 'knowledge_search', input: { query: 'private-query' } };
    provider.script({ toolCalls: [search] }, { error: { status: 400, message: 'private-error' } });
    const step = { id: 'ask', type: 'agent', model: 'fake-model', prompt: 'Go', tools: ['knowledge.search'] };
    const each = { id: 'each', type: 'block', forEach: '{{ [1] }}', nodes: [step], output: 1 };
    await tale.owner.deploy(documentOf('traced-agent', [each]));
    const trace = newTrace();
    await ended(tale.owner, await startRun(trace.client, 'traced-agent', {}));
    await eventually(() => trace.edges().includes('run traced-agent > block each'));
    const calls = trace.spans().filter(({ kind }) => kind === CLIENT);
    expect(calls.map((span) => [trace.nameOf(span.parentSpanId), span.name, attributesOf(span)['error.type']])).toEqual(
      [
        ['agent ask', 'chat fake-model', undefined],
        ['agent ask', 'embeddings fake-embedding', undefined],
        ['agent ask', 'chat fake-model', 'LLM_PROVIDER'],
      ],
    );
    const { headers } = provider.requests.find(({ body }) => body.input?.[0] === 'private-query');
    expect(await trace.named(headers.traceparent)).toBe('embeddings fake-embedding');
    expect(JSON.stringify(exported())).not.toContain('private-');
  });

  test('a trace that its caller does not sample is passed on, and not sent', async () => {
    const url = shop.on('/unsampled', (_, response) => sendJson(response, {}));
    await tale.owner.deploy(documentOf('unsampled', [{ id: 'fetch', type: 'http.get', input: { url } }]));
    const [unsampled, later] = [newTrace('00'), newTrace()];
    for (const { client } of [unsampled, later]) await ended(tale.owner, await startRun(client, 'unsampled', {}));
    await eventually(() => later.spans().length >= 4);
    expect(unsampled.spans()).toEqual([]);
    expect(shop.at('/unsampled')[0].headers.traceparent).toMatch(new RegExp(`^00-${unsampled.traceId}-\\w{16}-00$`));
  });
});
