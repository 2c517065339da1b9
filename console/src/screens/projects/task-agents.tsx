import { Anchor, Badge, Group, NativeSelect, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { api, dataOf, http } from '../../api/client';
import { Form, useApiForm } from '../../ui/form';
import { sentence } from '../../ui/format';
import { optionsOf } from '../../ui/options';
import { Part } from '../../ui/section';
import { Time } from '../../ui/time';
import { useAgents } from '../agents/agent-api';
import type { Task } from './task-form';

const AGENT_RUNS = '/api/v1/tasks/{taskId}/agent-runs';
const NOT_STARTED = {
  already_running: 'An agent is working on this task already.',
  in_review: 'The task is in review. Move it back first.',
  closed: 'The task is closed. Open it again first.',
  paused: 'Task automation is turned off.',
};

/** Hands a task to an agent, and lists what agents did with it. */
export function TaskAgents({ task, writable }: { task: Task; writable: boolean }): ReactNode {
  const params = { path: { taskId: task.id } };
  const agents = useAgents(task.projectId).data ?? [];
  const runs = api.useQuery('get', AGENT_RUNS, { params }).data?.agentRuns ?? [];
  const form = useApiForm({
    initialValues: { agentId: '' },
    submit: async ({ agentId }) => {
      const { reason } = await dataOf(http.POST(AGENT_RUNS, { params, body: { agentId: agentId || agents[0]?.id } }));
      if (reason) throw new Error(NOT_STARTED[reason]);
    },
  });
  const mayStart = writable && agents.length > 0 && !['done', 'cancelled', 'in_review'].includes(task.status);
  if (!mayStart && runs.length === 0) return null;
  return (
    <Part title="Agents">
      {runs.map(({ runId, agentId, kind, status, verdict, startedAt }) => (
        <Group key={runId} gap="xs">
          <Anchor component={Link} to={`/runs/${runId}`} size="sm">
            {agents.find(({ id }) => id === agentId)?.name ?? 'An agent'}
          </Anchor>
          <Text size="sm" c="dimmed">
            {kind} · <Time at={startedAt} />
          </Text>
          <Badge color={status === 'failed' ? 'red' : 'gray'}>{sentence(verdict ?? status)}</Badge>
        </Group>
      ))}
      {mayStart && (
        <Form form={form} submitLabel="Start the agent">
          <NativeSelect aria-label="Agent" maw={320} data={optionsOf(agents)} {...form.getInputProps('agentId')} />
        </Form>
      )}
    </Part>
  );
}
