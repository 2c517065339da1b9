import { Anchor, Box, Group, Stack, Text, Title } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { callKey } from '../../../../src/engine/execution/journal-entries';
import type { RunNode, RunRecord } from '../../api/engine-types';
import { hintForPerson } from '../../api/hints';
import { END, START, stepName } from '../../graph/model';
import { CodeBlock } from '../../ui/code-block';
import { Facts } from '../../ui/facts';
import { count, duration, number } from '../../ui/format';
import { JsonView } from '../../ui/json-view';
import { ProblemAlert } from '../../ui/problem-alert';
import { QueryState } from '../../ui/query-state';
import { RefusalAlert } from '../../ui/refusal-alert';
import { Part } from '../../ui/section';
import { useRestart } from '../../ui/use-url-state';
import { DecisionView, ExplanationView } from './explanation';
import { pathOf } from './run-facts';
import { useStep } from './run-queries';
import { STEP_STATUSES, StatusBadge } from './status';
import { FailedItems, InnerSteps, type Open, selectionOf } from './step-lists';
import { usePlace, usePosition } from './step-pickers';

export type Step = RunRecord['nodes'][number];

const SHOWN_PASSES = 3;
const NOT_RUN = {
  run_failed: 'The run failed before this step.',
  run_stopped: 'The run was stopped before this step.',
  block_ended: 'Its block never came to this step.',
};

function Value({ title, value }: { title: string; value: RunNode['input'] }): ReactNode {
  if (!value) return null;
  return (
    <Part title={title}>
      <JsonView label={title.toLowerCase()} value={value.value} maxHeight={360} />
      {value.redacted && (
        <Text size="xs" c="dimmed">
          Hidden, since it looks like a secret: {value.redacted.join(', ')}
        </Text>
      )}
    </Part>
  );
}

function Details({ node, open }: { node: RunNode; open: Open }): ReactNode {
  const { failure, notRun, attempts, meta, nodeId, parent } = node;
  const earlier = node.decisions.filter(({ kind }) => kind === 'repeatUntil').slice(0, -SHOWN_PASSES);
  const decisions = node.decisions.filter((decision) => !earlier.includes(decision));
  const { childRunId, ...facts } = meta;
  return (
    <>
      {failure && (
        <ProblemAlert
          message={failure.message}
          hint={hintForPerson(failure.reason, failure.hint)}
          code={failure.reason}
          pointer={failure.at?.pointer}
        />
      )}
      {failure?.explanation?.length ? (
        <Part title="What it read">
          <ExplanationView parts={failure.explanation} />
        </Part>
      ) : null}
      <FailedItems node={node} open={open} />
      {notRun && (
        <Text size="sm" c="dimmed">
          {NOT_RUN[notRun.reason]}
        </Text>
      )}
      {node.status === 'pending' && (
        <Text size="sm" c="dimmed">
          The run has not reached this step yet.
        </Text>
      )}
      {decisions.length > 0 && (
        <Part title="Why">
          {decisions.map((decision, index) => (
            <DecisionView key={index} decision={decision} isInBlock={parent !== undefined} />
          ))}
        </Part>
      )}
      {typeof childRunId === 'string' && (
        <Anchor component={Link} to={`/runs/${childRunId}`} size="sm">
          Open the child run
        </Anchor>
      )}
      <Value title="Input" value={node.input} />
      <Value title={nodeId === START || nodeId === END ? 'Value' : 'Output'} value={node.output} />
      {node.log && (
        <Part title="Log">
          <CodeBlock label="log" text={node.log.join('\n')} maxHeight={240} />
        </Part>
      )}
      {attempts.length > 1 && (
        <Part title="Tries">
          <JsonView label="tries" value={attempts} maxHeight={240} />
        </Part>
      )}
      {Object.keys(facts).length > 0 && (
        <Part title="About the call">
          <JsonView label="facts about the call" value={facts} maxHeight={240} />
        </Part>
      )}
    </>
  );
}

interface Props {
  record: RunRecord;
  step: Step;
  /** What people decided of it. */
  decisions: ReactNode;
}

function tally(ok: number, total: number, failed: number, skipped = 0): string {
  const others = Object.entries({ failed, skipped }).flatMap(([word, some]) => (some ? `${number(some)} ${word}` : []));
  return [`${number(ok)} of ${number(total)} done`, ...others].join(', ');
}

function Panel({ record: { runId, nodes }, step, decisions, open }: Props & { open: Open }): ReactNode {
  const { nodeId, type, totals } = step;
  const progress = [step.status, step.counts, step.attempt, totals];
  const [place, placePicker] = usePlace(step.in);
  const whole = useStep(runId, pathOf(nodeId, place), {}, progress);
  const { status, counts, endedAt, activeMs, waitedMs, attempt, in: shownAt } = (place && whole.data) || step;
  const loops = counts && (counts.passes === undefined || counts.items > 1);
  const [item, itemPicker] = usePosition('item', loops ? counts.items : undefined);
  const [pass, passPicker] = usePosition('pass', counts?.passes);
  const isOne = item !== undefined || pass !== undefined;
  const query = useStep(runId, pathOf(nodeId, place ?? (isOne ? shownAt : undefined)), { item, pass }, progress);
  const isTerminal = nodeId === START || nodeId === END;
  const shownStatus = isOne ? !query.isPlaceholderData && query.data?.status : status;
  return (
    <Stack>
      <Group justify="space-between" wrap="nowrap" align="flex-start">
        <Box miw={0}>
          <Title order={2}>{stepName(nodeId)}</Title>
          <Text size="sm" c="dimmed">
            {isTerminal ? 'Of the whole run' : type}
            {step.parent && ` · in ${step.parent}`}
            {item !== undefined && ` · item ${item}`}
            {pass !== undefined && ` · pass ${pass}`}
          </Text>
        </Box>
        {shownStatus && <StatusBadge look={STEP_STATUSES[shownStatus]} />}
      </Group>
      {totals && (
        <Facts
          facts={{
            'In all': tally(totals.ok, totals.runs, totals.failed, totals.skipped),
            'Items in all':
              totals.items !== undefined && `${number(totals.items)}, ${number(totals.failedItems ?? 0)} failed`,
          }}
        />
      )}
      {placePicker}
      <Facts
        facts={{
          Took: !isTerminal && endedAt !== undefined && status !== 'skipped' && duration(activeMs),
          Waited: waitedMs > 0 && duration(waitedMs),
          Tries: attempt > 1 && attempt,
          Items: loops && tally(counts.ok, counts.items, counts.failed),
          Repeated: counts?.passes !== undefined && count(counts.passes, 'time'),
        }}
      />
      {counts && (
        <Group grow>
          {itemPicker}
          {passPicker}
        </Group>
      )}
      {decisions}
      <InnerSteps
        steps={nodes.filter(({ parent }) => parent === nodeId)}
        place={isOne || place ? callKey(pathOf(nodeId, shownAt), { item, pass }) : undefined}
        open={open}
      />
      {query.error ? (
        <RefusalAlert error={query.error} onRetry={query.refetch} />
      ) : (
        <QueryState query={query}>{(node) => <Details node={node} open={open} />}</QueryState>
      )}
    </Stack>
  );
}

export function StepPanel(props: Props): ReactNode {
  const [visit, restartWith] = useRestart();
  return <Panel key={visit} {...props} open={(path) => restartWith(selectionOf(path))} />;
}
