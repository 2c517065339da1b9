import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import pg from 'pg';
import type { Client } from '../support/client.ts';
import { FakeProvider, wordVector } from '../support/fake-provider.ts';
import { Installation, onServers, OWNER } from '../support/installation.ts';
import { freePort } from '../support/processes.ts';
import { applySettings, planned, setPolicy } from '../support/settings.ts';
import { signIn } from '../support/sign-in.ts';
import { runStep } from '../support/steps.ts';
import { eventually } from '../support/wait.ts';
import { docx, docxBomb, encryptedDocx, encryptedPdf, paragraph, pdf, pdfBomb, scannedPdf } from './files.ts';

const API = '/api/v1/knowledge';
let tale: Installation;
let owner: Client;
let provider: FakeProvider;
let site: string;
let unlistedPort: number;
let pageText = 'Parcels arrive on Tuesdays.';
let pageStatus = 200;

const web = createServer((request, response) => {
  if (request.url === '/moved') response.writeHead(302, { location: `http://127.0.0.1:${unlistedPort}/` }).end();
  else if (request.url !== '/help') response.writeHead(404).end('Not found');
  else {
    const html = `<title>Livraison été</title><nav>Menu</nav><p>${pageText}</p>`;
    response
      .writeHead(pageStatus, { 'content-type': 'text/html; charset=iso-8859-1' })
      .end(Buffer.from(html, 'latin1'));
  }
});

beforeAll(async () => {
  provider = await FakeProvider.start();
  await once(web.listen(0, '127.0.0.1'), 'listening');
  site = `127.0.0.1:${(web.address() as AddressInfo).port}`;
  unlistedPort = await freePort();
  tale = await Installation.start({ TALE_ALLOW_PRIVATE_HOSTS: `${site},${provider.host}` });
  owner = tale.owner;
});

afterAll(async () => {
  await tale.close();
  await provider.close();
  web.close();
});

const upload = (client: Client, name: string, content: string | Buffer, query = {}) =>
  client.post(`${API}/documents?${new URLSearchParams({ name, ...query }).toString()}`, content);

const settled = (client: Client, id: string) =>
  eventually(async () => {
    const { body } = await client.get(`${API}/documents/${id}`);
    return ['indexed', 'failed'].includes(body.status) && body;
  }, 90_000);

async function add(client: Client, name: string, content: string | Buffer, query = {}) {
  const { status, body } = await upload(client, name, content, query);
  expect({ status, error: body.error }).toEqual({ status: 201, error: null });
  return settled(client, body.id);
}

const passages = async (client: Client, query: string, more = {}) =>
  (await client.post(`${API}/search`, { query, ...more })).body.passages;
const sources = async (client: Client, query: string, more = {}) =>
  (await passages(client, query, more)).map(({ source }) => source);
const folder = async (name: string, place = {}) => (await owner.post(`${API}/folders`, { name, ...place })).body;

async function hasPgvector() {
  if (!onServers) return true;
  const pool = new pg.Pool({ connectionString: process.env.TALE_TEST_POSTGRES_URL });
  const { rowCount } = await pool.query(`SELECT FROM pg_available_extensions WHERE name = 'vector'`);
  await pool.end();
  return rowCount === 1;
}

/** A paragraph that fills a chunk by itself. */
const filler = (words: string) => `${words} ${'the lorem and ipsum of dolor '.repeat(20)}`;

describe('documents', () => {
  test('each format is indexed, and a bad file fails with its cause', async () => {
    const cells = ['Gadget', 'Sprocket'].map((text) => `<w:tc>${paragraph(text)}</w:tc>`).join('');
    const files: [string, string | Buffer, string][] = [
      ['scan.pdf', scannedPdf(), 'DOCUMENT_SCANNED'],
      ['locked.pdf', encryptedPdf(), 'DOCUMENT_ENCRYPTED'],
      ['cut.pdf', pdf('Lost').subarray(0, 60), 'DOCUMENT_CORRUPT'],
      ['locked.docx', encryptedDocx(), 'DOCUMENT_ENCRYPTED'],
      ['cut.docx', docx(paragraph('Lost')).subarray(0, 400), 'DOCUMENT_CORRUPT'],
      ['bomb.docx', docxBomb(), 'DOCUMENT_TOO_LARGE'],
      ['long.txt', 'a'.repeat(10_000_001), 'DOCUMENT_TOO_LARGE'],
      ['picture.png', Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex'), 'DOCUMENT_UNSUPPORTED'],
      ['blank.md', ' \r\n', 'DOCUMENT_EMPTY'],
      ['notes.md', '# Notes\n\nAardvarks dig.', 'indexed'],
      ['bmw.txt', 'BMW makes cars.', 'indexed'],
      ['page.HTML', '<title>Zoo</title><script>hidden()</script><p>Bisons &amp; yaks</p>', 'indexed'],
      ['report.pdf', pdf('Capybaras swim.'), 'indexed'],
      ['letter.docx', docx(`${paragraph('Dingos howl.')}<w:tbl><w:tr>${cells}</w:tr></w:tbl>`), 'indexed'],
    ];
    const added = await Promise.all(files.map(([name, content]) => add(owner, name, content)));
    expect(added.map(({ name, status, error }) => [name, error?.code ?? status])).toEqual(
      files.map(([name, , outcome]) => [name, outcome]),
    );
    const { passages: found } = await owner.call('get_knowledge', { query: 'aardvark bison capybara dingo hidden' });
    expect(Object.fromEntries(found.map(({ source, text }) => [source, text]))).toEqual({
      'notes.md': '# Notes\n\nAardvarks dig.',
      Zoo: 'Bisons & yaks',
      'report.pdf': 'Capybaras swim.',
      'letter.docx': expect.stringMatching(/^Dingos howl\.\s+Gadget\W+Sprocket/),
    });
  });

  test('a PDF that inflates without end is stopped, and the file behind it is indexed', async () => {
    const bomb = (await upload(owner, 'bomb.pdf', pdfBomb())).body;
    expect((await add(owner, 'next.txt', 'Next in line.')).status).toBe('indexed');
    expect((await settled(owner, bomb.id)).error.code).toBe('DOCUMENT_TOO_LARGE');
  });

  test('a file gives the same passage however it was saved', async () => {
    const text = 'Le café de la gare est fermé pendant les vacances d’été.\n\nIl rouvre à la rentrée.';
    const saved = [
      `\uFEFF${text.replaceAll('\n', ' \r\n')}`,
      text.normalize('NFD'),
      Buffer.from(`\uFEFF${text}`, 'utf16le'),
      Buffer.from(text.replace('’', '\x92'), 'latin1'),
    ];
    await Promise.all(saved.map((content, index) => add(owner, `gare-${index}.txt`, content)));
    expect((await passages(owner, 'gare')).map((passage) => passage.text)).toEqual(saved.map(() => text));
  });

  test('a download is the same bytes, and never active content', async () => {
    const html = `<script>alert(1)</script><!--${'x'.repeat(600_000)}-->Hello`;
    const { id } = await add(owner, 'é"vil.html', html);
    const { headers, body } = await owner.get(`${API}/documents/${id}/file`);
    expect(body === html).toBe(true);
    expect(headers.get('content-type')).toBe('application/octet-stream');
    expect(headers.get('content-disposition')).toMatch(/^attachment;/);
    expect(headers.get('content-security-policy')).toContain('sandbox');
  });

  test('replacing and deleting take the old passages away, and leave nothing behind', async () => {
    const first = await add(owner, 'Prices.txt', 'Quokkas cost nine.');
    expect((await upload(owner, 'prices.TXT', 'x')).body).toMatchObject({ code: 'DOCUMENT_EXISTS' });
    expect(await add(owner, 'prices.txt', 'Wombats cost ten.', { replace: true })).toMatchObject({ id: first.id });
    expect(await passages(owner, 'quokka wombat')).toMatchObject([{ text: 'Wombats cost ten.' }]);
    expect((await owner.delete(`${API}/documents/${first.id}`)).status).toBe(204);
    expect(await passages(owner, 'wombat')).toEqual([]);
    await eventually(async () => (await tale.sql(`SELECT FROM stored_files WHERE name ILIKE 'prices%'`)).length === 0);
    expect(await tale.sql(`SELECT FROM knowledge_terms WHERE term IN ('quokka', 'wombat')`)).toEqual([]);
    const audited = await tale.sql('SELECT action FROM audit_events WHERE subject_id = $1 ORDER BY sequence', [
      first.id,
    ]);
    expect(audited.map(({ action }) => action)).toEqual(['document.created', 'document.updated', 'document.deleted']);
  });

  test('uploads are held to the role, the size limit and the upload policy', async () => {
    const admin = await tale.addMember('admin', 'strict');
    await setPolicy(admin, 'upload_policy', { enabled: true, allowedMimeTypes: ['text/*'] });
    expect((await upload(admin, 'disguised.txt', pdf('x'))).body.code).toBe('UPLOAD_TYPE_NOT_ALLOWED');
    expect((await upload(admin, '../up.txt', 'x')).body.code).toBe('NAME_INVALID');
    expect((await upload(admin, 'big.txt', Buffer.alloc(26 * 1024 * 1024))).status).toBe(413);
    expect((await upload(await tale.addMember('member', 'strict'), 'a.txt', 'x')).status).toBe(403);
    expect((await admin.get(`${API}/documents`)).body.documents).toEqual([]);
  });

  test('a web page is fetched through the guard, and a retry replaces it only with one that can be read', async () => {
    const addPage = async (url: string) => (await owner.post(`${API}/pages`, { url })).body;
    const page = await settled(owner, (await addPage(`http://${site}/help#top`)).id);
    expect(await owner.call('get_knowledge', { query: 'parcel', corpus: 'public-web' })).toMatchObject({
      passages: [{ text: pageText, source: 'Livraison été', corpus: 'web', url: `http://${site}/help` }],
    });
    expect(await passages(owner, 'parcel', { corpus: 'private' })).toEqual([]);
    for (const [status, code] of [
      [503, 'PAGE_UNAVAILABLE'],
      [200, 'DOCUMENT_EMPTY'],
    ] as const) {
      [pageStatus, pageText] = [status, ''];
      expect((await owner.post(`${API}/documents/${page.id}/retry`)).body.code).toBe(code);
      expect(await passages(owner, 'parcel')).toMatchObject([{ text: 'Parcels arrive on Tuesdays.' }]);
    }
    pageText = 'Parcels arrive on Fridays.';
    await owner.post(`${API}/documents/${page.id}/retry`);
    await settled(owner, page.id);
    expect(await passages(owner, 'parcel')).toMatchObject([{ text: pageText }]);

    expect((await addPage(`${provider.url.replace('127.0.0.1', 'localhost')}/`)).code).toBe('URL_REFUSED');
    const failure = async (path: string) => (await settled(owner, (await addPage(`http://${site}${path}`)).id)).error;
    expect(await failure('/gone')).toEqual({ code: 'PAGE_UNAVAILABLE', message: expect.stringContaining('404') });
    expect((await failure('/moved')).message).toMatch(/redirect/);
  });

  test('lists page and filter, and a folder is deleted only when empty', async () => {
    const { id: folderId } = await folder('Paged');
    const ids: string[] = [];
    for (const name of ['a.txt', 'b.txt', 'c.txt']) ids.unshift((await upload(owner, name, 'x', { folderId })).body.id);
    const first = (await owner.get(`${API}/documents?folderId=${folderId}&limit=2`)).body;
    const second = (await owner.get(`${API}/documents?folderId=${folderId}&cursor=${first.nextCursor}`)).body;
    expect([...first.documents, ...second.documents].map(({ id }) => id)).toEqual(ids);
    expect((await folder('paged')).code).toBe('FOLDER_EXISTS');
    expect((await owner.delete(`${API}/folders/${folderId}`)).body.code).toBe('FOLDER_NOT_EMPTY');
    for (const id of ids) await owner.delete(`${API}/documents/${id}`);
    expect((await owner.delete(`${API}/folders/${folderId}`)).status).toBe(204);
  });
});

describe('search', () => {
  test('a question finds its answer in its own language, with or without accents', async () => {
    const editor = await tale.addMember('editor', 'languages');
    const texts = {
      'en.txt': 'Refunds are issued within fourteen days after we have received the returned goods.',
      'en-2.txt': 'What is the dress code? How long is the lunch break? These are the things that people ask.',
      'fr.txt': 'Les commandes annulées sont remboursées sous quatorze jours. Nous servons aussi du thé à nos clients.',
      'de.txt': 'Die Kündigungen müssen schriftlich bei der Personalabteilung eingehen, und zwar vor dem Monatsende.',
      'ru.txt': 'Возвраты товаров оформляются в течение четырнадцати дней после покупки в нашем магазине.',
      'zh.txt': '退款将在收到商品后的十四天内处理。',
    };
    await Promise.all(Object.entries(texts).map(([name, text]) => add(editor, name, text)));
    const best = async (query: string) => (await sources(editor, query))[0];
    expect(await best('What is the refund when I return it?')).toBe('en.txt');
    expect(await best('Comment obtenir le remboursement ?')).toBe('fr.txt');
    expect(await best('annulees')).toBe('fr.txt');
    expect(await best('Wie reiche ich eine KUNDIGUNG ein?')).toBe('de.txt');
    expect(await best('Как оформить возврат?')).toBe('ru.txt');
    expect(await best('退款需要多久？')).toBe('zh.txt');
    expect(await best('what is')).toBe('en-2.txt');
    for (const query of [`' & | ! :* \\ (`, '__proto__ constructor']) expect(await sources(editor, query)).toEqual([]);
  });

  test('a killed worker loses and doubles nothing, and the best of many matches comes first', async () => {
    const paragraphs = Array.from({ length: 640 }, (_, index) => filler(`invoice ${index % 2 ? 'payment' : 'delay'}`));
    paragraphs.push(
      filler('invoice payment and then a long delay'),
      filler('invoice '.repeat(9)),
      filler('invoice okapi'),
    );
    const { id } = (await upload(owner, 'ledger.txt', paragraphs.join('\n\n'))).body;
    await eventually(async () => (await owner.get(`${API}/documents/${id}`)).body.progress.indexed > 0);
    await tale.restart('SIGKILL');
    await tale.sql('UPDATE knowledge_documents SET lease_until = now() WHERE id = $1', [id]);
    const { progress } = await settled(owner, id);
    expect(progress).toMatchObject({ chunks: paragraphs.length, indexed: paragraphs.length });
    expect(await tale.sql(`SELECT chunks FROM knowledge_terms WHERE term = 'invoic'`)).toEqual([{ chunks: 643 }]);
    const best = async (query: string) => (await passages(owner, query))[0].chunkIndex;
    expect(await best('Why is there a delay in the payment of my invoice?')).toBe(640);
    expect(await best('invoices')).toBe(641);
    expect(await best('invoice payment okapi')).toBe(642);
  });
});

describe('projects and runs', () => {
  let closed: string;
  let secrets: any;
  let runs = 0;

  async function run(type: string, input: object, projectId?: string) {
    const name = `knowledge-${++runs}`;
    const document = { name, nodes: [{ id: 'step', type, input }], output: '{{ nodes.step.output }}' };
    await owner.deploy(document, { projectId });
    const { answer } = await owner.attempt('run_deployed', { name });
    return answer.status === 'success' ? answer.output : JSON.stringify(answer);
  }

  beforeAll(async () => {
    const team = (await owner.post('/api/v1/teams', { name: 'Legal' })).body;
    closed = (await owner.post('/api/v1/projects', { name: 'Merger', teamIds: [team.id] })).body.id;
    secrets = await folder('Secrets', { projectId: closed });
  });

  test("a project's documents look absent to other teams, other organizations and other runs", async () => {
    const { id, storageId } = await add(owner, 'deal.txt', 'The invoice for the narwhal.', { folderId: secrets.id });
    expect(await passages(owner, 'narwhal')).toMatchObject([{ documentId: id, projectId: closed }]);
    for (const stranger of [await tale.addMember('developer'), await tale.addMember('admin', 'other')]) {
      expect(await passages(stranger, 'narwhal')).toEqual([]);
      const answers = await Promise.all([
        stranger.get(`${API}/documents/${id}`),
        stranger.get(`${API}/documents/${id}/file`),
        stranger.post(`${API}/documents/${id}/retry`),
        stranger.delete(`${API}/documents/${id}`),
        stranger.post(`${API}/search`, { query: 'x', folder: 'Secrets' }),
        upload(stranger, 'a.txt', 'x', { folderId: secrets.id }),
        upload(stranger, 'a.txt', 'x', { projectId: closed }),
      ]);
      expect(answers.map(({ status }) => status)).toEqual(answers.map(() => 404));
      expect((await stranger.get(`${API}/documents?projectId=${closed}`)).body.documents).toEqual([]);
      expect((await stranger.get(`${API}/folders?projectId=${closed}`)).body.folders).toEqual([]);
    }
    expect(await run('knowledge.search', { query: 'narwhal' })).toEqual({ hits: [] });
    expect(await run('document.list', { folderId: secrets.id })).toContain('FOLDER_NOT_FOUND');
    const copy = { folderId: (await folder('Open')).id, name: 'copy.txt', storageId };
    expect(await run('document.create', copy)).toContain('FILE_NOT_FOUND');
    expect((await run('knowledge.search', { query: 'invoice', folder: '/secrets/' }, closed)).hits).toEqual([
      {
        text: expect.any(String),
        title: 'deal.txt',
        source: 'documents',
        documentId: id,
        projectId: closed,
        score: expect.any(Number),
      },
    ]);
  });

  test('a run creates, updates, copies and lists documents', async () => {
    const reports = await folder('Reports');
    const { id: folderId } = await folder('2027', { folderId: reports.id });
    const create = (input: object) => run('document.create', { folderId, ...input });
    const { documentId, action } = await create({ name: 'week.md', content: 'Lemurs' });
    expect(action).toBe('created');
    expect(await create({ name: 'week.md', content: 'Meerkats' })).toEqual({ documentId, action: 'updated' });
    const { storageId } = await settled(owner, documentId);
    expect(await sources(owner, 'lemur meerkat', { folder: 'Reports' })).toEqual(['week.md']);

    const copy = await create({ name: 'draft.md', storageId, externalItemId: '7' });
    expect(await create({ name: 'final.md', storageId, externalItemId: '7' })).toEqual({ ...copy, action: 'updated' });
    expect((await owner.get(`${API}/documents/${copy.documentId}/file`)).body).toBe('Meerkats');
    expect(await create({ name: 'both.md', storageId, content: '' })).toContain('exactly one');
    expect(await run('document.list', { folderPath: 'Reports' })).toEqual({ count: 0, truncated: false, files: [] });
    expect((await run('document.list', { folderPath: 'Reports', recursive: true })).files).toEqual([
      { name: 'final.md', storageId: expect.any(String) },
      { name: 'week.md', storageId },
    ]);
  });
});

const withVectors = (await hasPgvector()) ? test : test.skip;

describe('the embedding model', () => {
  const change = (config = {}) => ({
    kind: 'knowledge-embedding',
    op: 'set',
    config: { providerSlug: 'fake', model: 'first', dimensions: 256, ...config },
  });
  const plan = async (client: Client, one: object) =>
    (await client.call('plan_settings', { changes: [one] })).changes[0];
  const embedded = (client: Client) =>
    eventually(async () => {
      const { chunks, embedding } = (await client.get(`${API}/status`)).body;
      return embedding.embeddedChunks === chunks;
    });
  let admin: Awaited<ReturnType<Installation['addMember']>>;

  async function applySignedIn(one: object) {
    const session = await signIn(tale, admin.email);
    const { body: plan } = await session.post('/api/v1/settings/plan', { changes: [one] });
    const expected = { 'knowledge-embedding': plan.changes[0].currentHash };
    expect((await session.post('/api/v1/settings/apply', { changes: [one], expected })).status).toBe(200);
    return plan.changes[0];
  }

  beforeAll(async () => {
    admin = await tale.addMember('admin', 'vectors');
    await provider.install(admin);
    // Each model takes "automobile" for another word.
    provider.embedding = (text, dimensions, model) =>
      wordVector(text.replace('automobile', model === 'first' ? 'car' : 'boat'), dimensions);
  });

  withVectors('a key sets it while knowledge is empty, and search then finds by meaning', async () => {
    for (const [field, value] of Object.entries({ providerSlug: 'anthropic', credentialId: 'none', dimensions: 100 })) {
      expect((await plan(admin, change({ [field]: value }))).refusal.data.issues[0].path).toBe(`/config/${field}`);
    }
    expect(await plan(admin, change())).toMatchObject({ effects: ['requires-empty-corpus'], risk: 'critical' });
    await applySettings(admin, change());
    await Promise.all([add(admin, 'a.txt', 'red car'), add(admin, 'b.txt', 'blue boat')]);
    await embedded(admin);
    expect(await passages(admin, 'automobile')).toMatchObject([{ source: 'a.txt', similarity: expect.closeTo(0.707) }]);
    expect((await plan(admin, { kind: 'provider', id: 'fake', op: 'delete' })).refusal.code).toBe('PROVIDER_IN_USE');
  });

  withVectors('its server cannot be swapped through its provider or a credential, and neither can go', async () => {
    const other = await tale.addMember('admin', 'moving');
    const person = await signIn(tale, other.email);
    const keyed = { auth: [{ method: 'api-key' }], catalog: { source: 'none' } };
    const perCredential = { ...keyed, endpointMode: 'per-credential' };
    const endpointUrl = `${provider.url}/second/v1`;
    const enter = async (name: string, rest = {}) =>
      (await person.post('/api/v1/providers/fake/credentials', { name, key: 'a-key', ...rest })).body.code;
    await provider.install(other, perCredential);
    await enter('main');
    await applySettings(other, change());
    await add(other, 'a.txt', 'red car');
    await embedded(other);

    const refusals = [
      provider.change({ ...perCredential, baseUrl: endpointUrl }),
      { kind: 'provider-credential', id: 'fake/main', op: 'delete' },
    ].map(async (one) => (await plan(other, one)).refusal.code);
    expect(await Promise.all(refusals)).toEqual(['PROVIDER_IN_USE', 'CREDENTIAL_IN_USE']);
    for (const fields of [{ endpointUrl }, { status: 'disabled' }, { isDefault: false }])
      expect((await person.patch('/api/v1/providers/fake/credentials/main', fields)).body.code).toBe(
        'CREDENTIAL_IN_USE',
      );
    expect(await enter('second', { endpointUrl })).toBe('CREDENTIAL_IN_USE');
    expect([await enter('second', { endpointUrl, isDefault: false }), await enter('renewed')]).toEqual([
      undefined,
      undefined,
    ]);
    expect((await plan(other, change({ credentialId: 'second' }))).refusal.code).toBe('EMBEDDING_CORPUS_NOT_EMPTY');
    expect((await plan(other, change({ credentialId: 'main' }))).effects).toEqual(['changes-serving-account']);
  });

  withVectors("a run's search counts against the budget of the key that started it", async () => {
    const developer = await tale.addMember('developer', 'vectors');
    const search = async () => (await runStep(developer, 'knowledge.search', { query: 'automobile' })).output.hits;
    const rules = [{ scope: 'apiKey', apiKeyId: `key_${developer.id}`, period: 'monthly', maxRequests: 1 }];
    await setPolicy(admin, 'budgets', { enabled: true, rules });
    expect([await search(), await search()]).toMatchObject([[{ title: 'a.txt' }], []]);
  });

  withVectors('search by meaning keeps to folders and projects, with or without the index', async () => {
    const team = (await admin.post('/api/v1/teams', { name: 'Garage' })).body;
    const projectId = (await admin.post('/api/v1/projects', { name: 'Fleet', teamIds: [team.id] })).body.id;
    const folderId = (await admin.post(`${API}/folders`, { name: 'Fleet', projectId })).body.id;
    const { id } = await add(admin, 'c.txt', 'car', { folderId });
    await embedded(admin);
    const member = await tale.addMember('member', 'vectors');
    for (const more of [0, 2000]) {
      await tale.sql(`UPDATE knowledge_shelves SET chunks = chunks + $1 WHERE organization_id = 'org_vectors'`, [more]);
      expect(await sources(admin, 'automobile')).toEqual(['c.txt', 'a.txt']);
      expect(await sources(admin, 'automobile', { folder: 'fleet' })).toEqual(['c.txt']);
      expect(await sources(member, 'automobile')).toEqual(['a.txt']);
    }
    await admin.delete(`${API}/documents/${id}`);
    expect(await sources(admin, 'automobile')).toEqual(['a.txt']);
  });

  withVectors('the floor changes at any time, is kept when left out and is cleared by null', async () => {
    await applySettings(admin, change({ minSimilarity: 0.9 }));
    expect(await sources(admin, 'automobile')).toEqual([]);
    expect((await plan(admin, change())).action).toBe('unchanged');
    await applySettings(admin, change({ minSimilarity: null }));
    expect(await sources(admin, 'automobile')).toEqual(['a.txt']);
  });

  withVectors('only a signed-in admin changes it, and the old vectors are never searched again', async () => {
    const second = change({ model: 'second', dimensions: 4096 });
    expect(await admin.refused('apply_settings', await planned(admin, second))).toMatchObject({
      code: 'EMBEDDING_CORPUS_NOT_EMPTY',
      data: { documents: 2, websites: 0 },
    });
    provider.onEmbed = ({ body }) => (body.input[0] === 'automobile' ? undefined : { error: { status: 503 } });
    expect((await applySignedIn(second)).effects).toEqual(['re-embeds-documents']);
    await eventually(async () => (await admin.get(`${API}/status`)).body.embedding.error !== null);
    expect(await sources(admin, 'automobile')).toEqual([]);
    expect((await admin.post(`${API}/search`, { query: 'car' })).body).toMatchObject({
      passages: [{ source: 'a.txt' }],
      notice: expect.stringContaining('Only words'),
    });
    provider.onEmbed = undefined;
    await applySettings(admin, change({ ...second.config, maxConcurrentRequests: 1 }));
    await embedded(admin);
    expect(await sources(admin, 'automobile')).toEqual(['b.txt']);
  });

  withVectors('requests keep to the limits, and a text that the model refuses holds up no other', async () => {
    await applySignedIn(change({ maxConcurrentRequests: 1, maxTokensPerMinute: 5000 }));
    await embedded(admin);
    // The minute lasts as long as this test does.
    await tale.sql(`UPDATE knowledge_spaces SET minute_ends_at = now() + interval '1 hour'`);
    provider.reset();
    const { id } = await add(admin, 'long.txt', Array.from({ length: 40 }, () => filler('word')).join('\n\n'));
    await eventually(async () => {
      const [space] = await tale.sql(`SELECT FROM knowledge_spaces WHERE lease_until > now() + interval '20 seconds'`);
      return space;
    });
    const sentBytes = provider.requests.flatMap(({ body }) => body.input).join('').length;
    expect(sentBytes).toBeLessThanOrEqual(3 * 5000);
    await admin.delete(`${API}/documents/${id}`);

    provider.onEmbed = ({ body }) => (body.input.includes('poison') ? { error: { status: 400 } } : undefined);
    await add(admin, 'bad.txt', 'poison');
    const good = await add(admin, 'good.txt', 'green tree');
    await applySettings(admin, change({ maxTokensPerMinute: null }));
    const hasVector = ({ id }) =>
      eventually(async () => (await admin.get(`${API}/documents/${id}`)).body.progress.embedded === 1);
    await hasVector(good);
    await tale.sql(
      `UPDATE knowledge_spaces SET turn = turn + 1, failures = 9, lease_until = now() + interval '5 minutes'`,
    );
    await hasVector(await add(admin, 'later.txt', 'tall tower'));

    await applySettings(admin, change({ maxRequestsPerMinute: 1 }));
    expect((await admin.call('get_knowledge', { query: 'car' })).notice).toContain('limit for this minute');
  });

  withVectors('a model that is too slow is given up, and without a model words remain', async () => {
    provider.onEmbed = () => new Promise(() => {});
    await applySettings(admin, change({ maxRequestsPerMinute: null, minTokensPerSecond: 1000 }));
    expect((await admin.call('get_knowledge', { query: 'car' })).notice).toContain('no answer within 5001 ms');
    await applySignedIn({ kind: 'knowledge-embedding', op: 'delete' });
    expect((await admin.get(`${API}/status`)).body.embedding).toBeNull();
    expect(await sources(admin, 'car')).toEqual(['a.txt']);
  });

  (onServers ? test : test.skip)('where vectors cannot be stored, it is refused and words still work', async () => {
    const plain = await Installation.create({ TALE_ALLOW_PRIVATE_HOSTS: provider.host });
    const url = new URL(plain.env.DATABASE_URL);
    const role = url.pathname.slice(1);
    await plain.sql(`CREATE ROLE ${role} LOGIN; ALTER DATABASE ${role} OWNER TO ${role}`);
    try {
      await plain.serve('all', { DATABASE_URL: Object.assign(url, { username: role }).href });
      const client = plain.clientWithKey(OWNER.key);
      await provider.install(client);
      expect((await plan(client, change())).refusal).toMatchObject({
        code: 'EMBEDDING_UNAVAILABLE',
        error: expect.stringContaining('pgvector'),
      });
      await add(client, 'a.txt', 'red car');
      expect(await sources(client, 'cars')).toEqual(['a.txt']);
    } finally {
      await plain.close();
    }
  });
});
