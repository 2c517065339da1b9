import { Paper, SegmentedControl, SimpleGrid, Stack, Text, Title } from '@mantine/core';
import { keepPreviousData } from '@tanstack/react-query';
import { ChartColumn } from 'lucide-react';
import type { ReactNode } from 'react';
import { api, type Got } from '../../api/client';
import { DataTable } from '../../ui/data-table';
import { EmptyState } from '../../ui/empty-state';
import { duration, number } from '../../ui/format';
import { onDemand } from '../../ui/on-demand';
import { PageHeader } from '../../ui/page-header';
import { QueryState } from '../../ui/query-state';
import { useUrlState } from '../../ui/use-url-state';

type Metrics = Got<'/api/v1/run-metrics'>;
type Totals = Metrics['summary'];

const Charts = onDemand(() => import('./charts'));
const PERIODS = [7, 30, 90] as const;
const percent = new Intl.NumberFormat('en', { style: 'percent', maximumFractionDigits: 1 });

const FIGURES: [string, (totals: Totals) => string][] = [
  ['Runs', ({ total }) => number(total)],
  ['Success rate', ({ successRate }) => (successRate === null ? '—' : percent.format(successRate))],
  ['Failed', ({ failed }) => number(failed)],
  ['Average time', ({ averageDurationMs }) => (averageDurationMs === null ? '—' : duration(averageDurationMs))],
];

function Report({
  metrics: { summary, previousSummary, series, topAutomations, periodDays, mode },
}: {
  metrics: Metrics;
}): ReactNode {
  if (summary.total === 0) {
    return (
      <EmptyState icon={ChartColumn} title={`No ${mode} runs in the last ${periodDays} days`}>
        Choose a longer period, or run an automation.
      </EmptyState>
    );
  }
  return (
    <Stack>
      <SimpleGrid cols={{ base: 2, md: 4 }}>
        {FIGURES.map(([label, show]) => (
          <Paper key={label} withBorder p="md">
            <Text size="sm" c="dimmed">
              {label}
            </Text>
            <Text fz={26} fw={650} lh={1.4}>
              {show(summary)}
            </Text>
            <Text size="xs" c="dimmed">
              {previousSummary.total > 0 ? show(previousSummary) : 'No runs'} in the {periodDays} days before
            </Text>
          </Paper>
        ))}
      </SimpleGrid>
      <Charts series={series} />
      <Title order={2} mt="sm">
        Busiest automations
      </Title>
      <DataTable
        label="Busiest automations"
        rows={topAutomations}
        rowKey={({ name }) => name}
        href={({ name }) => `/runs?automation=${encodeURIComponent(name)}&mode=${mode}`}
        empty={null}
        columns={[
          { header: 'Automation', cell: ({ name }) => name },
          ...FIGURES.map(([header, cell], index) => ({
            header,
            cell,
            width: 130,
            align: 'right' as const,
            optional: index > 0,
          })),
        ]}
      />
    </Stack>
  );
}

export default function MetricsScreen(): ReactNode {
  const [days, setDays] = useUrlState('days');
  const [askedMode, setMode] = useUrlState('mode');
  const periodDays = PERIODS.find((period) => period === Number(days)) ?? 7;
  const mode = askedMode === 'mock' ? 'mock' : 'live';
  const query = api.useQuery(
    'get',
    '/api/v1/run-metrics',
    { params: { query: { periodDays, mode } } },
    { placeholderData: keepPreviousData },
  );
  return (
    <>
      <PageHeader
        title="Metrics"
        description="The runs that you may see, by day in UTC."
        actions={
          <>
            <SegmentedControl
              aria-label="Mode"
              value={mode}
              onChange={setMode}
              data={[
                { value: 'live', label: 'Live' },
                { value: 'mock', label: 'Mock' },
              ]}
            />
            <SegmentedControl
              aria-label="Period"
              value={String(periodDays)}
              onChange={setDays}
              data={PERIODS.map((period) => ({ value: String(period), label: `${period} days` }))}
            />
          </>
        }
      />
      <QueryState query={query}>{(metrics) => <Report metrics={metrics} />}</QueryState>
    </>
  );
}
