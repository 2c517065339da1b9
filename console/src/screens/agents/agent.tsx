import { Badge } from '@mantine/core';
import type { ReactNode } from 'react';
import { useNavigate, useParams } from 'react-router';
import { api, http } from '../../api/client';
import { useProjects } from '../../api/use-projects';
import { ConfirmButton } from '../../ui/dialog-button';
import { PageHeader } from '../../ui/page-header';
import { QueryState } from '../../ui/query-state';
import { discardUnsaved } from '../../ui/unsaved';
import { UrlTabs } from '../../ui/url-tabs';
import { AGENT } from './agent-api';
import { Chat } from './chat/chat';
import { Instructions } from './instructions';
import { Skills } from './skills';
import { ToolPicker } from './tool-picker';

export default function AgentScreen(): ReactNode {
  const { projectId = '', agentId = '' } = useParams();
  const navigate = useNavigate();
  const params = { path: { projectId, agentId } };
  const query = api.useQuery('get', AGENT, { params });
  const { projects, isPending } = useProjects();
  const project = projects.find(({ id }) => id === projectId);
  const isManaged = query.data?.managed;
  const readOnly = !project?.writable || isManaged !== false;
  const listPath = `/agents?project=${encodeURIComponent(projectId)}`;
  const remove = async (): Promise<void> => {
    await http.DELETE(AGENT, { params });
    discardUnsaved();
    await navigate(listPath);
  };
  return (
    <>
      <PageHeader
        title={query.data?.name ?? 'Agent'}
        crumbs={[
          { label: 'Agents', to: listPath },
          ...(project ? [{ label: project.name, to: `/projects/${projectId}` }] : []),
        ]}
        badges={isManaged && <Badge color="gray">Set by the standard agent policy</Badge>}
        actions={
          !readOnly && (
            <ConfirmButton
              label="Delete the agent"
              confirmLabel="Delete"
              title="Delete this agent?"
              danger
              onConfirm={remove}
            >
              Work that it has under way ends at its next step.
            </ConfirmButton>
          )
        }
      />
      <QueryState query={{ ...query, data: isPending ? undefined : query.data }}>
        {(agent) => (
          <UrlTabs
            key={`${projectId}/${agent.id}`}
            tabs={[
              { id: 'chat', label: 'Chat', hasForm: true, content: <Chat agent={agent} /> },
              { id: 'tools', label: 'Tools', hasForm: true, content: <ToolPicker agent={agent} readOnly={readOnly} /> },
              {
                id: 'instructions',
                label: 'Instructions and model',
                hasForm: true,
                content: <Instructions agent={agent} readOnly={readOnly} />,
              },
              { id: 'skills', label: 'Skills', content: <Skills projectId={projectId} /> },
            ]}
          />
        )}
      </QueryState>
    </>
  );
}
