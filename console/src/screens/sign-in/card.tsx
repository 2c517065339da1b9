import { Anchor, Center, Paper, Stack, Text, Title } from '@mantine/core';
import { useDocumentTitle } from '@mantine/hooks';
import type { ReactNode } from 'react';
import mark from '../../shell/mark.svg';
import { signOut } from '../../shell/session';
import { useAction } from '../../ui/use-action';

interface Props {
  title: string;
  description: ReactNode;
  children?: ReactNode;
  /** The address of the person who is part of the way in. */
  signedInAs?: string;
}

export function Card({ title, description, children, signedInAs }: Props): ReactNode {
  useDocumentTitle(`${title} · tale-mcp`);
  const leave = useAction(async () => {
    await signOut(location.href);
    // Going to the same URL loads nothing when it has a fragment.
    location.reload();
  });
  return (
    <Center component="main" mih="100dvh" p="md" bg="var(--surface-sunken)">
      <Stack w={420} maw="100%" align="center">
        <img src={mark} alt="" width={44} height={44} />
        <Paper withBorder shadow="xs" p="xl" radius="lg" w="100%">
          <Title order={1}>{title}</Title>
          <Text size="sm" c="dimmed" mt={4} mb={children ? 'lg' : 0}>
            {description}
          </Text>
          {children}
        </Paper>
        {signedInAs && (
          <Text size="sm" c="dimmed">
            {signedInAs} ·{' '}
            <Anchor component="button" inherit onClick={() => leave.run()}>
              Sign out
            </Anchor>
          </Text>
        )}
      </Stack>
    </Center>
  );
}
