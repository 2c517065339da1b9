import { Radio, type RadioGroupProps, Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import { useViewer } from '../../../shell/session';
import { sentence } from '../../../ui/format';
import { ROLE_MEANINGS } from './roles';

export function RoleField({
  withDisabled,
  ...input
}: Omit<RadioGroupProps, 'children'> & { withDisabled?: boolean }): ReactNode {
  const { may } = useViewer();
  const roles = Object.entries(ROLE_MEANINGS).filter(
    ([role]) => (role !== 'owner' || may('owner')) && (role !== 'disabled' || withDisabled),
  );
  return (
    <Radio.Group label="Role" {...input}>
      <Stack gap="xs" mt={6}>
        {roles.map(([role, meaning]) => (
          <Radio key={role} value={role} label={sentence(role)} description={meaning} />
        ))}
      </Stack>
    </Radio.Group>
  );
}
