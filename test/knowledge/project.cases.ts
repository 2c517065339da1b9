import { beforeAll, describe, expect, test } from '@jest/globals';
import { add, API, folder, owner, passages, settled, sources, tale, upload } from './world.ts';

export function projectCases() {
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

    test('a list of more than 1,000 files comes in pages', async () => {
      const { id: folderId } = await folder('Archive');
      await tale.sql(
        `INSERT INTO knowledge_documents (id, organization_id, folder_id, name, place_key)
         SELECT 'doc_' || n, organization_id, id, n || '.txt', n FROM knowledge_folders, generate_series(1, 1001) n WHERE id = $1`,
        [folderId],
      );
      const first = await run('document.list', { folderId, offset: null });
      expect(first).toMatchObject({ count: 1000, truncated: true, next: 1000 });
      const last = await run('document.list', { folderId, offset: first.next });
      expect(last).toMatchObject({ count: 1, truncated: false, next: null });
      expect(new Set([...first.files, ...last.files].map(({ name }) => name)).size).toBe(1001);
      await tale.sql('DELETE FROM knowledge_documents WHERE folder_id = $1', [folderId]);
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
      expect(await create({ name: 'final.md', storageId, externalItemId: '7' })).toEqual({
        ...copy,
        action: 'updated',
      });
      expect((await owner.get(`${API}/documents/${copy.documentId}/file`)).body).toBe('Meerkats');
      expect(await create({ name: 'both.md', storageId, content: '' })).toContain('exactly one');
      expect(await run('document.list', { folderPath: 'Reports' })).toMatchObject({ count: 0, next: null, files: [] });
      expect((await run('document.list', { folderPath: 'Reports', recursive: true })).files).toEqual([
        { name: 'final.md', storageId: expect.any(String) },
        { name: 'week.md', storageId },
      ]);
    });
  });
}
