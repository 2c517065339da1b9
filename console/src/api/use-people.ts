import { useQuery } from '@tanstack/react-query';
import { dataOf, http } from './client';

async function loadNames(): Promise<Map<string, string>> {
  const names = new Map<string, string>();
  let cursor: string | undefined;
  do {
    const page = await dataOf(http.GET('/api/v1/members', { params: { query: { limit: 200, cursor } } }));
    for (const member of page.members) names.set(member.id, member.name);
    cursor = page.nextCursor ?? undefined;
  } while (cursor);
  return names;
}

/** Gives a member's name for their id, and the id itself for anyone else. */
export function usePersonName(): (id: string) => string {
  const { data } = useQuery({ queryKey: ['names', '/api/v1/members'], queryFn: loadNames, staleTime: 60_000 });
  return (id) => data?.get(id) ?? id;
}
