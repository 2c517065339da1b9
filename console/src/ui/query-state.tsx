import { Center, Loader } from '@mantine/core';
import type { ReactNode } from 'react';
import { RefusalAlert } from './refusal-alert';
import classes from './ui.module.css';

export function Loading(): ReactNode {
  return (
    <Center py={64} role="status" aria-label="Loading" className={classes.loading}>
      <Loader size="sm" />
    </Center>
  );
}

interface Props<Data> {
  query: { data: Data | undefined; error: unknown; refetch: () => unknown };
  children: (data: Data) => ReactNode;
}

/** A query's data, its refusal or a spinner. Data stays on screen when a later reload fails, and so does what was typed. */
export function QueryState<Data>({ query, children }: Props<Data>): ReactNode {
  if (query.data !== undefined) return children(query.data);
  return query.error ? <RefusalAlert error={query.error} onRetry={query.refetch} /> : <Loading />;
}
