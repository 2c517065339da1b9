import type { ReactNode } from 'react';
import { useMatch } from 'react-router';
import { onDemand } from '../ui/on-demand';
import { QueryState } from '../ui/query-state';
import { useSession } from './session';
import { Themed } from './theme';
import { Workspace } from './workspace';

const Entrance = onDemand(() => import('../screens/sign-in/entrance'));
const Consent = onDemand(() => import('../screens/sign-in/consent'));

/** Signing in happens at whatever URL was asked for, so a link still leads there afterwards. */
export function App(): ReactNode {
  const query = useSession();
  const isInvitation = useMatch('/invitation') !== null;
  const consentId = useMatch('/consent/:id')?.params.id;
  const session = query.data;
  const isMember = session && !session.nextStep && session.organizations.length > 0;
  if (isMember && !isInvitation && !consentId) {
    return <Workspace key={session.user.id} session={session} />;
  }
  return (
    <Themed>
      <QueryState query={query}>
        {(known) =>
          isMember && consentId ? (
            <Consent id={consentId} session={session} />
          ) : (
            <Entrance session={known} isInvitation={isInvitation} />
          )
        }
      </QueryState>
    </Themed>
  );
}
