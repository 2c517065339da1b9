import { AppShell, Badge, Burger, Group, NavLink, Text } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import { type MouseEvent, type ReactNode } from 'react';
import { Link, useLocation } from 'react-router';
import { useLeaveGuard } from '../ui/unsaved';
import { EnrolmentBanner } from './enrolment-banner';
import classes from './frame.module.css';
import { AccountButton, OrganizationButton } from './menu-buttons';
import { destinationAt, NAVIGATION } from './navigation';
import { useViewer } from './session';
import { useLiveUpdates } from './use-live-updates';

function Links({ onFollow }: { onFollow: () => void }): ReactNode {
  const { may } = useViewer();
  const pending = useLiveUpdates();
  const current = destinationAt(useLocation().pathname);
  return NAVIGATION.map(({ heading = '', destinations }) => (
    <div key={heading}>
      {heading && <Text className={classes.heading}>{heading}</Text>}
      {destinations
        .filter(({ role }) => !role || may(role))
        .map(({ label, path, icon: Icon }) => (
          <NavLink
            key={path}
            component={Link}
            to={path}
            label={label}
            className={classes.link}
            aria-current={path === current?.path ? 'page' : undefined}
            leftSection={<Icon size={17} />}
            rightSection={
              path === '/inbox' &&
              pending > 0 && (
                <Badge size="sm" variant="filled" radius="xl">
                  {pending}
                </Badge>
              )
            }
            onClick={onFollow}
          />
        ))}
    </div>
  ));
}

/** Following the fragment would add an entry to the history that the router cannot hold back. */
function skipToContent(event: MouseEvent): void {
  event.preventDefault();
  document.getElementById('content')?.focus();
}

export function Frame({ logoUrl, children }: { logoUrl: string; children: ReactNode }): ReactNode {
  const [opened, { toggle, close }] = useDisclosure();
  useLeaveGuard();
  return (
    <AppShell
      header={{ height: { base: 52, sm: 0 } }}
      navbar={{ width: 236, breakpoint: 'sm', collapsed: { mobile: !opened } }}
      padding={{ base: 'md', sm: 'xl' }}
    >
      <a className={classes.skip} href="#content" onClick={skipToContent}>
        Skip to the content
      </a>
      <AppShell.Header hiddenFrom="sm">
        <Group h="100%" px="md" wrap="nowrap">
          <Burger opened={opened} onClick={toggle} size="sm" aria-label="Menu" aria-expanded={opened} />
          <Text fw={600} truncate>
            {useViewer().organization.name}
          </Text>
        </Group>
      </AppShell.Header>
      <AppShell.Navbar className={classes.navbar} mod={{ opened }} aria-label="Screens">
        <OrganizationButton logoUrl={logoUrl} />
        <div className={classes.links}>
          <Links onFollow={close} />
        </div>
        <AccountButton onFollow={close} />
      </AppShell.Navbar>
      <AppShell.Main id="content" tabIndex={-1} className={classes.main}>
        <EnrolmentBanner />
        {children}
      </AppShell.Main>
    </AppShell>
  );
}
