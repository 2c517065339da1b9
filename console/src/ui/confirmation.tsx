import { Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Form, useApiForm } from './form';
import { toast } from './use-action';

export interface Question {
  /** What will happen. */
  children: ReactNode;
  confirmLabel?: string;
  onConfirm: () => Promise<unknown>;
  /** The notice on success. */
  done?: string;
  danger?: boolean;
}

export default function Confirmation({
  children,
  confirmLabel,
  onConfirm,
  done,
  danger,
  close,
}: Question & { confirmLabel: string; close: () => void }): ReactNode {
  const onDone = (): void => {
    close();
    if (done) toast(done);
  };
  const form = useApiForm({ initialValues: {}, submit: onConfirm, onDone });
  return (
    <Form form={form} submitLabel={confirmLabel} onCancel={close} danger={danger}>
      <Text component="div" size="sm">
        {children}
      </Text>
    </Form>
  );
}
