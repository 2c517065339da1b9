import type { UseQueryResult } from '@tanstack/react-query';
import { type Got, http } from './client';
import { NAMES_LAST_MS, useAll } from './use-all';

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

/** Gives a member's name for their id, and the id itself for anyone else. */
export function usePersonName(): (id: string) => string {
  const { data } = useMembers();
  return (id) => data?.find((member) => member.id === id)?.name ?? id;
}
