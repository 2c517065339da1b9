import { TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import { Form, useApiForm } from './form';

interface Props<Saved> {
  name?: string;
  submitLabel: string;
  save: (body: { name: string }) => Promise<Saved>;
  /** In place of closing. */
  onDone?: (saved: Saved) => void;
  close: () => void;
}

/** A dialog's form for what has only a name. */
export function NameForm<Saved>({ name = '', submitLabel, save, close, onDone = close }: Props<Saved>): ReactNode {
  const form = useApiForm({ initialValues: { name }, submit: save, onDone });
  return (
    <Form form={form} submitLabel={submitLabel} onCancel={close}>
      <TextInput label="Name" required data-autofocus {...form.getInputProps('name')} />
    </Form>
  );
}
