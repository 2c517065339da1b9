import { createHash } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { stringify } from 'safe-stable-stringify';
import { AuditService } from '../../src/audit/audit.service.js';
import { Installation, onServers } from '../support/installation.ts';
import { applySettings } from '../support/settings.ts';

let tale: Installation;
beforeAll(async () => void (tale = await Installation.start()));
afterAll(() => tale.close());

/** An organization whose chain has this many events, three to a millisecond, hashed as the docs say. */
async function seeded(slug: string, count: number) {
  const admin = await tale.addMember('admin', slug);
  const organizationId = `org_${slug}`;
  let hash = '';
  const rows = Array.from({ length: count }, (_, index) => {
    const sequence = index + 1;
    const subjectType = sequence % 10 ? 'task' : 'project';
    const event = {
      organizationId,
      sequence,
      action: `${subjectType}.created`,
      personId: sequence % 2 ? admin.id : null,
      subjectType,
      subjectId: `s${sequence}`,
      metadata: { via: sequence % 2 ? 'mcp' : 'system' },
      createdAt: 1_000_000 + Math.floor(index / 3),
    };
    hash = createHash('sha256')
      .update(hash + stringify(event))
      .digest('hex');
    return {
      organization_id: organizationId,
      sequence,
      action: event.action,
      person_id: event.personId,
      subject_type: subjectType,
      subject_id: event.subjectId,
      metadata: event.metadata,
      via: event.metadata.via,
      created_at: new Date(event.createdAt),
      integrity_hash: hash,
    };
  });
  await tale.sql('INSERT INTO audit_events SELECT * FROM json_populate_recordset(NULL::audit_events, $1)', [
    JSON.stringify(rows),
  ]);
  await tale.sql('INSERT INTO audit_heads VALUES ($1, $2, $3)', [organizationId, count, hash]);
  return admin;
}

const verify = async (client) => (await client.get('/api/v1/audit/verify')).body;
const sequences = (events: { sequence: number }[]) => events.map(({ sequence }) => sequence);

describe('reading', () => {
  let admin;
  beforeAll(async () => void (admin = await seeded('long', 1100)));
  const list = async (query: string) => (await admin.get(`/api/v1/audit/events?${query}`)).body;

  test('pages give each event once, newest first', async () => {
    const seen = [];
    for (let cursor = ''; cursor !== null;) {
      const page = await list(`limit=200${cursor && `&cursor=${cursor}`}`);
      seen.push(...sequences(page.events));
      cursor = page.nextCursor;
    }
    expect(seen).toEqual(Array.from({ length: 1100 }, (_, index) => 1100 - index));
  });

  test('each filter narrows the list', async () => {
    const found = async (query: string) => sequences((await list(`limit=3&${query}`)).events);
    expect(await found('action=project.created')).toEqual([1100, 1090, 1080]);
    expect(await found('subjectType=task&via=system')).toEqual([1098, 1096, 1094]);
    expect(await found('subjectId=s7')).toEqual([7]);
    expect(await found(`personId=${admin.id}&from=1000001&to=1000002`)).toEqual([5]);
  });

  test('a search goes on through a long log, in both directions', async () => {
    const reader = await seeded('searched', 10_100);
    const search = async (query: string) => (await reader.get(`/api/v1/audit/events?search=${query}`)).body;
    const expected = Array.from({ length: 10_100 }, (_, index) => index + 1).filter((n) => `${n}`.endsWith('99'));
    const first = await search('99%20&limit=60');
    const second = await search(`99%20&limit=60&cursor=${first.nextCursor}`);
    expect([sequences([...first.events, ...second.events]), second.nextCursor]).toEqual([expected.toReversed(), null]);
    expect((await search('nowhere')).events).toEqual([]);
    const all = (await reader.get('/api/v1/audit/export?search=VIA')).body.trimEnd().split('\n');
    expect(all).toHaveLength(10_100);
  });

  test("an event names its person, and only that organization's admins read it", async () => {
    const { body } = await admin.get('/api/v1/audit/events/1099');
    expect(body).toMatchObject({ personName: 'admin', personEmail: admin.email, via: 'mcp', subjectId: 's1099' });
    expect((await tale.owner.get('/api/v1/audit/events/1099')).status).toBe(404);
    const developer = await tale.addMember('developer', 'long');
    for (const path of ['events', 'events/1', 'export', 'verify']) {
      expect((await developer.get(`/api/v1/audit/${path}`)).status).toBe(403);
    }
  });

  test.each(['limit=0', 'from=yesterday', 'colour=red', `cursor=${Buffer.from('audit:x').toString('base64url')}`])(
    '%s is refused',
    async (query) => expect((await admin.get(`/api/v1/audit/events?${query}`)).status).toBe(400),
  );

  test('the export holds every matching event, oldest first', async () => {
    const exported = async (query: string) =>
      (await admin.get(`/api/v1/audit/export?${query}`)).body.trimEnd().split('\n');
    const events = (await exported('')).map((line) => JSON.parse(line));
    expect(sequences(events)).toEqual(Array.from({ length: 1100 }, (_, index) => index + 1));
    expect({ ...events[0], names: {} }).toEqual((await admin.get('/api/v1/audit/events/1')).body);
    expect(await exported('format=csv&via=mcp')).toHaveLength(551);
    expect(await exported('format=csv&action=none')).toEqual([expect.stringContaining('"sequence","time"')]);
  });

  test('CSV cells stay text in a spreadsheet', async () => {
    const author = await seeded('cells', 1);
    await tale.sql('UPDATE people SET name = $2 WHERE id = $1', [author.id, '=1+1,"é"']);
    const response = await fetch(`${tale.server.url}/api/v1/audit/export?format=csv`, { headers: author.headers });
    const text = Buffer.from(await response.arrayBuffer()).toString();
    expect(response.headers.get('content-type')).toBe('text/csv; charset=utf-8');
    expect(text.startsWith('\uFEFF')).toBe(true);
    expect(text).toContain(`,"'=1+1,""é""",`);
  });
});

describe('verifying', () => {
  test('the chain holds after concurrent changes from several processes', async () => {
    const urls = [tale.server.url, ...(onServers ? [(await tale.serve('api')).url] : [])];
    const admin = await tale.addMember('admin', 'busy');
    const changes = Array.from({ length: 40 }, async (_, n) => {
      const client = admin.at(urls[n % urls.length]);
      const projectId = (await client.post('/api/v1/projects', { name: `P${n}` })).body.id;
      await applySettings(client, {
        kind: 'project-instructions',
        op: 'set',
        config: { projectId, instructions: `é😀${n}` },
      });
      if (n % 8 === 0) expect((await verify(client)).ok).toBe(true);
    });
    await Promise.all(changes);
    expect(await verify(admin)).toMatchObject({ ok: true, checked: 80, problem: null });
    expect(await tale.command(['audit', 'verify'])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('busy: 80 events are intact'),
    });
  });

  test.each([
    ['text', `UPDATE audit_events SET subject_id = 'x' WHERE sequence IN (4, 7)`, 'altered', 4],
    ['time', `UPDATE audit_events SET created_at = now() WHERE sequence = 1`, 'altered', 1],
    ['door', `UPDATE audit_events SET via = 'app' WHERE sequence = 9`, 'altered', 9],
    ['gap', 'DELETE FROM audit_events WHERE sequence = 5', 'missing', 5],
    ['start', 'DELETE FROM audit_events WHERE sequence < 3', 'missing', 1],
    ['tail', 'DELETE FROM audit_events WHERE sequence > 7', 'missing', 8],
    ['head', `UPDATE audit_heads SET integrity_hash = 'x' WHERE true`, 'altered', 10],
    ['headless', 'DELETE FROM audit_heads WHERE true', 'unexpected', 1],
  ])('damage to the %s is named', async (slug, damage, kind, sequence) => {
    const admin = await seeded(slug, 10);
    await tale.sql(`${damage} AND organization_id = $1`, [`org_${slug}`]);
    expect(await verify(admin)).toMatchObject({ ok: false, checked: sequence - 1, problem: { kind, sequence } });
  });

  test('the command names the first missing event and fails', async () => {
    await seeded('cut', 600);
    await tale.sql(`DELETE FROM audit_events WHERE organization_id = 'org_cut' AND sequence > 500`);
    expect(await tale.command(['audit', 'verify', '--org', 'CUT'])).toMatchObject({
      code: 1,
      stdout: 'cut: Event 501 is missing.\n',
    });
  });

  test('a chain whose oldest events were dropped verifies from its anchor', async () => {
    const admin = await seeded('aged', 10);
    const drop = (sequence: number) =>
      new AuditService().dropThrough({ rows: tale.sql.bind(tale) } as any, 'org_aged', sequence);
    await drop(4);
    expect(await verify(admin)).toMatchObject({ ok: true, checked: 6 });
    await drop(10);
    await admin.post('/api/v1/projects', { name: 'Later' });
    expect(await verify(admin)).toMatchObject({ ok: true, checked: 1, head: { sequence: 11 } });
  });
});

test('the served OpenAPI document is the one that the command writes without a database', async () => {
  const written = await tale.command(['openapi'], { env: { DATABASE_URL: undefined, TALE_DATA_DIR: undefined } });
  expect(await (await fetch(`${tale.server.url}/api/v1/openapi.json`)).json()).toEqual(JSON.parse(written.stdout));
});
