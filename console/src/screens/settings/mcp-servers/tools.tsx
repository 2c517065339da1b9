import { Alert, Badge, Code, Drawer, Stack, Switch, Text } from '@mantine/core';
import { Wrench } from 'lucide-react';
import type { ReactNode } from 'react';
import { http } from '../../../api/client';
import { useViewer } from '../../../shell/session';
import { DataTable } from '../../../ui/data-table';
import { EmptyState } from '../../../ui/empty-state';
import { Facts } from '../../../ui/facts';
import { sentence, spelledOut } from '../../../ui/format';
import { JsonView } from '../../../ui/json-view';
import { matches, SearchField } from '../../../ui/search-field';
import { Part } from '../../../ui/section';
import { TwoLines } from '../../../ui/two-lines';
import { useAction } from '../../../ui/use-action';
import { useUrlState } from '../../../ui/use-url-state';
import { WrittenText } from '../../../ui/written-text';
import type { Server, Tool } from './status';

const COLORS = { usable: 'green', held: 'orange', rejected: 'red' };

function ApprovalSwitch({ name, tool }: { name: string; tool: Tool }): ReactNode {
  const isLocked = !useViewer().may('admin') && tool.requiresApproval;
  const set = useAction((requiresApproval: boolean) =>
    http.PATCH('/api/v1/mcp-servers/{name}/tools/{tool}', {
      params: { path: { name, tool: tool.name } },
      body: { requiresApproval },
    }),
  );
  if (tool.status === 'rejected') return '—';
  return (
    <Switch
      aria-label={`${tool.name} requires approval`}
      description={isLocked && 'An admin clears it'}
      disabled={isLocked}
      checked={tool.requiresApproval}
      onChange={({ target }) => set.run(target.checked)}
    />
  );
}

function ToolDetails({ tool }: { tool: Tool }): ReactNode {
  const schemas = Object.entries({ Input: tool.inputSchema, Output: tool.outputSchema, Annotations: tool.annotations });
  return (
    <Stack>
      {tool.reason && (
        <Alert color="red" title="It cannot be used">
          {tool.reason}
        </Alert>
      )}
      <Facts
        facts={{
          Title: tool.title,
          'Node type': tool.type && <Code>{tool.type}</Code>,
          Effect: tool.effect && sentence(tool.effect),
        }}
      />
      <WrittenText>{spelledOut(tool.description ?? '')}</WrittenText>
      {schemas.map(
        ([title, value]) =>
          value && (
            <Part key={title} title={title}>
              <JsonView label={title} value={value} />
            </Part>
          ),
      )}
    </Stack>
  );
}

export function Tools({ server: { name, discoveredTools } }: { server: Server }): ReactNode {
  const [search] = useUrlState('q');
  const [openName, open] = useUrlState('tool');
  const opened = discoveredTools.find((tool) => tool.name === openName);
  return (
    <Stack>
      {discoveredTools.length > 0 && <SearchField label="Search tools" />}
      <DataTable
        label="Tools"
        rows={discoveredTools.filter((tool) => matches(search, tool.name, tool.description))}
        rowKey={(tool) => tool.name}
        href={(tool) => `?${new URLSearchParams({ tool: tool.name, ...(search && { q: search }) })}`}
        empty={
          <EmptyState icon={Wrench} title={search ? 'No tool matches' : 'No tools yet'}>
            {search ? 'Try other words.' : 'They appear once the server is connected. Test it to look again.'}
          </EmptyState>
        }
        columns={[
          { header: 'Tool', cell: (tool) => <TwoLines title={tool.name}>{tool.reason ?? tool.description}</TwoLines> },
          { header: 'Effect', width: 90, optional: true, cell: ({ effect }) => (effect ? sentence(effect) : '—') },
          {
            header: 'Status',
            width: 110,
            cell: ({ status }) => <Badge color={COLORS[status]}>{sentence(status)}</Badge>,
          },
          { header: 'Requires approval', width: 170, cell: (tool) => <ApprovalSwitch name={name} tool={tool} /> },
        ]}
      />
      {discoveredTools.length > 0 && (
        <Text size="sm" c="dimmed">
          A write waits for approval unless a policy lifts that. A tool that requires approval always waits.
        </Text>
      )}
      <Drawer opened={Boolean(opened)} onClose={() => open(null)} title={opened?.name} size="lg">
        {opened && <ToolDetails tool={opened} />}
      </Drawer>
    </Stack>
  );
}
