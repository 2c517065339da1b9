import { TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import { Form, useApiForm } from './form';

interface Props {
  name?: string;
  submitLabel: string;
  save: (body: { name: string }) => Promise<unknown>;
  close: () => void;
}

/** A dialog's form for what has only a name. */
export function NameForm({ name = '', submitLabel, save, close }: Props): ReactNode {
  const form = useApiForm({ initialValues: { name }, submit: save, onDone: close });
  return (
    <Form form={form} submitLabel={submitLabel} onCancel={close}>
      <TextInput label="Name" required data-autofocus {...form.getInputProps('name')} />
    </Form>
  );
}
