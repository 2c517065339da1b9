import { Badge, Group, Text } from '@mantine/core';
import { ListChecks } from 'lucide-react';
import type { ReactNode } from 'react';
import { http } from '../../api/client';
import { type Pages, usePages } from '../../api/use-pages';
import { PagedTable } from '../../ui/data-table';
import { EmptyState } from '../../ui/empty-state';
import { duration } from '../../ui/format';
import { Time } from '../../ui/time';
import { nameInPath } from '../automations/names';
import { type Run, shortId, useStarterName, waitOf } from './run-facts';
import { RUN_STATUSES, StatusBadge } from './status';

export interface RunFilter {
  name?: string;
  projectId?: string;
  status?: Run['status'][];
  mode?: Run['mode'];
}

/** A run that has only begun is not announced. */
const NEW_RUNS_MS = 10_000;

function loadRuns(
  { name, projectId, ...rest }: RunFilter,
  cursor?: string,
): Promise<{ data?: { runs: Run[]; continueCursor: string | null } }> {
  const query = { ...rest, cursor };
  if (name && projectId) {
    return http.GET('/api/v1/projects/{projectId}/automations/{name}/runs', {
      params: { path: { projectId, name: nameInPath(name) }, query },
    });
  }
  if (name) return http.GET('/api/v1/automations/{name}/runs', { params: { path: { name: nameInPath(name) }, query } });
  if (projectId) return http.GET('/api/v1/projects/{projectId}/runs', { params: { path: { projectId }, query } });
  return http.GET('/api/v1/runs', { params: { query } });
}

export function useRuns(filter: RunFilter): Pages<Run> {
  return usePages({
    key: ['/api/v1/runs', filter],
    load: async (cursor) => {
      const { data } = await loadRuns(filter, cursor);
      return { data: { runs: data?.runs ?? [], nextCursor: data?.continueCursor } };
    },
    rows: (page) => page.runs,
    refetchInterval: NEW_RUNS_MS,
  });
}

export function RunTable({ filter }: { filter: RunFilter }): ReactNode {
  const starterOf = useStarterName();
  const isNarrowed = Boolean(filter.status ?? filter.mode ?? filter.projectId);
  return (
    <PagedTable
      label="Runs"
      pages={useRuns(filter)}
      rowKey={({ id }) => id}
      href={({ id }) => `/runs/${id}`}
      empty={
        <EmptyState icon={ListChecks} title={isNarrowed ? 'No run matches' : 'No runs yet'}>
          {isNarrowed
            ? 'Clear a filter to see more.'
            : 'Open an automation and press Run, or have your coding agent call run_deployed.'}
        </EmptyState>
      }
      columns={[
        {
          header: 'Run',
          cell: ({ id, name, version, mode }) => (
            <Group gap={8} wrap="nowrap">
              <Text inherit truncate>
                {filter.name ? shortId(id) : name}
              </Text>
              <Text size="xs" c="dimmed" flex="none">
                v{version}
              </Text>
              {mode === 'mock' && (
                <Badge size="sm" color="gray" flex="none">
                  Mock
                </Badge>
              )}
            </Group>
          ),
        },
        { header: 'Status', width: 136, cell: ({ status }) => <StatusBadge look={RUN_STATUSES[status]} /> },
        {
          header: 'Detail',
          optional: true,
          cell: (run) => (
            <Text inherit c="dimmed" truncate>
              {waitOf(run) ?? run.detail}
            </Text>
          ),
        },
        {
          header: 'Started by',
          width: 150,
          optional: true,
          cell: (run) => (
            <Text inherit truncate>
              {starterOf(run)}
            </Text>
          ),
        },
        { header: 'Started', width: 142, optional: true, cell: ({ startedAt }) => <Time at={startedAt} /> },
        {
          header: 'Took',
          width: 112,
          align: 'right',
          optional: true,
          cell: ({ startedAt, finishedAt }) => (finishedAt ? duration(finishedAt - startedAt) : '—'),
        },
      ]}
    />
  );
}
