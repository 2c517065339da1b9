import { Anchor, Box, Group, Text, Title } from '@mantine/core';
import { useDocumentTitle } from '@mantine/hooks';
import { ChevronRight } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';

interface Props {
  title: string;
  description?: ReactNode;
  /** Shown beside the title, such as a status. */
  badges?: ReactNode;
  /** The screens above this one. */
  crumbs?: { label: string; to: string }[];
  actions?: ReactNode;
}

export function PageHeader({ title, description, badges, crumbs, actions }: Props): ReactNode {
  useDocumentTitle(`${title} · tale-mcp`);
  return (
    <Group justify="space-between" align="flex-end" mb="lg">
      <Box miw={0} flex="1 1 280px">
        {crumbs && (
          <Group component="nav" aria-label="Breadcrumbs" gap={4} mb={4} c="dimmed">
            {crumbs.map(({ label, to }) => (
              <Group key={to} gap={4} wrap="nowrap" miw={0}>
                <Anchor component={Link} to={to} size="sm" c="dimmed" truncate>
                  {label}
                </Anchor>
                <ChevronRight size={13} />
              </Group>
            ))}
          </Group>
        )}
        <Group gap="sm">
          <Title order={1} miw={0}>
            {title}
          </Title>
          {badges}
        </Group>
        {description && (
          <Text component="div" size="sm" c="dimmed" mt={4}>
            {description}
          </Text>
        )}
      </Box>
      {actions && <Group gap="xs">{actions}</Group>}
    </Group>
  );
}
