import { Avatar, Box, type MantineColorScheme, Menu, Text, UnstyledButton, useMantineColorScheme } from '@mantine/core';
import { Check, ChevronsUpDown, LogOut, type LucideIcon, Monitor, Moon, Sun, UserRound } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { useAction } from '../ui/use-action';
import classes from './frame.module.css';
import { homeOf, signOut, useViewer } from './session';

const SCHEMES: [MantineColorScheme, string, LucideIcon][] = [
  ['light', 'Light', Sun],
  ['dark', 'Dark', Moon],
  ['auto', 'Like the system', Monitor],
];

function MenuButton({ picture, title, detail }: { picture: ReactNode; title: string; detail: string }): ReactNode {
  return (
    <Menu.Target>
      <UnstyledButton className={classes.menuButton}>
        {picture}
        <Box flex={1} miw={0}>
          <Text size="sm" fw={600} truncate>
            {title}
          </Text>
          <Text size="xs" c="dimmed" truncate>
            {detail}
          </Text>
        </Box>
        <ChevronsUpDown size={14} />
      </UnstyledButton>
    </Menu.Target>
  );
}

export function OrganizationMenu({ logoUrl }: { logoUrl: string }): ReactNode {
  const { session, organization } = useViewer();
  const logo = <img className={classes.logo} src={logoUrl} alt="" />;
  return (
    <Menu width="target">
      <MenuButton picture={logo} title={organization.name} detail={organization.slug} />
      <Menu.Dropdown>
        <Menu.Label>Switch organization</Menu.Label>
        {session.organizations.map(({ slug, name }) => (
          <Menu.Item
            key={slug}
            component="a"
            href={homeOf(slug)}
            rightSection={slug === organization.slug && <Check size={14} aria-label="Current" />}
          >
            {name}
          </Menu.Item>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
}

export function AccountMenu({ onFollow }: { onFollow: () => void }): ReactNode {
  const { session, organization } = useViewer();
  const { colorScheme, setColorScheme } = useMantineColorScheme();
  const leave = useAction(() => signOut());
  const avatar = <Avatar name={session.user.name} color="accent" size={28} aria-hidden />;
  return (
    <Menu width="target" position="top">
      <MenuButton picture={avatar} title={session.user.name} detail={`Signed in as ${organization.role}`} />
      <Menu.Dropdown>
        <Menu.Item component={Link} to="/account" leftSection={<UserRound size={15} />} onClick={onFollow}>
          Your account
        </Menu.Item>
        <Menu.Divider />
        {SCHEMES.map(([scheme, label, Icon]) => (
          <Menu.Item
            key={scheme}
            leftSection={<Icon size={15} />}
            rightSection={scheme === colorScheme && <Check size={14} aria-label="Current" />}
            onClick={() => setColorScheme(scheme)}
          >
            {label}
          </Menu.Item>
        ))}
        <Menu.Divider />
        <Menu.Item leftSection={<LogOut size={15} />} onClick={() => leave.run()}>
          Sign out
        </Menu.Item>
      </Menu.Dropdown>
    </Menu>
  );
}
