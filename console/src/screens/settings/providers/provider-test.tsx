import { Alert, Autocomplete, Select, Text } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { api, http, type Posted } from '../../../api/client';
import { hintForPerson } from '../../../api/hints';
import { Form, useApiForm } from '../../../ui/form';
import type { Provider } from './provider';

type Outcome = Posted<'/api/v1/providers/{provider}/test'>;

/** One small call, and the provider's own words if it fails. */
export function ProviderTest({ provider, close }: { provider: Provider; close: () => void }): ReactNode {
  const { config, credentials } = provider;
  const [outcome, setOutcome] = useState<Outcome>();
  const models = api.useQuery('get', '/api/v1/models', { params: { query: { nodeType: 'llm' } } }).data?.models ?? [];
  const form = useApiForm({
    initialValues: { model: '', credential: credentials.find((key) => key.config.isDefault)?.config.name },
    submit: async ({ model, credential }): Promise<void> => {
      setOutcome(undefined);
      const { data } = await http.POST('/api/v1/providers/{provider}/test', {
        params: { path: { provider: config.name } },
        body: { model: model.trim() || undefined, credential },
      });
      setOutcome(data);
    },
  });
  return (
    <Form form={form} submitLabel="Make the call" onCancel={close}>
      {credentials.length > 1 && (
        <Select
          label="Key"
          data={credentials.map((key) => key.config.name)}
          allowDeselect={false}
          {...form.getInputProps('credential')}
        />
      )}
      <Autocomplete
        label="Model"
        description="Empty tries one that it lists. The call costs a few tokens."
        data={models.filter(({ providerSlug }) => providerSlug === config.name).map(({ id }) => id)}
        limit={50}
        {...form.getInputProps('model')}
      />
      {outcome?.ok && (
        <Alert color="green">
          {outcome.model} answered in {outcome.ms} ms.
        </Alert>
      )}
      {outcome?.error && (
        <Alert color="red" title={outcome.model && `The call to ${outcome.model} failed`}>
          <Text size="sm">{outcome.error.message}</Text>
          <Text size="sm">{hintForPerson(undefined, outcome.error.hint)}</Text>
        </Alert>
      )}
    </Form>
  );
}
