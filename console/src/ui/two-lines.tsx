import { Text } from '@mantine/core';
import type { ReactNode } from 'react';

/** A table cell: a name, and a quieter line below it. */
export function TwoLines({ title, children }: { title: string; children?: ReactNode }): ReactNode {
  return (
    <>
      <Text inherit fw={550} truncate title={title}>
        {title}
      </Text>
      {children && (
        <Text size="xs" c="dimmed" fw={400} truncate>
          {children}
        </Text>
      )}
    </>
  );
}
