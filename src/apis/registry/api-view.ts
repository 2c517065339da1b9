import { z } from 'zod';
import type { JsonObject } from '../../common/json.js';
import { apiConnector, OperationAction, operationEffect, operationType } from '../../engine/catalog/api-operation.js';
import { anyObject, epochMs } from '../../infra/fields.js';
import { changesBetween, describeDrift, driftSchema } from '../../pins/drift.js';
import { pinnedViewSchema, toPinnedView } from '../../pins/pinned-view.js';
import { isHeld } from '../../pins/pins.js';
import { type User, userNamesSchema, usersOfAction, visibleNames } from '../../pins/users.js';
import { type PackedOperation, unpack } from '../document/packed-operation.js';
import type { OperationQuery } from './api-input.js';
import { type Api, basesOf, type PinnedOperation } from './api.js';

const MAX_COMPARED = 30;
const MAX_CHANGES = 20;
const PAGE_SIZE = 100;

const operationSummarySchema = pinnedViewSchema.extend({
  method: z.string().optional(),
  path: z.string().optional(),
  summary: z.string().optional(),
});

export const operationViewSchema = operationSummarySchema.extend({
  inputSchema: anyObject.optional(),
  outputSchema: anyObject.optional(),
  drift: driftSchema.optional(),
});

export const operationPageSchema = z.object({
  operations: z.array(operationSummarySchema),
  total: z.int(),
  nextCursor: z.string().nullable(),
});

export const apiSummarySchema = z.object({
  id: z.string(),
  name: z.string(),
  title: z.string(),
  version: z.string(),
  format: z.string(),
  baseUrl: z.string().nullable(),
  servers: z.array(z.string()).describe('The base URLs that its calls go to.'),
  credential: z.string().nullable(),
  documentUrl: z.string().nullable().describe('Kept unless it has a query, which can hold a key.'),
  counts: z.object({ usable: z.int(), held: z.int(), rejected: z.int() }),
  createdAt: epochMs,
  importedAt: epochMs,
});

export const apiViewSchema = apiSummarySchema.extend({
  usedBy: userNamesSchema,
  rejected: z.array(z.object({ name: z.string(), reason: z.string() })).describe('The operations that cannot be used.'),
  held: z
    .array(
      driftSchema.omit({ diff: true, changes: true }).extend({
        name: z.string(),
        reason: z.string().optional().describe('Why its new version is rejected.'),
        changes: driftSchema.shape.changes
          .optional()
          .describe('For those in use. Reading the operation gives them all.'),
      }),
    )
    .describe('The operations that wait for a review, those in use first.'),
});

export type ApiSummary = z.infer<typeof apiSummarySchema>;
export type ApiView = z.infer<typeof apiViewSchema>;
export type OperationView = z.infer<typeof operationViewSchema>;
export type OperationPage = z.infer<typeof operationPageSchema>;

export function toApiSummary(api: Api): ApiSummary {
  const { id, name, facts, baseUrl, credential, documentUrl, operations } = api;
  const counts = { usable: 0, held: 0, rejected: 0 };
  for (const operation of operations) counts[toPinnedView(operation).status]++;
  const times = { createdAt: api.createdAt.getTime(), importedAt: api.importedAt.getTime() };
  return { id, name, ...facts, baseUrl, servers: basesOf(api), credential, documentUrl, counts, ...times };
}

export function toApiView(api: Api, users: readonly User[]): ApiView {
  const held = api.operations
    .filter(isHeld)
    .map((operation) => ({ operation, its: usersOfAction(users, apiConnector(api.name), operation.name) }))
    .sort((a, b) => Math.sign(b.its.length) - Math.sign(a.its.length));
  return {
    ...toApiSummary(api),
    usedBy: visibleNames(users),
    rejected: api.operations.flatMap(({ name, offer }) => (offer?.rejection ? { name, reason: offer.rejection } : [])),
    held: held.map(({ operation: { name, pin, offer }, its }, index) => {
      const { hash, definition, rejection: reason } = offer!;
      const isCompared = definition && its.length > 0 && index < MAX_COMPARED;
      const changes = isCompared
        ? changesBetween(comparable(pin!.definition), comparable(definition), MAX_CHANGES)
        : undefined;
      return { name, hash, removed: !definition && !reason, reason, changes, ...visibleNames(its) };
    }),
  };
}

export function toOperationPage(api: Api, { query, cursor = '0', limit = PAGE_SIZE }: OperationQuery): OperationPage {
  const words = query.toLowerCase().split(/\s+/);
  const matching = api.operations.filter(({ name, pin }) => {
    const text = [name, pin?.definition.method, pin?.definition.path, pin?.definition.summary].join(' ').toLowerCase();
    return words.every((word) => text.includes(word));
  });
  const end = Number(cursor) + limit;
  return {
    operations: matching.slice(end - limit, end).map((each) => toOperationSummary(api, each)),
    total: matching.length,
    nextCursor: end < matching.length ? String(end) : null,
  };
}

export function toOperationView(api: Api, operation: PinnedOperation, users: readonly User[]): OperationView {
  const { name, pin, offer, readOnly } = operation;
  const summary = toOperationSummary(api, operation);
  if (!pin) return summary;
  const { inputSchema, outputSchema } = new OperationAction(api.name, pin.definition, readOnly, () =>
    unpack(pin.definition),
  );
  const drift =
    offer &&
    describeDrift(
      comparable(pin.definition),
      { ...offer, definition: offer.definition && comparable(offer.definition) },
      visibleNames(usersOfAction(users, apiConnector(api.name), name)),
    );
  return { ...summary, inputSchema, outputSchema, drift };
}

function toOperationSummary(api: Api, operation: PinnedOperation): z.infer<typeof operationSummarySchema> {
  const { name, pin, readOnly } = operation;
  const known = toPinnedView(operation);
  if (!pin) return known;
  const { method, path, summary } = pin.definition;
  return {
    ...known,
    type: operationType(api.name, name),
    effect: operationEffect(pin.definition, readOnly),
    method,
    path,
    summary,
  };
}

/** The definition as people compare it: with its server, and its parameters by name. */
export function comparable(operation: PackedOperation): JsonObject {
  const { parameters, keywords: _keywords, ...definition } = unpack(operation);
  const byName = Object.fromEntries(parameters.map(({ name, in: place, ...rest }) => [`${place}.${name}`, rest]));
  return { ...definition, server: operation.server ?? null, parameters: byName };
}
