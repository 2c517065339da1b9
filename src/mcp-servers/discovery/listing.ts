import type { z } from 'zod';
import type { Json } from '../../common/json.js';
import { connectorFailed } from '../../connectors/action-error.js';
import type { Connection, ListName } from '../connection/connection.js';
import { RequestRefused } from '../connection/faults.js';
import { type Offers, offersSchema } from './offers.js';
import { MAX_TOOLS } from '../registry/pinned-tool.js';

const MAX_PAGES = 1000;
const MAX_LIST_LENGTH = 16 * 2 ** 20;

export function listTools(connection: Connection, signal: AbortSignal): Promise<Json[]> {
  return connection.capabilities.tools ? listAll(connection, 'tools', signal) : Promise.resolve([]);
}

export async function listOffers(connection: Connection, signal: AbortSignal): Promise<Offers> {
  const { capabilities, protocolVersion } = connection;
  const { discoveredResources, discoveredResourceTemplates, discoveredPrompts } = offersSchema.shape;
  const list = async <Item>(name: ListName, isOffered: boolean, shape: z.ZodType<Item>): Promise<Item[]> => {
    try {
      return isOffered
        ? (await listAll(connection, name, signal)).flatMap((item) => shape.safeParse(item).data ?? [])
        : [];
    } catch (error) {
      // Many servers declare a capability and implement only a part of it. Their tools still work.
      if (error instanceof RequestRefused) return [];
      throw error;
    }
  };
  return {
    protocolVersion,
    capabilities,
    discoveredResources: await list('resources', capabilities.resources, discoveredResources.element),
    discoveredResourceTemplates: await list(
      'resourceTemplates',
      capabilities.resources,
      discoveredResourceTemplates.element,
    ),
    discoveredPrompts: await list('prompts', capabilities.prompts, discoveredPrompts.element),
  };
}

async function listAll(connection: Connection, name: ListName, signal: AbortSignal): Promise<Json[]> {
  const items: Json[] = [];
  const cursors = new Set<string | undefined>();
  let length = 0;
  let cursor: string | undefined;
  do {
    if (cursors.has(cursor) || cursors.size === MAX_PAGES) {
      throw connectorFailed(`Its list of ${name} never ends: paging was given up after ${cursors.size} pages.`);
    }
    cursors.add(cursor);
    const page = await connection.listPage(name, cursor, signal);
    if (items.length + page.items.length > MAX_TOOLS) throw connectorFailed(`It lists more than ${MAX_TOOLS} ${name}.`);
    length += page.length;
    if (length > MAX_LIST_LENGTH) throw connectorFailed(`Its list of ${name} is larger than 16 MiB.`);
    items.push(...page.items);
    cursor = page.nextCursor;
  } while (cursor);
  return items;
}
