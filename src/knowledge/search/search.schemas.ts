import { z } from 'zod';
import { text } from '../../infra/fields.js';
import { SOURCES } from '../documents/documents.dto.js';

export const searchRequest = z.strictObject({
  query: text(2000).describe('A few words, or a whole question.'),
  limit: z.int().min(1).max(50).default(10).describe('Most passages to return.'),
  corpus: z
    .enum(['all', 'private', 'public-web', 'documents', 'web'])
    .default('all')
    .describe('`private` is the same as `documents`, and `public-web` as `web`.'),
  folder: text(1024).optional().describe("Only this folder and those below it: a folder's path or id."),
});
export type SearchRequest = z.output<typeof searchRequest>;

const passage = z.object({
  text: z.string(),
  source: z.string().describe("The document's title or name."),
  ref: z.string().describe("A file's storageId, or a page's URL."),
  corpus: z.enum(SOURCES),
  chunkIndex: z.int().describe('Its place in the document, from 0.'),
  score: z.number().describe('Rank among these passages; higher is better.'),
  similarity: z.number().optional().describe('How like the query it is, up to 1, if it was found by meaning.'),
  url: z.string().optional(),
  documentId: z.string(),
  projectId: z.string().optional(),
});
export type Passage = z.infer<typeof passage>;

export const searchAnswer = z.object({
  status: z.literal('ok'),
  passages: z.array(passage),
  notice: z.string().optional().describe('Why only words were searched, although an embedding model is set.'),
});
export type SearchAnswer = z.infer<typeof searchAnswer>;
