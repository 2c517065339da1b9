import { z } from 'zod';
import { serverConnector, toolEffect, toolType } from '../../engine/catalog/mcp-tool.js';
import { anyObject, epochMs } from '../../infra/fields.js';
import { describeDrift, driftSchema } from '../../pins/drift.js';
import { pinnedViewSchema, toPinnedView } from '../../pins/pinned-view.js';
import { type User, userNamesSchema, usersOfAction, visibleNames } from '../../pins/users.js';
import { offersSchema } from '../discovery/offers.js';
import type { PinnedTool } from './pinned-tool.js';
import { shownSettings } from './concealed-settings.js';
import type { McpServer } from './mcp-server.entity.js';
import { settingsSchema } from './server-settings.js';
import { lackOf, LACKS, lastErrorOf, STATUSES, statusOf } from './server-status.js';

export const toolViewSchema = pinnedViewSchema.extend({
  title: z.string().optional(),
  description: z.string().optional(),
  inputSchema: anyObject.optional(),
  outputSchema: anyObject.optional(),
  annotations: anyObject.optional(),
  drift: driftSchema.optional(),
});

export const serverViewSchema = settingsSchema
  .extend({
    id: z.string(),
    name: z.string(),
    status: z.enum(STATUSES),
    enabled: z.boolean(),
    lacks: z.enum(LACKS).nullable(),
    lastError: z.string().nullable(),
    lastConnectedAt: epochMs.nullable(),
    createdAt: epochMs,
    envNames: z.array(z.string()),
    discoveredTools: z.array(toolViewSchema),
    usedBy: userNamesSchema,
  })
  .extend(offersSchema.partial().shape);

export type ToolView = z.infer<typeof toolViewSchema>;
export type ServerView = z.infer<typeof serverViewSchema>;

export function toServerView(server: McpServer, users: readonly User[]): ServerView {
  return {
    id: server.id,
    name: server.name,
    ...shownSettings(server.settings),
    status: statusOf(server),
    enabled: server.enabled,
    lacks: lackOf(server) ?? null,
    lastError: lastErrorOf(server),
    lastConnectedAt: server.lastConnectedAt?.getTime() ?? null,
    createdAt: server.createdAt.getTime(),
    envNames: server.stored.envNames,
    ...server.offers,
    discoveredTools: server.tools.map((tool) => toToolView(server.name, tool, users)),
    usedBy: visibleNames(users),
  };
}

function toToolView(server: string, tool: PinnedTool, users: readonly User[]): ToolView {
  const { name, pin, offer, readOnly } = tool;
  if (!pin) return toPinnedView(tool);
  const { definition } = pin;
  return {
    ...definition,
    ...toPinnedView(tool),
    type: toolType(server, name),
    effect: toolEffect(definition, readOnly),
    drift: offer && describeDrift(definition, offer, visibleNames(usersOfAction(users, serverConnector(server), name))),
  };
}
