import { Alert, Text } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { useNavigate } from 'react-router';
import { Refusal } from '../../../api/refusal';
import { Form, useApiForm } from '../../../ui/form';
import { discardUnsaved } from '../../../ui/unsaved';

interface Props {
  submitLabel: string;
  /** What will happen. */
  children: ReactNode;
  remove: (force: 'true' | undefined) => Promise<unknown>;
  listPath: string;
  close: () => void;
}

/** Asks again if deployed automations use the server or the API. */
export function Removal({ submitLabel, children, remove, listPath, close }: Props): ReactNode {
  const navigate = useNavigate();
  const [inUse, setInUse] = useState<Refusal>();
  const form = useApiForm({
    initialValues: {},
    submit: async () => {
      try {
        await remove(inUse && 'true');
        discardUnsaved();
        await navigate(listPath);
      } catch (error) {
        if (inUse || !Refusal.from(error).code.endsWith('_IN_USE')) throw error;
        setInUse(Refusal.from(error));
      }
    },
  });
  return (
    <Form form={form} submitLabel={inUse ? 'Remove it anyway' : submitLabel} onCancel={close} danger>
      <Text size="sm">{children}</Text>
      {inUse && <Alert color="yellow">{inUse.message} Their steps will fail without it.</Alert>}
    </Form>
  );
}
