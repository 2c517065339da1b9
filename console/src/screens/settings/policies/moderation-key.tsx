import type { ReactNode } from 'react';
import { api, http } from '../../../api/client';
import { ConfirmButton } from '../../../ui/dialog-button';
import { Form, useApiForm } from '../../../ui/form';
import { SecretInput } from '../../../ui/secret-input';
import { Section } from '../../../ui/section';
import { toast } from '../../../ui/use-action';
import { useResources } from '../changes/settings';

interface Endpoint {
  url: string;
  envName?: string;
}

function describe(endpoint: Endpoint | undefined, origin: string | null | undefined): string {
  if (!endpoint) return 'Save the endpoint first, then enter its key here.';
  if (endpoint.envName) return `It is read from ${endpoint.envName} in the server's environment.`;
  return origin
    ? `A key is stored, and goes only to ${origin}.`
    : `None is stored. It would go only to ${endpoint.url}.`;
}

export function ModerationKey(): ReactNode {
  const endpoint = useResources('governance', 'moderation_provider').data?.[0]?.config.endpoint as Endpoint | undefined;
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
    <Section title="Moderation key" description={describe(endpoint, origin)} actions={remove}>
      {endpoint && !endpoint.envName && (
        <Form form={form} submitLabel="Store the key">
          <SecretInput label={origin ? 'New key' : 'Key'} required {...form.getInputProps('key')} />
        </Form>
      )}
    </Section>
  );
}
