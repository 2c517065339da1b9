// Steps that move data: files, tables, SQL, email, and what code is given.
import { randomBytes } from 'node:crypto';
import { documentOf } from '../workloads.mjs';
import { listOf, objectOf, scratchFile } from './doors.mjs';

const FILE = { type: 'object', required: ['storageId'] };
const step = (type, input, rest) => ({ id: 'only', type, input, ...rest });
const overItems = { forEach: '{{ input.items }}', concurrency: 10 };

/** Cases that each run a document of one step, by title: `[node, input]`. */
async function runsOf(doors, name, steps) {
  const cases = {};
  for (const [title, [node, input]] of Object.entries(steps)) {
    const document = documentOf(`${name}-${Object.keys(cases).length}`, [node], 1);
    await doors.deploy(document);
    cases[`Run: ${title}`] = () => doors.run(document.name, input);
  }
  return cases;
}

const orderAt = (n) => ({
  id: n,
  customer: `Müller & Söhne ${n % 977}`,
  email: `buyer${n}@example.com`,
  day: `2027-0${(n % 9) + 1}-1${n % 10}`,
  total: n * 1.25,
  note: n % 7 ? '' : 'Leave it "next door", please',
});

export const files = {
  usual: 2,
  unit: 'MB',
  async cases(doors, size, name) {
    const bytes = randomBytes(size * 1e6);
    const upload = () => doors.post('/files?name=scan.bin', bytes);
    const file = await upload();
    const { triggers } = await doors.deploy({
      ...documentOf(name, [{ id: 'only', type: 'transform', code: 'return 1;' }]),
      inputs: { type: 'object', properties: { file: FILE } },
      triggers: { hook: { kind: 'webhook', files: true }, page: { kind: 'form' } },
    });
    const form = new FormData();
    form.set('file', new Blob([bytes]), 'scan.bin');
    const runId = await doors.run(name, { file });
    const attached = { to: 'ada@example.com', subject: 'Scan', text: 'Here', attachments: ['{{ input.file }}'] };
    return {
      'REST: upload': upload,
      'REST: download': () => doors.get(`/runs/${runId}/files/${file.storageId}`),
      'Webhook: multipart': () => doors.deliver(triggers.hook.url, form),
      'Form: with the file': () => doors.deliver(triggers.page.url, form),
      ...(await runsOf(doors, name, {
        'email.send with it': [step('email.send', attached, { credential: 'mail' }), { file }],
      })),
    };
  },
};

export const loops = {
  usual: 30,
  unit: 'items',
  async cases(doors, size, name) {
    const items = listOf(size, orderAt);
    const table = `orders_${size}`;
    const sql = (type, text, params, rest) => step(type, { sql: text, params }, { credential: 'shop', ...rest });
    await doors.deploy(documentOf(name, [sql('sql.execute', `CREATE TABLE ${table} (id int, email text)`)]));
    await doors.run(name);
    const upload = ({ id, email }) => doors.post(`/files?name=${id}.csv`, Buffer.from(`id,email\n${id},${email}\n`));
    const uploads = [];
    for (const item of items) uploads.push(await upload(item));
    const email = { to: '{{ item.email }}', subject: 'Your order', html: '<p>Dear {{ item.customer }}</p>' };
    const made = step('file.create', { name: '{{ item.id }}.txt', text: '{{ item.email }}' }, overItems);
    await doors.deploy(documentOf(name, [made]));
    const runId = await doors.run(name, { items });
    return {
      'Run: file.create of a text': () => doors.run(name, { items }),
      ...(await runsOf(doors, name, {
        'file.create of a workbook': [
          step('file.create', { name: 'a.xlsx', rows: ['{{ item }}'] }, overItems),
          { items },
        ],
        'file.read of a CSV': [step('file.read', { file: '{{ item }}', as: 'csv' }, overItems), { items: uploads }],
        'file.read of XML': [step('file.read', { text: '<a>{{ item.id }}</a>', as: 'xml' }, overItems), { items }],
        'email.send': [step('email.send', email, { credential: 'mail', ...overItems }), { items }],
        'sql.execute': [
          sql('sql.execute', `INSERT INTO ${table} VALUES ($1, $2)`, ['{{ item.id }}', '{{ item.email }}'], overItems),
          { items },
        ],
        'sql.query': [sql('sql.query', 'SELECT $1::int AS id', ['{{ item.id }}'], overItems), { items }],
      })),
      "REST: the run's files": () => doors.get(`/runs/${runId}/files`),
      ...doors.viewsOf(runId, 'only'),
    };
  },
};

export const tables = {
  usual: 2000,
  unit: 'rows',
  async cases(doors, size, name) {
    const rows = listOf(size, orderAt);
    const source = {
      id: 'rows',
      type: 'transform',
      code: `return Array.from({ length: ${size} }, (_, n) => (${String(orderAt)})(n));`,
    };
    const cases = { 'Run: the rows alone': () => doors.run(name) };
    await doors.deploy(documentOf(name, [source], 1));
    const made = {};
    for (const format of ['csv', 'xlsx']) {
      const create = step('file.create', { name: `orders.${format}`, rows: '{{ nodes.rows.output }}' });
      await doors.deploy(documentOf(`${name}-${format}`, [source, create]));
      cases[`Run: file.create of ${format}`] = () => doors.run(`${name}-${format}`);
      made[format] = (await doors.call('run_deployed', { name: `${name}-${format}` })).output;
    }
    const xml = `<orders>${rows.map(({ id, email, day }) => `<order id="${id}"><email>${email}</email><day>${day}</day></order>`).join('')}</orders>`;
    made.xml = await doors.post('/files?name=orders.xml', Buffer.from(xml));
    made.json = await doors.post('/files?name=orders.json', Buffer.from(JSON.stringify(rows)));
    const reading = (as) => step('file.read', { file: '{{ input.file }}', as });
    const reads = Object.entries(made).map(([as, file]) => [`file.read of ${as}`, [reading(as), { file }]]);
    const select = `SELECT n AS id, md5(n::text) AS name, now() AS at, n * 1.25 AS total, '{"a": [1]}'::jsonb AS more FROM generate_series(1, ${size}) n`;
    const passed = { sql: 'SELECT count(*) FROM jsonb_array_elements($1)', params: ['{{ input.rows }}'] };
    const ids = { key: 'orders', ids: '{{ input.ids }}' };
    const marks = { ids: listOf(size / 2, (n) => `order-${n}`) };
    Object.assign(
      cases,
      await runsOf(doors, name, {
        'sql.query': [step('sql.query', { sql: select }, { credential: 'shop' })],
        'sql.query with them as a parameter': [
          step('sql.query', passed, { credential: 'shop' }),
          { rows: rows.slice(0, size / 4) },
        ],
        'automation.mark_seen of half': [step('automation.mark_seen', ids), marks],
        'automation.unseen of half': [step('automation.unseen', ids), marks],
        ...Object.fromEntries(reads),
      }),
    );
    const text = `id,email\n${rows.map(({ id, email }) => `${id},${email}\n`).join('')}`;
    const input = { file: { name: 'orders.csv', contentType: 'text/csv', text } };
    const automation = documentOf(name, [reading('csv')], '{{ nodes.only.output.rows.length }}');
    const withTest = { ...automation, tests: [{ name: 'counts', input, expect: { output: size } }] };
    return {
      ...cases,
      'MCP: a mock run that reads a CSV': () => doors.call('run_automation', { automation, input }),
      'CLI: a test that reads a CSV': () => doors.command('test', scratchFile('read.json', JSON.stringify(withTest))),
      ...doors.viewsOf(await cases['Run: sql.query'](), 'only'),
    };
  },
};

export const code = {
  usual: 1000,
  unit: 'calls',
  cases(doors, size, name) {
    const calls = {
      URL: 'new URL(`https://example.com/orders/${n}?page=2&q=a%20b`).searchParams.get("q")',
      URLSearchParams: 'new URLSearchParams({ n, q: "Müller & Söhne" }).toString()',
      'TextEncoder and TextDecoder': 'new TextDecoder().decode(new TextEncoder().encode("Müller & Söhne ".repeat(10)))',
      structuredClone: 'structuredClone({ n, lines: [{ sku: "A-1", quantity: 2 }] })',
      'crypto.randomUUID': 'crypto.randomUUID()',
      'crypto.hash': 'crypto.hash("sha256", `buyer${n}@example.com`)',
      'console.log': 'console.log("order", { n })',
      Date: 'new Date("2027-03-04 09:05:06-05:00").toISOString()',
    };
    const calling = (call) => ({
      id: 'only',
      type: 'transform',
      timeoutMs: 30_000,
      code: `for (let n = 0; n < ${size}; n++) ${call};\nreturn 1;`,
    });
    const titles = Object.keys(calls);
    return runsOf(
      doors,
      name,
      objectOf(titles.length, (n) => [titles[n], [calling(calls[titles[n]])]]),
    );
  },
};
