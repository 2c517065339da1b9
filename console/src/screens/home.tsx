import type { ReactNode } from 'react';
import { Navigate } from 'react-router';
import { api } from '../api/client';
import { useViewer } from '../shell/session';
import { QueryState } from '../ui/query-state';

/** Until there is an automation, the next thing for an author to do is to connect a client. */
export default function Home(): ReactNode {
  const { may } = useViewer();
  const list = api.useQuery('get', '/api/v1/automations');
  return (
    <QueryState query={list}>
      {({ automations }) => (
        <Navigate replace to={automations.length === 0 && may('developer') ? '/settings/api' : '/inbox'} />
      )}
    </QueryState>
  );
}
