import { Avatar, Box, Text, UnstyledButton } from '@mantine/core';
import { ChevronsUpDown } from 'lucide-react';
import { type ComponentProps, lazy, type ReactNode, startTransition, useState } from 'react';
import classes from './frame.module.css';
import { useViewer } from './session';

// What places a menu is a tenth of the first load, so it comes with the first click.
const OrganizationMenu = lazy(async () => ({ default: (await import('./menus')).OrganizationMenu }));
const AccountMenu = lazy(async () => ({ default: (await import('./menus')).AccountMenu }));

interface Props extends ComponentProps<'button'> {
  picture: ReactNode;
  name: string;
  detail: string;
}

function MenuButton({ picture, name, detail, ...button }: Props): ReactNode {
  return (
    <UnstyledButton aria-haspopup="menu" {...button} className={classes.menuButton}>
      {picture}
      <Box flex={1} miw={0}>
        <Text size="sm" fw={600} truncate>
          {name}
        </Text>
        <Text size="xs" c="dimmed" truncate>
          {detail}
        </Text>
      </Box>
      <ChevronsUpDown size={14} />
    </UnstyledButton>
  );
}

function FirstClick({
  children,
  ...look
}: Omit<Props, 'children'> & { children: (button: ReactNode) => ReactNode }): ReactNode {
  const [wasClicked, setClicked] = useState(false);
  if (wasClicked) return children(<MenuButton {...look} autoFocus />);
  // In a transition, the button stays until its menu has loaded.
  return <MenuButton {...look} onClick={() => startTransition(() => setClicked(true))} />;
}

export function OrganizationButton({ logoUrl }: { logoUrl: string }): ReactNode {
  const { name, slug } = useViewer().organization;
  return (
    <FirstClick picture={<img className={classes.logo} src={logoUrl} alt="" />} name={name} detail={slug}>
      {(button) => <OrganizationMenu button={button} />}
    </FirstClick>
  );
}

export function AccountButton({ onFollow }: { onFollow: () => void }): ReactNode {
  const { session, organization } = useViewer();
  const avatar = <Avatar name={session.user.name} color="accent" size={28} aria-hidden />;
  return (
    <FirstClick picture={avatar} name={session.user.name} detail={`Signed in as ${organization.role}`}>
      {(button) => <AccountMenu button={button} onFollow={onFollow} />}
    </FirstClick>
  );
}
