import { Anchor, Paper, Table } from '@mantine/core';
import { useViewportSize } from '@mantine/hooks';
import { useWindowVirtualizer } from '@tanstack/react-virtual';
import { type MouseEvent, type ReactNode, useEffect, useState } from 'react';
import { Link, useNavigate } from 'react-router';
import type { Pages } from '../api/use-pages';
import { type Column, fitColumns } from './columns';
import { LoadMore } from './load-more';
import { QueryState } from './query-state';
import classes from './ui.module.css';

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rowKey: (row: Row) => string | number;
  /** Makes the first cell a link, and the whole row follow it. */
  href?: (row: Row) => string;
  empty: ReactNode;
}

const ROW_HEIGHT = 44;
const OVERSCAN = 10;

function Cell<Row>({
  column: { header, cell, around, align },
  row,
  to,
}: {
  column: Column<Row>;
  row: Row;
  to?: string;
}): ReactNode {
  const content = cell(row);
  const linked = to ? (
    <Anchor component={Link} to={to} inherit c="inherit" fw={550} underline="never">
      {content}
    </Anchor>
  ) : (
    content
  );
  return (
    <Table.Td data-align={align} data-header={header} title={typeof content === 'string' ? content : undefined}>
      {around ? around(linked, row) : linked}
    </Table.Td>
  );
}

/** A table that scrolls with the page and draws only the rows in view. Without room, it stacks each row's cells. */
export function DataTable<Row>(props: Props<Row> & { rows: readonly Row[]; onEnd?: () => void }): ReactNode {
  const { label, rows, rowKey, href, empty, onEnd } = props;
  const navigate = useNavigate();
  const [frame, setFrame] = useState<HTMLElement | null>(null);
  const { width: viewportWidth } = useViewportSize();
  const fitting = fitColumns(props.columns, frame?.clientWidth ?? viewportWidth);
  const columns = fitting ?? props.columns;
  const [body, setBody] = useState<HTMLElement | null>(null);
  const top = body ? Math.round(body.getBoundingClientRect().top + scrollY) : 0;
  const virtualizer = useWindowVirtualizer({
    count: rows.length,
    estimateSize: () => ROW_HEIGHT,
    // A dialog scrolls by itself, which the window does not tell.
    overscan: frame?.closest('[role=dialog]') ? rows.length : OVERSCAN,
    scrollMargin: top,
    useFlushSync: false,
  });
  const drawn = virtualizer.getVirtualItems();
  const isAtEnd = drawn.at(-1)?.index === rows.length - 1;
  useEffect(() => {
    if (isAtEnd) onEnd?.();
  }, [isAtEnd, onEnd]);
  if (rows.length === 0) return empty;

  const above = (drawn[0]?.start ?? top) - top;
  const below = virtualizer.getTotalSize() - ((drawn.at(-1)?.end ?? top) - top);
  const follow = (event: MouseEvent, row: Row): void => {
    const target = event.target as Element;
    const isOwnClick = event.currentTarget.contains(target) && !target.closest('a, button, input, label, select');
    if (href && isOwnClick && !getSelection()?.toString()) void navigate(href(row));
  };
  return (
    <Paper ref={setFrame} withBorder className={classes.tableFrame} mod={{ stacked: !fitting }}>
      <Table
        aria-label={label}
        aria-rowcount={rows.length + 1}
        layout="fixed"
        horizontalSpacing="md"
        verticalSpacing={10}
        highlightOnHover={Boolean(href)}
      >
        <Table.Thead>
          <Table.Tr aria-rowindex={1}>
            {columns.map(({ header, width, align }) => (
              <Table.Th key={header} w={width} ta={align}>
                {header}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody ref={setBody}>
          {above > 0 && <tr aria-hidden style={{ height: above }} />}
          {drawn.map(({ index }) => {
            const row = rows[index] as Row;
            return (
              <Table.Tr
                key={rowKey(row)}
                ref={virtualizer.measureElement}
                data-index={index}
                aria-rowindex={index + 2}
                mod={{ linked: Boolean(href) }}
                onClick={(event) => follow(event, row)}
              >
                {columns.map((column, position) => (
                  <Cell key={column.header} column={column} row={row} to={position === 0 ? href?.(row) : undefined} />
                ))}
              </Table.Tr>
            );
          })}
          {below > 0 && <tr aria-hidden style={{ height: below }} />}
        </Table.Tbody>
      </Table>
    </Paper>
  );
}

/** A `DataTable` of `usePages`, which loads the next page as its end comes into view. */
export function PagedTable<Row>({ pages, ...table }: Props<Row> & { pages: Pages<Row> }): ReactNode {
  const mayLoad = pages.hasMore && !pages.isFetching && !pages.error;
  return (
    <QueryState query={pages}>
      {(rows) => (
        <>
          <DataTable {...table} rows={rows} onEnd={mayLoad ? pages.loadMore : undefined} />
          <LoadMore pages={pages} />
        </>
      )}
    </QueryState>
  );
}
