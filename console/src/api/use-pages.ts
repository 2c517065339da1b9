import { useInfiniteQuery } from '@tanstack/react-query';
import { useMemo } from 'react';
import { followsChanges } from './query-client';

export interface Pages<Row> {
  /** The rows loaded so far; undefined before the first page. */
  data: Row[] | undefined;
  error: unknown;
  refetch: () => unknown;
  hasMore: boolean;
  isFetching: boolean;
  loadMore: () => void;
}

interface Source<Page, Row> {
  /** The route, by which `refresh` finds the list, and whatever else tells it from other lists. */
  key: [route: string, ...rest: unknown[]];
  load: (cursor: string | undefined) => Promise<{ data?: Page }>;
  rows: (page: Page) => Row[];
  refetchInterval?: number | false;
}

/** A list that the server pages by `nextCursor`. */
export function usePages<Page extends { nextCursor?: string | null }, Row>(source: Source<Page, Row>): Pages<Row> {
  const query = useInfiniteQuery({
    queryKey: ['pages', ...source.key],
    initialPageParam: undefined as string | undefined,
    queryFn: async ({ pageParam }) => {
      const page = (await source.load(pageParam)).data as Page;
      return { rows: source.rows(page), nextCursor: page.nextCursor };
    },
    getNextPageParam: (page) => page.nextCursor || undefined,
    refetchInterval: (known) => followsChanges(known.state.data) && (source.refetchInterval ?? false),
  });
  const { error, refetch, hasNextPage, isFetching, fetchNextPage } = query;
  const data = useMemo(() => query.data?.pages.flatMap((page) => page.rows), [query.data]);
  return { data, error, refetch, hasMore: hasNextPage, isFetching, loadMore: () => void fetchNextPage() };
}
