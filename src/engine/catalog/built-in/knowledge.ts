import { z } from 'zod';
import { boundedText, defineAction, type InputOf } from './define-action.js';

const hit = z.object({
  text: z.string(),
  title: z.string().nullable(),
  source: z.enum(['documents', 'web']),
  documentId: z.string().optional(),
  projectId: z.string().optional(),
  url: z.string().optional(),
  score: z.number().describe('Rank among these hits; higher is better.'),
  similarity: z.number().optional(),
});

function mockHits(query: string): z.infer<typeof hit>[] {
  return [
    {
      text: `A passage that answers: ${query}`,
      title: 'Example document',
      source: 'documents',
      documentId: 'doc_mock_1',
      score: 0.032,
      similarity: 0.81,
    },
    {
      text: `A web page that mentions: ${query}`,
      title: 'Example page',
      source: 'web',
      url: 'https://www.example.com/help',
      score: 0.016,
    },
  ];
}

export const knowledgeSearch = defineAction({
  type: 'knowledge.search',
  description: "Find passages that answer a question in the organization's documents and web pages.",
  effect: 'read',
  input: z.strictObject({
    query: boundedText(1, 2000).describe('What to look for.'),
    limit: z.int().min(1).max(20).default(5).describe('Most passages to return.'),
    corpus: z.enum(['documents', 'web', 'all']).default('all').describe('Where to look.'),
    folder: boundedText(1, 1024).optional().describe('Only documents in this folder.'),
  }),
  output: z.object({ hits: z.array(hit) }),
  mock: ({ query, corpus, limit }) => ({
    hits: mockHits(query)
      .filter(({ source }) => corpus === 'all' || source === corpus)
      .slice(0, limit),
  }),
});

export type KnowledgeSearchInput = InputOf<typeof knowledgeSearch>;
