import { Badge, Button, Group, NativeSelect, Text } from '@mantine/core';
import { Bot, FolderKanban } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useNavigate } from 'react-router';
import { dataOf, http } from '../../api/client';
import { optionsOf } from '../../api/use-all';
import { useProjects } from '../../api/use-projects';
import { DataTable } from '../../ui/data-table';
import { DialogButton } from '../../ui/dialog-button';
import { EmptyState } from '../../ui/empty-state';
import { NameForm } from '../../ui/name-form';
import { PageHeader } from '../../ui/page-header';
import { Loading, QueryState } from '../../ui/query-state';
import { RefusalAlert } from '../../ui/refusal-alert';
import { TwoLines } from '../../ui/two-lines';
import { UrlTabs } from '../../ui/url-tabs';
import { useUrlState } from '../../ui/use-url-state';
import { agentPath, AGENTS, useAgents } from './agent-api';
import { Skills } from './skills';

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
              cell: ({ model }) => (
                <Text inherit truncate>
                  {model === 'default' ? 'Default' : model}
                </Text>
              ),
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
  const create = async (body: { name: string }): Promise<void> => {
    const agent = await dataOf(http.POST(AGENTS, { params: { path: { projectId } }, body }));
    await navigate(`${agentPath(agent)}?tab=instructions`);
  };
  return (
    <DialogButton label="New agent" title="New agent">
      {(close) => <NameForm submitLabel="Create the agent" save={create} close={close} />}
    </DialogButton>
  );
}

function ProjectAgents(): ReactNode {
  const { projects: all, isPending, error } = useProjects();
  const projects = all.filter(({ archived }) => !archived);
  const [asked, choose] = useUrlState('project');
  const project = projects.find(({ id }) => id === asked) ?? projects[0];
  if (isPending) return <Loading />;
  if (!project && error) return <RefusalAlert error={error} />;
  if (!project) {
    return (
      <EmptyState
        icon={FolderKanban}
        title="An agent belongs to a project"
        action={
          <Button component={Link} to="/projects">
            Go to projects
          </Button>
        }
      >
        Create a project first. It comes with an agent that you can talk to.
      </EmptyState>
    );
  }
  return (
    <>
      <Group justify="space-between" align="flex-end" mb="md">
        <NativeSelect
          label="Project"
          w={280}
          data={optionsOf(projects)}
          value={project.id}
          onChange={({ target }) => choose(target.value)}
        />
        {project.writable && <NewAgentButton projectId={project.id} />}
      </Group>
      <AgentTable projectId={project.id} />
    </>
  );
}

export default function Agents(): ReactNode {
  return (
    <>
      <PageHeader
        title="Agents"
        description="An agent answers in a chat and works on tasks, with the tools that you give it."
      />
      <UrlTabs
        tabs={[
          { id: 'agents', label: 'Agents', content: <ProjectAgents /> },
          { id: 'skills', label: 'Skills', content: <Skills /> },
        ]}
      />
    </>
  );
}
