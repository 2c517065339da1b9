import { Badge, Group, Text } from '@mantine/core';
import { Bot } from 'lucide-react';
import type { ReactNode } from 'react';
import { useNavigate } from 'react-router';
import { dataOf, http } from '../../api/client';
import { DataTable } from '../../ui/data-table';
import { DialogButton } from '../../ui/dialog-button';
import { EmptyState } from '../../ui/empty-state';
import { NameForm } from '../../ui/name-form';
import { QueryState } from '../../ui/query-state';
import { TwoLines } from '../../ui/two-lines';
import { type Agent, agentPath, AGENTS, useAgents } from './agent-api';

export function AgentTable({ projectId }: { projectId: string }): ReactNode {
  return (
    <QueryState query={useAgents(projectId)}>
      {(agents) => (
        <DataTable
          label="Agents"
          rows={agents}
          rowKey={({ id }) => id}
          href={agentPath}
          empty={
            <EmptyState icon={Bot} title="No agents in this project">
              An editor can create one, and give it instructions and tools.
            </EmptyState>
          }
          columns={[
            {
              header: 'Agent',
              cell: ({ name, instructions, managed }) => (
                <TwoLines title={name}>
                  {managed ? 'Every project has it. It only reads.' : instructions.slice(0, 200)}
                </TwoLines>
              ),
            },
            {
              header: 'Model',
              width: 190,
              optional: true,
              cell: ({ model }) => (model === 'default' ? 'Default' : model),
            },
            {
              header: 'Tools',
              width: 340,
              cell: ({ tools }) => (
                <Group gap={4}>
                  {tools.slice(0, 3).map((tool) => (
                    <Badge key={tool} color="gray">
                      {tool}
                    </Badge>
                  ))}
                  {tools.length > 3 && (
                    <Text size="xs" c="dimmed">
                      +{tools.length - 3}
                    </Text>
                  )}
                  {tools.length === 0 && 'None'}
                </Group>
              ),
            },
          ]}
        />
      )}
    </QueryState>
  );
}

export function NewAgentButton({ projectId }: { projectId: string }): ReactNode {
  const navigate = useNavigate();
  const create = (body: { name: string }): Promise<Agent> =>
    dataOf(http.POST(AGENTS, { params: { path: { projectId } }, body }));
  const open = (agent: Agent): void => void navigate(`${agentPath(agent)}?tab=instructions`);
  return (
    <DialogButton label="New agent" title="New agent">
      {(close) => <NameForm submitLabel="Create the agent" save={create} onDone={open} close={close} />}
    </DialogButton>
  );
}
