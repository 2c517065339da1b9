import { Button, Center } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Pages } from '../api/use-pages';

export function LoadMore({ pages }: { pages: Pages<unknown> }): ReactNode {
  if (!pages.hasMore) return null;
  return (
    <Center mt="sm">
      <Button variant="subtle" size="xs" onClick={pages.loadMore}>
        Load more
      </Button>
    </Center>
  );
}
