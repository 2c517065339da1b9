import { TextInput } from '@mantine/core';
import { LockKeyhole } from 'lucide-react';
import type { ReactNode } from 'react';
import { api, type Got, http } from '../../../api/client';
import { DataTable } from '../../../ui/data-table';
import { DialogButton } from '../../../ui/dialog-button';
import { EmptyState } from '../../../ui/empty-state';
import { Form, useApiForm } from '../../../ui/form';
import { QueryState } from '../../../ui/query-state';
import { actionsColumn, DeleteButton, IN_ROW } from '../../../ui/row-actions';
import { SecretInput } from '../../../ui/secret-input';
import { Section } from '../../../ui/section';
import { Time } from '../../../ui/time';
import { TwoLines } from '../../../ui/two-lines';

type Secret = Got<'/api/v1/agent-secrets'>['secrets'][number];

const ROUTE = '/api/v1/agent-secrets/{name}';

function SecretForm({ saved, close }: { saved?: Secret; close: () => void }): ReactNode {
  const form = useApiForm({
    initialValues: {
      name: saved?.name ?? '',
      description: saved?.description ?? '',
      origin: saved?.origin ?? '',
      value: '',
    },
    submit: ({ name, value, description, origin }) => {
      const fields = {
        description: description === (saved?.description ?? '') ? undefined : description,
        origin: origin || undefined,
      };
      return saved
        ? http.PATCH(ROUTE, { params: { path: { name } }, body: { ...fields, value: value || undefined } })
        : http.POST('/api/v1/agent-secrets', { body: { ...fields, name, value } });
    },
    onDone: close,
  });
  return (
    <Form form={form} submitLabel="Save the secret" onCancel={close}>
      {!saved && (
        <TextInput label="Name" placeholder="CRM_TOKEN" required data-autofocus {...form.getInputProps('name')} />
      )}
      <TextInput
        label="Origin"
        description="The value is released only for requests to it. Another origin needs the value again."
        placeholder="https://api.example.com"
        required
        {...form.getInputProps('origin')}
      />
      <SecretInput
        label="Value"
        placeholder={saved && 'Unchanged'}
        required={!saved}
        {...form.getInputProps('value')}
      />
      <TextInput label="Description" {...form.getInputProps('description')} />
    </Form>
  );
}

export function AgentSecrets(): ReactNode {
  const add = (
    <DialogButton label="Add a secret" title="Add a secret" variant="default">
      {(close) => <SecretForm close={close} />}
    </DialogButton>
  );
  return (
    <Section title="Agent secrets" description="An agent uses one by its name, and never sees its value." actions={add}>
      <QueryState query={api.useQuery('get', '/api/v1/agent-secrets')}>
        {({ secrets }) => (
          <DataTable
            label="Agent secrets"
            rows={secrets}
            rowKey={({ name }) => name}
            empty={
              <EmptyState icon={LockKeyhole} title="No secrets yet">
                Add one, then give it to an agent beside its instructions.
              </EmptyState>
            }
            columns={[
              { header: 'Secret', cell: ({ name, description }) => <TwoLines title={name}>{description}</TwoLines> },
              { header: 'Sent only to', width: 290, cell: ({ origin }) => origin ?? 'Nowhere yet' },
              { header: 'Changed', width: 150, optional: true, cell: ({ updatedAt }) => <Time at={updatedAt} /> },
              actionsColumn<Secret>(160, (saved) => (
                <>
                  <DialogButton {...IN_ROW} label="Edit" title={saved.name}>
                    {(close) => <SecretForm saved={saved} close={close} />}
                  </DialogButton>
                  <DeleteButton
                    name={saved.name}
                    onConfirm={() => http.DELETE(ROUTE, { params: { path: { name: saved.name } } })}
                  >
                    Agents can no longer use it.
                  </DeleteButton>
                </>
              )),
            ]}
          />
        )}
      </QueryState>
    </Section>
  );
}
