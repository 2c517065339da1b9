import { useQuery } from '@tanstack/react-query';
import { dataOf, type Got, http } from './client';

type Project = Got<'/api/v1/projects'>['projects'][number];

async function loadProjects(): Promise<Project[]> {
  const projects: Project[] = [];
  let cursor: string | undefined;
  do {
    const page = await dataOf(http.GET('/api/v1/projects', { params: { query: { cursor, includeArchived: true } } }));
    projects.push(...page.projects);
    cursor = page.nextCursor ?? undefined;
  } while (cursor);
  return projects;
}

/** Every project that the person may read, for naming and choosing them. */
export function useProjects(): { projects: Project[]; nameOf: (id: string) => string } {
  const { data: projects = [] } = useQuery({
    queryKey: ['names', '/api/v1/projects'],
    queryFn: loadProjects,
    staleTime: 60_000,
  });
  return { projects, nameOf: (id) => projects.find((project) => project.id === id)?.name ?? id };
}
