import type { Sql } from '../../infra/database/sql.js';
import type { Source } from '../documents/documents.dto.js';
import { foldersAt } from '../documents/folder-lookup.js';
import { type KnowledgeUser, visibleTo } from '../knowledge-access.js';
import { DEFAULT_LANGUAGE } from './languages.js';

export interface SearchFilter {
  corpus: Source | 'all';
  /** A folder's path or id. It includes the folders below it. */
  folder?: string;
}

/** The chunks that one search may return. */
export interface SearchScope {
  shelves: number[];
  /** Most used first. */
  languages: string[];
  chunks: number;
  averageWords: number;
  /** Of the organization's chunks, and of the installation's, how many are on these shelves: 0 to 1. */
  shareOfOrganization: number;
  shareOfIndex: number;
  folderIds?: string[];
}

interface Shelf {
  id: number;
  language: string;
  chunks: number;
  words: number;
  inOrganization: number;
  inIndex: number;
}

/** Undefined when there is nothing to search. */
export async function scopeOf(sql: Sql, user: KnowledgeUser, filter: SearchFilter): Promise<SearchScope | undefined> {
  const folders = filter.folder === undefined ? undefined : await foldersAt(sql, user, filter.folder);
  const shelves = await sql.rows<Shelf>(
    `SELECT id, language, chunks, words,
            (SELECT sum(chunks) FROM knowledge_shelves WHERE organization_id = $1) AS "inOrganization",
            (SELECT sum(chunks) FROM knowledge_shelves) AS "inIndex"
     FROM knowledge_shelves s
     WHERE organization_id = $1 AND chunks > 0 AND $2 IN (source, 'all') AND ${visibleTo(user, 's.project_id')}
     ORDER BY chunks DESC, id`,
    [user.organizationId, filter.corpus],
  );
  const [first] = shelves;
  if (!first) return undefined;
  const chunks = shelves.reduce((sum, shelf) => sum + shelf.chunks, 0);
  return {
    shelves: shelves.map(({ id }) => id),
    languages: [...new Set([...shelves.map(({ language }) => language), DEFAULT_LANGUAGE])],
    chunks,
    averageWords: Math.max(1, shelves.reduce((sum, { words }) => sum + words, 0) / chunks),
    shareOfOrganization: chunks / first.inOrganization,
    shareOfIndex: chunks / first.inIndex,
    folderIds: folders?.map(({ id }) => id),
  };
}
