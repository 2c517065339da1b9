import { Anchor, Button, Divider, Group, Stack, Title } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { Link } from 'react-router';
import { api } from '../../api/client';
import { useViewer } from '../../shell/session';
import { Facts } from '../../ui/facts';
import { QueryState } from '../../ui/query-state';
import { Time } from '../../ui/time';
import { WrittenText } from '../../ui/written-text';
import { TaskAgents } from './task-agents';
import { Comments } from './task-comments';
import { PRIORITIES, type Task, TaskForm, TaskStatus } from './task-form';

function Summary({ task, onEdit }: { task: Task; onEdit?: () => void }): ReactNode {
  const { parentId, externalUrl, externalSystem, externalId, priority } = task;
  const source = externalSystem && `${externalSystem} ${externalId ?? ''}`;
  const facts = {
    Status: <TaskStatus status={task.status} />,
    Priority: priority && PRIORITIES[priority],
    Assignee: task.assignee?.name ?? 'Nobody',
    Due: task.dueDate,
    'Part of': parentId && (
      <Anchor component={Link} to={`?task=${parentId}`} inherit>
        Its parent task
      </Anchor>
    ),
    Source:
      externalUrl && /^https?:\/\//i.test(externalUrl) ? (
        <Anchor href={externalUrl} target="_blank" rel="noreferrer" inherit>
          {source ?? externalUrl}
        </Anchor>
      ) : (
        source
      ),
    Created: <Time at={task.createdAt} />,
  };
  return (
    <>
      <Group justify="space-between" align="flex-start" wrap="nowrap">
        <Title order={2} miw={0}>
          #{task.number} {task.title}
        </Title>
        {onEdit && (
          <Button variant="default" size="xs" flex="none" onClick={onEdit}>
            Edit
          </Button>
        )}
      </Group>
      <Facts facts={facts} />
      {task.description && <WrittenText>{task.description}</WrittenText>}
    </>
  );
}

export function TaskDetails({ taskId, writable }: { taskId: string; writable: boolean }): ReactNode {
  const query = api.useQuery('get', '/api/v1/tasks/{taskId}', { params: { path: { taskId } } });
  const { user } = useViewer().session;
  const [isEditing, setEditing] = useState(false);
  const mayEdit = writable || (query.data?.assignee?.id === user.id && !query.data.projectArchived);
  return (
    <QueryState query={query}>
      {(task) => (
        <Stack>
          {isEditing ? (
            <TaskForm projectId={task.projectId} saved={task} close={() => setEditing(false)} />
          ) : (
            <Summary task={task} onEdit={mayEdit ? () => setEditing(true) : undefined} />
          )}
          <Divider />
          <Comments task={task} />
          <TaskAgents task={task} writable={writable} />
        </Stack>
      )}
    </QueryState>
  );
}
