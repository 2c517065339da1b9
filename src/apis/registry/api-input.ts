import { z } from 'zod';
import { fromQuery, text } from '../../infra/fields.js';
import { sourceName } from '../../pins/review.js';

const isWebUrl = (value: string): boolean => {
  const url = URL.parse(value);
  return url !== null && /^https?:$/.test(url.protocol) && !url.username && !url.password;
};

const webUrl = text(2000).refine(isWebUrl, {
  error: 'Expected an https URL without a user or a password',
  abort: true,
});

const baseUrl = webUrl
  .refine((value) => !/[?#{}]/.test(value), 'Expected no query, fragment or {variable}')
  .overwrite((value) => URL.parse(value)?.href.replace(/\/+$/, '') ?? value)
  .describe("Where calls go, in place of all the document's `servers`.");

const credential = text(200).describe('Signs its calls, unless a node names another. Without one they go unsigned.');

const source = {
  documentUrl: webUrl.optional().describe('Where to fetch the document, with no credential.'),
  document: z
    .string('Expected the text of the document')
    .min(1)
    .optional()
    .describe('Its text: JSON or YAML, up to 32 MiB.'),
};

const hasOneSource = ({ documentUrl, document }: { documentUrl?: string; document?: string }): boolean =>
  documentUrl === undefined || document === undefined;
const ONE_SOURCE = 'Give documentUrl or document, not both';

export const newApiSchema = z
  .strictObject({
    name: sourceName.describe('Its operations are `api.<name>.<operation>`. A well-known name needs no document.'),
    ...source,
    baseUrl: baseUrl.optional(),
    credential: credential.optional(),
  })
  .refine(hasOneSource, ONE_SOURCE);

export const newVersionSchema = z.strictObject(source).refine(hasOneSource, ONE_SOURCE);

export const apiChangeSchema = z.strictObject({ baseUrl: baseUrl.nullish(), credential: credential.nullish() });

export const acceptanceSchema = z.strictObject({
  operations: z
    .array(z.strictObject({ name: z.string(), hash: z.string() }))
    .min(1)
    .max(20_000),
});

export const operationQuerySchema = z.strictObject({
  query: z
    .string()
    .max(200)
    .default('')
    .describe('Keeps those whose name, path or summary has every one of these words.'),
  cursor: z
    .string()
    .regex(/^\d{1,6}$/, 'Expected the nextCursor of the page before')
    .optional(),
  limit: fromQuery(z.int().min(1).max(500)).optional(),
});

export interface NewVersion {
  documentUrl?: string;
  /** Reading it may take its memory away. */
  document?: Uint8Array;
}

export type NewApi = Omit<z.infer<typeof newApiSchema>, 'document'> & NewVersion;
export type ApiChange = z.infer<typeof apiChangeSchema>;
export type Acceptance = z.infer<typeof acceptanceSchema>;
export type OperationQuery = z.infer<typeof operationQuerySchema>;
