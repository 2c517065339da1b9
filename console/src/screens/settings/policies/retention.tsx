import { Alert, Button, Group, Stack, Text, TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import { api, type Got, http } from '../../../api/client';
import { DialogButton } from '../../../ui/dialog-button';
import { Form, useApiForm } from '../../../ui/form';
import { count } from '../../../ui/format';
import { QueryState } from '../../../ui/query-state';
import { readOptionalInteger } from '../../../ui/read-number';
import { Section } from '../../../ui/section';
import { Time } from '../../../ui/time';
import { useAction } from '../../../ui/use-action';

const SUBJECTS = {
  runs: 'Finished runs',
  versions: 'Old versions',
  audit: 'Audit events',
  conversations: 'Idle conversations',
  memory: "Agents' memory",
  usage: 'Model usage',
};

interface Props {
  subject: keyof typeof SUBJECTS;
  retention: Got<'/api/v1/retention'>;
}

function PeriodForm({ subject, retention, close }: Props & { close: () => void }): ReactNode {
  const { pending } = retention[subject];
  const form = useApiForm({
    initialValues: { days: String((pending ?? retention[subject]).days ?? '') },
    submit: async (values): Promise<void> => {
      // Any other period replaces a pending one, which someone else may have set meanwhile.
      if (!form.isDirty()) return;
      const days = readOptionalInteger('days', values.days);
      await http.PUT('/api/v1/retention/{subject}', { params: { path: { subject } }, body: { days } });
    },
    onDone: close,
  });
  return (
    <Form form={form} submitLabel="Save the period" onCancel={close}>
      <TextInput
        label="Days to keep"
        description={`Empty keeps everything.${pending ? ' Another period replaces the one that is waiting.' : ''}`}
        inputMode="numeric"
        data-autofocus
        {...form.getInputProps('days')}
      />
      <Text size="sm">
        What is older is deleted for good. A shorter period waits {count(retention.delayDays, 'day')} before it is in
        force, and can be withdrawn until then.
      </Text>
    </Form>
  );
}

function Period({ subject, retention }: Props): ReactNode {
  const { days, pending } = retention[subject];
  const withdraw = useAction(
    () => http.DELETE('/api/v1/retention/{subject}/pending', { params: { path: { subject } } }),
    'Withdrawn.',
  );
  const change = (
    <DialogButton label="Change" title={SUBJECTS[subject]} variant="default">
      {(close) => <PeriodForm {...{ subject, retention, close }} />}
    </DialogButton>
  );
  return (
    <Section
      title={SUBJECTS[subject]}
      description={days === null ? 'Kept for good.' : `Kept for ${count(days, 'day')}.`}
      actions={change}
    >
      {pending && (
        <Alert color="yellow">
          <Group justify="space-between">
            <Text size="sm">
              A period of {count(pending.days, 'day')} comes into force <Time at={pending.effectiveAt} />.
            </Text>
            <Button size="xs" variant="default" loading={withdraw.pending} onClick={() => withdraw.run()}>
              Withdraw
            </Button>
          </Group>
        </Alert>
      )}
    </Section>
  );
}

export function Retention(): ReactNode {
  const subjects = Object.keys(SUBJECTS) as Props['subject'][];
  return (
    <QueryState query={api.useQuery('get', '/api/v1/retention')}>
      {(retention) => (
        <Stack maw={760}>
          {subjects.map((subject) => (
            <Period key={subject} {...{ subject, retention }} />
          ))}
        </Stack>
      )}
    </QueryState>
  );
}
