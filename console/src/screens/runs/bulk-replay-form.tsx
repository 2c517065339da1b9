import { Alert, Checkbox, List, Text } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { dataOf, http, type Posted } from '../../api/client';
import { Form, useApiForm } from '../../ui/form';
import { count } from '../../ui/format';
import { QueryState } from '../../ui/query-state';
import { Part } from '../../ui/section';
import { toast } from '../../ui/use-action';
import { inWords, warnOfRefused } from './refused-runs';

type Answer = Posted<'/api/v1/runs/replay'>;
type Plan = Extract<Answer, { plan: unknown }>['plan'];
type Started = Exclude<Answer, { plan: unknown }>;

interface Props {
  runIds: string[];
  close: () => void;
  onDone?: () => void;
}

const EFFECTS: Partial<Record<string, string>> = { write: 'writes', llm: 'calls a model', agent: 'runs an agent' };

function replay(runIds: string[], rest: { dryRun?: true; confirm?: boolean }): Promise<Answer> {
  return dataOf(http.POST('/api/v1/runs/replay', { body: { runIds, kind: 'failed', version: 'deployed', ...rest } }));
}

function PlanView({ plan: { runs, rerun, writesAgain, repeats, refused } }: { plan: Plan }): ReactNode {
  const twice = repeats.map(({ name, nodeId, writes }) => `${count(writes, 'write')} of ${nodeId || name}`).join(', ');
  return (
    <>
      {runs > 0 && (
        <>
          <Text size="sm">
            {count(runs, 'run')} will go on with the deployed version. Finished steps and items are kept.
          </Text>
          <Part title="What runs">
            <List size="sm" style={{ overflowWrap: 'anywhere' }}>
              {rerun.map(({ name, version, nodeId, effect, runs: some }) => (
                <List.Item key={`${name} ${version} ${nodeId}`}>
                  <b>{nodeId}</b> of {name} v{version}, in {count(some, 'run')}
                  {EFFECTS[effect] && `: it ${EFFECTS[effect]}`}
                </List.Item>
              ))}
            </List>
          </Part>
          <Alert color={writesAgain > 0 ? 'yellow' : 'gray'}>
            {writesAgain > 0
              ? `${count(writesAgain, 'write')} that arrived, or may have, could be sent again.`
              : 'No write that arrived is sent again.'}
            {twice && ` ${twice} could take effect twice.`}
          </Alert>
        </>
      )}
      {refused.map((some) => (
        <Alert key={some.code + some.error} color="gray">
          {inWords(some)}
        </Alert>
      ))}
    </>
  );
}

function Fields({ runIds, plan, close, onDone }: Props & { plan: Plan }): ReactNode {
  const { runs, runIdsToConfirm, refused } = plan;
  // Only what the plan covered is started.
  const leftOut = new Set(refused.flatMap((some) => some.runIds));
  const planned = runIds.filter((id) => !leftOut.has(id));
  const form = useApiForm({
    initialValues: { confirm: false },
    submit: async ({ confirm }) => (await replay(planned, { confirm })) as Started,
    onDone: (started) => {
      if (started.replays.length > 0) toast(`Started ${count(started.replays.length, 'replay')}.`);
      warnOfRefused(started.refused);
      close();
      onDone?.();
    },
  });
  if (runs === 0) return <PlanView plan={plan} />;
  const starting = form.values.confirm ? runs : runs - runIdsToConfirm.length;
  return (
    <Form form={form} submitLabel={`Start ${count(starting, 'replay')}`} onCancel={close}>
      <PlanView plan={plan} />
      {runIdsToConfirm.length > 0 && (
        <Checkbox
          label={`Also replay the ${count(runIdsToConfirm.length, 'run')} whose writes could take effect twice.`}
          required={starting === 0}
          {...form.getInputProps('confirm', { type: 'checkbox' })}
        />
      )}
    </Form>
  );
}

export default function BulkReplayForm(props: Props): ReactNode {
  // Runs that fail while the dialog is open are not in the plan that was read.
  const [runIds] = useState(props.runIds);
  const query = useQuery({
    queryKey: ['plan', runIds],
    queryFn: async () => ((await replay(runIds, { dryRun: true })) as { plan: Plan }).plan,
    staleTime: 'static',
    gcTime: 0,
  });
  return <QueryState query={query}>{(plan) => <Fields {...props} runIds={runIds} plan={plan} />}</QueryState>;
}
