import { useComputedColorScheme } from '@mantine/core';
import { type ReactNode, useEffect, useMemo, useState } from 'react';
import { useLocation, useNavigate } from 'react-router';
import { actIn, api, type Got } from '../api/client';
import { Frame } from './frame';
import mark from './mark.svg';
import { Screens } from './screens';
import { type Organization, type Session, ViewerContext } from './session';
import { Themed } from './theme';
import { useIdleSignOut } from './use-idle-sign-out';

const LAST_ORGANIZATION = 'tale.organization';

/**
 * The organization whose slug or id is in `?org=`; else that of this tab, which may be back from another site; else the
 * one last used. It stays in the URL wherever a link would be ambiguous.
 */
function useOrganization({ organizations }: Session): { organization: Organization; refusedSlug?: string } {
  const { pathname, search, hash } = useLocation();
  const navigate = useNavigate();
  const [asked] = useState(() => new URLSearchParams(search).get('org')?.toLowerCase());
  const [wanted] = useState(
    () => asked ?? sessionStorage.getItem(LAST_ORGANIZATION) ?? localStorage.getItem(LAST_ORGANIZATION),
  );
  const found = organizations.find(({ id, slug }) => wanted === slug || wanted === id);
  const organization = found ?? (organizations[0] as Organization);
  const { slug } = organization;
  const staysInUrl = asked !== undefined || organizations.length > 1;
  actIn(slug);

  useEffect(() => {
    for (const storage of [sessionStorage, localStorage]) storage.setItem(LAST_ORGANIZATION, slug);
  }, [slug]);
  useEffect(() => {
    const parameters = new URLSearchParams(search);
    // A screen that redirects has already moved on, and this effect runs again there.
    if (!staysInUrl || parameters.has('org') || pathname !== location.pathname) return;
    parameters.set('org', slug);
    void navigate({ pathname, search: parameters.toString(), hash }, { replace: true });
  }, [staysInUrl, slug, pathname, search, hash, navigate]);
  return { organization, refusedSlug: found ? undefined : asked };
}

function Favicon({ branding }: { branding?: Got<'/api/v1/branding'> }): null {
  const isDark = useComputedColorScheme() === 'dark';
  const url = (isDark ? branding?.faviconDarkUrl : null) ?? branding?.faviconLightUrl ?? mark;
  useEffect(() => document.querySelector('link[rel=icon]')?.setAttribute('href', url), [url]);
  return null;
}

/** All that a signed-in member sees. */
export function Workspace({ session }: { session: Session }): ReactNode {
  const { organization, refusedSlug } = useOrganization(session);
  const viewer = useMemo(() => ({ session, organization }), [session, organization]);
  const { data: branding } = api.useQuery('get', '/api/v1/branding');
  useIdleSignOut(session.idleTimeoutMinutes);
  return (
    <Themed accent={branding?.accentColor}>
      <Favicon branding={branding} />
      <ViewerContext value={viewer}>
        <Frame logoUrl={branding?.logoUrl ?? mark}>
          <Screens refusedSlug={refusedSlug} />
        </Frame>
      </ViewerContext>
    </Themed>
  );
}
