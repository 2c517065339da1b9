import { type MantineColorScheme, Menu, type MenuProps, useMantineColorScheme } from '@mantine/core';
import { Check, LogOut, type LucideIcon, Monitor, Moon, Sun, UserRound } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';
import { Link } from 'react-router';
import { useAction } from '../ui/use-action';

import { homeOf, signOut, useViewer } from './session';

const SCHEMES: [MantineColorScheme, string, LucideIcon][] = [
  ['light', 'Light', Sun],
  ['dark', 'Dark', Moon],
  ['auto', 'Like the system', Monitor],
];

/** It is mounted by a click, so it opens at once. Opened from the start, it would not give the focus back. */
function OpenMenu({ button, children, ...menu }: MenuProps & { button: ReactNode }): ReactNode {
  const [opened, setOpened] = useState(false);
  useEffect(() => setOpened(true), []);
  return (
    <Menu width="target" opened={opened} onChange={setOpened} {...menu}>
      <Menu.Target>{button}</Menu.Target>
      <Menu.Dropdown>{children}</Menu.Dropdown>
    </Menu>
  );
}

export function OrganizationMenu({ button }: { button: ReactNode }): ReactNode {
  const { session, organization } = useViewer();

  return (
    <OpenMenu button={button}>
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
    </OpenMenu>
  );
}

export function AccountMenu({ button, onFollow }: { button: ReactNode; onFollow: () => void }): ReactNode {
  const { colorScheme, setColorScheme } = useMantineColorScheme();
  const leave = useAction(() => signOut());

  return (
    <OpenMenu button={button} position="top">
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
    </OpenMenu>
  );
}
