import type { ReactNode } from 'react';
import { api, http } from '../../../api/client';
import { ConfirmButton } from '../../../ui/dialog-button';
import { Form, useApiForm } from '../../../ui/form';
import { SecretInput } from '../../../ui/secret-input';
import { Section } from '../../../ui/section';
import { toast } from '../../../ui/use-action';

export function ModerationKey(): ReactNode {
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
