import { z } from 'zod';
import { toPage } from '../infra/paging.js';

/** A page as a route answers it, with the items under the list's name. */
export type Listing<Name extends string, Item> = Record<Name, Item[]> & { nextCursor: string | null };

export function listingSchema(name: string, item: z.ZodType): z.ZodType {
  return z.object({ [name]: z.array(item), nextCursor: z.string().nullable() });
}

/** From up to `limit + 1` rows in the order of their ids. */
export function toListing<Name extends string, Item extends { id: string }>(
  name: Name,
  rows: Item[],
  limit: number,
): Listing<Name, Item> {
  const { items, nextCursor } = toPage(name, rows, limit, ({ id }) => id);
  return { [name]: items, nextCursor } as Listing<Name, Item>;
}
