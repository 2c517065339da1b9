import { Code, Paper, Stack } from '@mantine/core';
import { Compass } from 'lucide-react';
import type { ReactNode } from 'react';
import { useParams } from 'react-router';
import { api, http } from '../../../api/client';
import { ConfirmButton } from '../../../ui/dialog-button';
import { EmptyState } from '../../../ui/empty-state';
import { Form, useApiForm } from '../../../ui/form';
import { PageHeader } from '../../../ui/page-header';
import { QueryState } from '../../../ui/query-state';
import { SecretInput } from '../../../ui/secret-input';
import { Section } from '../../../ui/section';
import { toast } from '../../../ui/use-action';
import { SettingForm } from '../changes/setting-form';
import { policyTitle } from './names';

function ModerationKey(): ReactNode {
  const origin = api.useQuery('get', '/api/v1/moderation-key').data?.origin;
  const form = useApiForm({
    initialValues: { key: '' },
    submit: (body) => http.PUT('/api/v1/moderation-key', { body }),
    onDone: (): void => {
      form.reset();
      toast('The key is stored.');
    },
  });
  const remove = origin && (
    <ConfirmButton
      label="Remove"
      title="Remove the moderation key?"
      danger
      onConfirm={() => http.DELETE('/api/v1/moderation-key')}
    >
      The moderation service can no longer be called with it.
    </ConfirmButton>
  );
  return (
    <Section
      title="Moderation key"
      description={
        origin ? `A key is stored, and goes only to ${origin}.` : 'Save the endpoint first, then enter its key.'
      }
      actions={remove}
    >
      <Form form={form} submitLabel="Store the key">
        <SecretInput label="Key" required {...form.getInputProps('key')} />
      </Form>
    </Section>
  );
}

export default function PolicyScreen(): ReactNode {
  const { key = '' } = useParams();
  const list = api.useQuery('get', '/api/v1/settings/policies');
  const policy = list.data?.policies.find((each) => each.key === key);
  return (
    <Stack maw={760} gap={0}>
      <PageHeader
        title={policyTitle(key)}
        badges={<Code>{key}</Code>}
        description={policy?.description}
        crumbs={[{ label: 'Policies', to: '/settings/policies' }]}
      />
      <QueryState query={list}>
        {() =>
          policy ? (
            <Stack>
              <Paper withBorder p="lg">
                <SettingForm key={key} kind="governance" id={key} schema={policy.schema} defaults={policy.defaults} />
              </Paper>
              {key === 'moderation_provider' && <ModerationKey />}
            </Stack>
          ) : (
            <EmptyState icon={Compass} title="There is no such policy">
              Choose one from the list of policies.
            </EmptyState>
          )
        }
      </QueryState>
    </Stack>
  );
}
