import { Anchor, Badge, Button, Divider, Group, Paper, Stack, Text, Textarea, Title } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { Link } from 'react-router';
import { api, http } from '../../api/client';
import { useAll } from '../../api/use-all';
import { useViewer } from '../../shell/session';
import { Facts } from '../../ui/facts';
import { Form, useApiForm } from '../../ui/form';
import { QueryState } from '../../ui/query-state';
import { Part } from '../../ui/section';
import { Time } from '../../ui/time';
import { WrittenText } from '../../ui/written-text';
import { TaskAgents } from './task-agents';
import { PRIORITIES, type Task, TaskForm, TaskStatus } from './task-form';

const COMMENTS = '/api/v1/tasks/{taskId}/comments';
const AUTHORS = { user: undefined, agent: 'Agent', workflow: 'Automation' };

function Comments({ task }: { task: Task }): ReactNode {
  const path = { taskId: task.id };
  const comments = useAll(
    [COMMENTS, task.id],
    (cursor) => http.GET(COMMENTS, { params: { path, query: { cursor, limit: 200 } } }),
    (page) => page.comments,
  );
  const form = useApiForm({
    initialValues: { body: '' },
    submit: (body) => http.POST(COMMENTS, { params: { path }, body }),
    onDone: (): void => form.reset(),
  });
  return (
    <Part title="Comments">
      <QueryState query={comments}>
        {(all) =>
          all.map(({ id, author, bodyText, createdAt }) => (
            <Paper key={id} component="article" withBorder p="sm">
              <Group gap="xs" mb={4}>
                <Text size="sm" fw={600}>
                  {author.name}
                </Text>
                {AUTHORS[author.type] && <Badge size="sm">{AUTHORS[author.type]}</Badge>}
                <Text size="xs" c="dimmed">
                  <Time at={createdAt} />
                </Text>
              </Group>
              <WrittenText>{bodyText}</WrittenText>
            </Paper>
          ))
        }
      </QueryState>
      {!task.projectArchived && (
        <Form form={form} submitLabel="Comment">
          <Textarea
            aria-label="Your comment"
            placeholder="Write a comment. @ and an email notifies that member."
            autosize
            minRows={2}
            required
            {...form.getInputProps('body')}
          />
        </Form>
      )}
    </Part>
  );
}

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
