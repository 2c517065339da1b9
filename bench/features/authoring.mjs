// What authors bring: OpenAPI documents, folders of automations, and agents.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { scratchFolder } from '../../scripts/support/tale-server.mjs';
import { toolCall } from '../harness/http.mjs';
import { chain, documentOf, MODEL } from '../workloads.mjs';
import { listOf, objectOf, scratchFile } from './doors.mjs';

const THINGS = ['order', 'invoice', 'customer', 'refund', 'parcel'];

/** Its schemas refer to each other in a circle, as those of real APIs do. */
function openApi(url, operations, revision = 0) {
  const kinds = operations / 5;
  const ref = (n) => ({ $ref: `#/components/schemas/Kind${n % kinds}` });
  const field = (n) => [`field_${n}`, { type: 'string', description: `What field ${n} holds.` }];
  const schemas = objectOf(kinds, (n) => [
    `Kind${n}`,
    {
      type: 'object',
      properties: {
        ...objectOf(15 + revision, field),
        parent: ref(n + 1),
        lines: { type: 'array', items: ref(n * 7 + 3) },
      },
    },
  ]);
  const content = (n) => ({ content: { 'application/json': { schema: ref(n) } } });
  const paths = objectOf(operations, (n) => {
    const described = {
      operationId: `op${n}`,
      summary: `Work on the ${THINGS[n % 5]}s of shop${n}`,
      responses: { 200: content(n) },
    };
    return [
      `/shop${n}/${THINGS[n % 5]}s`,
      n % 2 ? { post: { ...described, requestBody: content(n) } } : { get: described },
    ];
  });
  return { openapi: '3.0.3', servers: [{ url }], paths, components: { schemas } };
}

export const apis = {
  usual: 100,
  unit: 'operations',
  async cases(doors, size, name) {
    const text = (revision) => JSON.stringify(openApi(doors.outside.url, size, revision));
    const [json, yaml] = [text(), stringify(JSON.parse(text()))];
    let made = 0;
    await doors.post('/apis', { name, document: json });
    const nodes = listOf(size / 20, (n) => ({
      id: `s${n}`,
      type: `api.${name}.op${2 * n + 1}`,
      input: { body: { field_1: 'a' } },
    }));
    const automation = { ...documentOf(name, nodes, 1), tests: [{ name: 'runs', input: {}, expect: { output: 1 } }] };
    const fresh = () => ({ automation: { ...automation, description: String(made++) } });
    const tools = listOf(size / 10, (n) => `api.${name}.op${2 * n}`);
    const agent = { id: 'agent', type: 'agent', model: MODEL, prompt: 'answer', tools };
    const folder = scratchFolder();
    writeFileSync(join(folder, 'flow.json'), JSON.stringify(automation));
    return {
      'REST: import JSON': () => doors.post('/apis', { name: `${name}-${made++}`, document: json }),
      'CLI: add YAML': () => doors.command('apis', 'add', `${name}-${made++}`, scratchFile('api.yaml', yaml)),
      'REST: list operations': () => doors.get(`/apis/${name}/operations`),
      'REST: one operation': () => doors.get(`/apis/${name}/operations/op1`),
      'MCP: search_catalog': () => doors.call('search_catalog', { query: 'refunds of shop13' }),
      'MCP: get_catalog': () => doors.call('get_catalog'),
      'MCP: validate with a twentieth': () => doors.call('validate_automation', fresh()),
      'MCP: mock run with a twentieth': () => doors.call('run_automation', fresh()),
      'MCP: deploy with a twentieth': () => doors.deploy(fresh().automation),
      'Run: an agent with a tenth as tools': [
        () => doors.deploy(documentOf(`${name}-agent`, [agent], 1)),
        () => doors.run(`${name}-agent`),
      ],
      'CLI: export that twentieth': () =>
        doors.command('apis', 'export', folder, '--only', ...nodes.map(({ type }) => type)),
      'CLI: test with the export': () => doors.command('test', folder),
      'REST: import a new version': () => doors.post(`/apis/${name}/import`, { document: text((made++ % 5) + 1) }),
      'REST: the API with what is held': () => doors.get(`/apis/${name}`),
      'REST: list APIs': () => doors.get('/apis'),
      'Console: the API': doors.screen(`/settings/apis/${name}`),
    };
  },
};

export const folders = {
  usual: 40,
  unit: 'automations',
  async cases(doors, size, name) {
    const folder = scratchFolder();
    let round = 0;
    const shared = `${name}/n0`;
    const write = (count) => {
      round++;
      for (let n = 0; n < count; n++) {
        const { document, input, output } = chain(5, `${name}/n${n}`);
        if (n > 0) document.nodes.push({ id: 'child', type: 'subautomation', automation: shared, input: { n: 0 } });
        const inputs = { type: 'object', properties: { n: { type: 'number' } } };
        const triggers = { hook: { kind: 'webhook' }, nightly: { kind: 'schedule', cron: `${n % 60} 2 1 7 *` } };
        const tests = [{ name: 'counts', input, expect: { output } }];
        const whole = { ...document, description: `Round ${round}`, runBy: 'members', inputs, triggers, tests };
        writeFileSync(join(folder, `${n}.yaml`), stringify(whole));
      }
    };
    const asTools = (body) => doors.post('/mcp/tools', body);
    const listTools = () => asTools({ jsonrpc: '2.0', id: 1, method: 'tools/list' });
    const push = (...flags) => doors.command('push', folder, ...flags);
    return {
      'CLI: push all': [() => write(size), () => push()],
      'MCP: the first list of tools': listTools,
      'CLI: push unchanged': () => push(),
      'CLI: push the child of all': [() => write(1), () => push()],
      'CLI: push all, dry': [() => write(size), () => push('--dry-run')],
      'CLI: test': () => doors.command('test', folder),
      'CLI: pull': () => doors.command('pull', scratchFolder()),
      'MCP: call one as a tool': async () => {
        const { result } = await asTools(toolCall(`${name}__n1`, { n: 0 }));
        if (result.isError) throw new Error(result.content[0].text);
      },
      'MCP: list_triggers': () => doors.call('list_triggers'),
      'MCP: list_automations': () => doors.call('list_automations'),
      'REST: runnable': () => doors.get('/runnable'),
      'REST: sources': () => doors.get('/sources'),
      "REST: a credential's users": () => doors.get('/credentials/shop/users'),
      'Console: automations': doors.screen('/automations'),
    };
  },
};

export const agents = {
  usual: 2000,
  unit: 'characters a prompt',
  async cases(doors, size, name) {
    const prompt = '{{ input.text }}';
    const input = { text: 'Where is my parcel? '.repeat(size / 20) };
    await doors.deploy(
      documentOf(name, [{ id: 'agent', type: 'agent', model: MODEL, prompt, memory: { key: 'chat' } }]),
    );
    for (let exchange = 0; exchange < 20; exchange++) await doors.run(name, input);
    const file = await doors.post('/files?name=notes.txt', Buffer.from(input.text.repeat(10)));
    await doors.deploy(
      documentOf(`${name}-llm`, [
        { id: 'llm', type: 'llm', model: MODEL, prompt, files: { notes: '{{ input.file }}' } },
      ]),
    );
    return {
      'Run: an agent with 20 exchanges in memory': () => doors.run(name, input),
      'Run: llm with a file ten times as long': () => doors.run(`${name}-llm`, { ...input, file }),
      ...doors.viewsOf(await doors.run(name, input), 'agent'),
    };
  },
};
