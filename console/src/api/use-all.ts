import { useQuery, type UseQueryResult } from '@tanstack/react-query';
import { type Got, http } from './client';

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

export type Member = Got<'/api/v1/members'>['members'][number];
export type Team = Got<'/api/v1/teams'>['teams'][number];

export function useMembers(staleTime = NAMES_LAST_MS): UseQueryResult<Member[]> {
  return useAll(
    ['/api/v1/members'],
    (cursor) => http.GET('/api/v1/members', { params: { query: { limit: 200, cursor } } }),
    (page) => page.members,
    staleTime,
  );
}

export function useTeams(): UseQueryResult<Team[]> {
  return useAll(
    ['/api/v1/teams'],
    (cursor) => http.GET('/api/v1/teams', { params: { query: { limit: 200, cursor } } }),
    (page) => page.teams,
  );
}

/** The options of a select. */
export function optionsOf(rows: readonly { id: string; name: string }[] = []): { value: string; label: string }[] {
  return rows.map(({ id, name }) => ({ value: id, label: name }));
}
