import { Button, Group, NativeSelect } from '@mantine/core';
import { FolderKanban } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { useProjects } from '../../api/use-projects';
import { EmptyState } from '../../ui/empty-state';
import { optionsOf } from '../../ui/options';
import { PageHeader } from '../../ui/page-header';
import { Loading } from '../../ui/query-state';
import { RefusalAlert } from '../../ui/refusal-alert';
import { UrlTabs } from '../../ui/url-tabs';
import { useUrlState } from '../../ui/use-url-state';
import { AgentTable, NewAgentButton } from './agent-table';
import { Skills } from './skills';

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
