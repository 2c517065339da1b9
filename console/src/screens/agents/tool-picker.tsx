import { Alert, Badge, Box, Button, Checkbox, Divider, Group, Paper, Stack, Text, Title } from '@mantine/core';
import { ChevronDown, ChevronUp } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { api } from '../../api/client';
import { Form, useApiForm } from '../../ui/form';
import { count } from '../../ui/format';
import { QueryState } from '../../ui/query-state';
import { matches, SearchField } from '../../ui/search-field';
import { toast } from '../../ui/use-action';
import { useUrlState } from '../../ui/use-url-state';
import { type Agent, changeAgent } from './agent-api';
import { enabledIn, isWhole, type ToolGroup, unknownGrants, withGroup } from './grants';

const TOOLS_AT_ONCE = 100;
const KINDS: { kind: ToolGroup['kind']; title: string; none: string }[] = [
  {
    kind: 'mcp-server',
    title: 'MCP servers',
    none: 'None is connected. A developer adds one under Settings, MCP servers.',
  },
  { kind: 'built-in', title: 'Built-in actions', none: 'None is available.' },
  { kind: 'automation', title: 'Automations', none: 'Once an automation is deployed, the agent can run it as a tool.' },
];

interface Props {
  grants: string[];
  onChange: (grants: string[]) => void;
  readOnly: boolean;
  search?: string;
}

function GroupCard({ group, grants, onChange, readOnly, search }: Props & { group: ToolGroup }): ReactNode {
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
        {group.kind === 'mcp-server' && !group.connected && <Badge color="yellow">Not connected</Badge>}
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
      </Group>
      {isOpen && (
        <>
          <Divider />
          <Stack gap="sm" p="sm" pl={group.id ? 44 : 'sm'}>
            {found.slice(0, TOOLS_AT_ONCE).map(({ id, description, effect, requiresApproval }) => (
              <Group key={id} wrap="nowrap" align="flex-start" gap={6}>
                <Checkbox
                  flex={1}
                  miw={0}
                  label={id}
                  description={
                    <Text span inherit lineClamp={3}>
                      {description}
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

function Groups({ groups, ...props }: Props & { groups: ToolGroup[] }): ReactNode {
  const gone = unknownGrants(props.grants, groups);
  return (
    <Stack gap="lg">
      {gone.length > 0 && (
        <Alert color="yellow" title="Not available now">
          <Group justify="space-between">
            {gone.join(', ')}
            {!props.readOnly && (
              <Button
                size="xs"
                variant="default"
                onClick={() => props.onChange(props.grants.filter((grant) => !gone.includes(grant)))}
              >
                Take them off
              </Button>
            )}
          </Group>
        </Alert>
      )}
      {KINDS.map(({ kind, title, none }) => {
        const own = groups.filter((group) => group.kind === kind && (group.id !== null || group.tools.length > 0));
        return (
          <Stack key={kind} gap="xs">
            <Title order={2}>{title}</Title>
            {own.map((group) => (
              <GroupCard key={group.id} group={group} {...props} />
            ))}
            {own.length === 0 && (
              <Text size="sm" c="dimmed">
                {none}
              </Text>
            )}
          </Stack>
        );
      })}
    </Stack>
  );
}

export function ToolPicker({ agent, readOnly }: { agent: Agent; readOnly: boolean }): ReactNode {
  const list = api.useQuery('get', '/api/v1/projects/{projectId}/agent-tools', {
    params: { path: { projectId: agent.projectId } },
  });
  const [search] = useUrlState('q');
  const form = useApiForm({
    initialValues: { grants: agent.tools },
    submit: ({ grants }) => changeAgent(agent, { tools: grants }),
    onDone: () => toast('The tools are saved.'),
  });
  const picker = (
    <QueryState query={list}>
      {({ groups }) => (
        <Groups
          groups={groups}
          grants={form.values.grants}
          onChange={(grants) => form.setFieldValue('grants', grants)}
          readOnly={readOnly}
          search={search}
        />
      )}
    </QueryState>
  );
  return (
    <Box maw={860}>
      <Group justify="space-between" mb="md">
        <Text size="sm" c="dimmed" flex="1 1 280px">
          Whoever can talk to the agent can have it use these. Ticking a whole server also grants the tools that it
          gains later.
        </Text>
        <SearchField label="Search tools" />
      </Group>
      {readOnly ? (
        picker
      ) : (
        <Form form={form} submitLabel="Save the tools">
          {picker}
        </Form>
      )}
    </Box>
  );
}
