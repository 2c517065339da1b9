import { Group } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Column } from './columns';
import { ConfirmButton } from './dialog-button';

/** The look of a button in a table's row. */
export const IN_ROW = { variant: 'subtle', size: 'compact-sm' } as const;

/** The look of a button on a card. */
export const ON_CARD = { variant: 'default', size: 'xs' } as const;

interface DeleteProps {
  label?: string;
  name: string;
  onConfirm: () => Promise<unknown>;
  /** What will happen. */
  children: ReactNode;
}

/** A row's button that asks before it takes the row away. */
export function DeleteButton({ label = 'Delete', name, ...question }: DeleteProps): ReactNode {
  return <ConfirmButton {...IN_ROW} label={label} title={`${label} ${name}?`} danger {...question} />;
}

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
