import { z } from 'zod';
import { defineAction, type InputOf } from './define-action.js';

export const documentList = defineAction({
  type: 'document.list',
  description: 'List the files in a folder, 1,000 a page. A live run needs `folderId` or `folderPath`.',
  effect: 'read',
  input: z.strictObject({
    folderId: z.string().optional().describe('Id of the folder.'),
    folderPath: z.string().optional().describe('Path of the folder.'),
    recursive: z.boolean().optional().describe('Include the folders below it.'),
    offset: z.int().min(0).nullable().optional().describe('How many files to skip: the `next` of the page before.'),
  }),
  output: z.object({
    count: z.int(),
    truncated: z.boolean(),
    next: z.int().nullable().optional().describe('The next `offset`, or null after the last file.'),
    files: z.array(z.object({ name: z.string(), storageId: z.string() })),
  }),
  mock: () => ({
    count: 2,
    truncated: false,
    next: null,
    files: [
      { name: 'invoice-001.pdf', storageId: 'blob_a' },
      { name: 'summary.xlsx', storageId: 'blob_b' },
    ],
  }),
});

export const documentCreate = defineAction({
  type: 'document.create',
  description:
    'Save a file in a folder, or update the one of that name. A live run needs exactly one of `content` and `storageId`.',
  effect: 'write',
  input: z.strictObject({
    folderId: z.string().describe('Id of the folder.'),
    name: z.string().describe('The file name.'),
    content: z.string().optional().describe('The text of the file.'),
    storageId: z.string().optional().describe('A stored file, such as one that an agent made.'),
    contentType: z.string().optional().describe('Its media type.'),
    externalItemId: z.string().optional().describe('Identifies a repeat in place of the folder and name.'),
  }),
  output: z.object({ documentId: z.string(), action: z.string().describe('`created` for a new document.') }),
  mock: ({ name }) => ({ documentId: `doc_${name.length}`, action: 'created' }),
});

export type DocumentListInput = InputOf<typeof documentList>;
export type DocumentCreateInput = InputOf<typeof documentCreate>;
