import { Badge, Checkbox, Group, TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import { type Got, http } from '../../../api/client';
import { DataTable } from '../../../ui/data-table';
import { DialogButton } from '../../../ui/dialog-button';
import { Form, useApiForm } from '../../../ui/form';
import { actionsColumn, IN_ROW } from '../../../ui/row-actions';
import { SecretInput } from '../../../ui/secret-input';
import { TwoLines } from '../../../ui/two-lines';
import { PlanButton } from '../changes/review';
import { SettingForm } from '../changes/setting-form';
import { Lines } from '../schema-form/scalars';

export type Provider = Got<'/api/v1/providers'>['providers'][number];
type Credential = Provider['credentials'][number];

const ALLOWLIST = { title: 'Allowed models', description: 'Empty allows all.', nullable: true };

export function KeyForm({
  provider: { config, credentials },
  saved,
  close,
}: {
  provider: Provider;
  saved?: Credential['config'];
  close: () => void;
}): ReactNode {
  const form = useApiForm({
    initialValues: {
      name: saved?.name ?? (credentials.length > 0 ? '' : 'main'),
      key: '',
      endpointUrl: saved?.endpointUrl ?? '',
      modelAllowlist: saved?.modelAllowlist ?? null,
      isDefault: saved?.isDefault ?? true,
      isActive: saved?.status !== 'disabled',
    },
    submit: ({ name, key, endpointUrl, isActive, ...rest }) => {
      const provider = config.name;
      const fields = {
        ...rest,
        endpointUrl: endpointUrl || null,
        status: isActive ? ('active' as const) : ('disabled' as const),
      };
      return saved
        ? http.PATCH('/api/v1/providers/{provider}/credentials/{name}', {
            params: { path: { provider, name } },
            body: { ...fields, key: key || undefined },
          })
        : http.POST('/api/v1/providers/{provider}/credentials', {
            params: { path: { provider } },
            body: { ...fields, name, key },
          });
    },
    onDone: close,
  });
  return (
    <Form form={form} submitLabel="Save the key" onCancel={close}>
      {!saved && <TextInput label="Name" required {...form.getInputProps('name')} />}
      <SecretInput
        label="API key"
        placeholder={saved && 'Unchanged'}
        required={!saved}
        data-autofocus
        {...form.getInputProps('key')}
      />
      {config.endpointMode === 'per-credential' && (
        <TextInput label="Endpoint URL" required {...form.getInputProps('endpointUrl')} />
      )}
      <Lines
        schema={ALLOWLIST}
        path={[]}
        value={form.values.modelAllowlist}
        onChange={(models) => form.setFieldValue('modelAllowlist', models as string[] | null)}
      />
      <Checkbox label="Use it for this provider's calls" {...form.getInputProps('isDefault', { type: 'checkbox' })} />
      {saved && <Checkbox label="Active" {...form.getInputProps('isActive', { type: 'checkbox' })} />}
    </Form>
  );
}

export function ProviderKeys({ provider }: { provider: Provider }): ReactNode {
  return (
    <DataTable<Credential>
      label={`Keys of ${provider.config.displayName}`}
      rows={provider.credentials}
      rowKey={({ id }) => id}
      empty={null}
      columns={[
        {
          header: 'Key',
          cell: ({ config }) => <TwoLines title={config.name}>{config.envName ?? 'Entered here'}</TwoLines>,
        },
        {
          header: 'State',
          cell: ({ config, problem }) => (
            <Group gap={6}>
              {config.isDefault && <Badge>Default</Badge>}
              {problem ?? (
                <Badge color={config.status === 'active' ? 'green' : 'gray'}>
                  {config.status === 'active' ? 'Active' : 'Disabled'}
                </Badge>
              )}
            </Group>
          ),
        },
        actionsColumn(160, ({ config }) => {
          const address = {
            kind: 'provider-credential',
            id: `${config.providerSlug}/${encodeURIComponent(config.name)}`,
          } as const;
          return (
            <>
              <DialogButton {...IN_ROW} label="Edit" title={config.name}>
                {(close) =>
                  config.authMethod === 'env' ? (
                    <SettingForm {...address} close={close} />
                  ) : (
                    <KeyForm provider={provider} saved={config} close={close} />
                  )
                }
              </DialogButton>
              <PlanButton
                {...IN_ROW}
                label="Delete"
                title={`Delete ${config.name}?`}
                change={{ ...address, op: 'delete' }}
              />
            </>
          );
        }),
      ]}
    />
  );
}
