import { Badge, Box, Button, Checkbox, Divider, Group, Paper, Stack, Text } from '@mantine/core';
import { ChevronDown, ChevronUp } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { count } from '../../ui/format';
import { Prose } from '../../ui/prose';
import { matches } from '../../ui/search-field';
import { enabledIn, isWhole, type ToolGroup, withGroup } from './grants';

const TOOLS_AT_ONCE = 100;

export interface PickerProps {
  grants: string[];
  onChange: (grants: string[]) => void;
  readOnly: boolean;
  search?: string;
}

export function GroupCard({
  group,
  grants,
  onChange,
  readOnly,
  search,
}: PickerProps & { group: ToolGroup }): ReactNode {
  const [isAskedOpen, setOpen] = useState(group.id === null);
  const isOpen = isAskedOpen || Boolean(search);
  const enabled = enabledIn(grants, group);
  const whole = isWhole(grants, group);
  const found = group.tools.filter(({ id, description }) => matches(search, group.name, id, description));
  const choose = (ids: string[]): void => onChange(withGroup(grants, group, ids));
  if (search && found.length === 0) return null;
  return (
    <Paper withBorder role="group" aria-label={group.name}>
      <Group p="sm" wrap="nowrap" gap="sm">
        <Box flex={1} miw={0}>
          {group.id === null ? (
            <Text size="sm" c="dimmed">
              {group.description}
            </Text>
          ) : (
            <Checkbox
              label={
                <Text span inherit fw={600}>
                  {group.name}
                  {group.kind !== 'built-in' && !group.connected && (
                    <Badge component="span" color="yellow" ml="xs">
                      Not connected
                    </Badge>
                  )}
                </Text>
              }
              description={
                <Text span inherit lineClamp={2}>
                  {group.description}
                </Text>
              }
              disabled={readOnly}
              checked={whole}
              indeterminate={!whole && enabled.length > 0}
              onChange={() => choose(whole || !group.id ? [] : [group.id])}
            />
          )}
        </Box>

        {group.tools.length > 0 && (
          <Button
            variant="subtle"
            color="gray"
            size="compact-sm"
            aria-expanded={isOpen}
            rightSection={isOpen ? <ChevronUp size={14} /> : <ChevronDown size={14} />}
            onClick={() => setOpen(!isAskedOpen)}
          >
            {enabled.length} of {count(group.tools.length, 'tool')}
          </Button>
        )}
      </Group>
      {isOpen && (
        <>
          <Divider />
          <Stack gap="sm" p="sm" pl={group.id ? 44 : 'sm'}>
            {found.slice(0, TOOLS_AT_ONCE).map(({ id, description, effect, requiresApproval }) => (
              <Group key={id} align="flex-start" justify="flex-end" gap={6}>
                <Checkbox
                  flex="1 1 220px"
                  miw={0}
                  label={id}
                  description={
                    <Text span inherit lineClamp={3}>
                      <Prose text={description} />
                    </Text>
                  }
                  disabled={readOnly}
                  checked={enabled.includes(id)}
                  onChange={({ target }) =>
                    choose(target.checked ? [...enabled, id] : enabled.filter((other) => other !== id))
                  }
                />
                {effect === 'write' && <Badge color="gray">Writes</Badge>}
                {requiresApproval && <Badge color="yellow">Asks first</Badge>}
              </Group>
            ))}
            {found.length > TOOLS_AT_ONCE && (
              <Text size="sm" c="dimmed">
                Search to find the other {count(found.length - TOOLS_AT_ONCE, 'tool')}.
              </Text>
            )}
          </Stack>
        </>
      )}
    </Paper>
  );
}
