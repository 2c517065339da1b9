import { Badge, Group, Paper, Text, Textarea } from '@mantine/core';
import type { ReactNode } from 'react';
import { http } from '../../api/client';
import { useAll } from '../../api/use-all';
import { Form, useApiForm } from '../../ui/form';
import { Markdown } from '../../ui/markdown';
import { QueryState } from '../../ui/query-state';
import { Part } from '../../ui/section';
import { Time } from '../../ui/time';
import { WrittenText } from '../../ui/written-text';
import type { Task } from './task-form';

const COMMENTS = '/api/v1/tasks/{taskId}/comments';

const AUTHORS = { user: undefined, agent: 'Agent', workflow: 'Automation' };

export function Comments({ task }: { task: Task }): ReactNode {
  const path = { taskId: task.id };
  const comments = useAll(
    [COMMENTS, task.id],
    (cursor) => http.GET(COMMENTS, { params: { path, query: { cursor, limit: 200 } } }),
    (page) => page.comments,
  );
  const form = useApiForm({
    initialValues: { body: '' },
    submit: (body) => http.POST(COMMENTS, { params: { path }, body }),
    // What was typed since sending stays.
    onDone: (_comment, sent): void => {
      if (sent === form.getValues()) form.reset();
    },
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
              {author.type === 'agent' ? <Markdown text={bodyText} /> : <WrittenText>{bodyText}</WrittenText>}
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
