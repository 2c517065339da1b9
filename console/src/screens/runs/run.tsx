import { Alert, Anchor, Badge, Button, Group, Text } from '@mantine/core';
import { CirclePause, History } from 'lucide-react';
import { type ReactNode, useMemo } from 'react';
import { Link, useParams } from 'react-router';
import type { RunRecord } from '../../api/engine-types';
import { hintForPerson } from '../../api/hints';
import { GraphView, loadCanvas, Panes } from '../../graph/graph-view';
import { END, type Graph, type Mark, START } from '../../graph/model';
import { count, duration, number } from '../../ui/format';
import { PageHeader } from '../../ui/page-header';
import { ProblemAlert } from '../../ui/problem-alert';
import { QueryState } from '../../ui/query-state';
import { Time } from '../../ui/time';
import { UrlTabs } from '../../ui/url-tabs';
import { useSetParameters, useUrlState } from '../../ui/use-url-state';
import { automationPath } from '../automations/names';
import { RunActions } from './run-actions';
import { type Run, shortId, titleOf, useStarterName, waitOf } from './run-facts';
import { RunFiles } from './run-files';
import { RunLabels } from './run-labels';
import { useRecord, useRun, useRunFiles, useRunGraph } from './run-queries';
import { Decisions, useRunRequests } from './run-requests';
import { RUN_STATUSES, StatusBadge } from './status';
import { type Step, StepPanel } from './step-panel';
import { Timeline } from './timeline';

const CRUMBS = [{ label: 'Runs', to: '/runs' }];

// Fetched beside the run's data, not after it.
void loadCanvas();

function Header({ run, record }: { run: Run; record?: RunRecord }): ReactNode {
  const { id, name, version, status, mode, startedAt, finishedAt, parentRunId, replayOf } = run;
  const starter = useStarterName()(run);
  const link = (to: string, label: string): ReactNode => (
    <>
      {' '}
      ·{' '}
      <Anchor component={Link} to={to} inherit underline="always">
        {label}
      </Anchor>
    </>
  );
  return (
    <PageHeader
      title={titleOf(run)}
      crumbs={CRUMBS}
      badges={
        <>
          <StatusBadge look={RUN_STATUSES[status]} />
          {mode === 'mock' && <Badge color="gray">Mock</Badge>}
        </>
      }
      description={
        <>
          <span title={id}>Run {shortId(id)}</span>
          {run.kind === 'automation' && link(`${automationPath(name)}?version=${version}`, `version ${version}`)} ·
          started <Time at={startedAt} /> by {starter}
          {finishedAt !== undefined && ` · took ${duration(finishedAt - startedAt)}`}
          {parentRunId && link(`/runs/${parentRunId}`, 'parent run')}
          {replayOf && link(`/runs/${replayOf}/compare/${id}`, 'compare with the original')}
        </>
      }
      actions={<RunActions run={run} record={record} />}
    />
  );
}

function Replays({ run: { replayedBy } }: { run: Run }): ReactNode {
  if (!replayedBy) return null;
  return (
    <Alert color="gray" mb="md" py="xs" icon={<History size={18} />}>
      <Group gap="xs">
        This run was replayed:
        {replayedBy.map(({ runId, status, deleted }) => (
          <Group key={runId} gap={6} wrap="nowrap">
            {deleted ? (
              `Run ${shortId(runId)} (deleted)`
            ) : (
              <Anchor component={Link} to={`/runs/${runId}`} inherit underline="always">
                Run {shortId(runId)}
              </Anchor>
            )}
            <StatusBadge look={RUN_STATUSES[status]} />
          </Group>
        ))}
      </Group>
    </Alert>
  );
}

function Banner({ run }: { run: Run }): ReactNode {
  const { status, error, needsPerson, resumesAt } = run;
  if (error && status !== 'cancelled') {
    const { reason = `RUN_${status.toUpperCase()}` } = (error.failure ?? {}) as { reason?: string };
    // A step's own failure is in its panel, which is in view unless the screen is narrow.
    return (
      <ProblemAlert
        mb="md"
        message={error.message}
        hint={hintForPerson(reason, error.hint)}
        hiddenFrom={error.nodeId ? 'md' : undefined}
      />
    );
  }
  if (status !== 'waiting') return null;
  return (
    <Alert
      color="yellow"
      mb="md"
      py="xs"
      icon={<CirclePause size={18} />}
      styles={{ wrapper: { alignItems: 'center' } }}
    >
      <Group justify="space-between">
        <Text size="sm" fw={600}>
          {waitOf(run) ?? 'Waits'}
          {resumesAt && !needsPerson && (
            <>
              , <Time at={resumesAt} />
            </>
          )}
        </Text>
        {needsPerson && (
          <Button component={Link} to={`/inbox/${needsPerson.id}`} size="xs" variant="default">
            Open the request
          </Button>
        )}
      </Group>
    </Alert>
  );
}

function markOf({ status, counts, totals, endedAt, activeMs, waitedMs }: Step): Mark {
  const tally = (total: number, unit: string, failed = 0): Mark => ({
    status,
    note: failed ? `${number(failed)} of ${number(total)} failed` : count(total, unit),
  });
  if (totals?.items !== undefined) return tally(totals.items, 'item', totals.failedItems);
  if (totals) return tally(totals.runs - totals.skipped, 'time', totals.failed);
  if (counts)
    return counts.passes === undefined ? tally(counts.items, 'item', counts.failed) : tally(counts.passes, 'time');
  return { status, note: endedAt && status !== 'skipped' ? duration(activeMs + waitedMs) : undefined };
}

/** Where the run failed, else where it is, else its result. */
function mostTelling({ nodes, path, status }: RunRecord): string {
  const open = nodes.filter((step) => ['waiting', 'running', 'stopped'].includes(step.status));
  const current = open.find(({ nodeId }) => !open.some(({ parent }) => parent === nodeId));
  const failed = nodes.findLast((step) => step.status === 'failed');
  const { params } = nodes.find(({ nodeId }) => nodeId === path.stoppedAt)?.failure ?? {};
  const stoppedAt = params?.path ? (params.node as string) : path.stoppedAt;
  return status === 'success' ? END : (stoppedAt ?? (current ?? failed)?.nodeId ?? START);
}

function Steps({ record, graph }: { record: RunRecord; graph: Graph }): ReactNode {
  const [asked] = useUrlState('step');
  const setParameters = useSetParameters();
  const marks = useMemo(() => new Map(record.nodes.map((step) => [step.nodeId, markOf(step)])), [record]);
  const selected = asked !== undefined && marks.has(asked) ? asked : mostTelling(record);
  const step = record.nodes.find(({ nodeId }) => nodeId === selected);
  const select = (id: string): void => setParameters({ step: id, in: null, item: null, pass: null });
  const files = useRunFiles(record);
  const requests = useRunRequests(record.runId);
  const decisions = <Decisions pages={requests} nodeId={selected === END ? undefined : selected} />;
  const aside = step && <StepPanel key={selected} record={record} step={step} decisions={decisions} />;
  return (
    <UrlTabs
      tabs={[
        {
          id: 'graph',
          label: 'Graph',
          content: (
            <Panes aside={aside}>
              <GraphView graph={graph} marks={marks} selected={selected} onSelect={select} />
            </Panes>
          ),
        },
        {
          id: 'timeline',
          label: 'Timeline',
          content: (
            <Panes aside={aside}>
              <Timeline record={record} />
            </Panes>
          ),
        },
        ...(files.data?.length
          ? [{ id: 'files', label: 'Files', content: <RunFiles runId={record.runId} pages={files} /> }]
          : []),
      ]}
    />
  );
}

export default function RunScreen(): ReactNode {
  const { runId = '' } = useParams();
  const [run, record, graph] = [useRun(runId), useRecord(runId), useRunGraph(runId)];
  return (
    <>
      {run.isLoadingError && <PageHeader title="Run" crumbs={CRUMBS} />}
      <QueryState query={run}>
        {(known) => (
          <>
            <Header run={known} record={record.data} />
            <RunLabels run={known} />
            <Replays run={known} />
            <Banner run={known} />
            <QueryState query={record}>
              {(steps) => (
                <QueryState query={graph}>{(shape) => <Steps key={runId} record={steps} graph={shape} />}</QueryState>
              )}
            </QueryState>
          </>
        )}
      </QueryState>
    </>
  );
}
