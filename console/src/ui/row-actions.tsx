import { Group } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Column } from './data-table';

/** The look of a button in a table's row. */
export const IN_ROW = { variant: 'subtle', size: 'compact-sm' } as const;

/** A table's last column, which holds each row's buttons. */
export function actionsColumn<Row>(width: number, buttons: (row: Row) => ReactNode): Column<Row> {
  return {
    header: 'Actions',
    width,
    align: 'right',
    cell: (row) => (
      <Group gap={4} justify="flex-end" wrap="nowrap">
        {buttons(row)}
      </Group>
    ),
  };
}
