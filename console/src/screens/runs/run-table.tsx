import { Anchor, Badge, Box, Checkbox, Group, Text } from '@mantine/core';
import { ListChecks } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { Link } from 'react-router';
import { useViewer } from '../../shell/session';
import { PagedTable } from '../../ui/data-table';
import { EmptyState } from '../../ui/empty-state';
import { count, duration } from '../../ui/format';
import { onDemand } from '../../ui/on-demand';
import { Time } from '../../ui/time';
import { type Run, shortId, titleOf, useStarterName, waitOf } from './run-facts';
import { labelsOf } from './run-labels';
import { RUN_STATUSES, StatusBadge } from './status';
import { type RunFilter, useRuns } from './use-runs';
import { MOST_UNFOLDED, type NestedRun, useUnfolded } from './use-unfolded';

const SelectionBar = onDemand(() => import('./bulk-actions'), null);

const INDENT = 16;

function Name({ run, title }: { run: Run; title: string }): ReactNode {
  return (
    <Group gap={8} style={{ rowGap: 0 }}>
      {' '}
      <Text inherit lineClamp={3} title={title}>
        {title}
      </Text>
      {run.kind === 'automation' && (
        <Text size="xs" c="dimmed" flex="none">
          v{run.version}
        </Text>
      )}
      {run.mode === 'mock' && (
        <Badge size="sm" color="gray" flex="none">
          Mock
        </Badge>
      )}
    </Group>
  );
}

/** The quieter line below a run's name. */
function Notes({ run, isOpen, toggle }: { run: Run; isOpen: boolean; toggle: () => void }): ReactNode {
  const { id, startedAt, childCount = 0, replayOf, replayedBy: [replay] = [] } = run;
  const children = count(childCount, 'child run');
  return (
    <Group gap={8} fz="xs" c="dimmed" style={{ rowGap: 0 }}>
      <Box hiddenFrom="xs">
        <Time at={startedAt} />
      </Box>
      {replayOf && <span>A replay</span>}
      {replay?.deleted && <span>Replayed</span>}
      {replay && !replay.deleted && (
        <Anchor component={Link} to={`/runs/${replay.runId}`} inherit>
          Replayed
        </Anchor>
      )}
      {childCount > MOST_UNFOLDED && (
        <Anchor component={Link} to={`/runs?parent=${id}`} inherit>
          {children}
        </Anchor>
      )}
      {childCount > 0 && childCount <= MOST_UNFOLDED && (
        <Anchor component="button" inherit aria-expanded={isOpen} onClick={toggle}>
          {isOpen ? 'Hide' : 'Show'} {children}
        </Anchor>
      )}
    </Group>
  );
}

function Table({ filter }: { filter: RunFilter }): ReactNode {
  const starterOf = useStarterName();
  const maySelect = useViewer().may('developer');
  const pages = useRuns(filter);
  const { rows, open, toggle } = useUnfolded(pages.data);
  const [selected, setSelected] = useState<Run[]>([]);
  const { name: _name, rootOnly: _rootOnly, ...narrowing } = filter;
  const isNarrowed = Object.values(narrowing).some((value) => value !== undefined);
  const around = (link: ReactNode, run: NestedRun): ReactNode => (
    <Group gap="sm" wrap="nowrap" pl={run.depth * INDENT}>
      {maySelect && (
        <Checkbox
          size="xs"
          aria-label={`Select run ${shortId(run.id)}`}
          checked={selected.some(({ id }) => id === run.id)}
          onChange={({ target }) =>
            setSelected(target.checked ? [...selected, run] : selected.filter(({ id }) => id !== run.id))
          }
        />
      )}
      <Box miw={0}>
        {link}
        <Notes run={run} isOpen={open.includes(run.id)} toggle={() => toggle(run.id)} />
      </Box>
    </Group>
  );
  return (
    <>
      <PagedTable
        label="Runs"
        pages={{ ...pages, data: rows }}
        rowKey={({ id }) => id}
        href={({ id }) => `/runs/${id}`}
        empty={
          <EmptyState icon={ListChecks} title={isNarrowed ? 'No run matches' : 'No runs yet'}>
            {isNarrowed
              ? 'Clear a filter to see more.'
              : 'Open an automation and press Run, or ask your coding agent to run one.'}
          </EmptyState>
        }
        columns={[
          {
            header: 'Run',
            around,
            cell: (run) => <Name run={run} title={filter.name ? shortId(run.id) : titleOf(run)} />,
          },
          { header: 'Status', width: 164, cell: ({ status }) => <StatusBadge look={RUN_STATUSES[status]} /> },
          { header: 'Started', width: 142, optional: true, cell: ({ startedAt }) => <Time at={startedAt} /> },
          { header: 'Detail', optional: true, cell: (run) => waitOf(run) ?? run.detail ?? labelsOf(run).join(' · ') },
          { header: 'Started by', width: 170, optional: true, cell: (run) => starterOf(run) },
          {
            header: 'Took',
            width: 112,
            align: 'right',
            optional: true,
            cell: ({ startedAt, finishedAt }) => (finishedAt ? duration(finishedAt - startedAt) : '—'),
          },
        ]}
      />
      {selected.length > 0 && <SelectionBar filter={filter} selected={selected} onSelect={setSelected} />}
    </>
  );
}

/** Another filter drops the selection, which it might hide. */
export function RunTable({ filter }: { filter: RunFilter }): ReactNode {
  return <Table key={JSON.stringify(filter)} filter={filter} />;
}
