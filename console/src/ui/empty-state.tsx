import { Stack, Text, ThemeIcon } from '@mantine/core';
import type { LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import classes from './ui.module.css';

interface Props {
  icon: LucideIcon;
  title: string;
  /** What to do next. */
  children: ReactNode;
  action?: ReactNode;
}

export function EmptyState({ icon: Icon, title, children, action }: Props): ReactNode {
  return (
    <Stack align="center" gap={6} className={classes.empty}>
      <ThemeIcon variant="light" size={44} radius="xl" mb={6}>
        <Icon size={22} />
      </ThemeIcon>
      <Text fw={600}>{title}</Text>
      <Text component="div" size="sm" c="dimmed" maw={460} mb={action ? 'sm' : 0}>
        {children}
      </Text>
      {action}
    </Stack>
  );
}
