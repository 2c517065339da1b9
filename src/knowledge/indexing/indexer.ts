import { Injectable } from '@nestjs/common';
import { Refusal } from '../../engine/refusal.js';
import { Database } from '../../infra/database/database.js';
import { Lifecycle } from '../../infra/lifecycle.js';
import { Outbound } from '../../infra/outbound/outbound.js';
import { Queues } from '../../infra/queue/queues.js';
import { Upkeep } from '../../infra/queue/upkeep.js';
import { UploadsService } from '../../settings/uploads/uploads.service.js';
import type { Source } from '../documents/documents.dto.js';
import { Embedder } from '../embedding/embedder.js';
import { Extractor } from '../extraction/extractor.js';
import { unreadable } from '../extraction/failures.js';
import { keepFile, readBytes, stageFile, type StoredFile } from '../files/stored-files.js';
import { BackgroundWrites, type Lease, LEASE_END } from './background-writes.js';
import { addChunks, findShelf, prepareChunks, removeChunks } from './chunk-store.js';
import { INDEX_QUEUE } from './queue-names.js';
import { fetchPage } from './web-page.js';

type DocumentFile = Pick<StoredFile, 'id' | 'name' | 'mediaType' | 'sizeBytes'>;

interface Claimed extends Lease {
  id: string;
  organizationId: string;
  projectId: string | null;
  createdBy: string | null;
  source: Source;
  name: string;
  url: string | null;
  tries: number;
  folderIds: string[];
  /** Null for a page that has not been fetched. */
  file: DocumentFile | null;
}

const DOCUMENTS_AT_ONCE = 3;
const BATCH_CHUNKS = 16;
const MAX_TRIES = 5;
const SWEEP_MS = 3000;
const DUE = `status IN ('queued', 'indexing') AND lease_until <= now()`;

/** Extracts, chunks and indexes documents. A document is searched only once all its chunks are in. */
@Injectable()
export class Indexer {
  constructor(
    private readonly db: Database,
    private readonly queues: Queues,
    private readonly writes: BackgroundWrites,
    private readonly extractor: Extractor,
    private readonly embedder: Embedder,
    private readonly outbound: Outbound,
    private readonly uploads: UploadsService,
    private readonly lifecycle: Lifecycle,
    upkeep: Upkeep,
  ) {
    queues.consume(INDEX_QUEUE, DOCUMENTS_AT_ONCE, (id) => this.handle(id));
    upkeep.every(SWEEP_MS, 'knowledge sweep', () => this.sweep());
  }

  private async sweep(): Promise<void> {
    const due = await this.db.rows<{ id: string; turn: number }>(
      `SELECT id, turn FROM knowledge_documents WHERE ${DUE} ORDER BY lease_until LIMIT 200`,
    );
    for (const wake of due) this.queues.wake(INDEX_QUEUE, wake);
    await this.removeDiscardedFiles();
  }

  private async removeDiscardedFiles(): Promise<void> {
    const deadline = Date.now() + SWEEP_MS;
    const files = await this.db.rows<{ id: string }>('SELECT id FROM stored_files WHERE discard_at <= now() LIMIT 500');
    for (const { id } of files) {
      for (let isGone = false; !isGone;) {
        if (Date.now() > deadline || this.lifecycle.stopping.aborted) return;
        isGone = await this.writes.write(async (tx) => {
          await tx.lock(`stored-file/${id}`);
          if ((await removeChunks(tx, id, BATCH_CHUNKS)) === BATCH_CHUNKS) return false;
          await tx.rows('DELETE FROM stored_files WHERE id = $1', [id]);
          return true;
        });
      }
    }
  }

  private async handle(id: string): Promise<void> {
    if (this.lifecycle.stopping.aborted) return;
    const document = await this.claim(id);
    if (!document) return;
    try {
      await this.writes.holding(document, () => this.indexOrFail(document));
    } catch (error) {
      if (!this.lifecycle.stopping.aborted) throw error;
      const release = 'UPDATE knowledge_documents SET lease_until = now(), tries = 0 WHERE id = $1 AND turn = $2';
      await this.db.rows(release, [id, document.turn]);
    }
  }

  private claim(id: string): Promise<Claimed | undefined> {
    return this.db.row<Claimed>(
      `UPDATE knowledge_documents d
       SET status = 'indexing', turn = turn + 1, tries = tries + 1, lease_until = ${LEASE_END}, indexed_chunks = 0
       WHERE id = $1 AND ${DUE}
       RETURNING 'knowledge_documents' AS table, id, turn, tries, name, url, organization_id AS "organizationId",
         project_id AS "projectId", created_by AS "createdBy",
         CASE WHEN url IS NULL THEN 'documents' ELSE 'web' END AS source,
         coalesce((SELECT lineage FROM knowledge_folders WHERE id = d.folder_id), '{}') AS "folderIds",
         (SELECT json_build_object('id', id, 'name', name, 'mediaType', media_type, 'sizeBytes', size_bytes)
          FROM stored_files WHERE id = d.file_id) AS file`,
      [id],
    );
  }

  private async indexOrFail(document: Claimed): Promise<void> {
    try {
      await this.index(document);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      await this.writes.writeUnder(document, (tx) =>
        tx.rows(
          `UPDATE knowledge_documents SET status = 'failed', error_code = $2, error = $3, chunk_count = 0,
                                          updated_at = now() WHERE id = $1`,
          [document.id, error.code, error.message],
        ),
      );
    }
  }

  private async index(document: Claimed): Promise<void> {
    if (document.file) await this.removeEarlierTry(document, document.file.id);
    if (document.tries > MAX_TRIES) {
      throw unreadable('INDEXING_INTERRUPTED', `Indexing was cut short ${MAX_TRIES} times. The server's log says why.`);
    }
    const file = document.file ?? (await this.fetch(document));
    const { title, languages, chunks } = await this.extractor.chunks({
      ...file,
      bytes: await readBytes(this.db, file),
    });
    const home = {
      fileId: file.id,
      shelf: await findShelf(this.db, document, languages[0]),
      languages,
      title: title ?? (document.url ? '' : document.name.replace(/\.\w{1,8}$/, '')),
      folderIds: document.folderIds,
    };
    for (let first = 0; first < chunks.length; first += BATCH_CHUNKS) {
      const batch = await prepareChunks(this.db, home, chunks.slice(first, first + BATCH_CHUNKS));
      const done = first + batch.length;
      await this.writes.writeUnder(document, async (tx) => {
        await addChunks(tx, home, first, batch);
        await tx.rows(
          `UPDATE knowledge_documents SET status = $2, title = $3, chunk_count = $4, indexed_chunks = $5,
                                          updated_at = now() WHERE id = $1`,
          [document.id, done === chunks.length ? 'indexed' : 'indexing', title ?? null, chunks.length, done],
        );
      });
    }
    await this.embedder.welcome(document.organizationId);
  }

  private async removeEarlierTry(lease: Lease, fileId: string): Promise<void> {
    while (await this.db.row('SELECT FROM knowledge_chunks WHERE file_id = $1 LIMIT 1', [fileId])) {
      await this.writes.writeUnder(lease, (tx) => removeChunks(tx, fileId, BATCH_CHUNKS));
    }
  }

  private async fetch(document: Claimed): Promise<DocumentFile> {
    const page = await fetchPage(this.outbound, document.url as string, this.lifecycle.stopping);
    const file = await stageFile(this.db, document, page);
    await this.writes.writeUnder(document, async (tx) => {
      const author = { organizationId: document.organizationId, personId: document.createdBy, door: 'system' } as const;
      await this.uploads.admit(tx, author, { ...file, id: document.id, filename: file.name });
      await keepFile(tx, file.id);
      await tx.rows('UPDATE knowledge_documents SET file_id = $2 WHERE id = $1', [document.id, file.id]);
    });
    return file;
  }
}
