import { type Got, http } from './client';
import { NAMES_LAST_MS, useAll } from './use-all';

interface Projects {
  projects: Got<'/api/v1/projects'>['projects'];
  nameOf: (id: string) => string;
  isPending: boolean;
  error: unknown;
}

/** Every project that the person may read, for naming and choosing them. */
export function useProjects(): Projects {
  const {
    data: projects = [],
    isPending,
    error,
  } = useAll(
    ['/api/v1/projects'],
    (cursor) => http.GET('/api/v1/projects', { params: { query: { cursor, limit: 200, includeArchived: true } } }),
    (page) => page.projects,
    NAMES_LAST_MS,
  );
  return { projects, isPending, error, nameOf: (id) => projects.find((project) => project.id === id)?.name ?? id };
}
