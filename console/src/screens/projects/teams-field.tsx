import { Checkbox, Group } from '@mantine/core';
import type { ReactNode } from 'react';
import { useTeams } from '../../api/use-people';

export function TeamsField({
  value,
  onChange,
  disabled,
}: {
  value: string[];
  onChange: (ids: string[]) => void;
  disabled?: boolean;
}): ReactNode {
  const teams = useTeams().data ?? [];
  if (teams.length === 0) return null;
  return (
    <Checkbox.Group
      label="Teams"
      description="Only their members and admins see the project. With none, every member does."
      value={value}
      onChange={onChange}
    >
      <Group mt={8}>
        {teams.map(({ id, name }) => (
          <Checkbox key={id} value={id} label={name} disabled={disabled} />
        ))}
      </Group>
    </Checkbox.Group>
  );
}
