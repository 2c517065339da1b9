import { useComputedColorScheme } from '@mantine/core';
import { type ReactNode, useEffect, useMemo, useState } from 'react';
import { useLocation, useNavigate } from 'react-router';
import { actIn, api, type Got } from '../api/client';
import { onDemand } from '../ui/on-demand';
import { Frame } from './frame';
import mark from './mark.svg';
import { Screens } from './screens';
import { type Organization, type Session, type Viewer, ViewerContext } from './session';
import { chooseOrganization, organizationInUrl, rememberOrganization } from './tab-organization';
import { Themed } from './theme';
import { useIdleSignOut } from './use-idle-sign-out';

const OtherOrganization = onDemand(() => import('../screens/sign-in/other-organization'));

/** Names the organization in the URL wherever a link would be ambiguous, and never lets the URL name another. */
function useOrganizationInUrl({ id, slug }: Organization, hasOthers: boolean): void {
  const { pathname, search, hash } = useLocation();
  const navigate = useNavigate();
  const [wasAsked] = useState(() => organizationInUrl() !== undefined);
  useEffect(() => {
    const named = organizationInUrl();
    const isRight = named === undefined ? !wasAsked && !hasOthers : named === slug || named === id;
    // A screen that redirects has already moved on, and this effect runs again there.
    if (isRight || pathname !== location.pathname) return;
    void navigate({ pathname, search: searchWith(slug), hash }, { replace: true });
  }, [wasAsked, hasOthers, id, slug, pathname, search, hash, navigate]);
}

function searchWith(slug: string): string {
  const parameters = new URLSearchParams(location.search);
  parameters.set('org', slug);
  return parameters.toString();
}

function Favicon({ branding }: { branding?: Got<'/api/v1/branding'> }): null {
  const isDark = useComputedColorScheme() === 'dark';
  const url = (isDark ? branding?.faviconDarkUrl : null) ?? branding?.faviconLightUrl ?? mark;
  useEffect(() => document.querySelector('link[rel=icon]')?.setAttribute('href', url), [url]);
  return null;
}

function Inside({ session, organization }: Viewer): ReactNode {
  const { slug } = organization;
  actIn(slug);
  useEffect(() => rememberOrganization(slug), [slug]);
  useOrganizationInUrl(organization, session.organizations.length > 1);
  const viewer = useMemo(() => ({ session, organization }), [session, organization]);
  const { data: branding } = api.useQuery('get', '/api/v1/branding');
  return (
    <Themed accent={branding?.accentColor}>
      <Favicon branding={branding} />
      <ViewerContext value={viewer}>
        <Frame logoUrl={branding?.logoUrl ?? mark}>
          <Screens />
        </Frame>
      </ViewerContext>
    </Themed>
  );
}

/** All that a signed-in member sees. Its organization is chosen once, whatever becomes of their memberships. */
export function Workspace({ session }: { session: Session }): ReactNode {
  const { organizations } = session;
  const [wanted] = useState(() => chooseOrganization(organizations.map(({ slug }) => slug)));
  // The server lets a site frame the page by the policy of the organization that the URL names.
  const [isFramedUnnamed] = useState(() => window.top !== window && organizationInUrl() === undefined);
  useEffect(() => {
    if (isFramedUnnamed) location.replace(`?${searchWith(wanted)}${location.hash}`);
  }, [isFramedUnnamed, wanted]);
  useIdleSignOut(session.idleTimeoutMinutes);
  if (isFramedUnnamed) return null;

  const organization = organizations.find(({ id, slug }) => wanted === slug || wanted === id);
  if (organization) return <Inside session={session} organization={organization} />;
  return (
    <Themed>
      <OtherOrganization session={session} wanted={wanted} />
    </Themed>
  );
}
