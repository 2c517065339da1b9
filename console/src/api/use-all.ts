import { useQuery, type UseQueryResult } from '@tanstack/react-query';

/** How long a list that many components read for its names is not loaded again. */
export const NAMES_LAST_MS = 60_000;

/** Every row of a list that the server pages, for choosing among them. The key starts with the route. */
export function useAll<Page extends { nextCursor?: string | null }, Row>(
  key: [route: string, ...rest: unknown[]],
  load: (cursor: string | undefined) => Promise<{ data?: Page }>,
  rowsOf: (page: Page) => Row[],
  staleTime = 0,
): UseQueryResult<Row[]> {
  const queryFn = async (): Promise<Row[]> => {
    const rows: Row[] = [];
    let cursor: string | undefined;
    do {
      const page = (await load(cursor)).data as Page;
      rows.push(...rowsOf(page));
      cursor = page.nextCursor ?? undefined;
    } while (cursor);
    return rows;
  };
  return useQuery({ queryKey: ['all', ...key], queryFn, staleTime });
}
