import { Checkbox, TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import { http } from '../../../api/client';
import { Form, useApiForm } from '../../../ui/form';
import { SecretInput } from '../../../ui/secret-input';
import { Lines } from '../schema-form/scalars';
import type { Credential, Provider } from './provider';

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
