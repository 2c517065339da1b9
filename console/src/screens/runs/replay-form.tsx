import { Alert, Checkbox, NativeSelect, Radio, SimpleGrid, Stack } from '@mantine/core';
import { useQuery, type UseQueryResult } from '@tanstack/react-query';
import { type ReactNode, useEffect } from 'react';
import { useNavigate } from 'react-router';
import { api, dataOf, http } from '../../api/client';
import type { ReplayPlan, RunRecord } from '../../api/engine-types';
import { hintForPerson } from '../../api/hints';
import { useViewer } from '../../shell/session';
import { Form, useApiForm } from '../../ui/form';
import { count } from '../../ui/format';
import { JsonField, readJsonField } from '../../ui/json-field';
import { ProblemAlert } from '../../ui/problem-alert';
import { QueryState } from '../../ui/query-state';
import { isOver, type Run } from './run-facts';

interface Props {
  run: Run;
  record: RunRecord;
  close: () => void;
}

interface Choice {
  kind: 'failed' | 'again' | 'edited' | 'from';
  from?: string;
  version: 'same' | 'deployed' | 'latest';
  mode: Run['mode'];
}

interface Plan extends ReplayPlan {
  mode: Run['mode'];
  deployed: boolean;
  needsConfirm: boolean;
  replayedBy?: Pick<Run, 'status'>[];
  refusal?: { code: string; message: string; hint?: string };
}

function replay(runId: string, body: Choice & { input?: unknown; confirm?: boolean; dryRun?: true }): Promise<object> {
  return dataOf(http.POST('/api/v1/runs/{runId}/replay', { params: { path: { runId } }, body }));
}

function usePlan(runId: string, choice: Choice): UseQueryResult<Plan> {
  const asked: Choice = { ...choice, kind: choice.kind === 'edited' ? 'again' : choice.kind };
  return useQuery({
    queryKey: ['plan', runId, asked],
    queryFn: async () => ((await replay(runId, { ...asked, dryRun: true })) as { plan: Plan }).plan,
    // The plan knows only the input that is being replaced.
    select: (plan) => (choice.kind === 'edited' ? { ...plan, refusal: undefined } : plan),
    // A plan from before the last replay would promise too much.
    gcTime: 0,
  });
}

/** What the replay would do, so that nobody repeats a write by surprise. */
function PlanView({ plan }: { plan: Plan }): ReactNode {
  const { refusal, reuse, rerun, writesAgain, deployed, mode, replayedBy = [], repeats = [] } = plan;
  if (refusal) return <ProblemAlert message={refusal.message} hint={hintForPerson(refusal.code, refusal.hint)} />;
  const kept = rerun.flatMap(({ nodeId, items, kept }) =>
    kept
      ? [
          ` ${nodeId} keeps ${items === undefined ? count(kept, 'finished call') : `${kept} of ${count(items, 'item')}`}.`,
        ]
      : [],
  );
  const steps = `${count(rerun.length, 'step')} to run, ${reuse.length} reused.${kept.join('')}`;
  if (mode === 'mock') return <Alert color="gray">{steps} A mock run sends nothing.</Alert>;
  if (!deployed)
    return <Alert color="yellow">A live replay needs the deployed version. Choose that one, or a mock run.</Alert>;
  const warnings = [
    writesAgain > 0 && `It may send ${count(writesAgain, 'write')} again.`,
    repeats.length > 0 && `Those of ${repeats.map(({ nodeId }) => nodeId).join(', ')} could take effect twice.`,
    replayedBy.some((other) => !isOver(other)) && 'An earlier replay is still going, and may send the same writes.',
  ].filter(Boolean);
  return (
    <Alert color={warnings.length > 0 ? 'yellow' : 'gray'}>
      {steps} {warnings.join(' ') || 'It repeats no write.'}
    </Alert>
  );
}

function Fields({ run, record, close, input }: Props & { input: unknown }): ReactNode {
  const navigate = useNavigate();
  const mayRunLive = useViewer().may('developer');
  const steps = record.nodes.slice(1, -1).flatMap(({ nodeId, parent }) => (parent ? [] : nodeId));
  const { stoppedAt } = record.path;
  const isLive = mayRunLive && run.mode === 'live';
  const first: Choice = {
    kind: run.status === 'success' ? 'again' : 'failed',
    from: stoppedAt ?? steps[0],
    version: isLive ? 'deployed' : 'same',
    mode: isLive ? 'live' : 'mock',
  };
  const choiceOf = ({ kind, from, version, mode }: Choice): Choice => ({
    kind,
    version,
    mode,
    from: kind === 'from' ? from : undefined,
  });
  const form = useApiForm({
    initialValues: { ...first, confirm: false, input: JSON.stringify(input ?? {}, null, 2) },
    submit: async (values) =>
      replay(run.id, {
        ...choiceOf(values),
        confirm: values.confirm,
        input: values.kind === 'edited' ? readJsonField('input', values.input) : undefined,
      }),
    onDone: (started) => {
      close();
      void navigate(`/runs/${(started as { runId: string }).runId}`);
    },
  });
  const { kind } = form.values;
  const plan = usePlan(run.id, choiceOf(form.values));
  const isUnconfirmed = form.refusal?.code === 'REPLAY_CONFIRM_REQUIRED';
  const { refetch } = plan;
  // Someone else's replay may have begun since the plan was read.
  useEffect(() => void (isUnconfirmed && refetch()), [isUnconfirmed, refetch]);
  return (
    <Form
      form={{ ...form, refusal: isUnconfirmed ? undefined : form.refusal }}
      submitLabel="Start the replay"
      onCancel={close}
    >
      <Radio.Group aria-label="What to run" {...form.getInputProps('kind')}>
        <Stack gap="xs">
          <Radio value="failed" label="What failed, keeping the finished steps and items" />
          <Radio value="again" label="All of it, with the same input" />
          <Radio value="edited" label="All of it, with another input" />
          <Radio value="from" label="From one step, keeping what ran before it" />
        </Stack>
      </Radio.Group>
      {kind === 'edited' && <JsonField label="Input" {...form.getInputProps('input')} />}
      {kind === 'from' && <NativeSelect label="First step to run" data={steps} {...form.getInputProps('from')} />}
      <SimpleGrid cols={{ base: 1, xs: 2 }}>
        <NativeSelect
          label="Version"
          data={[
            { value: 'same', label: `The same (v${run.version})` },
            { value: 'deployed', label: 'The deployed one' },
            { value: 'latest', label: 'The latest' },
          ]}
          {...form.getInputProps('version')}
        />
        <NativeSelect
          label="Mode"
          data={[
            { value: 'live', label: 'Live', disabled: !mayRunLive },
            { value: 'mock', label: 'Mock' },
          ]}
          {...form.getInputProps('mode')}
        />
      </SimpleGrid>
      <QueryState query={plan}>{(known) => <PlanView plan={known} />}</QueryState>
      {plan.data?.needsConfirm && (
        <Checkbox
          label={
            plan.data.replayedBy
              ? 'This run was replayed live before. Replay it once more.'
              : 'Send these writes again.'
          }
          {...form.getInputProps('confirm', { type: 'checkbox' })}
          error={isUnconfirmed && 'Tick this to go ahead.'}
        />
      )}
    </Form>
  );
}

export default function ReplayForm(props: Props): ReactNode {
  const query = api.useQuery(
    'get',
    '/api/v1/runs/{runId}',
    { params: { path: { runId: props.run.id }, query: { fields: ['input'] } } },
    { staleTime: 'static' },
  );
  return <QueryState query={query}>{({ input }) => <Fields {...props} input={input} />}</QueryState>;
}
