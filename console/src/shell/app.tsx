import type { ReactNode } from 'react';
import { useMatch } from 'react-router';
import { onDemand } from '../ui/on-demand';
import { QueryState } from '../ui/query-state';
import { CrashBoundary } from './crash-boundary';
import { useSession } from './session';
import { Themed } from './theme';
import { Workspace } from './workspace';

const Entrance = onDemand(() => import('../screens/sign-in/entrance'));

/** Signing in happens at whatever URL was asked for, so a link still leads there afterwards. */
export function App(): ReactNode {
  const query = useSession();
  const isInvitation = useMatch('/invitation') !== null;
  const session = query.data;
  if (session && !session.nextStep && session.organizations.length > 0 && !isInvitation) {
    return <Workspace key={session.user.id} session={session} />;
  }
  return (
    <Themed>
      <CrashBoundary>
        <QueryState query={query}>{(known) => <Entrance session={known} isInvitation={isInvitation} />}</QueryState>
      </CrashBoundary>
    </Themed>
  );
}
