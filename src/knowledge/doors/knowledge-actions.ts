import { Injectable } from '@nestjs/common';
import { merged } from '../../common/merged.js';
import { asStep, inputRefused } from '../../connectors/action-error.js';
import { ActionRegistry } from '../../connectors/action-registry.js';
import type { RunScope } from '../../connectors/live-action.js';
import type { OutputOf } from '../../engine/catalog/built-in/define-action.js';
import {
  documentCreate,
  type DocumentCreateInput,
  documentList,
  type DocumentListInput,
} from '../../engine/catalog/built-in/document.js';
import { knowledgeSearch, type KnowledgeSearchInput } from '../../engine/catalog/built-in/knowledge.js';
import { declaredCharset, knownCharset } from '../../engine/values/charset.js';
import type { Sql, Transaction } from '../../infra/database/sql.js';
import { DocumentWriter } from '../documents/document-writer.js';
import type { FolderView } from '../documents/documents.dto.js';
import { foldersAt, placeInFolder, readName, requireFolder } from '../documents/folder-lookup.js';
import { findMediaType, typeOfRunText, withCharset } from '../../engine/values/media-type.js';
import { fileTooLarge, readBytes } from '../../files/file-parts.js';
import { findRunFile } from '../../files/run-files.js';
import { type FileContent, stageFile, type StoredFile } from '../../files/stored-files.js';
import type { KnowledgeUser } from '../knowledge-access.js';
import { KNOWLEDGE_LIMITS } from '../limits.js';
import { SearchService } from '../search/search.service.js';

/** The live sides of knowledge.search, document.list and document.create. */
@Injectable()
export class KnowledgeActions {
  constructor(
    private readonly searcher: SearchService,
    private readonly writer: DocumentWriter,
    actions: ActionRegistry,
  ) {
    actions.add({
      definition: knowledgeSearch,
      // It may call the embedding model, so it takes the node's time limit.
      prepare: (input, { run, trace }) =>
        Promise.resolve({
          send: (signal) => asStep(this.search(merged(run, { trace }), knowledgeSearch.readInput(input), signal)),
        }),
    });
    actions.add({
      definition: documentList,
      read: (sql, input, { run }) => asStep(list(sql, run, documentList.readInput(input))),
    });
    actions.add({
      definition: documentCreate,
      write: (tx, input, { run }) => asStep(this.create(tx, run, documentCreate.readInput(input))),
    });
  }

  private async search(
    run: KnowledgeUser,
    input: KnowledgeSearchInput,
    signal: AbortSignal,
  ): Promise<OutputOf<typeof knowledgeSearch>> {
    requireStorable({ folder: input.folder });
    const { passages } = await this.searcher.search(run, input, signal);
    return {
      hits: passages.map(({ source, corpus, ref: _ref, chunkIndex: _chunkIndex, ...shared }) => ({
        ...shared,
        title: source,
        source: corpus,
      })),
    };
  }

  private async create(
    tx: Transaction,
    run: RunScope,
    { folderId, content, storageId, contentType, externalItemId, ...given }: DocumentCreateInput,
  ): Promise<OutputOf<typeof documentCreate>> {
    if ((content === undefined) === (storageId === undefined))
      throw inputRefused('Give exactly one of content and storageId.');
    if (content?.isWellFormed() === false) throw inputRefused('content holds half a surrogate pair.');
    requireStorable({ folderId, storageId, contentType });
    const name = readName(given.name);
    const place = await placeInFolder(tx, run, folderId);
    const stored = storageId === undefined ? undefined : await readWhole(tx, run, storageId);
    const bytes = stored?.bytes ?? Buffer.from(content as string);
    const found = await findMediaType(bytes, name, contentType ?? stored?.mediaType);
    const mediaType = stored
      ? withCharset(found, knownCharset(declaredCharset(bytes, stored.mediaType)))
      : typeOfRunText(bytes, found);
    const file = await stageFile(tx, place, { name, mediaType, bytes }, KNOWLEDGE_LIMITS.fileBytes);
    return this.writer.saveFile(tx, run, place, file, { replace: true, externalItemId: externalItemId || undefined });
  }
}

/** A file that the run may open and that is small enough to be a document. */
async function readWhole(sql: Sql, run: RunScope, storageId: string): Promise<StoredFile & FileContent> {
  const file = await findRunFile(sql, run, { storageId });
  if (file.sizeBytes > KNOWLEDGE_LIMITS.fileBytes) throw fileTooLarge(KNOWLEDGE_LIMITS.fileBytes);
  return { ...file, bytes: await readBytes(sql, file) };
}

async function list(sql: Sql, run: RunScope, input: DocumentListInput): Promise<OutputOf<typeof documentList>> {
  const { id } = await findFolder(sql, run, input);
  const most = KNOWLEDGE_LIMITS.listedFiles;
  const offset = input.offset ?? 0;
  const found = await sql.rows<{ name: string; storageId: string }>(
    `SELECT d.name, d.file_id AS "storageId" FROM knowledge_folders f JOIN knowledge_documents d ON d.folder_id = f.id
     WHERE f.organization_id = $1 AND (f.id = $2::text OR ($3 AND $2 = ANY (f.lineage))) AND d.url IS NULL
     ORDER BY f.path_key, d.name COLLATE "C", d.id LIMIT $4 OFFSET $5`,
    [run.organizationId, id, input.recursive ?? false, most + 1, offset],
  );
  const files = found.slice(0, most);
  const truncated = found.length > most;
  return { count: files.length, truncated, next: truncated ? offset + most : null, files };
}

/** A path means the folder of the run's own project, else the organization's, else the only one that there is. */
async function findFolder(sql: Sql, run: RunScope, { folderId, folderPath }: DocumentListInput): Promise<FolderView> {
  requireStorable({ folderId, folderPath });
  if (folderId) return requireFolder(sql, run, folderId);
  if (!folderPath) throw inputRefused('Give folderId or folderPath.');
  const folders = await foldersAt(sql, run, folderPath);
  const folder =
    folders.find(({ projectId }) => projectId === run.projectId) ??
    folders.find(({ projectId }) => projectId === null || folders.length === 1);
  if (folder) return folder;
  throw inputRefused('Several projects have a folder with this path. Give its folderId.');
}

function requireStorable(fields: Record<string, string | undefined>): void {
  for (const [field, value] of Object.entries(fields))
    if (value?.includes('\0')) throw inputRefused(`${field} holds NUL.`);
}
