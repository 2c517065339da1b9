// Ways in: triggers, deliveries, forms, callbacks and assistants that sign in.
import { Assistant } from '../../scripts/support/assistant.mjs';
import { documentOf } from '../workloads.mjs';
import { listOf, objectOf, scratchFile } from './doors.mjs';

const plain = (name) => documentOf(name, [{ id: 'only', type: 'transform', code: 'return 1;' }]);

export const triggers = {
  usual: 10,
  unit: 'triggers',
  async cases(doors, size, name) {
    const kinds = [
      () => ({ kind: 'webhook' }),
      (n) => ({ kind: 'schedule', cron: `${n % 60} 2 29 2 *`, timezone: 'Europe/Zurich' }),
      () => ({
        kind: 'schedule',
        repeat: { frequency: 'weekly', interval: 2, weekdays: [3], times: ['09:00'] },
        timezone: 'America/Chicago',
      }),
    ];
    let round = 0;
    const fresh = () => ({
      ...plain(name),
      triggers: objectOf(size, (n) => [`t${n}`, { ...kinds[n % 3](n), input: { round: round++ } }]),
    });
    const { url } = (await doors.deploy(fresh())).triggers.t0;
    return {
      'MCP: validate': () => doors.call('validate_automation', { automation: fresh() }),
      'MCP: deploy': () => doors.deploy(fresh()),
      'CLI: validate': () => doors.command('validate', scratchFile('flow.json', JSON.stringify(fresh()))),
      'Webhook: one of them': () => doors.deliver(url, '{}'),
      'MCP: list_triggers': () => doors.call('list_triggers', { name }),
      'REST: activity': () => doors.get(`/automations/${name}/triggers/activity?key=t0`),
      'Console: triggers': doors.screen(`/automations/${name}?tab=triggers`),
    };
  },
};

export const deliveries = {
  usual: 2000,
  unit: 'fields',
  async cases(doors, size, name) {
    const fields = objectOf(size, (n) => [`field_${n}`, `Müller & Söhne ${n}, https://example.com/orders?id=${n}`]);
    const hooks = { hook: { kind: 'webhook', request: true, respond: { waitMs: 60_000 } } };
    const labels = objectOf(10, (n) => [`label${n}`, `{{ input.payload.field_${n} }}`]);
    const { url } = (await doors.deploy({ ...plain(name), labels, triggers: hooks })).triggers.hook;
    const multipart = new FormData();
    for (const [key, value] of Object.entries(fields)) multipart.set(key, value);
    const encoded = new Response(multipart);
    const [bytes, type] = [await encoded.arrayBuffer(), encoded.headers.get('content-type')];
    return {
      'Webhook: JSON': () => doors.deliver(url, JSON.stringify(fields), { 'content-type': 'application/json' }),
      'Webhook: a form': () => doors.deliver(url, new URLSearchParams(fields)),
      'Webhook: multipart': () => doors.deliver(url, bytes, { 'content-type': type }),
      'REST: activity': () => doors.get(`/automations/${name}/triggers/activity?key=hook`),
      ...doors.viewsOf(await doors.run(name, { payload: fields }), 'only'),
    };
  },
};

export const forms = {
  usual: 15,
  unit: 'fields',
  async cases(doors, size, name) {
    const choices = listOf(size * 2, (n) => `Choice ${n}`);
    const properties = objectOf(size, (n) => [
      `field_${n}`,
      n % 5 ? { type: 'string', title: `Field ${n}`, maxLength: 200 } : { enum: choices },
    ]);
    const automation = { ...plain(name), inputs: { type: 'object', properties }, triggers: { page: { kind: 'form' } } };
    const { url } = (await doors.deploy(automation)).triggers.page;
    let round = 0;
    return {
      'MCP: deploy': () => doors.deploy({ ...automation, description: String(round++) }),
      'Form: show': async () => (await fetch(url)).text(),
      'Form: send': () => doors.deliver(url, new URLSearchParams(objectOf(size, (n) => [`field_${n}`, 'Choice 7']))),
      'Console: the automation': doors.screen(`/automations/${name}`),
    };
  },
};

export const callbacks = {
  usual: 20,
  unit: 'waits',
  async cases(doors, size, name) {
    const { url } = doors.outside;
    const nodes = [
      {
        id: 'submit',
        type: 'http.send',
        input: { method: 'POST', url: `${url}/call-back`, body: { to: '{{ run.callbackUrl(item) }}' } },
      },
      { id: 'done', type: 'wait.callback', input: { key: '{{ item }}' } },
    ];
    await doors.deploy(
      documentOf(
        name,
        [{ id: 'jobs', type: 'block', forEach: '{{ input.items }}', concurrency: 10, nodes, output: 1 }],
        1,
      ),
    );
    await doors.grant(name);
    return { 'Run: a block that waits for each': () => doors.run(name, { items: listOf(size, (n) => n) }) };
  },
};

export const assistants = {
  usual: 10,
  unit: 'connections',
  async cases(doors, size) {
    const assistant = await Assistant.register(doors.tale.url);
    let tokens;
    const signIn = async () => (tokens = await assistant.signIn(doors.session));
    for (let count = 0; count < size; count++) await signIn();
    return {
      'OAuth: sign in': signIn,
      'OAuth: renew': async () => {
        tokens = await assistant.renew(tokens);
        if (tokens.error) throw new Error(JSON.stringify(tokens));
      },
      'REST: connections': () => doors.get('/connections?everyone=true'),
      'Console: keys and connections': doors.screen('/settings/api'),
    };
  },
};
