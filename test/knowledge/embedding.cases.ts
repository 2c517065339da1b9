import { beforeAll, describe, expect, test } from '@jest/globals';
import type { Client } from '../support/client.ts';
import { wordVector } from '../support/fake-provider.ts';
import { Installation, onServers, OWNER } from '../support/installation.ts';
import { hasPgvector } from '../support/pgvector.ts';
import { applySettings, planned, setPolicy } from '../support/settings.ts';
import { signIn } from '../support/sign-in.ts';
import { runStep } from '../support/steps.ts';
import { eventually } from '../support/wait.ts';
import { add, API, filler, passages, provider, sources, tale } from './world.ts';

const withVectors = hasPgvector ? test : test.skip;

export function embeddingCases() {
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
      for (const [field, value] of Object.entries({
        providerSlug: 'anthropic',
        credentialId: 'none',
        dimensions: 100,
      })) {
        expect((await plan(admin, change({ [field]: value }))).refusal.data.issues[0].path).toBe(`/config/${field}`);
      }
      expect(await plan(admin, change())).toMatchObject({ effects: ['requires-empty-corpus'], risk: 'critical' });
      await applySettings(admin, change());
      await Promise.all([add(admin, 'a.txt', 'red car'), add(admin, 'b.txt', 'blue boat')]);
      await embedded(admin);
      expect(await passages(admin, 'automobile')).toMatchObject([
        { source: 'a.txt', similarity: expect.closeTo(0.707) },
      ]);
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
        await tale.sql(`UPDATE knowledge_shelves SET chunks = chunks + $1 WHERE organization_id = 'org_vectors'`, [
          more,
        ]);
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
        const [space] = await tale.sql(
          `SELECT FROM pending_jobs WHERE subject = 'embedding' AND free_at > now() + interval '20 seconds'`,
        );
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
        `UPDATE pending_jobs SET holder = NULL, free_at = now() + interval '5 minutes' WHERE subject = 'embedding'`,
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
}
