import type { UseQueryResult } from '@tanstack/react-query';
import { type Got, http } from '../../api/client';
import { useAll } from '../../api/use-all';

export const AGENT = '/api/v1/projects/{projectId}/agents/{agentId}';
export const AGENTS = '/api/v1/projects/{projectId}/agents';

export type Agent = Got<typeof AGENT>;

export const agentPath = ({ projectId, id }: Agent): string => `/agents/${projectId}/${id}`;

export function useAgents(projectId: string): UseQueryResult<Agent[]> {
  return useAll(
    [AGENTS, projectId],
    (cursor) => http.GET(AGENTS, { params: { path: { projectId }, query: { cursor, limit: 200 } } }),
    (page) => page.agents,
  );
}

export function changeAgent(
  { projectId, id }: Agent,
  body: Partial<Omit<Agent, 'id' | 'projectId' | 'managed'>>,
): Promise<unknown> {
  return http.PATCH(AGENT, { params: { path: { projectId, agentId: id } }, body });
}
