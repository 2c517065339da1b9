import { type ReactNode, useEffect, useState } from 'react';
import { Navigate } from 'react-router';
import { api } from '../api/client';
import { useViewer } from '../shell/session';
import { QueryState } from '../ui/query-state';

function FirstVisit(): ReactNode {
  const list = api.useQuery('get', '/api/v1/api-keys');
  return (
    <QueryState query={list}>
      {({ keys }) => <Navigate replace to={keys.some(({ lastUsedAt }) => lastUsedAt) ? '/inbox' : '/settings/api'} />}
    </QueryState>
  );
}

/** A first visit leads to connecting a client, unless one of the person's keys is in use already. */
export default function Home(): ReactNode {
  const mark = `tale.visited.${useViewer().session.user.id}`;
  const [hasVisited] = useState(() => localStorage.getItem(mark) !== null);
  useEffect(() => localStorage.setItem(mark, 'true'), [mark]);
  return hasVisited ? <Navigate replace to="/inbox" /> : <FirstVisit />;
}
