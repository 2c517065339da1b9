import { Code, Stack, Text } from '@mantine/core';
import { Wrench } from 'lucide-react';
import type { ReactNode } from 'react';
import { http } from '../../../api/client';
import { DataTable } from '../../../ui/data-table';
import { EmptyState } from '../../../ui/empty-state';
import { Facts } from '../../../ui/facts';
import { sentence, spelledOut } from '../../../ui/format';
import { matches, SearchField } from '../../../ui/search-field';
import { SidePanel } from '../../../ui/side-panel';
import { TwoLines } from '../../../ui/two-lines';
import { useUrlState } from '../../../ui/use-url-state';
import { WrittenText } from '../../../ui/written-text';
import { ApprovalSwitch, type MarkProps, PinStatus, ReadOnlySwitch, SchemaParts, Unusable } from '../pins/marks';
import type { Server, Tool } from './status';

function marking(name: string, tool: string): MarkProps['mark'] {
  return (body) => http.PATCH('/api/v1/mcp-servers/{name}/tools/{tool}', { params: { path: { name, tool } }, body });
}

function ToolDetails({ name, tool }: { name: string; tool: Tool }): ReactNode {
  return (
    <Stack>
      {tool.reason && <Unusable reason={tool.reason} />}
      <Facts
        facts={{
          Title: tool.title,
          'Node type': tool.type && <Code>{tool.type}</Code>,
          Effect: tool.effect && sentence(tool.effect),
        }}
      />
      <WrittenText>{spelledOut(tool.description ?? '')}</WrittenText>
      <ReadOnlySwitch pinned={tool} mark={marking(name, tool.name)} />
      <SchemaParts schemas={{ Input: tool.inputSchema, Output: tool.outputSchema, Annotations: tool.annotations }} />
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
            cell: ({ status }) => <PinStatus status={status} />,
          },
          {
            header: 'Requires approval',
            width: 170,
            cell: (tool) => <ApprovalSwitch pinned={tool} mark={marking(name, tool.name)} />,
          },
        ]}
      />
      {discoveredTools.length > 0 && (
        <Text size="sm" c="dimmed">
          A write waits for approval unless a policy lifts that. A tool that requires approval always waits.
        </Text>
      )}
      <SidePanel opened={Boolean(opened)} onClose={() => open(null)} title={opened?.name} size="lg">
        {opened && <ToolDetails name={name} tool={opened} />}
      </SidePanel>
    </Stack>
  );
}
